"""Inputs that a run may leave out, and the channels that go beside an image."""

from dataclasses import replace

import numpy as np
import pytest

import graphvision
from graphvision import Channels, Image, Map, PipelineError, RunOptions, Table

STACK = np.random.default_rng(0).integers(0, 99, (2, 5, 20, 30), np.uint8)
TEXT = """
version: 1
inputs: {image: Image, signal: optional Channels}
nodes:
  sums: {use: channel_sums, image: image, signal: signal}
  added: {use: add_channels, image: image, signal: signal}
outputs: {sums: sums, added: added}
"""


@pytest.fixture
def pipeline():
    @graphvision.node
    def channel_sums(image: Image, signal: Channels | None = None) -> Table:
        images = {"image": image} | (signal.named("signal") if signal else {})
        return Table({name: np.nansum(each.grey())[None] for name, each in images.items()})

    @graphvision.node(halo=0)
    def add_channels(image: Image, signal: Channels | None = None) -> Map:
        return Map(image.grey() + (signal.values.sum(0) if signal else 0))

    return graphvision.from_yaml(TEXT)


def test_an_optional_input_may_be_left_out(pipeline, tmp_path):
    options, image = RunOptions(tile=8, cache=tmp_path), STACK[0, 0]
    for signal, added in [({}, 0), ({"signal": STACK[1]}, STACK[1].sum(0)), ({"signal": None}, 0)]:
        result = pipeline.run(options, image=image, **signal)
        np.testing.assert_array_equal(result["added"], image + added)
    assert list(result["sums"].columns) == ["image"]


def test_channels_lie_along_the_axis_that_the_image_lacks(pipeline):
    def sums(image, signal):
        return pipeline.run(image=image, signal=signal)["sums"]

    totals = STACK.sum((2, 3))
    np.testing.assert_array_equal(sums(STACK[0], STACK[1])["signal"], totals[1])
    np.testing.assert_array_equal(sums(STACK[:, 0], STACK)["signal3"], totals[:, 3])
    named = replace(Image.convert(STACK), axes="CZ")
    np.testing.assert_array_equal(sums(STACK[0], named)["signal1"], totals[1])
    colour, masked = np.moveaxis(STACK[0, :3], 0, -1), np.ma.masked_less(STACK[1, 0], 50)
    several = sums(STACK[0, 0], [colour, masked])
    assert [several[f"signal{n}"][0] for n in range(4)] == [*totals[0, :3], masked.sum()]


def test_a_nested_pipelines_optional_input(pipeline, tmp_path):
    (tmp_path / "inner.yaml").write_text(TEXT)
    for wire, columns in [("", ["image"]), (", signal: more", ["image", "signal"])]:
        (tmp_path / "outer.yaml").write_text(
            "inputs: {image: Image, more: optional Channels}\noutputs: {sums: inner.sums}\n"
            f"nodes: {{inner: {{use: inner.yaml, image: image{wire}}}}}"
        )
        result = graphvision.load(tmp_path / "outer.yaml").run(image=STACK[0, 0], more=STACK[1, 0])
        assert list(result["sums"].columns) == columns


def test_only_a_port_with_a_default_takes_an_optional_input(pipeline):
    with pytest.raises(PipelineError, match="'image' needs a value in every run"):
        graphvision.from_yaml(TEXT.replace("image: Image", "image: optional Image"))
    with pytest.raises(PipelineError, match="cannot be an output"):
        graphvision.from_yaml(TEXT.replace("sums: sums", "sums: signal"))
