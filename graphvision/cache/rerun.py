"""A run that takes from the cache whatever has not changed."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphvision.cache.code import running
from graphvision.cache.disk import MISSING, DiskCache, open_cache
from graphvision.cache.fingerprints import fingerprints
from graphvision.graph import Graph, Ref
from graphvision.runtime.memory import machine_memory, value_sizes
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Schedule, Stage, plan
from graphvision.runtime.run import run

_MOST_BYTES = 1 << 29  # that one run holds in memory for the cache's sake


def run_cached(
    graph: Graph, schedule: Schedule, inputs: Mapping[Ref, Any], options: RunOptions
) -> list[Any]:
    """Every value is kept if there is room, and otherwise the outputs and the smallest."""
    sizes, outputs = value_sizes(graph, inputs), list(graph.outputs.values())
    room = min(options.cache_bytes // 2, (options.memory or machine_memory()) // 16, _MOST_BYTES)
    room -= sum(sizes.get(ref, 0) for ref in outputs)
    if room < 0:
        return run(schedule, inputs, options)
    store = open_cache(Path(options.cache or "").absolute(), options.cache_bytes)
    prints = fingerprints(graph, inputs)
    folded = {prints[ref] for ref in _folded(schedule)}
    prints = {ref: fingerprint for ref, fingerprint in prints.items() if fingerprint not in folded}
    known, missing = _look_up(graph, outputs, inputs, prints, store)
    wanted = {*outputs}
    for ref in sorted(missing, key=lambda ref: sizes.get(ref, 0)):
        if ref not in wanted and (room := room - sizes.get(ref, 0)) >= 0:
            wanted.add(ref)
    fresh = [ref for ref in reversed(missing) if ref in wanted]  # the outputs last, as the newest
    with running({instance.node for instance in graph.instances.values()}):
        values = run(plan(graph, fresh, known), known, replace(options, allocate=None))
    try:
        for ref, value in zip(fresh, values, strict=True):
            store.put(prints[ref], value)
    except OSError as error:
        warnings.warn(f"the cache {store.folder} cannot be written: {error.strerror}", stacklevel=1)
    known |= zip(fresh, values, strict=True)
    return [known[ref] for ref in outputs]


def _folded(schedule: Schedule) -> list[Ref]:
    """Values that the plan never forms. Asking for them would change how sums are rounded."""
    steps = (
        s for task in schedule.tasks for s in (task.tasks if isinstance(task, Stage) else [task])
    )
    return [ref for s in steps if s.fold_weights for each in s.instances for ref in each.outputs]


def _look_up(
    graph: Graph,
    outputs: Sequence[Ref],
    inputs: Mapping[Ref, Any],
    prints: Mapping[Ref, str],
    store: DiskCache,
) -> tuple[dict[Ref, Any], list[Ref]]:
    """Backwards from the outputs: the values that are there, and those that must be made."""
    known, missing, needed = dict(inputs), list[Ref](), {*outputs}
    for instance in reversed(list(graph.instances.values())):
        wanted = needed.intersection(instance.outputs)
        found = {ref: store.get(prints[ref]) if ref in prints else MISSING for ref in wanted}
        if any(value is MISSING for value in found.values()):
            missing += [ref for ref in instance.outputs if ref in prints]
            needed.update(ref for _, ref in instance.reads())
        else:
            known |= found
    return known, missing
