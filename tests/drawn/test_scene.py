import math

import numpy as np
import pytest
from scipy import ndimage

from graphvision_nodes.scenes.canvas import rasterise
from graphvision_nodes.scenes.scene import CLUTTERED_SCENES, _two_circles, scene
from graphvision_nodes.scenes.shapes import Rectangle


@pytest.mark.parametrize("radians", [0, 0.3, math.pi / 4])
def test_a_rectangle_covers_its_area(radians):
    cover = rasterise(Rectangle(30.48, 29.7, 14.03, 6.2, radians), (64, 64)).cover
    one_sample_per_rim_pixel = 4 * (14.03 + 6.2) / 377
    assert cover.sum() == pytest.approx(4 * 14.03 * 6.2, abs=one_sample_per_rim_pixel)


def test_the_two_circles_agree_with_a_fine_rendering():
    size, fine = 32, 40
    y, x = (np.indices((size * fine,) * 2) + 0.5) / fine - 0.5
    owner = np.zeros(x.shape, np.uint8)
    for number, (circle, _) in enumerate(_two_circles(size), 1):
        owner[np.hypot(x - circle.x, y - circle.y) < circle.reach] = number
    shares = np.stack([(owner == n).reshape(size, fine, size, fine).mean((1, 3)) for n in range(3)])
    made = scene(kind="two-circles", size=size, noise=0)

    largest, boundary = shares.max(0), np.asarray(made.boundary)
    assert boundary[largest < 0.98].all()
    assert not boundary[largest > 0.997].any()
    assert (np.asarray(made.regions) == shares.argmax(0))[largest > 0.6].all()
    away_from_junctions = shares.min(0) == 0
    error = np.asarray(made.clean) - np.tensordot([64, 200, 100], shares, 1)
    assert abs(error[away_from_junctions]).max() < 2


@pytest.mark.parametrize("kind", CLUTTERED_SCENES)
def test_boundaries_enclose_flat_regions(kind):
    made = scene(kind=kind, size=96, radius=12, noise=0, seed=3)
    pieces, count = ndimage.label(~np.asarray(made.boundary))
    clean, index = np.asarray(made.clean), np.arange(1, count + 1)
    spread = ndimage.maximum(clean, pieces, index) - ndimage.minimum(clean, pieces, index)
    assert count > 10
    assert np.median(spread) < 0.02 * 254


def test_noise_blur_and_slope_are_as_stated_and_move_no_boundary():
    plain = scene(kind="two-circles", noise=0)
    blurred = scene(kind="two-circles", noise=7, blur=1.5)
    residual = np.asarray(blurred.image) - np.asarray(blurred.clean)
    assert residual.std() == pytest.approx(7, rel=0.02)
    expected = ndimage.gaussian_filter(np.asarray(plain.clean), 1.5)
    np.testing.assert_allclose(blurred.clean, expected, atol=1e-3)

    flat, shaded = scene(radius=10, noise=0), scene(radius=10, slope=0.5)
    np.testing.assert_array_equal(flat.boundary, shaded.boundary)
    inside = ndimage.minimum_filter((flat.regions.values > 0) & ~flat.boundary.values, 5)
    assert np.gradient(np.asarray(shaded.clean))[0][inside].std() == pytest.approx(0.5, rel=0.2)


def test_the_seed_decides_the_scene():
    first, again, other = (np.asarray(scene(size=32, seed=seed).image) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).mean() > 0.9


def test_a_seed_gives_the_picture_of_version_0_1():
    image = np.asarray(scene(size=64, radius=9, blur=0.7, slope=0.4, seed=3).image)
    assert (int(image.sum()), image[20, 30:34].tolist()) == (484281, [33, 47, 7, 49])
