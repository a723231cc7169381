"""Noise and blank pictures give no spots and no lines."""

import numpy as np
import pytest
from scipy import ndimage

import graphvision

SHAPE = 256, 256
PICTURES = {
    "white": lambda rng: rng.normal(100, 8, SHAPE),
    "photons": lambda rng: rng.poisson(np.linspace(20, 200, SHAPE[1]), SHAPE),
    "correlated": lambda rng: ndimage.gaussian_filter(rng.normal(100, 20, SHAPE), 0.8, mode="wrap"),
    "one pixel": lambda rng: np.zeros((1, 1)),
    "constant": lambda rng: np.full((40, 3), 7),
    "unobserved": lambda rng: np.full((30, 30), np.nan),
}


@pytest.mark.parametrize("kind", PICTURES)
@pytest.mark.parametrize(("name", "table"), [("spots", "spots"), ("lines", "measurements")])
def test_nothing_is_found(name, table, kind):
    pipeline = graphvision.load(name)
    for seed in range(3):
        result = pipeline.run(image=PICTURES[kind](np.random.default_rng(seed)))
        assert len(result[table]) == 0
        assert not np.any(result.get("lines", False))
