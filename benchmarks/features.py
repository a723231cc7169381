"""`spots`, `lines` and `motion` on drawn scenes, beside peers that are tuned on the truth."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import optimize, spatial
from skimage import morphology

import graphvision
from benchmarks import peers
from benchmarks.page import Row
from benchmarks.settings import Settings
from graphvision import Array
from graphvision_nodes.evaluation.scores import Truth, ratio
from graphvision_nodes.scenes.features import LineScene, SpotScene, line_scene, spot_scene
from graphvision_nodes.scenes.moving import moving_scene

CAMERAS = [("white", 4), ("white", 10), ("white", 18), ("photons", 10), ("jpeg", 6)]


def _spot_errors(found: list[Array], scenes: list[SpotScene]) -> float:
    """1 − F, where a spot is matched one to one within two pixels."""
    hits = total = 0
    for places, scene in zip(found, scenes, strict=True):
        is_near = spatial.distance_matrix(np.c_[scene.x, scene.y], places) < 2
        hits += is_near[optimize.linear_sum_assignment(is_near, maximize=True)].sum()
        total += len(places) + len(scene.x)
    return 1 - 2 * hits / total


def _line_errors(masks: list[Array], scenes: list[LineScene]) -> float:
    """1 − F of the thinned masks, within a pixel."""
    totals = np.zeros(4)
    for mask, scene in zip(masks, scenes, strict=True):
        truth = Truth(morphology.skeletonize(scene.centres), np.ones_like(mask))
        counts = truth.matches(morphology.skeletonize(mask), 1)
        totals += counts.confirmed, counts.reported, counts.recalled, counts.wanted
    precision, recall = totals[::2] / totals[1::2].clip(1)
    return 1 - 2 * precision * recall / max(precision + recall, 1e-9)


def _spots(seeds: range, camera: str, noise: float) -> tuple[float, float]:
    scenes = [spot_scene(k, noise=noise, camera=camera, inverted=False) for k in seeds]
    scenes = [scene for scene in scenes if (scene.height > 0).all()]
    pipeline = graphvision.load("spots").select("spots")
    tables = [pipeline.run(image=scene.image)["spots"] for scene in scenes]
    theirs = min(
        _spot_errors([peers.blob_log(scene.image, least, level) for scene in scenes], scenes)
        for least in (1, 1.5, 2)
        for level in np.geomspace(6, 22, 7)
    )
    return _spot_errors([np.c_[table["x"], table["y"]] for table in tables], scenes), theirs


def _lines(seeds: range, camera: str, noise: float) -> tuple[float, float]:
    scenes = [line_scene(k, noise=noise, camera=camera, inverted=False) for k in seeds]
    scenes = [scene for scene in scenes if (scene.signs > 0).all()]
    pipeline = graphvision.load("lines").select("lines")
    masks = [pipeline.run(image=scene.image)["lines"].values for scene in scenes]
    theirs = min(
        _line_errors([peers.hysteresis(strength, level) for strength in strengths], scenes)
        for scales in ([1, 2], [1.5], [2], [3])
        for strengths in [[peers.sato(scene.image, scales) for scene in scenes]]
        for level in np.geomspace(4, 20, 7)
    )
    return _line_errors(masks, scenes), theirs


def _motion(seeds: range, camera: str, noise: float) -> tuple[float, float]:
    scenes = [moving_scene(k, noise=noise, speed=4, camera=camera) for k in seeds]
    pipeline = graphvision.load("motion").select("flow")

    def wrong(method: Callable[[Array, Array], Array]) -> float:
        return np.mean([np.hypot(*(method(s.image, s.next) - s.flow)) > 1 for s in scenes])

    ours = wrong(lambda first, second: np.asarray(pipeline.run(image=first, next=second)["flow"]))
    return ours, min(wrong(partial(peers.dis, patch=patch, finest=0)) for patch in (8, 12, 16))


def _table(trial: Callable[..., tuple[float, float]], settings: Settings) -> Iterator[Row]:
    for camera, noise in settings.pick(CAMERAS, CAMERAS[1:2]):
        ours, theirs = trial(settings.seeds(12, quick=4), camera, noise)
        yield {
            "Camera": f"`{camera}`",
            "Noise": noise,
            "Errors": f"{ours:.3f}",
            "The peer's errors": f"{theirs:.3f}",
            "Ratio": f"{ratio(ours, theirs):.2f}×",
        }


spots, lines, motion = (partial(_table, trial) for trial in (_spots, _lines, _motion))
