"""`photo` on BSDS500's validation photographs, beside scikit-image's Canny."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from skimage import feature

import graphvision
from benchmarks.page import Row
from benchmarks.photo_score import ods
from benchmarks.settings import Settings
from graphvision import Array
from graphvision_nodes.evaluation.labelled import find_pairs, read_labelled
from graphvision_nodes.evaluation.scores import Reliability, Truth
from graphvision_nodes.fitting.cues import marked_near


def _canny_strength(picture: Array, sigma: float) -> Array:
    grey = np.atleast_3d(picture).mean(2)
    return feature.canny(grey, sigma, 0, 0) * ndimage.gaussian_gradient_magnitude(grey, sigma)


def _ridge_reliability(ridge: Array, truth: Truth) -> Reliability:
    near = np.zeros(truth.boundaries.shape, bool)
    y, x = np.nonzero(ridge)
    near[:, y, x] = marked_near(truth.boundaries, y, x)
    return Truth(near, ridge > 0).reliability(ridge)


def accuracy(settings: Settings) -> Iterator[Row]:
    pairs = find_pairs(settings.folder("bsds500/val"))[:: settings.pick(5, 100)]
    _, images, truths = zip(*read_labelled(pairs), strict=True)
    pipeline, rng = graphvision.load("photo").select("ridge"), np.random.default_rng(0)
    drawn = [truth.boundaries for truth in truths]
    for noise in settings.pick((0, 25, 50), (25,)):
        noisy = (rng.normal(np.asarray(image), noise) for image in images)
        pictures = [picture.round().clip(0, 255).astype(np.uint8) for picture in noisy]
        ridges = [np.asarray(pipeline.run(image=picture)["ridge"]) for picture in pictures]
        canny = max(
            ods(zip((_canny_strength(picture, sigma) for picture in pictures), drawn, strict=True))
            for sigma in (2, 2.5, 3, 4)
        )
        reliability = sum(map(_ridge_reliability, ridges, truths), Reliability())
        yield {
            "Added noise": noise,
            "Photographs": len(pictures),
            "ODS of `photo`": f"{ods(zip(ridges, drawn, strict=True)):.3f}",
            "Canny's ODS": f"{canny:.3f}",
            "Calibration of `ridge`": f"{reliability.calibration_error:.3f}",
        }
