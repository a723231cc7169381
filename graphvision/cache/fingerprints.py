"""A fingerprint for each value of a graph. Equal fingerprints mean equal values."""

import hashlib
from collections.abc import Mapping
from typing import Any

from graphvision.cache.code import code_digests
from graphvision.cache.digests import digest
from graphvision.graph import Graph, Ref


def fingerprints(graph: Graph, inputs: Mapping[Ref, Any]) -> dict[Ref, str]:
    """Hash everything that determines each value: the inputs' content, parameters and code.

    The names, order and comments in the pipeline make no difference. A value that depends on a
    missing input gets no fingerprint.
    """
    found = {ref: digest(value) for ref, value in inputs.items()}
    codes = code_digests({instance.node for instance in graph.instances.values()})
    for instance in graph.instances.values():
        if not all(ref in found for _, ref in instance.reads()):
            continue
        ports = sorted((name, [found[r] for r in refs]) for name, refs in instance.ports.items())
        parameters = sorted(
            (name, found[value] if isinstance(value, Ref) else digest(value))
            for name, value in instance.parameters.items()
        )
        made = repr((codes[instance.node], ports, parameters))
        for ref in instance.outputs:
            found[ref] = hashlib.sha256(f"{made}{ref.output}".encode()).hexdigest()
    return found
