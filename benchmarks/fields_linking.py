"""What the field of curves adds to a step detector. With --search, try others than its defaults."""

import itertools
import sys

import numpy as np
from scipy import ndimage

from graphvision_nodes.decisions.bayes import posterior
from graphvision_nodes.detectors.step_edge import step_edge
from graphvision_nodes.evaluation.scenes import scene
from graphvision_nodes.evaluation.scores import Counts, Truth
from graphvision_nodes.evidence.max_entropy import max_entropy
from graphvision_nodes.fields.field import curve_field
from graphvision_nodes.fields.inference import mrf
from graphvision_nodes.priors.boundaries import boundary_prior

CONDITIONS = list(itertools.product([5, 9], [12, 24, 40]))
THRESHOLD = 1 / 3  # as in the `linking` pipeline
CHOICES = {
    "continuity": [3, 4, 5],
    "thinness": [1.5, 2.5, 4],
    "stiffness": [0, 1, 2],
    "evidence_weight": [0.4, 0.5, 0.7],
}


def cases(window, noise, seeds):
    for seed in seeds:
        drawn = scene(noise=noise, seed=seed)
        step = step_edge(drawn.image, boundary_prior(), sigma=noise, window=window)
        yield max_entropy(step, keep_prior=True), Truth(drawn.boundary)


def f_measure(probabilities, truths, threshold=THRESHOLD):
    pairs = zip(probabilities, truths, strict=True)
    return sum((truth.matches(p > threshold) for p, truth in pairs), Counts()).f_measure


def log_loss(probabilities, truths):
    stated = np.clip(probabilities, 1e-3, 1 - 1e-3)
    return -np.log(np.where([t.boundaries[0] for t in truths], stated, 1 - stated)).mean()


def compare():
    print("window noise | F alone, linked | at the best threshold | log loss | pieces a scene")
    for window, noise in CONDITIONS:
        evidence, truths = zip(*cases(window, noise, range(10, 13)), strict=True)
        both = [[solve(e).of("boundary") for e in evidence] for solve in (posterior, mrf)]
        f = [f_measure(maps, truths) for maps in both]
        best = [max(f_measure(m, truths, t) for t in (0.2, 1 / 3, 0.5, 0.7)) for m in both]
        loss = [log_loss(maps, truths) for maps in both]
        pieces = [
            np.mean([ndimage.label(p > THRESHOLD, np.ones((3, 3)))[1] for p in maps])
            for maps in both
        ]
        columns = [f"{alone:.3f} {linked:.3f}" for alone, linked in (f, best, loss)]
        print(window, noise, *columns, f"{pieces[0]:.0f} {pieces[1]:.0f}", sep=" | ")


def search():
    evidence, truths = zip(*(c for each in CONDITIONS for c in cases(*each, [0])), strict=True)
    rows = []
    for values in itertools.product(*CHOICES.values()):
        settings = dict(zip(CHOICES, values, strict=True))
        maps = [mrf(e, curve_field(e, **settings)).of("boundary") for e in evidence]
        rows.append((1 - f_measure(maps, truths), log_loss(maps, truths), values))
    print("1 - F, log loss,", *CHOICES)
    for errors, loss, values in sorted(rows, key=lambda row: row[0] + row[1]):
        print(f"{errors:.3f} {loss:.3f}", *values)


if __name__ == "__main__":
    search() if "--search" in sys.argv else compare()
