"""Nodes that work on objects in blocks find what they would find in the whole image."""

import tracemalloc
from typing import NamedTuple

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision import Image, InputError, LabelMap, Map, Mask, Region, RunOptions, Table, node
from graphvision.files import read, write
from graphvision.runtime import blocks, blockwise
from graphvision.tensors import lazy


class Found(NamedTuple):
    regions: LabelMap
    area: Map


class Measured(NamedTuple):
    table: Table
    area: Map


def find(image):
    labels = ndimage.label(ndimage.binary_opening(np.asarray(image) > 0))[0]
    area = np.bincount(labels.ravel()).astype("f4")
    area[0] = -1
    return Found(LabelMap(labels), Map(area[labels]))


def measure(window, regions):
    labels = regions.values
    names, area = np.unique(labels[labels > 0]), np.bincount(labels.ravel()).astype("f4")
    area[0] = -1
    x = np.bincount(labels.ravel(), np.indices(labels.shape)[1].ravel() + window.left)
    return Measured(Table({"label": names, "x": x[names] / area[names]}), Map(area[labels]))


def blobs(seed, shape=(90, 130), level=0.1):
    noise = np.random.default_rng(seed).normal(size=shape)
    return Image.convert((ndimage.gaussian_filter(noise, 2) > level).astype("u1"))


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 32**2)


@pytest.mark.parametrize("level", [9, 0.15, 0.05, -0.02], ids=["none", "few", "many", "one web"])
@pytest.mark.parametrize("seed", range(3))
def test_objects_of_any_size_are_those_of_the_whole_image(seed, level):
    image = blobs(seed, level=level)
    expected, found = find(image), graphvision.label_blocks(find, image, margin=2)
    np.testing.assert_array_equal(found.regions, expected.regions)
    np.testing.assert_array_equal(found.area, expected.area)
    measured = graphvision.map_objects(measure, found.regions)
    whole = measure(Region.whole(image.extent), expected.regions)
    np.testing.assert_array_equal(measured.table, whole.table)
    np.testing.assert_array_equal(measured.area, whole.area)


def test_blocks_cover_the_image_once_and_join_again():
    image = blobs(0)
    parts = (
        (block.core, Mask(ndimage.binary_erosion(block.parts[0])).crop(block.inner))
        for block in graphvision.read_blocks(image, None, margin=1)
    )
    np.testing.assert_array_equal(graphvision.join_blocks(parts), ndimage.binary_erosion(image))


def test_an_object_too_large_for_memory_is_refused():
    slab = Image.convert(np.ones((300, 300)))
    with (
        blockwise.working_in_blocks(RunOptions(memory=10**6), 100),
        pytest.raises(InputError, match="must hold its objects whole"),
    ):
        graphvision.label_blocks(find, slab, margin=2)


def test_a_pipeline_of_such_nodes_goes_from_disk_to_disk(monkeypatch):
    @node(samples=True)
    def find_blobs(image: Image) -> Found:
        return graphvision.label_blocks(find, image, margin=4)

    @node(samples=True)
    def measure_blobs(regions: LabelMap) -> Table:
        return graphvision.map_objects(lambda *parts: measure(*parts).table, regions)

    pipeline = graphvision.from_yaml(
        "inputs: {image: Image}\nnodes:\n  a: {use: find_blobs, image: image}\n"
        "  b: {use: measure_blobs, regions: a.regions}\noutputs: {regions: a.regions, table: b}"
    )
    assert pipeline.whole_image_nodes == []
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 100**2)
    monkeypatch.setattr(read, "_SMALL", 0)
    monkeypatch.setattr(lazy, "_BAND_PIXELS", 3000)
    monkeypatch.setattr(write, "_PNG_PIXELS", 3000)
    np.save("warm.npy", blobs(0))
    np.save("slide.npy", image := blobs(1, (1000, 1100), 0.3))
    graphvision.run_files(pipeline, "warm.npy", "warm")
    tracemalloc.start()
    summary = graphvision.run_files(pipeline, "slide.npy", "out", overlays=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert summary.failures == []
    expected = find(image).regions.values
    np.testing.assert_array_equal(graphvision.read_image("out/slide/regions.tif"), expected)
    assert len(np.loadtxt("out/slide/table.csv", delimiter=",", skiprows=1)) == expected.max() > 500
    assert peak < expected.nbytes / 3
