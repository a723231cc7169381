"""How good a pipeline's outputs are on labelled examples."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphvision import Array, Fittable, LabelMap, Mask, Posterior, ProbabilityMap
from graphvision_nodes.evaluation.objects import score_objects
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.fitting.examples import Example
from graphvision_nodes.fitting.poses import pose_losses
from graphvision_nodes.fitting.targets import near_boundary, target_of
from graphvision_nodes.labels import BOUNDARY, NONE, family
from graphvision_nodes.matching.objects import Objects

_LEAST_PROBABILITY = 1e-6
_RIDGE = "ridge"  # the output that gives, on crests, the probability of a boundary nearby
_TOLERANCE = 1  # pixels by which an edge may be off


class Measure(NamedTuple):
    """An output that can be scored.

    Attributes:
        kind: "log loss", or "F" of objects or of edges.
        label: The family of labels that a probability is of.
    """

    output: str
    kind: str
    label: str = BOUNDARY

    def __str__(self) -> str:
        return f"{self.kind} of {self.output}"

    def loss(self, score: float) -> float:
        """The score as a loss, for which lower is better."""
        return 1 - score if self.kind == "F" else score

    def sums(self, value: Any, example: Example) -> Array:
        """Counts that add up over examples."""
        if self.kind == "F":
            count = _object_counts if isinstance(value, LabelMap) else _edge_counts
            return count(value.values, example)
        if isinstance(value, Objects):
            return pose_losses(value, example)
        if self.output.startswith(_RIDGE):
            on_crest = example.known & (value.values > 0)
            stated = abs(value.values - ~near_boundary(example))[on_crest]
            return np.array([-np.log(stated.clip(_LEAST_PROBABILITY)).sum(), on_crest.sum()])
        if isinstance(value, Posterior):
            labels, stated = value.labels, value.probabilities
        else:
            labels, stated = (NONE, self.label), np.stack([1 - value.values, value.values])
        target, known = target_of(example, labels).probabilities, example.known
        losses = -(target * np.log(stated.clip(_LEAST_PROBABILITY))).sum(0)
        return np.array([losses[known].sum(dtype=float), known.sum()])

    def score(self, sums: Iterable[Array]) -> float:
        total = np.sum(list(sums), 0)
        if self.kind != "F":
            return float(total[0] / max(total[1], 1))
        confirmed, reported, recalled, wanted = total
        if not confirmed * recalled:
            return float(not reported + wanted)
        return float(2 / (reported / confirmed + wanted / recalled))


def _object_counts(found: Array, example: Example) -> Array:
    counts = score_objects(found, example.objects(), example.known)
    return np.array([counts.matched, counts.found, counts.matched, counts.wanted])


def _edge_counts(edges: Array, example: Example) -> Array:
    counts = Truth(example.outlines()[None] > 0, example.known).matches(edges, _TOLERANCE)
    return np.array([counts.confirmed, counts.reported, counts.recalled, counts.wanted])


def measures(pipeline: Fittable, outputs: Iterable[str]) -> list[Measure]:
    """The measures that these outputs allow, with log losses first because they are smooth."""
    found = []
    for output in outputs:
        ref, name = pipeline.graph.outputs[output], output.partition("[")[0]
        kind = pipeline.graph.types[ref]
        if issubclass(kind, Posterior) or (
            kind is ProbabilityMap and name in ("probability", _RIDGE)
        ):
            label = pipeline.graph.instances[ref.source].parameters.get("label", BOUNDARY)
            found.append(Measure(output, "log loss", family(label)))
        elif issubclass(kind, Objects) and name == "objects":
            found.append(Measure(output, "log loss", "poses"))
        elif (issubclass(kind, LabelMap), issubclass(kind, Mask), name) in (
            (True, False, "regions"),
            (False, True, "edges"),
        ):
            found.append(Measure(output, "F"))
    return sorted(found, key=lambda measure: measure.kind == "F")


def scores(
    pipeline: Fittable,
    wanted: Sequence[Measure],
    cases: Iterable[tuple[Example, Mapping[Any, Any]]],
) -> list[float]:
    """Each measure over all cases. A case is an example, and the values to compute from."""
    sums = []
    for example, known in cases:
        values = pipeline.outputs([measure.output for measure in wanted], known)
        sums.append([measure.sums(values[measure.output], example) for measure in wanted])
    return [each.score(part) for each, part in zip(wanted, zip(*sums, strict=True), strict=True)]
