"""`regions` against Otsu's threshold and a watershed: accuracy, calibration and speed.

Usage: python benchmarks/regions.py [FOLDER] [--speed]

FOLDER holds `images/` and `labels/`. The pictures that `regions_fit.py` leaves out are scored.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from regions_scenes import field, labelled, matched
from scipy import ndimage
from skimage import feature, filters, segmentation
from timing import median_seconds

import graphvision
from graphvision import Array

REGIONS = graphvision.load("regions")


def ours(image: Array) -> dict[str, Array]:
    return REGIONS.run(image=image)


def peer(image: Array) -> Array:
    """The usual recipe. It assumes bright objects."""
    blurred = ndimage.gaussian_filter(image.astype(np.float32), 1)
    solid = ndimage.binary_fill_holes(blurred > filters.threshold_otsu(blurred))
    solid = ndimage.binary_opening(solid)
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(solid), 2)
    seeds = np.zeros(image.shape, bool)
    centres = feature.peak_local_max(distance, 5, exclude_border=0, labels=ndimage.label(solid)[0])
    seeds[*centres.T] = True
    return np.asarray(segmentation.watershed(-distance, ndimage.label(seeds)[0], mask=solid))


def f_measure(found: Sequence[Array], truths: Sequence[Array]) -> float:
    hits = sum(matched(*pair).sum() for pair in zip(found, truths, strict=True))
    return float(2 * hits / sum(np.count_nonzero(np.unique(one)) for one in [*found, *truths]))


def accuracy(name: str, fields: list[tuple[Array, Array]], with_peer: bool) -> None:
    images, truths = zip(*fields, strict=True)
    results = [ours(image) for image in images]
    found = [np.asarray(result["regions"]) for result in results]
    print(f"{name}, {len(fields)} fields: F {f_measure(found, truths):.3f}")
    if with_peer:
        print(f"  Otsu and watershed: F {f_measure([peer(image) for image in images], truths):.3f}")
    stated = np.concatenate([result["measurements"]["probability"] for result in results])
    right = np.concatenate([matched(*pair) for pair in zip(found, truths, strict=True)])
    for low, high in ((0.5, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1)):
        if (part := (stated > low) & (stated <= high)).any():
            print(
                f"  stated {stated[part].mean():.2f}, right {right[part].mean():.2f} of {sum(part)}"
            )


def speed(images: list[Array]) -> None:
    seconds = np.array([median_seconds([partial(ours, i), partial(peer, i)], 1) for i in images])
    (mine, theirs), pixels = seconds.sum(0), sum(image.size for image in images)
    print(f"{pixels / mine / 1e6:.1f} Mpx/s, {mine / theirs:.2f}× the peer's time")
    print(f"  on the worst field {max(seconds[:, 0] / seconds[:, 1]):.2f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    drawn = [field(seed) for seed in range(40)]
    real = labelled(arguments.folder)[1::2] if arguments.folder else []
    if arguments.speed:
        speed([image for image, _ in real or drawn])
    else:
        accuracy("Drawn cells", drawn[::2], with_peer=False)
        accuracy("Drawn parts", drawn[1::2], with_peer=False)
        if real:
            accuracy(arguments.folder.name, real, with_peer=True)
        empty = np.random.default_rng(0).normal(500, 20, (512, 512))
        print(f"Empty field: {len(ours(empty)['measurements'])} objects; peer {peer(empty).max()}")
