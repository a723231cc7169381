"""Why a pixel came out as it did: each label's likelihood, and each model's share."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphvision.drawing.colours import label_colours
from graphvision.drawing.summaries import number
from graphvision.graph import Graph, Instance, Ref
from graphvision.parameters import Supplied
from graphvision.tensors.base import Array, Region
from graphvision.tensors.evidence import Labels, Likelihood, Posterior
from graphvision.tensors.image import Image
from graphvision.tensors.maps import LabelMap, Map
from graphvision.viewer.results import Results

_MIXTURES = 12  # the nearest ones


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    share: float | None = None
    colour: str | None = None
    ref: str | None = None  # the value that it tells of


@dataclass(frozen=True)
class Section:
    title: str
    head: Sequence[str]
    rows: Sequence[Row]


def probe(results: Results, selected: Ref, pixel: Region) -> list[Section]:
    """The values at a pixel, and the evidence upstream of `selected` or else of the outputs."""
    graph = results.graph
    named = {str(ref): ref for ref in results.inputs} | {str(selected): selected}
    named |= {name: ref for name, ref in graph.outputs.items() if ref != selected}
    sections = [Section("Values", ["", ""], list(_value_rows(results, named, pixel)))]
    upstream = _upstream(graph, [selected])
    if not any(issubclass(graph.types[ref], Likelihood | Posterior) for ref in upstream):
        upstream = _upstream(graph, graph.outputs.values())
    instances = dict.fromkeys(filter(None, (graph.instances.get(ref.source) for ref in upstream)))
    mixtures = [(each, models) for each in instances if (models := _models(graph, each))]
    sections += _nearest_labels(results, upstream, pixel)
    for mixer, _ in mixtures[:1]:
        sections += (s for s in _nearest_labels(results, mixer.outputs, pixel) if s not in sections)
    sections += (_shares(results, *mixture, pixel) for mixture in mixtures[:_MIXTURES])
    return [section for section in sections if section.rows]


def _nearest_labels(results: Results, refs: Iterable[Ref], pixel: Region) -> Iterator[Section]:
    """The first likelihood, and any posterior before it that says more, such as a field's."""
    for ref in refs:
        if issubclass(results.graph.types[ref], Likelihood | Posterior):
            here = results.part(ref, pixel)
            if isinstance(here, Likelihood):
                yield _likelihood_section(ref, here)
                return
            if isinstance(here, Posterior) and not _is_plain_bayes(results.graph, ref):
                yield _posterior_section(ref, here)


def _upstream(graph: Graph, start: Iterable[Ref]) -> list[Ref]:
    """These values and all that they are made from, the latest first."""
    found = set(start)
    for instance in reversed(list(graph.instances.values())):
        if found.intersection(instance.outputs):
            found.update(ref for _, ref in instance.reads())
    return [ref for ref in reversed(list(graph.types)) if ref in found]


def _is_plain_bayes(graph: Graph, ref: Ref) -> bool:
    """Whether a posterior only repeats the last column of its likelihood's table."""
    instance = graph.instances.get(ref.source)
    if instance is None or instance.node.halo != 0:
        return False
    return [graph.types[read] for _, read in instance.reads()] == [Likelihood]


def _value_rows(results: Results, named: Mapping[str, Ref], pixel: Region) -> Iterator[Row]:
    for name, ref in named.items():
        if not issubclass(results.graph.types[ref], Image | Map):
            continue
        match results.part(ref, pixel):
            case LabelMap(values=values, labels=labels) if labels:
                yield Row([name, labels[values.item()]], ref=str(ref))
            case Image(observed=observed) if observed is not None and not observed.all():
                yield Row([name, "unobserved"], ref=str(ref))
            case Image() | Map() as here:
                text = ", ".join(map(number, np.asarray(here).ravel())).lower()
                yield Row([name, text], ref=str(ref))


def _normalised(logs: Array) -> Array:
    shares: Array = np.exp(logs - np.logaddexp.reduce(logs))
    return np.nan_to_num(shares)


def _posterior(model: Likelihood) -> Array:
    with np.errstate(divide="ignore"):
        return _normalised(np.asarray(model).ravel() + np.log(model.prior.probabilities.ravel()))


def _label_rows(labels: Labels, shares: Array, *columns: Iterable[str]) -> list[Row]:
    lines = zip(label_colours(labels).items(), shares, *columns, strict=True)
    return [Row([label, *cells], float(share), colour) for (label, colour), share, *cells in lines]


def _likelihood_section(ref: Ref, model: Likelihood) -> Section:
    logs = (f"{log:.2f}" for log in np.asarray(model).ravel())
    priors = (f"{prior:.3g}" for prior in model.prior.probabilities.ravel())
    rows = _label_rows(model.labels, _posterior(model), logs, priors)
    return Section(f"Labels in {ref}", ["label", "log L", "prior", "posterior"], rows)


def _posterior_section(ref: Ref, belief: Posterior) -> Section:
    rows = _label_rows(belief.labels, np.nan_to_num(belief.probabilities.ravel()))
    return Section(f"Labels in {ref}", ["label", "probability"], rows)


def _models(graph: Graph, instance: Instance) -> Sequence[Ref]:
    """The likelihoods that a node weighs against each other, if it does."""
    for refs in instance.ports.values():
        if len(refs) > 1 and all(issubclass(graph.types[ref], Likelihood) for ref in refs):
            return refs
    return ()


def _verdict(model: Likelihood) -> str:
    """The likeliest label with all its refinements, as in "boundary 93%"."""
    families: dict[str, float] = defaultdict(float)
    for label, probability in zip(model.labels, _posterior(model), strict=True):
        families[label.partition("/")[0]] += probability
    likeliest = max(families, key=families.__getitem__)
    return f"{likeliest} {families[likeliest]:.0%}"


def _shares(results: Results, mixer: Instance, refs: Sequence[Ref], pixel: Region) -> Section:
    declared = mixer.node.parameters.items()
    stated: Any = [mixer.parameters[n] for n, p in declared if p.supplied is Supplied.WEIGHTS]
    factors = next(filter(None, stated), [1.0] * len(refs))
    logs, verdicts = [], []
    for ref, factor in zip(refs, factors, strict=True):
        if isinstance(model := results.part(ref, pixel), Likelihood):
            # Against ignorance of the same samples, so that windows of any size compare.
            fit = model.log_evidence().item() + model.support * math.log(model.levels)
            logs.append(fit + math.log(model.weight * factor))
            verdicts.append((ref, _verdict(model)))
    shares = _normalised(np.array(logs)).tolist() if logs else []
    rows = [
        Row([str(ref), verdict], share, ref=str(ref))
        for (ref, verdict), share in zip(verdicts, shares, strict=True)
    ]
    return Section(f"Models in {mixer.name}", ["model", "says", "share"], rows)
