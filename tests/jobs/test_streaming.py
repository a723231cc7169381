"""Images that go from disk to disk in blocks come out as they do in memory."""

import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

import graphvision
from graphvision import InputError, NodeError, RunOptions, open_image, read_image, run_files
from graphvision.batches import batch
from graphvision.files import read, write
from graphvision.runtime import blocks
from graphvision.runtime.tiles import cut
from graphvision.tensors import lazy
from jobs.support import contents, picture, put
from scenes import disc, noisy

WRITERS = {
    "a.tif": lambda path, pixels: tifffile.imwrite(path, pixels, tile=(48, 32), compression="zlib"),
    "a.npy": np.save,
    "a.zarr": lambda path, pixels: zarr.create_array(path, data=pixels),
}


@pytest.fixture
def small_blocks(monkeypatch):
    """Small pictures then take the path of large ones."""
    for name, value in {"BLOCK_PIXELS": 3000, "_STEP": 16, "_WIDEST": 64}.items():
        monkeypatch.setattr(blocks, name, value)
    monkeypatch.setattr(read, "_SMALL", 0)
    monkeypatch.setattr(lazy, "_BAND_PIXELS", 3000)
    monkeypatch.setattr(write, "_PNG_PIXELS", 3000)


@pytest.mark.parametrize("stack", [(), (2,)], ids=["plane", "stack"])
@pytest.mark.parametrize(
    ("name", "format"), [("a.tif", "auto"), ("a.npy", "npy"), ("a.zarr", "zarr")]
)
def test_no_seams(spots, small_blocks, name, format, stack):
    pixels, observed = picture(0, (*stack, 70, 150)), picture(1, (70, 150)) > 1
    WRITERS[name](name, pixels)
    np.save("mask.npy", observed)
    fractions = []
    options = RunOptions(2, tile=40, progress=fractions.append)
    summary = run_files(spots, name, "out", options, format=format, masks={"image": "mask.npy"})
    assert (summary.failures, max(fractions)) == ([], 1)
    masked = np.ma.array(pixels, mask=np.broadcast_to(~observed, pixels.shape))
    for output, expected in spots.select("smooth", "bright", "labels").run(image=masked).items():
        (file,) = Path("out/a").glob(f"{output}.*")
        np.testing.assert_array_equal(np.asarray(read_image(file), expected.dtype), expected)
    assert not any(Path("out").rglob(".*"))


def test_a_shipped_pipeline_and_its_likelihood(small_blocks):
    text = graphvision.load("sher1987").to_yaml().replace("outputs:", "outputs:\n  model: all")
    pipeline, pixels = graphvision.from_yaml(text), noisy(disc(100, 35)[0], 8)
    WRITERS["a.tif"]("a.tif", pixels)
    expected = pipeline.run(image=pixels)
    assert not run_files(pipeline, "a.tif", "out").failures
    np.testing.assert_array_equal(read_image("out/a/probability.tif"), expected["probability"])
    np.testing.assert_array_equal(graphvision.read_tensor("out/a/model.npz"), expected["model"])
    np.testing.assert_array_equal(
        pipeline.run(image=open_image("a.tif"))["edges"], expected["edges"]
    )


def test_a_streamed_run_can_use_the_cache(spots, small_blocks):
    np.save("a.npy", picture(0, (70, 150)))
    calls = []
    options = RunOptions(cache="cache", observe=lambda *call: calls.append(call))
    for out, used in [("plain", None), ("first", options), ("second", options)]:
        calls.clear()
        assert run_files(spots, "a.npy", out, used).done
    assert contents("plain") == contents("first") == contents("second")
    assert not calls


def test_large_files_of_a_batch_wait_their_turn(command, plate, monkeypatch):
    put("plate/large.png", picture(9, (90, 90)))
    command("plate", "-o", "clean")
    monkeypatch.setattr(batch, "BLOCK_PIXELS", 3000)
    assert "7 done" in command("plate", "-o", "out")[1].err
    assert contents("out") == contents("clean")


def test_memory_does_not_hold_the_image(spots, small_blocks, monkeypatch):
    monkeypatch.setattr(blocks, "_WIDEST", 256)
    np.save("a.npy", pixels := picture(0, (1000, 1100)))
    local = spots.select("smooth", "bright")
    run_files(local, put("warm.png", picture(0, (90, 90))), "out")
    tracemalloc.start()
    summary = run_files(local, "a.npy", "out", overlays=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert summary.done
    assert peak < pixels.nbytes / 2  # the results alone are five times the picture


@pytest.mark.parametrize("threads", [2, 8, 32])
def test_more_threads_get_smaller_tiles(threads):
    block = blocks.cut_blocks((16384, 16384), 40)[0]
    options = blocks.with_low_memory_tiles(RunOptions(threads), block, 40)
    tiles = cut((block.height, block.width), 40, options)
    assert len(tiles) >= threads
    assert threads * max((t.height + 80) * (t.width + 80) for t in tiles) <= 2e6


def test_a_whole_image_node_that_cannot_fit_says_so_first(spots):
    calls, pixels = [], picture(0, (200, 300))
    options = RunOptions(memory=400_000, observe=lambda *call: calls.append(call))
    with pytest.raises(NodeError, match=r"labels \(.*\): ranked .* 1\.44 MB .* 0\.4 MB"):
        spots.run(options, image=pixels)
    assert not calls
    assert spots.select("smooth").run(options, image=pixels)
    with pytest.raises(InputError, match="run_files writes them to disk"):
        spots.select("smooth").run(options, image=np.stack([pixels] * 2))


def test_a_slide_too_large_for_this_machine_is_refused_unread(command, monkeypatch):
    zarr.create_array("slide.zarr", shape=(500_000, 500_000), chunks=(512, 512), dtype="u1")
    status, printed = command("slide.zarr", "-o", "out", "--format", "zarr")
    assert (status, "ranked works on the whole image" in printed.err) == (1, True)
    usage = shutil.disk_usage(".")._replace(free=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "1,000.0 GB of disk" in command("slide.zarr", "-o", "out", "--only", "smooth")[1].err
