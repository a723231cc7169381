"""Refit the constants of `edges` and `edges-fast` on generated scenes.

    python fitting/edges.py [GROUP...]

rewrites nodes/graphvision_nodes/fitted.json, starting from its values. Groups are fitted in the
order in which the pipeline uses them, each by least squares between a probability and the truth.
"""

import itertools
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage, optimize, special
from skimage.morphology import skeletonize

import graphvision
from graphvision_nodes import fitted
from graphvision_nodes.decisions.calibration import calibrate_boundaries
from graphvision_nodes.evaluation.scenes import Scene, scene
from graphvision_nodes.fields.crests import crest, link_curves

Residuals = Callable[[], np.ndarray]
ONE_THREAD = graphvision.RunOptions(threads=1)
# (noise, blur, slope): ideal and camera-like pictures, and a few soft ones.
CONDITIONS = [
    *((noise, *optics) for noise in (4, 10, 20, 40) for optics in ((0, 0), (0.8, 0.5))),
    (6, 1.6, 0.5),
]


def scenes(count: int) -> list[Scene]:
    return [
        scene(size=192, noise=noise, blur=blur, slope=slope, radius=radius, density=1, seed=seed)
        for seed, (noise, blur, slope), radius in zip(
            range(count), itertools.cycle(CONDITIONS), itertools.cycle((25, 18, 25, 32))
        )
    ]


def inner_values(name: str, *nodes: str) -> Callable[[Scene], list]:
    """Runs a shipped pipeline as far as some of its nodes."""
    text = graphvision.load(name).to_yaml().partition("outputs:")[0]
    outputs = ", ".join(f"value{index}: {node}" for index, node in enumerate(nodes))
    pipeline = graphvision.from_yaml(f"{text}outputs: {{{outputs}}}")
    return lambda drawn: list(pipeline.run(ONE_THREAD, image=drawn.image).values())


def forgiving(error: np.ndarray) -> np.ndarray:
    """A boundary one pixel off should cost less than one that is missed."""
    return np.concatenate(
        [ndimage.gaussian_filter(error, 0.9)[::2, ::2], error[::2, ::2] / 4]
    ).ravel()


def disc_residuals() -> Residuals:
    drawn, run = scenes(27), inner_values("edges", "averaged")

    def sharpened(probability: np.ndarray) -> np.ndarray:  # roughly as calibration will
        return special.expit(1.25 * special.logit(probability.clip(1e-6, 1 - 1e-4)) + 0.4)

    return lambda: np.concatenate(
        [forgiving(sharpened(run(each)[0].values) - each.boundary.values) for each in drawn]
    )


def calibration_residuals() -> Residuals:
    run = inner_values("edges", "averaged", "noise.contrast")
    cases = [(*run(each), each.boundary.values) for each in scenes(54)]
    return lambda: np.concatenate(
        [
            (calibrate_boundaries(averaged, contrast=contrast).values - truth)[
                averaged.values > 0.01
            ]
            for averaged, contrast, truth in cases
        ]
    )


def ridge_residuals() -> Residuals:
    run = inner_values("edges", "belief", "noise.contrast", "crest")
    cases = [
        (*run(each), ndimage.maximum_filter(skeletonize(each.boundary.values), 3))
        for each in scenes(72)
    ]

    def errors(belief, contrast, first_crests, near_truth) -> np.ndarray:
        ridge = link_curves(crest(belief, contrast=contrast), belief).of("boundary")
        return (ridge - near_truth)[first_crests.relative[1] > 0]

    return lambda: np.concatenate([errors(*case) for case in cases])


def steerable_residuals() -> Residuals:
    drawn, run = scenes(36), inner_values("edges-fast", "probability")
    return lambda: np.concatenate(
        [forgiving(run(each)[0].values - each.boundary.values) for each in drawn]
    )


FITS: dict[str, tuple[Sequence[str], Callable[[], Residuals]]] = {
    "discs": (["disc_edges"], disc_residuals),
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
        return np.concatenate([residuals(), 0.5 * (values - start)])

    def jacobian(values: np.ndarray) -> np.ndarray:
        here = at(values)
        return np.transpose(
            [(at(values + step) - here) / 0.05 for step in 0.05 * np.eye(len(keys))]
        )

    result = optimize.least_squares(at, start, jacobian, method="lm", x_scale=1.0, ftol=2e-3)
    print(
        f"{', '.join(nodes)}: cost {np.sum(at(start) ** 2):.1f} -> {np.sum(at(result.x) ** 2):.1f}"
    )


if __name__ == "__main__":
    for group in sys.argv[1:] or FITS:
        fit(FITS[group][0], FITS[group][1]())
        text = json.dumps(fitted.CONSTANTS, indent=2) + "\n"
        Path(fitted.__file__).with_suffix(".json").write_text(text)
