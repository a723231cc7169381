"""`regions` against Otsu's threshold and a watershed: accuracy, calibration and speed.

Usage: python benchmarks/regions.py [FOLDER] [--speed [--cpu]]

FOLDER holds labelled images that the weights were not fitted on. Images whose names start with the
same word are scored together. `--speed` times mosaics of its grey images, or else of drawn fields.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import feature, filters, segmentation
from timing import median_seconds

import graphvision
from graphvision import Array, RunOptions
from graphvision_nodes.evaluation.objects import ObjectCounts, score_objects
from graphvision_nodes.fitting import Example, drawn_examples, read_examples
from graphvision_nodes.fitting.objects import outcomes

REGIONS = graphvision.load("regions")
UNSEEN_SEED = 99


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


def with_bright_objects(example: Example) -> Array:
    """The peer is told the polarity."""
    grey, inside = example.image.grey(), example.objects() > 0
    return -grey if inside.any() and grey[inside].mean() < grey[~inside].mean() else grey


def accuracy(name: str, examples: Sequence[Example]) -> None:
    ours, theirs, rows = ObjectCounts(), ObjectCounts(), []
    for example in examples:
        result, truth = REGIONS.run(image=example.image), example.objects()
        found, table = result["regions"].values, result["measurements"]
        ours += score_objects(found, truth)
        theirs += score_objects(peer(with_bright_objects(example)), truth)
        true_area = np.bincount(truth.ravel())
        under = truth[np.rint(table["y"]).astype(int), np.rint(table["x"]).astype(int)]
        excess = np.where(under > 0, table["area"] - true_area[under], np.nan)
        rows.append([table["probability"], outcomes(found, example).is_whole[1:], excess])
    stated, right, excess = np.hstack(rows)
    print(
        f"{name}, {len(examples)} fields: F {ours.f_measure:.3f} against {theirs.f_measure:.3f};"
        f" count error {ours.count_error:.1%} against {theirs.count_error:.1%};"
        f" median area error {np.nanmedian(excess[right > 0]):+.0f} pixels"
    )
    for low, high in ((0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1)):
        if (part := (stated > low) & (stated <= high)).any():
            print(
                f"  stated {stated[part].mean():.2f}, right {right[part].mean():.2f} of {sum(part)}"
            )


def mosaics(examples: Sequence[Example], side: int, count: int) -> list[Array]:
    """Each repeats the corner of one image, mirrored, so that it is one kind of field."""
    pictures = [with_bright_objects(each) for each in examples if not each.image.is_colour]
    chosen = [pictures[(2 * i + 1) * len(pictures) // (2 * count)] for i in range(count)]
    corners = [picture[:side, :side] for picture in chosen]
    return [np.pad(c, [(0, side - n) for n in c.shape], "symmetric") for c in corners]


def cpu_seconds(job: partial[object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def speed(examples: Sequence[Example], cpu: bool) -> None:
    options = RunOptions(threads=1) if cpu else None
    REGIONS.run(image=examples[0].image)
    for side, count, rounds in ((512, 12, 3), (4096, 1 if cpu else 3, 1)):
        seconds = np.zeros(2)
        for image in mosaics(examples, side, count):
            jobs = [partial(REGIONS.run, options, image=image), partial(peer, image)]
            seconds += list(map(cpu_seconds, jobs)) if cpu else median_seconds(jobs, rounds)
        mine, theirs = seconds / count
        print(
            f"{side}²: {mine * 1e3:.0f} ms against {theirs * 1e3:.0f}, {theirs / mine:.1f}× as fast"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--cpu", action="store_true", help="processor time on one thread")
    asked = parser.parse_args()
    kinds = defaultdict(list)
    for each in read_examples(asked.folder) if asked.folder else ():
        kinds[each.name.partition("-")[0] if "-" in each.name else asked.folder.name].append(each)
    drawn = drawn_examples("objects", 100, UNSEEN_SEED)
    if asked.speed:
        speed([each for kind in kinds.values() for each in kind] or drawn, asked.cpu)
    else:
        for name, examples in {**kinds, "drawn": drawn}.items():
            accuracy(name, examples)
