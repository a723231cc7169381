"""Errors and calibration of the edge pipelines, beside a Canny tuned for each condition.

Errors are 1 − F with a tolerance of one pixel. Canny's three settings are searched with the truth
in hand, on the very scenes that it is scored on; the pipelines are told nothing.
"""

import itertools

import cv2
import numpy as np

import graphvision
from graphvision_nodes.evaluation.scenes import scene
from graphvision_nodes.evaluation.scores import Counts, Reliability, Truth

SEEDS = range(5000, 5008)  # none that a constant was fitted on
OPTICS = {"ideal": {}, "camera": {"blur": 0.8, "slope": 0.5}}


def errors(masks, truths) -> float:
    return 1 - sum(map(Truth.matches, truths, masks), Counts()).f_measure


def tuned_canny(images, truths) -> float:
    best = 1.0
    for sigma in (0.8, 1.2, 1.6, 2.0, 2.5):
        smooth = [cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma) for image in images]
        slopes = [
            [np.int16(16 * d) for d in (cv2.Sobel(s, -1, 1, 0), cv2.Sobel(s, -1, 0, 1))]
            for s in smooth
        ]
        for high, ratio in itertools.product(16 * np.geomspace(10, 70, 9), (0.5, 0.7)):
            masks = [
                cv2.Canny(dx, dy, ratio * high, high, L2gradient=True) > 0 for dx, dy in slopes
            ]
            best = min(best, errors(masks, truths))
    return best


def main() -> None:
    edges = graphvision.load("edges")
    unlinked = graphvision.from_yaml(edges.to_yaml().replace("belief: linked", "belief: crest"))
    others = [graphvision.load(name) for name in ("edges-fast", "sher1987")]
    print("scene  noise  Canny F  edges F |     edges  no chain      fast  sher1987 calibration")
    rows = []
    for (kind, optics), noise in itertools.product(OPTICS.items(), (4, 12, 24, 40)):
        drawn = [scene(noise=noise, seed=seed, **optics) for seed in SEEDS]
        images, truths = [np.asarray(s.image) for s in drawn], [Truth(s.boundary) for s in drawn]
        canny, results = tuned_canny(images, truths), [edges.run(image=image) for image in images]
        ours = errors([result["edges"] for result in results], truths)
        crests = [unlinked.run(image=image)["ridge"].values for image in images]
        no_chain = min(
            errors([c > p for c in crests], truths) for p in np.geomspace(0.005, 0.5, 12)
        )
        rest = [errors([p.run(image=image)["edges"] for image in images], truths) for p in others]
        parts = map(Truth.reliability, truths, (result["probability"] for result in results))
        gap = sum(parts, Reliability()).calibration_error
        rows.append([*np.divide([ours, no_chain, *rest], canny), gap])
        print(
            f"{kind:6} {noise:5} {1 - canny:8.3f} {1 - ours:8.3f} |",
            *(f"{v:9.3f}" for v in rows[-1]),
        )
    print(f"{'mean':30} |", *(f"{value:9.3f}" for value in np.mean(rows, 0)))


if __name__ == "__main__":
    main()
