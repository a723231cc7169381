"""The fitter of `expected_displacement`, and the examples that it needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from graphvision import Array, Image, InputError
from graphvision_nodes.decisions.displacement import confidence, estimate
from graphvision_nodes.fitting.examples import Example
from graphvision_nodes.fitting.job import Job
from graphvision_nodes.scenes.moving import moving_scene

# Texture drives the first factor, and motion boundaries the second.
_START = [0, 0, 0, -1, 0, -1, 0, -1, 1, 0, 0, 0, 0, 0]
_PIXELS = 6_000_000
_STEP = 4  # neighbouring pixels are nearly redundant


def moving_example(seed: int) -> Example:
    image, following, (dx, dy), layers = moving_scene(seed)
    inputs = {"next": Image.convert(following)}
    return Example(f"moving-{seed}", Image.convert(image), layers, inputs=inputs, dx=dx, dy=dy)


def fit_confidence(job: Job) -> Iterator[dict[str, Any]]:
    from scipy.optimize import minimize

    samples = []
    for example in job.some(_PIXELS):
        if example.dx is None or example.dy is None:
            raise InputError(f"{example.name} has no true displacements; use `--scenes moving`")
        ports = job.arguments(example)
        flow, cues = estimate(ports["belief"], ports["displacements"], ports.get("fit"))
        is_right = np.hypot(flow.dx - example.dx, flow.dy - example.dy) <= 1
        chosen = np.zeros_like(is_right)
        chosen[::_STEP, ::_STEP] = example.known[::_STEP, ::_STEP]
        samples.append([plane[chosen] for plane in (is_right, *cues)])
    outcomes, *columns = np.hstack(samples).astype(float)

    def loss(coefficients: Array) -> float:
        stated = confidence(columns, coefficients.tolist())
        log_loss = -np.log(np.where(outcomes, stated, 1 - stated) + 1e-9).mean()
        return float(log_loss + 1e-5 * coefficients @ coefficients)

    yield {"coefficients": minimize(loss, _START, method="L-BFGS-B").x.tolist()}
