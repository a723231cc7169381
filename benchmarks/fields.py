"""Markov random fields: the solvers beside an exact minimum, and what linking gains."""

import itertools
from collections.abc import Iterator
from functools import partial

import maxflow
import numpy as np

import graphvision
from benchmarks.edges import errors
from benchmarks.page import Row, times
from benchmarks.scenes import noisy_discs
from benchmarks.settings import Settings
from benchmarks.timing import median_seconds
from graphvision import Array, Likelihood, Prior
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.scenes.scene import scene

COUPLING, NOISE = 1.0, 0.7  # nats for each unequal pair; noise against a contrast of 1
SOLVERS = {
    "Annealing": "use: mrf_labels",
    "Belief propagation": "use: mrf",
    "Iterated conditional modes": "use: mrf_labels, method: icm",
    "Gibbs sampling": "use: mrf, method: gibbs",
}


def _pipeline(solver: str) -> graphvision.Pipeline:
    return graphvision.from_yaml(f"""
        inputs: {{evidence: Likelihood}}
        nodes:
          field: {{use: label_field, model: evidence, same: {np.exp(COUPLING)}}}
          solved: {{{solver}, evidence: evidence, field: field}}
        outputs: {{solved: solved}}""")


def _minimum_cut(costs: Array) -> Array:
    graph = maxflow.Graph[float](costs[0].size, 2 * costs[0].size)
    sites = graph.add_grid_nodes(costs.shape[1:])
    graph.add_grid_edges(sites, COUPLING, np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]]), True)
    graph.add_grid_tedges(sites, costs[1], costs[0])
    graph.maxflow()
    return graph.get_grid_segments(sites)


def _energy(labels: Array, costs: Array) -> float:
    unequal = sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in (0, 1))
    return np.where(labels, costs[1], costs[0]).sum() + COUPLING * unequal


def solvers(settings: Settings) -> Iterator[Row]:
    rows = [{"Method": name} for name in SOLVERS]
    for side in settings.pick((256, 1024), (64,)):
        image = np.random.default_rng(0).normal(noisy_discs(side, sigma=0) > 128, NOISE)
        costs = np.stack([image, image - 1]) ** 2 / (2 * NOISE**2)
        evidence = Likelihood.from_log(-costs, Prior(("dark", "light"), np.array([0.5, 0.5])))
        runs = [partial(_pipeline(each).run, evidence=evidence) for each in SOLVERS.values()]
        exact, *seconds = median_seconds([partial(_minimum_cut, costs), *runs])
        least = _energy(_minimum_cut(costs), costs)
        for row, run, taken in zip(rows, runs, seconds, strict=True):
            solved = np.asarray(run()["solved"])
            excess = _energy(solved.argmax(0) if solved.ndim == 3 else solved, costs) / least - 1
            row[f"Speed against PyMaxflow, {side}²"] = times(exact / taken)
            row[f"Energy above the minimum, {side}²"] = f"{excess:.2%}"
    yield from rows


def linking(settings: Settings) -> Iterator[Row]:
    for window, noise in settings.pick(itertools.product((5, 9), (12, 24, 40)), [(5, 12)]):
        pipeline = graphvision.load("linking", sigma=noise, window=window)
        drawn = [scene(noise=noise, seed=seed) for seed in settings.seeds(4)]
        truths = [Truth(each.boundary) for each in drawn]
        results = [pipeline.run(image=each.image) for each in drawn]
        yield {"Window": window, "Noise": noise} | {
            title: f"{1 - errors([result[output] for result in results], truths):.3f}"
            for title, output in {"F alone": "unlinked", "F with the field": "edges"}.items()
        }
