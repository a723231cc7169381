"""Tables are drawn where their rows lie, whatever their unit."""

import numpy as np
import pytest

import graphvision as gv
from graphvision.drawing.pictures import picture

BLACK = np.zeros((60, 80, 3), np.uint8)
SIZES = pytest.mark.parametrize("size", [(1.0, 1.0), (0.25, 0.25), (2.0, 0.5)])


def table(size=(1.0, 1.0), **columns):
    return gv.Table({name: np.array(cells) for name, cells in columns.items()}, pixel_size=size)


def marked(rows, pixel_size=None):
    """The x and y of the coloured pixels. Numbers are white."""
    return np.nonzero(np.ptp(picture(rows, BLACK, pixel_size), axis=2) > 200)[::-1]


@SIZES
def test_points_lie_on_their_pixels(size):
    x, y = marked(table(size, x=[20.2 * size[1], np.nan, 1e30], y=[29.8 * size[0], 1, 1]))
    assert (x.mean(), y.mean()) == (20, 30)


def test_a_table_that_lost_its_pixel_size_takes_the_images_unless_it_is_in_pixels():
    assert marked(table(x=[10], y=[10], unit=["µm"]), (0.5, 0.25))[0].mean() == 40
    assert marked(table(x=[10], y=[10], unit=["px"]), (0.5, 0.25))[0].mean() == 10


@SIZES
def test_a_circle_is_round_in_physical_units(size):
    radius = 20 * min(size)
    x, y = marked(table(size, x=[40 * size[1]], y=[30 * size[0]], radius=[radius]))
    distance = np.hypot((x - 40) * size[1], (y - 30) * size[0])
    assert len(x) > 40
    assert abs(distance - radius).max() < max(size)


def test_a_line_runs_counter_clockwise_as_displayed_or_between_its_ends():
    by_angle = marked(table(x=[40], y=[30], angle=[45], length=[40 * 2**0.5]))
    by_ends = marked(table(x=[40], y=[30], x0=[20], y0=[50], x1=[60], y1=[10]))
    for x, y in by_angle, by_ends:
        assert set(x + y) == {70}
        assert (x.min(), x.max()) == (20, 60)


def test_curves_are_joined_up_and_closed_but_not_joined_to_each_other():
    rows = table(
        x=[10, 30, 30, 50, 70],
        y=[20, 20, 40, 50, 50],
        curve=[1, 1, 1, 2, 2],
        closed=[1, 1, 1, 0, 0],
    )
    pixels = set(zip(*marked(rows), strict=True))
    assert {(25, 20), (30, 30), (20, 30), (60, 50)} <= pixels
    assert (40, 45) not in pixels


def test_rows_show_their_number():
    def drawn(**number):
        return picture(table(x=[79], y=[0], **number), BLACK)

    assert (drawn() > 200).all(-1).any()
    assert np.array_equal(drawn(), drawn(number=[1]))
    assert np.array_equal(drawn(label=[17]), drawn(number=[17]))
    assert not np.array_equal(drawn(), drawn(number=[17]))


def test_an_empty_table_leaves_the_picture_bare():
    assert not picture(table(x=[], y=[], curve=[]), BLACK).any()
