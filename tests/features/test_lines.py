"""The `lines` pipeline, on drawn lines whose truth is known."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision import Image
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.scenes.features import line_scene

Y, X = np.indices((144, 160))


@cache
def pipeline(**params):
    return graphvision.load("lines", **params)


def profile(distance, width=3.0):
    return 0.5 ** (2 * distance / width) ** 2


def from_line(degrees, x=80.2, y=71.7):
    return (X - x) * np.sin(np.radians(degrees)) + (Y - y) * np.cos(np.radians(degrees))


def traced(light, sigma=3.0, **params):
    return pipeline(**params).run(image=np.random.default_rng(0).normal(100 + light, sigma))


@pytest.mark.parametrize(("width", "height"), [(1.5, 50), (3, -30), (7, 40), (14, 40)])
def test_a_ring_has_its_radius_length_and_width(width, height):
    result = traced(height * profile(np.hypot(X - 80.3, Y - 71.6) - 45, width) + 0.2 * X)
    curves, table = result["curves"], result["measurements"]
    assert table["closed"].tolist() == [True]
    assert table["length"].item() == pytest.approx(2 * np.pi * 45, rel=0.015)
    assert table["width"].item() == pytest.approx(width, rel=0.1)
    assert np.sign(table["brightness"].item()) == np.sign(height)
    errors = np.hypot(curves["x"] - 80.3, curves["y"] - 71.6) - 45
    assert np.sqrt(np.mean(errors**2)) < 0.15
    assert 0.5 < np.std(errors / curves["standard_error"]) < 2


@pytest.mark.parametrize("width", [1, 4, 10, 18])
@pytest.mark.parametrize("degrees", [0, 37])
def test_a_bar_of_any_width_has_one_centre_line(width, degrees):
    distance = abs(from_line(degrees, y=72))
    lines = traced(40 * (width / 2 + 0.5 - distance).clip(0, 1))["lines"].values[:, 20:-20]
    assert (distance[:, 20:-20][lines] < 1.5).mean() > 0.95
    assert lines.sum() == pytest.approx(120, abs=12)


def test_crossing_lines_are_two_curves():
    table = traced(35 * profile(from_line(10)) + 30 * profile(from_line(85)))["measurements"]
    np.testing.assert_allclose(np.sort(table["length"]), [144, 162], rtol=0.06)


def test_the_gap_between_two_lines_is_no_dark_line():
    table = traced(40 * profile(abs(from_line(5)) - 4))["measurements"]
    assert (table["brightness"] > 0).tolist() == [True, True]


def test_polarity_chooses_the_kind():
    light = 30 * profile(from_line(5, y=40)) - 30 * profile(from_line(5, y=100))
    for polarity, signs in {"any": [-1, 1], "bright": [1], "dark": [-1]}.items():
        brightness = traced(light, polarity=polarity)["measurements"]["brightness"]
        assert np.sort(np.sign(brightness)).tolist() == signs


@pytest.mark.parametrize("blur", [0.5, 2])
def test_steps_corners_and_spots_are_no_lines(blur):
    cells = 60.0 * ((abs(X - 40) < 28) & (abs(Y - 45) < 28)) - 50 * (np.hypot(X - 115, Y - 90) < 35)
    spots = 50 * profile(np.hypot(X - 30, Y - 115), 4)
    assert traced(ndimage.gaussian_filter(cells, blur) + spots)["lines"].values.sum() < 3


def test_lengths_are_in_the_images_unit_and_a_mask_ends_a_line():
    image = np.random.default_rng(0).normal(100 + 40 * profile(from_line(0)), 3)
    masked = Image.convert(np.ma.masked_array(image, X >= 100)).with_scale("0.5um")
    table = pipeline().run(image=masked)["measurements"]
    assert table["unit"].tolist() == [masked.unit]
    assert table["length"].item() == pytest.approx(50, abs=4)
    assert table["width"].item() == pytest.approx(1.5, rel=0.1)


def test_varied_scenes_are_mostly_right():
    totals = np.zeros(4)
    for image, centres, _ in (line_scene(10**6 + k, noise=8, camera="white") for k in range(4)):
        lines = pipeline().run(image=image)["lines"].values
        counts = Truth(centres, np.ones_like(centres)).matches(lines, 1)
        totals += counts.confirmed, counts.reported, counts.recalled, counts.wanted
    assert min(totals[0] / totals[1], totals[2] / totals[3]) > 0.85
