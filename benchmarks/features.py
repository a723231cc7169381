"""`spots`, `lines` and `motion` against scikit-image and OpenCV, on drawn scenes.

Usage: python benchmarks/features.py [spots] [lines] [motion] [--speed] [--sizes 512,2048]

For accuracy, each peer's settings are tuned on the truth at each noise level, and it is told
whether the features are bright or dark. The pipelines are told nothing.
"""

import argparse
from functools import partial

import cv2
import numpy as np
from scipy import optimize, spatial
from skimage import feature, filters, morphology, registration
from timing import median_seconds

import graphvision
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.scenes.features import line_scene, spot_scene
from graphvision_nodes.scenes.moving import moving_scene

SEEDS = range(2 * 10**6, 2 * 10**6 + 8)  # none of them was fitted to
CAMERAS = [("white", 4), ("white", 10), ("white", 18), ("photons", 10), ("jpeg", 6)]


def laplacian(image, least=1.0, level=12.0):
    return feature.blob_log(image.astype(float), least, 3, 3, threshold=level)[:, 1::-1]


def sato(image, scales=(1, 2)):
    return filters.sato(image.astype(float), scales, black_ridges=False)


def hysteresis(strength, level=8.0):
    return filters.apply_hysteresis_threshold(strength, 0.6 * level, level)


def dis(first, second, patch=8, finest=0):
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    method.setFinestScale(finest)
    method.setPatchSize(patch)
    return np.moveaxis(method.calc(first, second, None), -1, 0)


def spot_errors(found, scenes) -> float:
    """1 − F, where a spot is matched one to one within two pixels."""
    hits = total = 0
    for places, scene in zip(found, scenes, strict=True):
        is_near = spatial.distance_matrix(np.c_[scene.x, scene.y], places) < 2
        hits += is_near[optimize.linear_sum_assignment(is_near, maximize=True)].sum()
        total += len(places) + len(scene.x)
    return 1 - 2 * hits / total


def line_errors(masks, scenes) -> float:
    """1 − F of the thinned masks, within a pixel."""
    totals = np.zeros(4)
    for mask, scene in zip(masks, scenes, strict=True):
        truth = Truth(morphology.skeletonize(scene.centres), np.ones_like(mask))
        counts = truth.matches(morphology.skeletonize(mask), 1)
        totals += counts.confirmed, counts.reported, counts.recalled, counts.wanted
    precision, recall = totals[::2] / totals[1::2].clip(1)
    return 1 - 2 * precision * recall / max(precision + recall, 1e-9)


def spots(camera, noise):
    scenes = [spot_scene(k, noise=noise, camera=camera, inverted=False) for k in SEEDS]
    scenes = [scene for scene in scenes if (scene.height > 0).all()]
    tables = [graphvision.load("spots").run(image=scene.image)["spots"] for scene in scenes]
    theirs = min(
        spot_errors([laplacian(scene.image, least, level) for scene in scenes], scenes)
        for least in (1, 1.5, 2)
        for level in np.geomspace(6, 22, 7)
    )
    return spot_errors([np.c_[t["x"], t["y"]] for t in tables], scenes), theirs


def lines(camera, noise):
    scenes = [line_scene(k, noise=noise, camera=camera, inverted=False) for k in SEEDS]
    scenes = [scene for scene in scenes if (scene.signs > 0).all()]
    pipeline = graphvision.load("lines").select("lines")
    masks = [pipeline.run(image=scene.image)["lines"].values for scene in scenes]
    strengths = [[sato(s.image, scales) for s in scenes] for scales in ([1, 2], [1.5], [2], [3])]
    theirs = min(
        line_errors([hysteresis(strength, level) for strength in maps], scenes)
        for maps in strengths
        for level in np.geomspace(4, 20, 7)
    )
    return line_errors(masks, scenes), theirs


def motion(camera, noise):
    scenes = [moving_scene(k, noise=noise, speed=4, camera=camera) for k in SEEDS]
    pipeline = graphvision.load("motion").select("flow")

    def wrong(method):
        return np.mean([np.hypot(*(method(s.image, s.next) - s.flow)) > 1 for s in scenes])

    ours = wrong(lambda a, b: np.asarray(pipeline.run(image=a, next=b)["flow"]))
    return ours, min(wrong(partial(dis, patch=patch)) for patch in (8, 12, 16))


def speed_jobs(name, side):
    """The pipeline's job, and its peers' by name."""
    pipeline = graphvision.load(name)
    if name == "motion":
        first, second = (np.tile(a, (side // 512,) * 2) for a in moving_scene(1, 512, 6, 4)[:2])
        peers = {"optical_flow_ilk": registration.optical_flow_ilk, "DIS": partial(dis, finest=1)}
        jobs = {peer: partial(method, first, second) for peer, method in peers.items()}
        return partial(pipeline.run, image=first, next=second), jobs
    draw = spot_scene if name == "spots" else line_scene
    image = np.tile(draw(3, 512, 8, "white", False).image, (side // 512,) * 2)
    if name == "spots":
        return partial(pipeline.run, image=image), {"blob_log": partial(laplacian, image)}
    return partial(pipeline.run, image=image), {"sato": lambda: hysteresis(sato(image))}


def main() -> None:
    trials = {"spots": spots, "lines": lines, "motion": motion}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*", default=list(trials))
    parser.add_argument("--speed", action="store_true", help="time them, and score nothing")
    parser.add_argument("--sizes", default="512,2048", help="multiples of 512")
    options = parser.parse_args()
    for name in options.pipelines:
        for camera, noise in () if options.speed else CAMERAS:
            ours, theirs = trials[name](camera, noise)
            errors = f"errors {ours:.3f}, peer {theirs:.3f}: {ours / theirs:.2f}x"
            print(f"{name:7}{camera:8}{noise:3}  {errors}", flush=True)
        for side in map(int, options.sizes.split(",") if options.speed else ()):
            job, peers = speed_jobs(name, side)
            ours, *theirs = median_seconds([job, *peers.values()], rounds=7 if side < 1000 else 2)
            ratios = ", ".join(f"{t / ours:.2f}x {p}" for p, t in zip(peers, theirs, strict=True))
            print(f"{name:7}{side:5} {side**2 / ours / 1e6:6.1f} Mpx/s  {ratios}", flush=True)


if __name__ == "__main__":
    main()
