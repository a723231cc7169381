"""The evaluator: it runs a schedule's tasks on demand, and frees each value after its last reader.

It decides when a task runs. A `Placement` decides where: on this process's threads, on the workers
of a cluster, or later, as part of a dask graph.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

from graphvision.graph import Ref
from graphvision.runtime.plan import Schedule, Stage
from graphvision.runtime.steps import Step

Take: TypeAlias = Callable[[Ref], Any]


class Placement(Protocol):
    """Computes the outputs of one task."""

    def step(self, step: Step, take: Take) -> list[Any]:
        """`take` gives a value, computing it if need be. Call it once for each of `step.reads`."""

    def stage(self, stage: Stage, inputs: Mapping[Ref, Any]) -> list[Any]: ...


def evaluate(schedule: Schedule, known: Mapping[Ref, Any], placement: Placement) -> list[Any]:
    """The values of the schedule's outputs, from the inputs and any other known values."""
    return list(map(_Evaluation(schedule, known, placement).take, schedule.outputs))


class _Evaluation:
    def __init__(self, schedule: Schedule, known: Mapping[Ref, Any], placement: Placement) -> None:
        self.producers, self.placement = schedule.producers, placement
        self.values = dict(known)
        self.readers = dict(schedule.readers)

    def take(self, ref: Ref) -> Any:
        if ref not in self.values:
            self._produce(ref)
        self.readers[ref] -= 1
        return self.values[ref] if self.readers[ref] else self.values.pop(ref)

    def _produce(self, wanted: Ref) -> None:
        """Uses a stack of its own, since a chain can be longer than Python's recursion limit."""
        pending = [wanted]
        while pending:
            if pending[-1] in self.values:
                pending.pop()
                continue
            task = self.producers[pending[-1]]
            if missing := [ref for ref in task.needs if ref not in self.values]:
                pending += reversed(missing)
            else:
                pending.pop()
                self._perform(task)

    def _perform(self, task: Step | Stage) -> None:
        if isinstance(task, Step):
            made = self.placement.step(task, self.take)
        else:
            made = self.placement.stage(task, {ref: self.take(ref) for ref in task.reads})
        for ref, value in zip(task.outputs, made, strict=True):
            if self.readers.get(ref):
                self.values[ref] = value
