"""What the benchmarks share: timing in turns, and a scene to time on."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.faults import as_bytes, gaussian_noise
from graphvision_nodes.scenes.shapes import Circle


def median_seconds(jobs: Sequence[Callable[[], object]], rounds: int = 5) -> list[float]:
    """Each job's median time. They take turns, so that a busy moment slows all alike."""
    seconds = np.zeros((rounds + 1, len(jobs)))
    for turn, column in np.ndindex(seconds.shape):
        start = time.perf_counter()
        jobs[column]()
        seconds[turn, column] = time.perf_counter() - start
    return np.median(seconds[1:], axis=0).tolist()  # the first round warms up


def noisy_discs(side: int, sigma: float = 12.0, seed: int = 0) -> np.ndarray:
    """An 8-bit picture of overlapping discs, as cluttered at every size."""
    rng = np.random.default_rng(seed)
    canvas = Canvas((side, side), 128, quick=True)
    for x, y, radius, grey in rng.uniform(
        (0, 0, 10, 20), (side, side, 40, 235), (side**2 // 2500, 4)
    ):
        canvas.paint(Circle(x, y, radius), grey)
    return as_bytes(gaussian_noise(canvas.light, rng, sigma))[0]
