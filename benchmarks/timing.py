"""What the benchmarks share: timing in turns, and a scene to time on."""

import time
from collections.abc import Callable, Sequence

import numpy as np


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
    clean = np.full((side, side), 128.0, np.float32)
    for _ in range(side * side // 2500):
        (top, left), radius = rng.integers(0, side, 2), rng.integers(10, 40)
        patch = clean[top : top + 2 * radius, left : left + 2 * radius]
        distance = np.hypot(*(np.indices(patch.shape) - radius + 0.5))
        patch += np.clip(radius - distance, 0, 1) * (rng.uniform(20, 235) - patch)
    return np.clip(np.rint(rng.normal(clean, sigma)), 0, 255).astype(np.uint8)
