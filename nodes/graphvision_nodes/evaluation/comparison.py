"""Scoring pipelines on labelled images."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from graphvision import Image, InputError, LabelMap, Mask, Pipeline, RunOptions
from graphvision_nodes.evaluation.labelled import Labelled, region_boundaries
from graphvision_nodes.evaluation.scores import Counts, Reliability, Truth
from graphvision_nodes.scenes.scene import SceneKind, scene

RATES = ("false_positive_rate", "false_negative_rate", "error_rate")
MEASURES = (*RATES, "precision", "recall", "f_measure")


@dataclass(frozen=True)
class Score:
    """One pipeline's result on any number of images. `+` pools them."""

    counts: Counts = field(default_factory=Counts)
    reliability: Reliability = field(default_factory=Reliability)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, self.reliability + other.reliability)

    def measures(self) -> dict[str, float]:
        decision = {name: getattr(self.counts, name) for name in MEASURES}
        return {**decision, "calibration_error": self.reliability.calibration_error}


class Contender:
    """A pipeline with one image for input, and `edges` or else `regions` among its outputs.

    Its `probability` is scored too, if it has one. A swept output gives a score for each instance.
    """

    def __init__(self, name: str, pipeline: Pipeline) -> None:
        inputs, declared = pipeline.graph.inputs, pipeline.document.outputs
        if list(inputs.values()) != [Image]:
            has = ", ".join(inputs) or "none"
            raise InputError(f"{name} needs one input, an Image, to be evaluated; it has {has}")
        decision = "edges" if "edges" in declared else "regions"
        if decision not in declared:
            raise InputError(f"{name} has no output `edges` or `regions`: {', '.join(declared)}")
        self.name, self._input = name, next(iter(inputs))
        self._pipeline = pipeline.select(*(n for n in (decision, "probability") if n in declared))
        graph = self._pipeline.graph
        self._decisions = [output for output in graph.outputs if output.startswith(decision)]
        if not issubclass(kind := graph.types[graph.outputs[self._decisions[0]]], Mask | LabelMap):
            raise InputError(f"{name}'s `{decision}` is a {kind.__name__}, not a Mask or LabelMap")

    def score(
        self, example: Labelled, tolerance: int = 1, options: RunOptions | None = None
    ) -> dict[str, Score]:
        """By name, followed by the point of any sweep, as in "canny[high=20]"."""
        results = self._pipeline.run(options, **{self._input: example.image})
        scores = {}
        for output in self._decisions:
            point, decision = re.sub(r"^\w+", "", output), results[output]
            is_regions = output.startswith("regions")
            edges = region_boundaries(decision.values) if is_regions else decision
            stated = results.get(f"probability{point}", results.get("probability"))
            reliability = Reliability() if stated is None else example.truth.reliability(stated)
            scores[self.name + point] = Score(example.truth.score(edges, tolerance), reliability)
        return scores


def pool(results: Iterable[Mapping[str, Score]]) -> dict[str, Score]:
    """Add up, by name, the scores of several images."""
    totals: dict[str, Score] = {}
    for scores in results:
        for name, score in scores.items():
            totals[name] = totals.get(name, Score()) + score
    return totals


def labelled_scene(kind: SceneKind, seed: int, **settings: Any) -> Labelled:
    """A generated scene with its truth. Keywords go to `scene`."""
    made = scene(kind=kind, seed=seed, **settings)
    return Labelled(f"{kind}-{seed}", made.image, Truth(made.boundary))
