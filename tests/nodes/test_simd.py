"""The vector type's arithmetic against numpy's."""

import numba
import numpy as np
import pytest

from graphvision_nodes.ops import simd


@numba.njit
def apply(values, results):
    for at in range(0, values.size, simd.LANES):
        left = values.size - at
        x = simd.load_first(values, at, left)
        simd.store_first(results[0], at, simd.exp(x), left)
        simd.store_first(results[1], at, simd.log(simd.absolute(x)), left)
        simd.store_first(results[2], at, simd.rough_exp2(x), left)


@pytest.mark.parametrize("size", [2, 32, 1000])
def test_functions_hold_their_stated_error_and_stop_at_the_end(size):
    x = np.linspace(-60, 60, size, dtype=np.float32)
    results = np.full((3, size + 40), -1, np.float32)
    apply(x, results)
    exact = x.astype(float)
    np.testing.assert_allclose(results[0, :size], np.exp(exact), rtol=1e-5)
    np.testing.assert_allclose(results[1, :size], np.log(abs(exact)), atol=1e-5)
    np.testing.assert_allclose(results[2, :size], 2**exact, rtol=0.031)
    assert (results[:, size:] == -1).all()
