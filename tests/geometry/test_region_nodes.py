"""The nodes behind `regions`, against enumeration and scikit-image."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

from graphvision import Image, InputError, LabelMap, Likelihood, Prior, ProbabilityMap
from graphvision_nodes.regions._flooding import depths
from graphvision_nodes.regions.measurements import measure_regions
from graphvision_nodes.regions.outlines import closed_outlines
from graphvision_nodes.regions.partition import merge_regions
from graphvision_nodes.regions.surfaces import remove_shading
from graphvision_nodes.regions.touching import basins


def blobs(seed, shape=(40, 50)):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return measure.label(np.digitize(noise, [0.0, 0.12])).astype(np.int32)


def worth(region, gain, cost):
    """The evidence on an outline, crack by crack; the frame counts against it."""
    total, frame = 0.0, 0
    for y, x in np.argwhere(region):
        for axis, v, u in (0, y - 1, x), (0, y + 1, x), (1, y, x - 1), (1, y, x + 1):
            if not (0 <= v < len(region) and 0 <= u < region.shape[1]):
                total, frame = total - abs(gain[axis, y, x]), frame + 1
            elif not region[v, u]:
                total += (gain[axis, y, x] + gain[axis, v, u]) / 2
    return total - cost if frame <= sum(region.shape) else -np.inf


def best_within(region, height, gain, cost):
    parts, count = ndimage.label(region & (height > height[region].min()))
    inside = sum(best_within(parts == i + 1, height, gain, cost) for i in range(count))
    return max(worth(region, gain, cost), inside)


@pytest.mark.parametrize("seed", range(5))
def test_outlines_are_the_best_of_all_level_sets(seed):
    height, ratio = np.random.default_rng(seed).normal(0.3, 2, (2, 9, 11))
    prior = Prior(("none", "boundary"), np.array([0.5, 0.5]))
    evidence = Likelihood.from_log([0 * ratio, ratio], prior)
    labels = closed_outlines(Image.convert(height), evidence, polarity="bright", cost=1).values
    gain = ratio * np.abs(np.gradient(height)) / np.hypot(*np.gradient(height))
    total = sum(worth(labels == i + 1, gain, 1) for i in range(labels.max()))
    assert total == pytest.approx(best_within(height > -np.inf, height, gain, 1), 1e-4)
    assert total > 0


@pytest.mark.parametrize("seed", range(3))
def test_depth_is_the_distance_transform_of_each_region(seed):
    labels = blobs(seed)
    pieces, depth = basins(labels), np.empty(labels.shape, np.float32)
    depths(labels, depth)
    each = sum(ndimage.distance_transform_edt(labels == i + 1) for i in range(labels.max()))
    np.testing.assert_allclose(depth, each, 1e-6)
    assert len(set(zip(pieces.flat, labels.flat, strict=True))) == pieces.max() + 1


def test_shading_goes_and_a_step_stays():
    y, x = np.mgrid[:150, :200]
    step = 10.0 * (np.hypot(x - 90, y - 70) < 55)
    level = np.asarray(remove_shading(Image.convert(step + 0.3 * x - 0.2 * y)))
    assert np.ptp(level - step) < 1e-3


def test_only_boundaries_with_evidence_survive_merging():
    stripes = np.arange(60, dtype=np.int32) // 10 + np.ones((20, 1), np.int32)
    ridge = np.zeros(stripes.shape, np.float32)
    ridge[:, 30], ridge[:8, 10] = 0.9, 1
    merged = merge_regions(LabelMap(stripes), ProbabilityMap(ridge))
    np.testing.assert_array_equal(merged.regions.values, 1 + (stripes > 3))
    np.testing.assert_allclose(merged.probability.values, 0.9)
    assert merge_regions(LabelMap(stripes), ProbabilityMap(ridge), miss_cost=2)[0].values.max() == 3


def test_measurements_agree_with_scikit_image():
    labels = blobs(0) * 3
    grey = np.random.default_rng(0).integers(0, 60000, labels.shape).astype(np.uint16)
    table = measure_regions(LabelMap(labels), Image.convert(grey))
    names = "label", "area", "perimeter_crofton", "centroid", "intensity_mean"
    expected = measure.regionprops_table(labels, grey, names).values()
    ours = "label", "area", "perimeter", "y", "x", "intensity"
    for name, column in zip(ours, expected, strict=True):
        np.testing.assert_allclose(table[name], column, err_msg=name)


def test_measurements_are_in_the_unit_of_oblong_pixels():
    y, x = np.mgrid[:100, :200]
    circle = np.hypot(0.25 * x - 24, 0.5 * y - 26) < 20
    image = Image(np.ones((1, 100, 200)), pixel_size=(0.5, 0.25), unit="µm")
    table = measure_regions(LabelMap(circle.astype(np.int32)), image)
    found = [table[name].item() for name in ("x", "y", "area", "perimeter")]
    assert found == pytest.approx([24, 26, 400 * np.pi, 40 * np.pi], 0.015)
    assert table["unit"].item() == "µm" and not table["at_border"].item()


def test_labels_of_another_size_are_refused():
    with pytest.raises(InputError, match="same pixels"):
        measure_regions(LabelMap(blobs(0)), Image.convert(np.zeros((5, 5))))
