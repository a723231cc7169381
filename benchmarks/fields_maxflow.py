"""A two-label Potts field: each solver's time and energy beside PyMaxflow's exact minimum."""

from functools import partial

import maxflow
import numpy as np
from timing import median_seconds, noisy_discs

import graphvision
from graphvision import Likelihood, Prior, RunOptions

COUPLING, NOISE = 1.0, 0.7  # nats for each unequal pair; noise against a contrast of 1
SOLVERS = {
    "icm": "use: mrf_labels, method: icm",
    "annealing": "use: mrf_labels",
    "annealing, 400 sweeps": "use: mrf_labels, sweeps: 400",
    "propagation": "use: mrf",
    "gibbs": "use: mrf, method: gibbs",
}


def pipeline(solver):
    return graphvision.from_yaml(f"""
        inputs: {{evidence: Likelihood}}
        nodes:
          field: {{use: label_field, model: evidence, same: {np.exp(COUPLING)}}}
          solved: {{{solver}, evidence: evidence, field: field}}
        outputs: {{solved: solved}}""")


def minimum_cut(costs):
    graph = maxflow.Graph[float](costs[0].size, 2 * costs[0].size)
    sites = graph.add_grid_nodes(costs.shape[1:])
    graph.add_grid_edges(sites, COUPLING, np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]]), True)
    graph.add_grid_tedges(sites, costs[1], costs[0])
    graph.maxflow()
    return graph.get_grid_segments(sites)


def energy(labels, costs):
    unequal = sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in (0, 1))
    return np.where(labels, costs[1], costs[0]).sum() + COUPLING * unequal


def main():
    for side in 256, 1024:
        truth = noisy_discs(side, sigma=0) > 128
        image = np.random.default_rng(0).normal(truth, NOISE)
        costs = np.stack([image, image - 1]) ** 2 / (2 * NOISE**2)
        evidence = Likelihood.from_log(-costs, Prior(("dark", "light"), np.array([0.5, 0.5])))
        runs = [partial(pipeline(s).run, RunOptions(), evidence=evidence) for s in SOLVERS.values()]
        seconds = median_seconds([partial(minimum_cut, costs), *runs], rounds=3)
        solved = [np.asarray(run()["solved"]) for run in runs]
        found = [minimum_cut(costs), *(s.argmax(0) if s.ndim == 3 else s for s in solved)]
        print(f"{side} px square: ms, speed against PyMaxflow, energy above least, pixels wrong")
        for name, time, labels in zip(["PyMaxflow", *SOLVERS], seconds, found, strict=True):
            excess = energy(labels, costs) / energy(found[0], costs) - 1
            wrong = (labels != truth).mean()
            print(f"{name:21}{time * 1e3:7.1f}{seconds[0] / time:7.1f}x{excess:8.2%}{wrong:8.2%}")


if __name__ == "__main__":
    main()
