"""The cache reruns what a change touches, and nothing else."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphvision
from graphvision import Image, RunOptions
from graphvision.cache.digests import digest
from graphvision.cache.fingerprints import fingerprints
from graphvision.cache.stores import FolderStore
from graphvision.graph import Ref
from jobs.support import PLUGIN, SPOTS, contents, picture, start, status_of

EVERY_NODE = {"level", "residual", "smooth", "bright", "labels", "found"}


def computed(pipeline, image=None, cache="cache", **options):
    """The nodes that a cached run calls. Its results must be those of a plain run."""
    image, names = picture(0) if image is None else image, set()
    cached = RunOptions(cache=cache, observe=lambda made, *_: names.update(made), **options)
    expected = pipeline.run(image=image)
    for name, value in pipeline.run(cached, image=image).items():
        assert type(value) is type(expected[name])
        np.testing.assert_array_equal(value, expected[name], strict=True)
    return names


def test_parameters_and_content(spots):
    assert computed(spots) == EVERY_NODE
    assert computed(spots, picture(0).copy("F"), tile=16) == set()
    assert computed(spots.set(cut=6)) == {"bright", "labels", "found"}
    assert computed(spots.set(**{"residual.reach": 1})) == EVERY_NODE - {"level"}
    changed = picture(0)
    changed[-1, -1] += 1
    assert computed(spots, changed) == EVERY_NODE


def test_a_shipped_pipeline_comes_out_the_same_to_the_bit():
    pipeline = graphvision.load("sher1987")
    assert "belief" in computed(pipeline)
    assert computed(pipeline.set(miss_cost=3)) == {"edges"}


def test_comments_order_and_names_touch_nothing(spots):
    computed(spots)
    lines = SPOTS.read_text().replace("residual: {", "rest: {").splitlines()
    text = "\n".join([*lines[:4], "  # backwards", *lines[9:3:-1], lines[10]])
    text = text.replace("residual: residual", "residual: rest").replace("cut: 5", "cut: 5.0")
    assert computed(graphvision.from_yaml(text)) == set()


def test_an_edit_to_a_plug_in_spares_the_nodes_before_its_own():
    text = "inputs: {image: Image}\nnodes:\n  grey: {use: grey_levels, image: image}\n"
    text += "  level: {use: corner_level, image: grey}\noutputs: {level: level}"
    for corner, expected in [("4, 4", {"grey", "level"}), ("3, 3", {"level"})]:
        Path("mine.py").write_text(PLUGIN.read_text().replace("4, 4", corner))
        graphvision.load_plugin("mine.py")
        assert computed(graphvision.from_yaml(text)) == expected


def test_a_store_in_memory_drops_the_values_unused_for_longest(spots):
    store = graphvision.MemoryStore(150_000)
    for seed in range(8):
        assert computed(spots, picture(seed), store) == EVERY_NODE
    assert computed(spots.set(cut=6), picture(7), store) == {"bright", "labels", "found"}
    assert computed(spots, picture(0), store) == EVERY_NODE


def test_entries_that_windows_holds_open_are_left_alone(spots, monkeypatch, recwarn):
    computed(spots)
    store, entry = FolderStore(Path("cache"), 1), next(Path("cache").glob("*.npz"))

    def refusing(method):
        def refuse(path, *target, **options):
            if entry in (path, *target):
                raise PermissionError(13, "The file is being used by another process")
            return method(path, *target, **options)

        return refuse

    monkeypatch.setattr(Path, "replace", refusing(Path.replace))
    monkeypatch.setattr(Path, "unlink", refusing(Path.unlink))
    store.put(entry.stem, store.get(entry.stem))
    store.put("0" * 64, 1)
    assert (list(Path("cache").iterdir()), recwarn.list) == ([entry], [])


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty"])
def test_a_damaged_entry_is_made_again(spots, damage):
    computed(spots)
    entry = Path(
        "cache", fingerprints(spots.graph, spots.bind({"image": picture(0)}))[Ref("smooth")]
    )
    content = bytearray((entry := entry.with_suffix(".npz")).read_bytes())
    content[len(content) // 2] ^= 1
    entry.write_bytes({"cut": content[:999], "flipped": content, "empty": b""}[damage])
    assert computed(spots) == {"smooth"}
    assert computed(spots) == set()


def size_of_cache():
    return sum(path.stat().st_size for path in Path("cache").glob("*.npz"))


def test_the_cap_drops_the_oldest_and_spares_other_files(spots):
    Path("cache").mkdir()
    Path("cache/mine.npz").touch()
    os.utime("cache/mine.npz", (0, 0))
    for seed in range(8):
        computed(spots, picture(seed), cache_bytes=100_000)
        assert size_of_cache() <= 100_000
    assert computed(spots, picture(7), cache_bytes=100_000) == set()
    assert computed(spots, picture(0), cache_bytes=100_000) == EVERY_NODE
    assert Path("cache/mine.npz").exists()


def test_two_runs_at_once_share_a_cache_that_is_too_small(command, plate):
    shared = ["--cache", "cache", "--cache-size", "100kB"]
    runs = [start("plate", *shared, "-o", out) for out in "ab"]
    command("plate", "-o", "clean")
    assert list(map(status_of, runs)) == [0, 0]
    assert contents("a") == contents("b") == contents("clean")
    assert 0 < size_of_cache() <= 100_000


LEAVES = st.none() | st.booleans() | st.integers(0, 2) | st.text("a1:", max_size=3)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3), max_leaves=5)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(VALUES, VALUES)
def test_digests_are_equal_only_for_equal_values(one, other):
    assert (digest(one) == digest(other)) == (repr(one) == repr(other))


def test_digests_tell_shapes_types_and_scales_apart():
    zeros = np.zeros((1, 4, 6), np.uint8)
    images = [Image(zeros), Image(zeros.reshape(1, 6, 4)), Image(zeros.view("i1"))]
    images += [Image(zeros, pixel_size=(1, 2)), Image(zeros, zeros[0] > 0)]
    assert len(set(map(digest, images))) == len(images)
