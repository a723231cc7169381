"""`spots` on a z-stack."""

from dataclasses import replace

import numpy as np
import pytest

import graphvision
from graphvision import Image


def spots_in(shape, z_step, elongation):
    rng = np.random.default_rng(0)
    places = np.array([(z, y, x) for z in (0.3, 0.7) for y in (0.25, 0.7) for x in (0.3, 0.75)])
    places = places * shape + rng.uniform(-0.5, 0.5, places.shape)
    widths = 1.5 * np.array([elongation / z_step, 1, 1])
    offsets = (np.moveaxis(np.indices(shape), 0, -1)[..., None, :] - places) / widths
    stack = rng.normal(100 + 40 * np.exp(-0.5 * (offsets**2).sum(-1)).sum(-1), 5)
    scale = {"pixel_size": (0.1, 0.1), "z_step": 0.1 * z_step, "unit": "um"}
    return replace(Image.convert(stack), axes="Z", **scale), places


@pytest.mark.parametrize(("depth", "z_step", "elongation"), [(36, 1, 1), (20, 3, 2.5), (14, 3, 1)])
def test_each_spot_is_found_once_and_counted_in_its_region(depth, z_step, elongation):
    image, places = spots_in((depth, 48, 52), z_step, elongation)
    regions = 1 + (np.indices((depth, 48, 52))[0] >= depth // 2)
    result = graphvision.load("spots").run(image=image, regions=regions)
    spots = result["spots"]
    found = np.column_stack([spots["z"] / z_step, spots["y"], spots["x"]]) / 0.1
    assert len(found) == len(places)
    assert abs(found[:, None] - places).max(2).min(0).max() < 0.4
    assert result["counts"]["count"].tolist() == [4, 4]


def test_other_stacks_run_plane_by_plane():
    image, _ = spots_in((8, 48, 52), 3, 2.5)
    for pipeline, axes in (
        (graphvision.load("spots"), "T"),
        (graphvision.load("spots", dims=2), "Z"),
    ):
        assert "plane" in pipeline.run(image=replace(image, axes=axes))["spots"].columns


def test_noise_has_no_spots():
    noise = Image.convert(np.random.default_rng(1).normal(size=(20, 64, 64)))
    assert not len(graphvision.load("spots", dims=3).run(image=noise)["spots"])
