"""Routines that share a large array among threads give what plain libraries give."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops_table

from graphvision.runtime.threads import using_threads
from graphvision_nodes.ops import strips
from graphvision_nodes.ops.filters import correlated
from graphvision_nodes.ops.runs import Runs
from graphvision_nodes.ops.watershed import basins
from graphvision_nodes.regions.measurements import size_and_shape

HILLS = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(90, 150)), 2).astype("f4")


@pytest.fixture(autouse=True)
def _many_strips(monkeypatch):
    monkeypatch.setattr(strips, "_PIXELS", 200)
    with using_threads(3):
        yield


@pytest.mark.parametrize("step", [1, 2])
def test_a_filter_has_no_seams(step):
    weights = np.arange(7.0), np.array([1, -2, 5.0])
    expected = ndimage.correlate(HILLS, np.outer(*weights))[::step, ::step]
    np.testing.assert_allclose(correlated(HILLS, weights, step=step), expected, atol=1e-4)


@pytest.mark.parametrize("dip", [None, 0.05])
def test_basins_are_those_of_one_strip(dip, monkeypatch):
    shared = basins(HILLS, HILLS > 0, dip)
    monkeypatch.setattr(strips, "_PIXELS", 10**9)
    np.testing.assert_array_equal(shared, basins(HILLS, HILLS > 0, dip))


def test_regions_measure_as_in_scikit_image():
    labels = basins(HILLS, HILLS > -0.1, 0.1)
    theirs = regionprops_table(labels, HILLS, ["area", "perimeter_crofton", "intensity_mean"])
    runs = Runs(labels)
    size, _ = size_and_shape(labels, runs, np.ones(2))
    np.testing.assert_array_equal(size["area"], theirs["area"])
    np.testing.assert_allclose(size["perimeter"], theirs["perimeter_crofton"])
    np.testing.assert_allclose(runs.statistics(HILLS).mean, theirs["intensity_mean"], atol=1e-6)
