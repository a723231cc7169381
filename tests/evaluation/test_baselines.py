import numpy as np
import pytest
from scipy import ndimage, optimize
from skimage import feature

import graphvision
from scenes import disc, noisy

IMAGE = noisy(disc()[0], 12)


def edges(name, image=IMAGE, **params):
    return np.asarray(graphvision.load(name, **params).run(image=image)["edges"])


def test_sobel_is_scipys():
    dy, dx = (ndimage.sobel(IMAGE.astype(float), axis) for axis in (0, 1))
    np.testing.assert_array_equal(edges("sobel"), np.hypot(dy, dx) > 220)


def test_canny_is_scikit_images():
    expected = feature.canny(IMAGE.astype(np.float32), 1.5, 20, 50)
    np.testing.assert_array_equal(edges("canny", smoothing=1.5, low=20, high=50), expected)
    with pytest.raises(graphvision.PipelineError, match="above the high one"):
        graphvision.load("canny", low=40)


def tanh_step(angle, offset, half_step=40.0, mean=120.0):
    dy, dx = np.indices((5, 5)) - 2
    along = dx * np.cos(angle) + dy * np.sin(angle)
    return mean + half_step * np.tanh(0.85 / 0.6 * (along - offset))


def nalwa_accepts(window):
    return graphvision.load("nalwa", range=[0, 255]).run(image=window)["edges"].values[2, 2]


@pytest.mark.parametrize("angle", np.radians([0, 23, 90, 135, 200, 357]))
def test_nalwa_applies_the_published_thresholds(angle):
    assert nalwa_accepts(tanh_step(angle, 0.25))
    assert not nalwa_accepts(tanh_step(angle, -0.35))
    assert nalwa_accepts(tanh_step(angle, 0, half_step=1.25 * 12))
    assert not nalwa_accepts(tanh_step(angle, 0, half_step=1.15 * 12))


def test_nalwa_prefers_the_parabola_on_a_steep_ramp():
    assert not nalwa_accepts(np.tile(np.arange(5) * 50.0, (5, 1)))


def test_nalwa_agrees_with_a_continuous_least_squares_fit():
    rng, agreed = np.random.default_rng(0), []
    for start in rng.uniform([0, -0.6, 30, 100], [7, 0.6, 60, 140], (60, 4)):
        window = tanh_step(*start) + rng.normal(0, 6, (5, 5))
        fit = optimize.least_squares(lambda p, w=window: (tanh_step(*p) - w).ravel(), start)
        if abs(abs(fit.x[1]) - 0.3) > 0.03:
            agreed.append(nalwa_accepts(window) == (abs(fit.x[1]) < 0.3))
    assert len(agreed) > 45
    assert all(agreed)


@pytest.mark.parametrize("name", ["sobel", "canny", "nalwa"])
def test_the_rim_of_an_unobserved_patch_is_no_edge(name):
    flat = np.full((40, 40), 200.0)
    flat[10:20, 10:20] = flat[30, 30] = np.nan
    assert not edges(name, flat, range=[0, 255]).any()
