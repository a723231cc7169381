"""Fill the parameters of nodes from the weights files that pipelines name."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.errors import InputError, Problem, unknown
from graphvision.language import sources
from graphvision.language.drafts import Draft, Expansion, Fitted, NamedWeights
from graphvision.language.syntax import Scalar, axis_label
from graphvision.language.weights_file import (
    FittedNode,
    WeightsFile,
    shipped_files,
    shipped_weights,
)
from graphvision.node_type import resolve
from graphvision.parameters import Supplied


def fill_weights(expansion: Expansion, problems: list[Problem]) -> Expansion:
    """Give each draft its fitted values. An outer pipeline's file overrides an inner one's."""
    drafts = list(expansion.drafts)
    for named in reversed(expansion.weights):
        try:
            if weights := read_weights(named, drafts):
                drafts = _filled(drafts, named, weights)
        except InputError as error:
            problems.append(Problem(named.value.position, f"weights: {error}"))
    return replace(expansion, drafts=drafts)


def require_fitted(expansion: Expansion, problems: list[Problem]) -> Expansion:
    """Report the parameters that have no default and were neither stated nor fitted."""
    for draft in () if problems else expansion.drafts:
        for name in draft.node.fit.parameters if draft.node.fit else ():
            is_given = name in draft.arguments or name in draft.fitted
            if draft.node.parameters[name].required and not is_given:
                message = (
                    f"node {draft.path[-1]!r} needs {name!r}: state it, or run `graphvision fit`"
                    " and set `weights` to its file"
                )
                problems.append(Problem(draft.position, message))
    return expansion


def _is_shipped(named: NamedWeights) -> bool:
    return isinstance(named.value, Scalar) and named.value.text in shipped_files()


def read_weights(named: NamedWeights, drafts: Sequence[Draft]) -> WeightsFile | None:
    """The file that a `weights` param names: a shipped name, or a path."""
    value = named.value
    if not isinstance(value, Scalar):
        raise InputError("this takes one file, which `graphvision fit` wrote")
    if value.is_null:
        return None
    if _is_shipped(named):
        return shipped_weights(value.text)
    path = value.position.folder / Path(value.text).expanduser()
    if not path.is_file():
        if sources.looks_like_path(value.text):
            raise InputError(f"there is no file {str(path)!r}")
        raise InputError(unknown("shipped weights", value.text, shipped_files()))
    if not zipfile.is_zipfile(path):
        for draft in drafts:
            if draft.name.startswith(named.prefix) and draft.node.fit and draft.node.fit.older:
                older: WeightsFile = resolve(draft.node.fit.older)(path)
                return older
    return WeightsFile.read(path)


def _filled(drafts: Sequence[Draft], named: NamedWeights, weights: WeightsFile) -> list[Draft]:
    filled, unused = [], set(weights.nodes)
    for draft in drafts:
        if draft.name.startswith(named.prefix):
            # A name without the point of a sweep stands for all its points.
            for key in "/".join(draft.path[named.depth :]), draft.name.removeprefix(named.prefix):
                if (entry := weights.nodes.get(key)) and entry.use == draft.node.name:
                    values = _values(draft, entry, named.prefix)
                    fitted = {name: Fitted(value, named.value.position) for name, value in values}
                    draft = replace(draft, fitted={**draft.fitted, **fitted})
                    unused.discard(key)
        filled.append(draft)
    # A user's copy of a shipped pipeline may drop or replace any of its nodes.
    if unused and not (_is_shipped(named) and named.value.position.line):
        key = min(unused)
        raise InputError(
            f"these were fitted for the pipeline {weights.pipeline!r}; this one has no node"
            f" {key!r} that uses {weights.nodes[key].use}"
        )
    return filled


def gathered_sources(draft: Draft, prefix: str = "") -> list[str]:
    """The names under which a file keeps the weight of each gathered input."""
    port = next(name for name, port in draft.node.ports.items() if port.gathers)
    return [str(wire.ref).removeprefix(prefix) for wire in draft.ports.get(port, ())]


def _values(draft: Draft, entry: FittedNode, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in entry.values.items():
        if name not in draft.node.parameters:
            raise InputError(f"{entry.use} has no parameter {name!r}; fit the pipeline again")
        if name in draft.arguments and axis_label(draft.arguments[name]) != entry.replaces.get(
            name
        ):
            continue
        if draft.node.parameters[name].supplied is Supplied.WEIGHTS and isinstance(value, Mapping):
            value = [value.get(source, 1.0) for source in gathered_sources(draft, prefix)]
        yield name, value.tolist() if isinstance(value, np.ndarray) else value
