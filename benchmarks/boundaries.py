"""Errors and calibration of the edge pipelines, beside a Canny tuned for each condition.

Errors are 1 − F with a tolerance of one pixel. Canny's three settings, and whether a median filter
comes first, are searched with the truth in hand, on the very scenes that it is scored on.
The pipelines are told nothing.
"""

import itertools
from typing import get_args

import cv2
import numpy as np

import graphvision
from graphvision_nodes.evaluation.scores import Counts, Reliability, Truth
from graphvision_nodes.scenes.cameras import CameraName
from graphvision_nodes.scenes.scene import scene

SEEDS = range(5000, 5004)  # none that a constant was fitted on
OPTICS = {"sharp": {}, "blurred": {"blur": 0.8, "slope": 0.5}}
PIPELINES = "edges", "disc-edges", "edges-fast"


def errors(masks, truths) -> float:
    return 1 - sum(map(Truth.matches, truths, masks), Counts()).f_measure


def tuned_canny(images, truths) -> float:
    best = 1.0
    medians = [cv2.medianBlur(image, 3) for image in images]
    for pictures, sigma in itertools.product((images, medians), (1.0, 1.5, 2.0, 2.7)):
        smooth = [cv2.GaussianBlur(picture, (0, 0), sigma) for picture in pictures]
        slopes = [
            [np.int16(16 * d) for d in (cv2.Sobel(s, -1, 1, 0), cv2.Sobel(s, -1, 0, 1))]
            for s in smooth
        ]
        for high, ratio in itertools.product(16 * np.geomspace(10, 70, 8), (0.5, 0.7)):
            masks = [
                cv2.Canny(dx, dy, ratio * high, high, L2gradient=True) > 0 for dx, dy in slopes
            ]
            best = min(best, errors(masks, truths))
    return best


def conditions() -> dict[str, dict[str, dict]]:
    """The settings of `scene` for each row of the two tables."""
    white = {
        f"{kind}, noise {noise}": {"noise": noise, **optics}
        for (kind, optics), noise in itertools.product(OPTICS.items(), (4, 12, 24, 40))
    }
    cameras = {
        name: {"noise": 10, "camera": name, "colour": name == "phone", **OPTICS["blurred"]}
        for name in get_args(CameraName)
        if name not in ("white", "random")
    }
    return {"white noise": white, "cameras": cameras}


def row(settings: dict, pipelines: list[graphvision.Pipeline]) -> list[float]:
    """Canny's F, each pipeline's errors over Canny's, and the first pipeline's calibration."""
    drawn = [scene(seed=seed, **settings) for seed in SEEDS]
    truths = [Truth(each.boundary) for each in drawn]
    canny = tuned_canny([each.image.grey() for each in drawn], truths)
    results = [[pipeline.run(image=each.image) for each in drawn] for pipeline in pipelines]
    ratios = [errors([result["edges"] for result in part], truths) / canny for part in results]
    parts = map(Truth.reliability, truths, (result["probability"] for result in results[0]))
    return [1 - canny, *ratios, sum(parts, Reliability()).calibration_error]


def main() -> None:
    pipelines = [graphvision.load(name).select("edges", "probability") for name in PIPELINES]
    for title, table in conditions().items():
        print(f"{title:18}", *(f"{name:>11}" for name in ("Canny's F", *PIPELINES, "calibration")))
        rows = {name: row(settings, pipelines) for name, settings in table.items()}
        for name, values in {**rows, "mean": np.mean([*rows.values()], 0)}.items():
            print(f"{name:18}", *(f"{value:11.3f}" for value in values))


if __name__ == "__main__":
    main()
