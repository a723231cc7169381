import math

import numpy as np
import pytest
from scipy import ndimage

from graphvision_nodes.scenes import shapes
from graphvision_nodes.scenes.canvas import Canvas, rasterise
from graphvision_nodes.scenes.textures import texture_mosaic
from graphvision_nodes.scenes.varied import LUMINANCE, tinted, training_scene

BRACKET = np.array([0, 20, 20 + 6j, 6 + 6j, 6 + 15j, 15j]) * np.exp(0.4j)
AROUND = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
SQUARE = shapes.Rectangle(31.2, 30.6, 24, 24, 0.3)
AREAS = {
    "ellipse": (shapes.Ellipse(30.3, 33.1, 21, 4, 1.0), math.pi * 21 * 4),
    "concave polygon": (shapes.Polygon(22.2, 20.7, BRACKET), 20 * 6 + 6 * 9),
    "blob": (
        shapes.Blob(31.4, 32, 15, np.array([0, 0.2j])),
        math.pi * np.mean((15 * np.exp(0.2 * np.sin(3 * AROUND))) ** 2),
    ),
    "half plane": (shapes.HalfPlane(31.5, 31.5, 0.7), 64**2 / 2),
    "stripes": (shapes.Intersection(SQUARE, shapes.Stripes(3, 4, 8, 3, 0.3)), 48**2 * 3 / 8),
    "checkerboard": (shapes.Intersection(SQUARE, shapes.Checkerboard(3, 4, 6, 0.3)), 48**2 / 2),
    "grid": (shapes.Grid(3.3, 4.1, shapes.Circle(0, 0, 5), 16), 16 * math.pi * 25),
}


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("name", AREAS)
def test_each_shape_covers_its_area(name, quick):
    shape, area = AREAS[name]
    assert rasterise(shape, (64, 64), quick).cover.sum() == pytest.approx(area, rel=0.004)


def test_a_shape_beyond_the_frame_paints_nothing():
    canvas = Canvas((8, 12), 5)
    for x, y in [(-30, 4), (4, 50), (50, -50)]:
        canvas.paint(shapes.Circle(x, y, 3), 200)
    assert (canvas.light == 5).all()
    assert not canvas.boundary.any()


def test_direction_and_contrast_follow_the_outline_on_top():
    canvas = Canvas((64, 64), 10, quick=True)
    canvas.paint(shapes.Circle(31.3, 32.2, 20), 110)
    canvas.paint(shapes.HalfPlane(32, 40.2, -math.radians(30)), 150)
    y, x = np.nonzero(canvas.boundary)
    height = (y - 40.2) * math.cos(math.radians(30)) + (x - 32) / 2
    on_line, on_circle = abs(height) < 0.3, height < -1
    tangent = np.degrees(np.arctan2(x - 31.3, y - 32.2))
    assert abs((canvas.direction[y, x] - tangent + 90) % 180 - 90)[on_circle].max() < 0.5
    assert np.median(abs(canvas.direction[y, x][on_line] - 30)) < 0.01
    np.testing.assert_allclose(canvas.contrast[y, x][on_circle], 100)
    assert np.isnan(canvas.direction[~canvas.boundary]).all()


def test_a_tint_keeps_the_luminance():
    rng = np.random.default_rng(0)
    for grey in (0, 20, 128, 250):
        colour = tinted(rng, grey)
        assert colour @ LUMINANCE == pytest.approx(grey, abs=1e-6)
        assert -1e-6 < colour.min() <= colour.max() < 255 + 1e-6


def test_training_scenes_vary_and_their_steps_lie_at_their_boundaries():
    drawn = [training_scene(seed, 48) for seed in range(80)]
    assert {len(each.image) for each in drawn} == {1, 3}
    shares = [each.canvas.boundary.mean() for each in drawn]
    assert min(shares) == 0 < 0.25 < max(shares)
    np.testing.assert_array_equal(training_scene(7, 48).image, drawn[7].image)
    steps = explained = 0
    for each in drawn:
        step = abs(np.diff(each.canvas.light, axis=2)).max(0) > 20
        steps += step.sum()
        explained += (step & ndimage.binary_dilation(each.canvas.boundary)[:, 1:]).sum()
    assert explained > 0.98 * steps > 1000


def test_the_regions_of_a_mosaic_differ_more_in_grain_than_in_mean():
    mean_gaps, grain_gaps = [], []
    for image, canvas in map(texture_mosaic, range(20)):
        if canvas.count:
            top, ground, grey = canvas.regions == canvas.count, canvas.regions == 0, image[0] / 1
            steps = abs(np.gradient(grey, axis=1))
            mean_gaps.append(abs(grey[top].mean() - grey[ground].mean()))
            grain_gaps.append(abs(np.log(steps[top].mean() / steps[ground].mean())))
    assert np.median(mean_gaps) < 3
    assert np.median(grain_gaps) > 0.25
