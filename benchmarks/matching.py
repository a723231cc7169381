"""`find` beside OpenCV's generalised Hough transform, its calibration, and a large scene.

Usage: python benchmarks/matching.py accuracy|time|calibration|large
"""

import sys
import tracemalloc
from functools import partial

import cv2
import numpy as np
from scipy import ndimage
from timing import median_seconds

import graphvision
from graphvision import Array, Table
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.parts import LooseParts, loose_parts, random_part, template_of, turned
from graphvision_nodes.scenes.shapes import Polygon

FIND = graphvision.load("find")


def pose_rows(table: Table) -> Array:
    return np.column_stack([table["x"], table["y"], table["angle"]])


def tally(found: Array, case: LooseParts) -> Array:
    """Hits, false rows and misses. A part less than half in view may be reported or not."""
    matched, required = case.agreement(found).any(0), case.poses[:, 3] >= 0.5
    return np.array([sum(matched & required), len(found) - sum(matched), sum(~matched & required)])


def f_measure(counts: Array) -> float:
    hits, false, missed = counts
    return float(2 * hits / (2 * hits + false + missed))


def ours(case: LooseParts, find: graphvision.Pipeline = FIND) -> Table:
    objects: Table = find.run(image=case.image, template=case.template)["objects"]
    return objects


def _gradients(picture: Array, high: float) -> tuple[Array, Array, Array]:
    smooth = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.5)
    dx, dy = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    return (
        cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), high / 2, high, L2gradient=True),
        dx,
        dy,
    )


def ballard(case: LooseParts) -> Array:
    """Rows of x, y, angle and share of the votes, from every third degree and both polarities.

    OpenCV's Guil variant searches angles itself, but finds far fewer of these parts.
    """
    edges, dx, dy = _gradients(case.image, 70)
    size, half = len(case.template), len(case.template) // 2
    hough, rows = cv2.createGeneralizedHoughBallard(), [np.empty((0, 4))]
    hough.setLevels(24)
    hough.setDp(2)
    hough.setMinDist(8)
    for degrees in range(0, 360, 3):
        turn = cv2.getRotationMatrix2D((half, half), degrees, 1)
        turned = cv2.warpAffine(case.template, turn, (size, size), borderMode=cv2.BORDER_REPLICATE)
        outline, across, down = _gradients(turned, 100)
        points = np.count_nonzero(outline)
        hough.setVotesThreshold(points // 4)
        for sign in 1, -1:
            hough.setTemplate(outline, sign * across, sign * down, (half, half))
            places, votes = hough.detect(edges, dx, dy)
            if places is not None:
                angles = np.full(len(places[0]), degrees)
                rows.append(np.c_[places[0, :, :2], angles, votes[0, :, 0] / points])
    found = np.concatenate(rows)
    found = found[np.argsort(-found[:, 3])]
    near = np.hypot(*(found[:, None, :2] - found[:, :2]).T) < half / 2
    return found[~np.tril(near, -1).any(1)]


def _errors(rows: list[Array], cases: list[LooseParts]) -> str:
    misses = []
    for found, case in zip(rows, cases, strict=True):
        row, part = np.nonzero(case.agreement(found))
        misses.append(found[row, :3] - case.poses[part, :3])
    x, y, angle = np.concatenate(misses).T
    turn = np.median(abs((angle + 180) % 360 - 180))
    counts = sum(tally(found, case) for found, case in zip(rows, cases, strict=True))
    place = np.median(np.hypot(x, y))
    return f"F {f_measure(counts):.3f} (hits, false, missed {counts}), {place:.2f} px, {turn:.2f}°"


def accuracy() -> None:
    cases = [loose_parts(seed) for seed in range(30)]
    print("find:", _errors([pose_rows(ours(case)) for case in cases], cases))
    votes = [ballard(case) for case in cases]

    def cut(level: float) -> list[Array]:
        return [found[found[:, 3] > level] for found in votes]

    def score(level: float) -> float:
        return f_measure(sum(map(tally, cut(level), cases)))

    level = max(np.arange(0.25, 1.5, 0.02), key=score)
    print(f"OpenCV, at its best threshold ({level:.2f}):", _errors(cut(level), cases))


def time() -> None:
    seconds = [
        median_seconds([partial(ours, case), partial(ballard, case)], rounds=1)
        for case in map(loose_parts, range(6))
    ]
    find, peer = np.sum(seconds, axis=0) / len(seconds)
    print(f"find {1e3 * find:.0f} ms, OpenCV {1e3 * peer:.0f} ms: {peer / find:.0f} times as fast")


def calibration() -> None:
    lenient, rated, shares = FIND.set(miss_cost=9), [], []
    for case in map(loose_parts, range(600)):
        objects = ours(case, lenient)
        close = case.agreement(pose_rows(objects))
        rated.append([objects["probability"], close.any(1)])
        row, part = np.nonzero(close)
        shares.append([objects["visible"][row], case.poses[part, 3]])
    probability, right = np.hstack(rated)
    print("probability  rows  mean  right")
    for low, high in (0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 0.99), (0.99, 1):
        rows = (probability > low) & (probability <= high)
        means = f"{probability[rows].mean():.3f} {right[rows].mean():.3f}"
        print(f"{low:.2f} to {high:.2f} {rows.sum():5} {means}")
    visible, true = np.hstack(shares)
    print("true share   rows  mean  visible  median error")
    for low, high in (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1):
        rows = (true > low) & (true <= high)
        means = f"{true[rows].mean():.2f}  {visible[rows].mean():.2f}"
        error = np.median(abs(visible - true)[rows])
        print(f"{low:.2f} to {high:.2f} {rows.sum():5}  {means}     {error:.3f}")


def large() -> None:
    rng = np.random.default_rng(0)
    part, canvas, poses = random_part(rng, 0, 1), Canvas((3000, 4000), 125, quick=True), []
    part *= 242 / abs(part).max()
    for number in range(24):
        place = complex(400 + 640 * (number % 6), 400 + 720 * (number // 6))
        place += complex(*rng.normal(0, 60, 2))
        degrees, wanted = rng.uniform(-180, 180), number % 4 == 0
        shape = part if wanted else random_part(rng, 0, 242)
        canvas.paint(Polygon(place.real, place.imag, turned(shape, degrees)), rng.choice([60, 190]))
        poses += [(place.real, place.imag, degrees, 1)] * wanted
    image = rng.normal(ndimage.gaussian_filter(canvas.light[0], 1), 10).clip(0, 255)
    case = LooseParts(
        np.rint(image).astype(np.uint8), template_of(part), np.array(poses), canvas.regions
    )
    [seconds] = median_seconds([partial(ours, case)])
    tracemalloc.start()
    found = pose_rows(ours(case))
    peak = tracemalloc.get_traced_memory()[1]
    print(f"template {case.template.shape}: {seconds:.2f} s, {peak / 1e6:.0f} MB of arrays at most")
    print(_errors([found], [case]))


if __name__ == "__main__":
    {run.__name__: run for run in (accuracy, time, calibration, large)}[sys.argv[1]]()
