"""The photo pipeline on labelled photographs, against scikit-image's Canny.

Usage: python benchmarks/photo.py FOLDER [--noise 0 25 50] [--count N] [--grey] [--weights FILE]
       python benchmarks/photo.py FOLDER --speed

FOLDER holds 8-bit images and their truth, as for `graphvision fit`: BSDS500's validation
set, say. Canny gets the best of four smoothings at each noise level, chosen on the same images.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from photo_matching import ods
from scipy import ndimage
from skimage import feature
from timing import median_seconds

import graphvision
from graphvision_nodes.evaluation.labelled import Labelled, find_pairs, read_labelled
from graphvision_nodes.evaluation.scores import Reliability, Truth
from graphvision_nodes.fitting.cues import marked_near


def canny_strength(picture: np.ndarray, sigma: float) -> np.ndarray:
    grey = np.atleast_3d(picture).mean(2)
    return feature.canny(grey, sigma, 0, 0) * ndimage.gaussian_gradient_magnitude(grey, sigma)


def degraded(example: Labelled, noise: float, grey: bool, seed: int) -> np.ndarray:
    clean = example.image.grey() if grey else np.asarray(example.image)
    return np.random.default_rng(seed).normal(clean, noise).round().clip(0, 255).astype(np.uint8)


def ridge_reliability(ridge: np.ndarray, truth: Truth) -> Reliability:
    near = np.zeros(truth.boundaries.shape, bool)
    y, x = np.nonzero(ridge)
    near[:, y, x] = marked_near(truth.boundaries, y, x)
    return Truth(near, ridge > 0).reliability(ridge)


def accuracy(pipeline: graphvision.Pipeline, pictures: list, truths: Sequence[Truth]) -> str:
    results = [pipeline.run(image=picture) for picture in pictures]
    ridges = [np.asarray(result["ridge"]) for result in results]
    drawn = [truth.boundaries for truth in truths]
    canny = max(
        ods(zip((canny_strength(picture, sigma) for picture in pictures), drawn, strict=True))
        for sigma in (2, 2.5, 3, 4)
    )
    on_ridge = sum(map(ridge_reliability, ridges, truths), Reliability())
    on_pixel = sum(
        map(Truth.reliability, truths, (r["probability"] for r in results)), Reliability()
    )
    return (
        f"ODS {ods(zip(ridges, drawn, strict=True)):.3f}, Canny {canny:.3f}; calibration error of"
        f" ridge {on_ridge.calibration_error:.3f}, of probability {on_pixel.calibration_error:.3f}"
    )


def speed(pipeline: graphvision.Pipeline, picture: np.ndarray) -> str:
    grey = np.atleast_3d(picture).mean(2)
    seconds = median_seconds([lambda: pipeline.run(image=picture), lambda: feature.canny(grey, 2)])
    ours, theirs = (grey.size / each / 1e6 for each in seconds)
    return f"{grey.size / 1e6:.2f} Mpx: {ours:.2f} Mpx/s, Canny {theirs:.1f} ({ours / theirs:.2f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 25, 50])
    parser.add_argument("--count", type=int)
    parser.add_argument("--grey", action="store_true")
    parser.add_argument("--weights", default="photo")
    parser.add_argument("--speed", action="store_true")
    asked = parser.parse_args()
    pipeline = graphvision.load("photo", weights=asked.weights)
    examples = list(read_labelled(find_pairs(asked.folder)[: 1 if asked.speed else asked.count]))
    if asked.speed:
        picture = np.asarray(examples[0].image)
        for copies in (1, 3):
            print(speed(pipeline, np.tile(picture, (copies, copies, 1)[: picture.ndim])))
        return
    for noise in asked.noise:
        pictures = [degraded(each, noise, asked.grey, seed) for seed, each in enumerate(examples)]
        print(f"noise {noise:g}:", accuracy(pipeline, pictures, [each.truth for each in examples]))


if __name__ == "__main__":
    main()
