"""The scheduler does no more work, and holds no more values, than it must."""

import threading
import time
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision import Image, Likelihood, Map, NodeError, RunOptions, Tile, node, registry
from graphvision.runtime.tiles import Pace, cut
from scenes import disc, noisy

IMAGE = noisy(disc(90)[0], 8)


def pipeline(nodes, outputs):
    lines = "".join(f"  {line}\n" for line in nodes)
    return graphvision.from_yaml(f"inputs: {{image: Image}}\nnodes:\n{lines}outputs: {outputs}")


def calls(loaded):
    seen = []
    loaded.run(RunOptions(1, observe=lambda names, *_: seen.append(tuple(names))), image=IMAGE)
    return seen


def test_equal_nodes_run_once_and_unneeded_ones_never():
    loaded = pipeline(
        [
            "a: {use: grey_levels, image: image, gain: 2}",
            "b: {use: grey_levels, image: image, gain: 2.0, black: 0}",
            "after_a: {use: grey_levels, image: a}",
            "after_b: {use: grey_levels, image: b}",
            "unused: {use: grey_levels, image: image, gain: 3}",
            "other: {use: grey_levels, image: image, gain: 4}",
        ],
        "{x: after_a, y: after_b, z: other}",
    )
    assert calls(loaded.select("x", "y")) == [("a",), ("after_a",)]


def test_a_noise_sweep_is_one_call_for_each_window():
    steps = [names for names in calls(graphvision.load("sher1987")) if "step" in names[0]]
    assert [len(names) for names in steps] == [4, 4, 4]


@pytest.mark.parametrize("weights", ["", ", weights: {sigma: {8: 5}, window: {7: 0.2}}"])
def test_a_folded_batch_equals_its_separate_instances(weights):
    loaded = pipeline(
        [
            "prior: {use: boundary_prior}",
            "step: {use: step_edge, image: image, prior: prior,"
            " for: {sigma: [4, 8], window: [5, 7]}}",
            f"all: {{use: combine, models: step{weights}}}",
        ],
        "{all: all, step: step}",
    )
    separate, folded = loaded.run(image=IMAGE)["all"], loaded.select("all").run(image=IMAGE)["all"]
    assert folded.weight == pytest.approx(separate.weight)
    telling = separate.relative > 1e-20 * separate.relative.max(0)
    np.testing.assert_allclose(
        np.asarray(folded)[telling], np.asarray(separate)[telling], atol=1e-3
    )


def test_combine_holds_few_of_a_sweep_at_once():
    alive, most = weakref.WeakSet(), []

    @node(halo=0)
    def counted(model: Likelihood, *, number: int) -> Likelihood:
        alive.add(copy := replace(model))
        most.append(len(alive))
        return copy

    pipeline(
        [
            "prior: {use: boundary_prior}",
            "step: {use: step_edge, image: image, prior: prior, sigma: 8}",
            f"many: {{use: counted, model: step, for: {{number: {list(range(50))}}}}}",
            "all: {use: combine, models: many}",
        ],
        "{all: all}",
    ).run(RunOptions(1), image=IMAGE)
    assert len(most) == 50
    assert max(most) <= 4


def test_a_long_chain_frees_its_values():
    alive, most = weakref.WeakSet(), []

    @node
    def link(image: Image) -> Image:
        alive.add(copy := replace(image))
        most.append(len(alive))
        return copy

    chain = [f"n{i + 1}: {{use: link, image: n{i}}}" for i in range(1500)]
    pipeline(["n0: {use: link, image: image}", *chain], "{last: n1500}").run(image=IMAGE)
    assert max(most) == 2


def test_halos_add_up_and_a_whole_image_node_is_a_barrier():
    shapes, threads = [], set()

    @node(halo=lambda size: size // 2)
    def widest(image: Image, *, size: int) -> Image:
        threads.add(threading.get_ident())
        return Image.convert(ndimage.maximum_filter(np.asarray(image), size))

    @node
    def less_mean(image: Image) -> Image:
        shapes.append(image.extent)
        return Image.convert(np.asarray(image) - np.mean(image))

    loaded = pipeline(
        [
            "a: {use: widest, image: image, size: 5}",
            "b: {use: widest, image: a, size: 9}",
            "c: {use: less_mean, image: b}",
            "d: {use: widest, image: c, size: 3}",
        ],
        "{d: d}",
    )
    result = loaded.run(RunOptions(threads=1, tile=16), image=IMAGE)["d"]
    wide = ndimage.maximum_filter(IMAGE, 13)
    np.testing.assert_array_equal(result, ndimage.maximum_filter(wide - wide.mean(), 3))
    assert shapes == [IMAGE.shape]
    assert threads == {threading.get_ident()}


def test_a_node_can_know_where_its_tile_lies():
    @node(halo=3)
    def columns(image: Image, *, tile: Tile = None) -> Map:
        return Map(np.broadcast_to(tile.left + np.arange(tile.width), image.extent))

    loaded = pipeline(["x: {use: columns, image: image}"], "{x: x}")
    result = loaded.run(RunOptions(threads=3, tile=20), image=IMAGE)["x"]
    np.testing.assert_array_equal(result, np.indices(IMAGE.shape)[1])


def test_a_failure_on_another_thread_names_the_instance_and_line():
    @node(halo=0)
    def fragile(image: Image, *, gain: float, tile: Tile = None) -> Image:
        return image if tile.top == 0 else 1 / 0

    loaded = pipeline(["x: {use: fragile, image: image, for: {gain: [2]}}"], "{x: x}")
    with pytest.raises(NodeError, match=r"x\[gain=2\] \(pipeline:3\): ZeroDivisionError"):
        loaded.run(RunOptions(threads=2, tile=20), image=IMAGE)


def test_a_wired_value_is_checked():
    loaded = pipeline(
        [
            "noise: {use: estimate_noise, image: image}",
            "x: {use: boundary_prior, probability: noise.sigma}",
        ],
        "{x: x}",
    )
    with pytest.raises(NodeError, match=r"from noise\.sigma should be less than 1"):
        loaded.run(image=IMAGE)


def test_inputs_are_named_when_wrong():
    loaded = graphvision.load("sher1987")
    for inputs, message in [
        ({}, "needs the input 'image'"),
        ({"imag": IMAGE}, "did you mean 'image'"),
        ({"image": "photo.png"}, "read_image"),
        ({"image": np.zeros(5)}, "rows and columns"),
    ]:
        with pytest.raises(graphvision.InputError, match=message):
            loaded.run(**inputs)


def test_a_node_that_declares_its_memory_is_refused_before_anything_runs():
    loaded, called = graphvision.load("photo"), []
    options = RunOptions(memory=100 * IMAGE.size, observe=lambda names, *_: called.append(names))
    with pytest.raises(NodeError, match="appearance works on the whole image"):
        loaded.run(options, image=IMAGE)
    assert not called


def test_a_chain_of_wide_halos_is_not_padded_by_their_sum():
    heights, shares = [], []

    @node(halo=64)
    def tall_minimum(image: Image) -> Image:
        heights.append(image.extent[0])
        return image.with_channels(ndimage.minimum_filter(image.floats(), (1, 129, 1)))

    pipeline = graphvision.from_yaml("""
        inputs: {image: Image}
        nodes:
          a: {use: tall_minimum, image: image}
          b: {use: tall_minimum, image: a}
          c: {use: tall_minimum, image: b}
        outputs: {c: c}""")
    picture = np.random.default_rng(0).random((1000, 20), np.float32)
    result = pipeline.run(RunOptions(tile=200, progress=shares.append), image=picture)
    np.testing.assert_array_equal(result["c"], ndimage.minimum_filter(picture, (385, 1)))
    assert (max(heights), max(shares)) == (200 + 2 * 64, 1)


def test_the_steps_after_a_wide_halo_run_on_narrow_tiles():
    sides = {}

    def blur(image, name, radius):
        sides[name] = max(sides.get(name, 0), image.extent[0])
        return image.with_channels(ndimage.minimum_filter(image.floats(), (1, 2 * radius + 1, 3)))

    with registry.isolated():

        @node(halo=37)
        def wide_minimum(image: Image) -> Image:
            return blur(image, "wide", 37)

        @node(halo=2)
        def narrow_minimum(image: Image) -> Image:
            return blur(image, "narrow", 2)

        pipeline = graphvision.from_yaml("""
            inputs: {image: Image}
            nodes:
              wide: {use: wide_minimum, image: image}
              narrow: {use: narrow_minimum, image: wide}
            outputs: {wide: wide, narrow: narrow}""")
        picture = np.random.default_rng(0).random((300, 90), np.float32)
        result = pipeline.run(RunOptions(tile=100), image=picture)
    np.testing.assert_array_equal(result["wide"], ndimage.minimum_filter(picture, (75, 3)))
    np.testing.assert_array_equal(result["narrow"], ndimage.minimum_filter(picture, (79, 5)))
    assert sides == {"wide": 104 + 2 * 40, "narrow": 104 + 2 * 2}


@pytest.mark.parametrize("side", [512, 2048])
@pytest.mark.parametrize(("halo", "call"), [(5, 2**17), (8, 2**12), (72, 2**13), (112, 2**13)])
def test_many_threads_add_little_work(side, halo, call):
    def work(threads):
        tiles = cut((side, side), halo, RunOptions(threads), call)
        return sum(np.prod(tile.grown(halo).shape) + call for tile in tiles)

    assert work(1) <= work(16) <= (1.35 if halo < 100 else 1.5) * work(1)


def test_a_slow_stage_is_cut_finer_than_a_quick_one():
    counts = []
    for pixels in (10**8, 10**3):
        with (pace := Pace(3)).timing(pixels):
            time.sleep(0.001)
        counts.append(len(cut((512, 512), 4, RunOptions(16), pace.call_pixels)))
    assert counts[0] <= 2 and counts[1] >= 8
