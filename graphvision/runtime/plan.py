"""Plan: prune the graph, share equal work, and group local nodes into stages."""

import math
import pickle
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from graphvision.graph import Graph, Instance, Ref
from graphvision.runtime.densities import bypass_densities
from graphvision.runtime.folding import fold_batches
from graphvision.runtime.steps import Step
from graphvision.runtime.tiles import GRID, Pace
from graphvision.tensors.base import Margin

_BATCH_SIZE = 8  # a batch's results are all in memory at once
_MOST_HANDED_ON = 4  # so are the values that one part of a stage hands to the next
_WIDE_HALO, _LONG_CHAIN = 32, 160


@dataclass(frozen=True, eq=False)
class Schedule:
    """Tasks in dependency order, and the values wanted from them."""

    tasks: tuple["Step | Stage", ...]
    outputs: tuple[Ref, ...]

    @cached_property
    def producers(self) -> Mapping[Ref, "Step | Stage"]:
        return {ref: task for task in self.tasks for ref in task.outputs}

    @cached_property
    def readers(self) -> Mapping[Ref, int]:
        return Counter([*self.outputs, *(ref for task in self.tasks for ref in task.reads)])


@dataclass(frozen=True, eq=False)
class Stage(Schedule):
    """Connected local steps, which all run on one tile before the next tile starts."""

    tasks: tuple[Step, ...]

    @cached_property
    def reads(self) -> tuple[Ref, ...]:
        return tuple(ref for ref in self.readers if ref not in self.producers)

    @cached_property
    def pace(self) -> Pace:
        return Pace(len(self.tasks))

    @property
    def needs(self) -> tuple[Ref, ...]:
        return self.reads

    def halo(self, inputs: Mapping[Ref, Any], dims: int) -> Margin:
        """The margin that a tile needs: halos summed backwards along the longest chain."""
        in_plane = max(self._margins(inputs, 2).values())
        if dims == 3:
            return max(self._margins(inputs, 3).values()), in_plane
        return in_plane if in_plane < _WIDE_HALO else math.ceil(in_plane / GRID) * GRID

    def split(self, inputs: Mapping[Ref, Any]) -> "tuple[Stage, Stage, int] | None":
        """The steps that need a wide margin, the rest, and the margin that is enough for those.

        None if no such split is worth making.
        """
        margins = self._margins(inputs, 2)
        widest = max(margins.values())
        rest = [step for step in self.tasks if 3 * margins[step] <= widest]
        if widest < _WIDE_HALO or not rest:
            return None
        first = _stage([step for step in self.tasks if step not in rest], self.readers)
        if len(first.outputs) > _MOST_HANDED_ON:
            return None
        return first, Stage(tuple(rest), self.outputs), max(margins[step] for step in rest)

    def unchained(self, inputs: Mapping[Ref, Any]) -> Schedule | None:
        """The same steps with each wide one in a stage of its own, if their halos add up to much.

        A tile that is padded by the sum is so large that few threads get one.
        """
        reaches = {step: step.reach(inputs) for step in self.tasks}
        halo = max(self._margins(inputs, 2).values())
        if halo < _LONG_CHAIN or halo < 1.5 * max(reaches.values()):
            return None
        wide = frozenset(step for step, reach in reaches.items() if reach >= _WIDE_HALO)
        return _unchained(self, wide) if len(wide) > 1 else None

    def _margins(self, inputs: Mapping[Ref, Any], dims: int) -> dict[Step, int]:
        """The margin of each step's inputs. Along z, only nodes that take volumes have a halo."""
        margins: dict[Step, int] = {}
        wanted: dict[Ref, int] = defaultdict(int)
        for step in reversed(self.tasks):
            reach = step.reach(inputs) if max(step.node.dims) >= dims else 0
            margins[step] = reach + max(wanted[ref] for ref in step.outputs)
            for ref in step.reads:
                wanted[ref] = max(wanted[ref], margins[step])
        return margins


def plan(graph: Graph, wanted: Sequence[Ref], known: Collection[Ref] = ()) -> Schedule:
    """The schedule whose outputs are `wanted`, in order, given the inputs and `known` values."""
    instances, same = _shared(bypass_densities(graph).needed_for(wanted, known), known)
    outputs = tuple(same.get(ref, ref) for ref in wanted)
    return Schedule(_staged(fold_batches(_batched(instances), outputs), outputs), outputs)


def _identity(instance: Instance, ignored: str = "") -> Hashable:
    parameters = [
        (name, _comparable(value)) for name, value in instance.parameters.items() if name != ignored
    ]
    return instance.node, frozenset(instance.ports.items()), frozenset(parameters)


def _comparable(value: Any) -> Hashable:
    return value if isinstance(value, Hashable) else pickle.dumps(value)


def _shared(
    instances: Iterable[Instance], known: Collection[Ref]
) -> tuple[list[Instance], dict[Ref, Ref]]:
    """Drop instances that equal an earlier one; say which value stands in for each of theirs."""
    kept: dict[Hashable, Instance] = {}
    same: dict[Ref, Ref] = {}
    for instance in instances:
        ports = {name: tuple(same.get(r, r) for r in refs) for name, refs in instance.ports.items()}
        parameters = {
            name: same.get(value, value) if isinstance(value, Ref) else value
            for name, value in instance.parameters.items()
        }
        instance = replace(instance, ports=ports, parameters=parameters)
        first = kept.setdefault(_identity(instance), instance)
        pairs = zip(instance.outputs, first.outputs, strict=True)
        same.update(pair for pair in pairs if pair[0] not in known)
    return list(kept.values()), same


def _batched(instances: Iterable[Instance]) -> list[Step]:
    groups: dict[Hashable, list[Instance]] = defaultdict(list)
    for instance in instances:
        batch = instance.node.batch
        # A wired value could depend on another member of the batch.
        joins = batch and not isinstance(instance.parameters[batch.parameter], Ref)
        groups[_identity(instance, batch.parameter) if batch and joins else instance].append(
            instance
        )
    return [
        Step(tuple(group[start : start + _BATCH_SIZE]))
        for group in groups.values()
        for start in range(0, len(group), _BATCH_SIZE)
    ]


@lru_cache(16)  # so that the stages remember their pace
def _unchained(stage: Stage, wide: frozenset[Step]) -> Schedule:
    return Schedule(_staged(stage.tasks, stage.outputs, wide), stage.outputs)


def _staged(
    steps: Sequence[Step], outputs: Sequence[Ref], alone: Collection[Step] = ()
) -> tuple[Step | Stage, ...]:
    def leaves_tiles(source: Step, step: Step) -> bool:
        return source.node.is_local and (not step.node.is_local or source in alone or step in alone)

    producers = {ref: step for step in steps for ref in step.outputs}
    barriers: dict[Step, int] = {}  # how often the path here leaves tiles for the whole image
    joined = {step: [step] for step in steps}  # each step's group; networkx is slow to import
    for step in steps:
        sources = [producers[ref] for ref in step.reads if ref in producers]
        barriers[step] = max((barriers[s] + leaves_tiles(s, step) for s in sources), default=0)
        if step.node.is_local:
            level = [s for s in sources if s.node.is_local and barriers[s] == barriers[step]]
            for source in level:
                smaller, larger = sorted([joined[source], joined[step]], key=len)
                if smaller is not larger:
                    larger += smaller
                    joined.update(dict.fromkeys(smaller, larger))
    readers = Schedule(tuple(steps), tuple(outputs)).readers
    rank = {step: (barriers[step], step.node.is_local, i) for i, step in enumerate(steps)}
    groups = [sorted(group, key=rank.__getitem__) for s, group in joined.items() if s is group[0]]
    groups.sort(key=lambda group: rank[group[0]])
    return tuple(_stage(g, readers) if g[0].node.is_local else g[0] for g in groups)


def _stage(steps: Sequence[Step], readers: Mapping[Ref, int]) -> Stage:
    inside = Counter(ref for step in steps for ref in step.reads)
    leaving = [ref for step in steps for ref in step.outputs if readers[ref] > inside[ref]]
    return Stage(tuple(steps), tuple(leaving))
