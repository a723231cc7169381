"""Refit the constants of `edges` and `edges-fast` on generated scenes.

    python benchmarks/edges_fit.py [GROUP...]

rewrites nodes/graphvision_nodes/fitted.json, starting from its values. Each group is fitted by
least squares between a probability and the truth, in the order in which the pipeline uses them.
"""

import io
import itertools
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image as Pillow
from scipy import ndimage, optimize
from skimage.morphology import skeletonize

import graphvision
from graphvision_nodes import fitted
from graphvision_nodes.decisions.calibration import calibrate_boundaries
from graphvision_nodes.evaluation.scenes import scene
from graphvision_nodes.fields.crests import crest, link_curves

Residuals = Callable[[], np.ndarray]
# (noise, blur, slope): ideal and camera-like pictures, and a soft one.
CONDITIONS = [
    *((noise, *optics) for noise in (4, 10, 20, 40) for optics in ((0, 0), (0.8, 0.5))),
    (6, 1.6, 0.5),
]
SPECKLE_WEIGHT = 2  # users would rather miss a faint edge than see speckle on a blank field


class Example(NamedTuple):
    image: np.ndarray
    boundary: np.ndarray
    curve: np.ndarray  # the boundary, one pixel wide
    weight: float  # evens out easy and hard pictures


def compressed(image: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Pillow.fromarray(image).save(file, "JPEG", quality=70)
    return np.asarray(Pillow.open(file))


def realistic(seed: int) -> Example:
    """A clean picture with what real ones have and the models lack: a glow, or texture."""
    drawn = scene(
        size=192,
        noise=0,
        blur=0.7 + 0.4 * (seed % 3),
        slope=0.3,
        radius=16,
        density=0.4,
        seed=500 + seed,
    )
    clean, rng = np.asarray(drawn.clean), np.random.default_rng(seed)
    if seed % 2:
        clean = (
            0.7 * clean
            + 0.2 * ndimage.gaussian_filter(clean, 3)
            + 0.1 * ndimage.gaussian_filter(clean, 8)
        )
    else:
        grain = ndimage.gaussian_filter(rng.normal(0, 25, clean.shape), 0.8)
        clean = clean + grain * (drawn.regions.values % 2)
    image, boundary = rng.normal(clean, 0.5 if seed % 2 else 1.5), drawn.boundary.values
    return Example(image, boundary, skeletonize(boundary), 0.8)


def sparse(seed: int) -> Example:
    """A few clear objects on an empty ground, where every stray pixel shows."""
    drawn = scene(size=192, noise=0, blur=0.8 * (seed % 2), density=0.15, seed=700 + seed)
    image = np.random.default_rng(seed).normal(np.asarray(drawn.clean), (5, 15, 30)[seed % 3])
    return Example(image, drawn.boundary.values, skeletonize(drawn.boundary.values), 1.5)


def examples(count: int) -> list[Example]:
    """Scenes of shapes, and fields with nothing but shading."""
    found = []
    for seed, (noise, blur, slope), radius in zip(
        range(count), itertools.cycle(CONDITIONS), itertools.cycle((25, 18, 25, 32))
    ):
        drawn = scene(
            size=192, noise=noise, blur=blur, slope=slope, radius=radius, density=1, seed=seed
        )
        image, boundary = np.asarray(drawn.image), drawn.boundary.values
        found.append(Example(image, boundary, skeletonize(boundary), (20 / (8 + noise)) ** 0.35))
    found += [make(seed) for seed in range(count // 6) for make in (realistic, sparse)]
    rng, (y, x) = np.random.default_rng(0), np.indices((256, 256))
    dome, nothing = 220 - ((x - 100) ** 2 + (y - 140) ** 2) / 300, np.zeros(x.shape, bool)
    fields = [(99 + 0 * x, 9)] * (count // 18)
    fields += [(99 + 0.1 * x, 2), (20 + 0.7 * y, 2), (dome, 3), (dome, 1)]
    blanks = [np.rint(rng.normal(clean, noise)).astype(np.uint8) for clean, noise in fields]
    blanks[-1] = compressed(blanks[-1])
    return found + [Example(image, nothing, nothing, SPECKLE_WEIGHT) for image in blanks]


def inner_values(name: str, *nodes: str) -> Callable[[Example], list]:
    """Runs a shipped pipeline as far as some of its nodes."""
    text = graphvision.load(name).to_yaml().partition("outputs:")[0]
    outputs = ", ".join(f"value{index}: {node}" for index, node in enumerate(nodes))
    pipeline = graphvision.from_yaml(f"{text}outputs: {{{outputs}}}")
    one_thread = graphvision.RunOptions(threads=1)
    return lambda example: list(pipeline.run(one_thread, image=example.image).values())


def forgiving(error: np.ndarray) -> np.ndarray:
    """A boundary one pixel off should cost less than one that is missed."""
    return ndimage.gaussian_filter(error, 0.9)[::2, ::2].ravel()


def pooled(errors: Callable[..., np.ndarray], cases: Sequence[Sequence]) -> Residuals:
    return lambda: np.concatenate([case[0].weight * errors(*case) for case in cases])


def disc_residuals() -> Residuals:
    run = inner_values("edges", "probability", "ridge")

    def errors(example: Example) -> np.ndarray:
        probability, ridge = (value.values for value in run(example))
        false = ridge * ~ndimage.maximum_filter(example.curve, 3)
        missed = example.curve * (1 - ndimage.maximum_filter(ridge, 3))
        parts = probability - example.boundary, 3 * false, 3 * missed
        return np.concatenate([forgiving(part) for part in parts])

    return pooled(errors, [[example] for example in examples(72)])


def calibration_residuals() -> Residuals:
    def errors(example: Example, averaged, contrast) -> np.ndarray:
        probability = calibrate_boundaries(averaged, contrast=contrast).values
        return (probability - example.boundary)[averaged.values > 0.01]

    run = inner_values("edges", "averaged", "noise.contrast")
    return pooled(errors, [(example, *run(example)) for example in examples(54)])


def ridge_residuals() -> Residuals:
    def errors(
        example: Example, near_curve, belief, evidence, contrast, first_crests
    ) -> np.ndarray:
        ridge = link_curves(crest(belief, evidence, contrast=contrast), belief).of("boundary")
        return (ridge - near_curve)[first_crests.relative[1] > 0]

    run = inner_values("edges", "belief", "all", "noise.contrast", "crest")
    return pooled(errors, [(e, ndimage.maximum_filter(e.curve, 3), *run(e)) for e in examples(144)])


def steerable_residuals() -> Residuals:
    def errors(example: Example) -> np.ndarray:
        error = run(example)[0].values - example.boundary
        return forgiving(error) if example.boundary.any() else error.ravel()

    run = inner_values("edges-fast", "probability")
    return pooled(errors, [[example] for example in examples(36)])


FITS: dict[str, tuple[Sequence[str], Callable[[], Residuals]]] = {
    "discs": (["disc_edges"], disc_residuals),
    "flanks": (["discount_flanks"], disc_residuals),
    "calibration": (["calibrate_boundaries"], calibration_residuals),
    "ridge": (["crest", "link_curves"], ridge_residuals),
    "fast": (["steerable_edge"], steerable_residuals),
}


def fit(nodes: Sequence[str], residuals: Residuals) -> None:
    keys = [(node, name) for node in nodes for name in fitted.CONSTANTS[node]]
    start = np.array([fitted.CONSTANTS[node][name] for node, name in keys])

    def at(values: np.ndarray) -> np.ndarray:
        for (node, name), value in zip(keys, values, strict=True):
            fitted.CONSTANTS[node][name] = round(float(value), 3)
        # The slight pull to the start holds still what the scenes do not determine.
        return np.concatenate([residuals(), (values - start)])

    def jacobian(values: np.ndarray) -> np.ndarray:
        # Wide central differences, because crests jump from pixel to pixel.
        steps = 0.15 * np.eye(len(keys))
        return np.transpose([(at(values + step) - at(values - step)) / 0.3 for step in steps])

    result = optimize.least_squares(
        at, start, jacobian, method="lm", x_scale=1.0, ftol=2e-3, max_nfev=4
    )
    before, after = (np.sum(at(values) ** 2) for values in (start, result.x))
    print(f"{', '.join(nodes)}: cost {before:.1f} -> {after:.1f}")


if __name__ == "__main__":
    for group in sys.argv[1:] or FITS:
        fit(FITS[group][0], FITS[group][1]())
        text = json.dumps(fitted.CONSTANTS, indent=2) + "\n"
        Path(fitted.__file__).with_suffix(".json").write_text(text)
