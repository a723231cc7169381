"""Tiles, files, the cache and dask give a volume the result that SciPy gives it whole."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import graphvision
from graphvision import (
    Image,
    InputError,
    Likelihood,
    Map,
    Mask,
    PipelineError,
    Prior,
    RunOptions,
    node,
)
from graphvision.runtime import blocks
from graphvision.testing import check_node, check_pipeline, isolated

PIPELINE = """
inputs: {image: Image}
nodes:
  ball: {use: box_maximum, image: image}
  disc: {use: plane_minimum, values: ball}
  high: {use: above, strength: disc, level: 2.2}
  parts: {use: components, mask: high}
outputs: {disc: disc, high: high, parts: parts}
"""
STACK = np.random.default_rng(0).normal(size=(13, 37, 41)).astype(np.float32)


@pytest.fixture
def pipeline():
    with isolated():
        graphvision.load_plugin(Path(__file__).with_name("volume_plugin.py"))
        yield graphvision.from_yaml(PIPELINE)


def expected(stack):
    disc = ndimage.minimum_filter(ndimage.maximum_filter(stack, 3), (1, 3, 3))
    return {"disc": disc, "high": disc > 2.2, "parts": ndimage.label(disc > 2.2)[0]}


def assert_results(results, stack):
    for name, value in expected(stack).items():
        np.testing.assert_array_equal(results[name], value, name)


@pytest.mark.parametrize("options", [{}, {"tile": 6, "threads": 3}, {"tile": 20}])
def test_tiles_give_the_whole_volume(pipeline, options):
    assert_results(pipeline.run(RunOptions(**options), image=STACK), STACK)


def test_the_cache_keeps_volumes(pipeline, tmp_path):
    calls = []
    options = RunOptions(cache=tmp_path, observe=lambda names, *_: calls.extend(names))
    pipeline.select("disc").run(options, image=STACK)
    calls.clear()
    assert_results(pipeline.run(options, image=STACK), STACK)
    assert set(calls) == {"high", "parts"}


def test_dask_arrays_stay_lazy(pipeline):
    da = pytest.importorskip("dask.array")
    series = np.stack([STACK, STACK[::-1]])
    results = pipeline.run(image=da.from_array(series, (1, 5, 20, 16)))
    assert results["disc"].chunks[1] == (5, 5, 3)
    for time, stack in enumerate(series):
        computed = {name: v[time].compute(scheduler="sync") for name, v in results.items()}
        assert_results(computed, stack)


@pytest.mark.parametrize("format", ["tiff", "zarr"])
@pytest.mark.parametrize("axes", ["ZYX", "TZCYX"])
def test_files_stream_and_keep_their_axes_and_spacing(
    pipeline, tmp_path, monkeypatch, format, axes
):
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 1200)
    monkeypatch.setattr("graphvision.files.read._SMALL", 0)
    data = STACK if axes == "ZYX" else np.stack([STACK, -STACK], 1)[None].repeat(2, 0)
    about = {"axes": axes, "unit": "um", "spacing": 2.5}
    tifffile.imwrite(tmp_path / "v.tif", data, imagej=True, resolution=(2, 2), metadata=about)
    summary = graphvision.run_files(pipeline, tmp_path / "v.tif", tmp_path / "out", format=format)
    assert (summary.failures, summary.isotropic) == ([], [])
    suffix = ".tif" if format == "tiff" else ".zarr"
    for name, value in expected(STACK if axes == "ZYX" else -STACK).items():
        written = graphvision.read_image(tmp_path / "out" / "v" / (name + suffix))
        assert (written.z_step, written.pixel_size) == (2.5, (0.5, 0.5))
        volume = np.asarray(written)
        if axes != "ZYX":
            volume = volume[1].take(1, written.axes.index("C") - 1)
        np.testing.assert_array_equal(volume.astype(value.dtype), value, name)


def test_an_unstated_z_step_is_reported(pipeline, tmp_path):
    np.save(tmp_path / "v.npy", STACK)
    summary = graphvision.run_files(pipeline, tmp_path / "v.npy", tmp_path / "out")
    assert summary.isotropic == summary.done == [tmp_path / "out" / "v"]
    with pytest.warns(UserWarning, match="no z step"):
        pipeline.run(image=Image.convert(STACK).with_scale("0.5um"))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (STACK[0], "a single plane"),
        (STACK[:1], "a single plane"),
        (replace(Image.convert(STACK), axes="T"), "a stack over time"),
    ],
)
def test_what_is_no_volume_is_named(pipeline, image, cause):
    with pytest.raises(InputError, match=cause):
        pipeline.run(image=image)


def test_check_refuses_a_whole_plane_node(pipeline):
    with pytest.raises(PipelineError, match="takes a whole plane"):
        node(whole_plane)
        graphvision.from_yaml(PIPELINE.replace("use: components", "use: whole_plane"))
    with pytest.raises(PipelineError, match="takes only volumes"):
        graphvision.from_yaml(PIPELINE + "dims: 2")


def whole_plane(mask: Mask) -> Mask:
    return mask


def flat_cube(image: Image, *, offset: float = 0.0) -> Likelihood:
    """A uniform level in unit noise, in a 3×3×3 window."""
    grey = image.grey(np.float64)
    misfit = 27 * (ndimage.uniform_filter(grey**2, 3) - ndimage.uniform_filter(grey, 3) ** 2)
    log = -misfit / 2 - 13 * np.log(2 * np.pi) - np.log(27) / 2 - np.log(image.levels) + offset
    return Likelihood.from_log([log], Prior(("none",), np.ones(1)), 27, image.levels)


def test_the_conformance_checks_cover_volumes(pipeline):
    check_pipeline(pipeline, image=STACK)
    node(halo=1, dims=3)(flat_cube)
    check_node(flat_cube, STACK)
    with pytest.raises(AssertionError, match="fails 'scale'"):
        check_node(flat_cube, STACK, offset=8.0)

    @node(halo=1, dims=3)
    def too_deep(image: Image) -> Map:
        return Map(ndimage.maximum_filter(image.grey(), (5, 1, 1)))

    with pytest.raises(AssertionError, match="fails 'halo'"):
        check_node(too_deep, STACK)
