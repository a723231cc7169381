"""The general fitter: it tunes a node's numbers by the score of the pipeline's outputs."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphvision import Array, GraphvisionError, InputError
from graphvision_nodes.fitting.job import Job, inputs_for
from graphvision_nodes.fitting.scoring import measures, scores

_PIXELS = 2_000_000  # of training examples, which each trial runs on
_FIRST_STEP, _LAST_STEP = 0.5, 0.02


def _numbers(value: Any) -> list[float]:
    """The floats in nested lists and mappings, in order."""
    if isinstance(value, Mapping | list | tuple):
        parts = value.values() if isinstance(value, Mapping) else value
        return [number for part in parts for number in _numbers(part)]
    return [value] if isinstance(value, float) else []


def _with_numbers(value: Any, numbers: Iterator[float]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_numbers(part, numbers) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_numbers(part, numbers) for part in value]
    return next(numbers) if isinstance(value, float) else value


class _Trials:
    """Runs the pipeline from the node on. What comes before the node is computed once."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.start = {name: value for name, value in job.values.items() if _numbers(value)}
        self.measure = measures(job.pipeline, job.pipeline.outputs_after(job.node))[:1]
        # An image holds many pixels to learn from, but only a few poses.
        pixels = _PIXELS * (15 if self.measure and self.measure[0].label == "poses" else 1)
        self.training, self.held_out = (
            [(e, job.pipeline.before(job.node, inputs_for(job.pipeline, e))) for e in examples]
            for examples in ((job.some(pixels), job.held_out) if self.measure else ((), ()))
        )

    def values(self, point: Array) -> dict[str, Any]:
        return dict(_with_numbers(self.start, iter(point.tolist())))

    def allows(self, point: Array) -> bool:
        try:
            self.job.pipeline.updated(self.job.node, self.values(point))
        except InputError:
            return False
        return True

    def loss(self, point: Array, cases: Any) -> float:
        pipeline = self.job.pipeline.updated(self.job.node, self.values(point))
        return self.measure[0].loss(scores(pipeline, self.measure, cases)[0])

    def attempt(self, point: Array) -> float:
        """The training loss, or infinity for values that the node rejects."""
        try:
            return self.loss(point, self.training)
        except GraphvisionError:
            return math.inf
        finally:
            self.job.budget.step()


def tune(job: Job) -> Iterator[dict[str, Any]]:
    """A pattern search, one number at a time, which needs no gradients.

    It minimises the log loss of a probability that depends on the node or, failing that, 1 − F.
    Values are kept only if they are also better on the held-out examples.
    """
    trials = _Trials(job)
    point = np.array(_numbers(trials.start))
    if not trials.measure or not point.size:
        job.budget.note("no output that it changes can be scored")
        return
    axes = np.eye(len(point))
    # A number that must be positive is scaled, and any other is shifted.
    scaled = [
        x > 0 and not trials.allows(point - 2 * x * a) for x, a in zip(point, axes, strict=True)
    ]
    steps = np.full(len(point), _FIRST_STEP)
    best, to_beat = trials.loss(point, trials.training), trials.loss(point, trials.held_out)
    while abs(steps).max() > _LAST_STEP and not job.budget.is_spent:
        before = best
        for index in np.flatnonzero(abs(steps) > _LAST_STEP):
            for step in (steps[index], -steps[index]):
                if job.budget.is_spent:
                    break
                change = point[index] * math.expm1(step) if scaled[index] else step
                moved = point + change * axes[index]
                if (loss := trials.attempt(moved)) < best - 1e-5 * abs(best):
                    point, best, steps[index] = moved, loss, np.clip(1.5 * step, -2, 2)
                    break
            else:
                steps[index] /= 2.5
        if best < before and (loss := trials.loss(point, trials.held_out)) <= to_beat:
            job.budget.note(f"held-out loss {loss:.4f}")
            yield trials.values(point)
