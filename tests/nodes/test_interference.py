"""A wave or banding that is added to a picture is removed, and a real pattern is left alone."""

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision import Image
from graphvision.runtime import blocks
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.preprocess.interference import estimate_interference, remove_interference
from graphvision_nodes.scenes.scene import scene

DRAWN = scene(noise=0, blur=0.8, slope=0.5, seed=1000)
Y, X = np.indices((256, 256))


def wave(period, degrees, y=Y, x=X):
    turn = np.radians(degrees)
    return np.cos(2 * np.pi / period * (x * np.cos(turn) + y * np.sin(turn)) + 1)


def noisy(light, sigma=5):
    return np.random.default_rng(0).normal(light, sigma)


def removed(samples):
    image = Image.convert(samples)
    return samples - np.asarray(remove_interference(image, estimate_interference(image)))


@pytest.mark.parametrize("period", [4.6, 8, 15.3, 33])
@pytest.mark.parametrize("degrees", [0, 90, 32, 140])
def test_the_wave_that_was_added_is_removed(period, degrees):
    added = 8 * wave(period, degrees)
    assert np.std(removed(noisy(DRAWN.image.grey() + added)) - added) < 0.15 * added.std()


def test_each_colour_has_its_own_amplitude_and_the_phase_holds_across_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 255**2)
    light = np.tile(DRAWN.image.grey(), (3, 2))[..., None] * [1, 0.8, 0.6]
    added = wave(11.7, 70, *np.indices((768, 512)))[..., None] * [9, 6, -4]
    assert np.std(removed(noisy(light + added)) - added) < 0.1 * added.std()


def test_clipped_and_unobserved_pixels_get_no_wave():
    samples = noisy(DRAWN.image.grey() + 8 * wave(12, 90)).clip(40, 220)
    samples[100:130, 90:150] = np.nan
    change = removed(samples)
    assert np.nanstd(change) > 3
    assert not change[np.isin(samples, (40, 220))].any()
    assert np.array_equal(np.isnan(change), np.isnan(samples))


@pytest.mark.parametrize("period", [6, 12, 20])
@pytest.mark.parametrize("contrast", [15, 100])
@pytest.mark.parametrize("behind_objects", [False, True])
def test_a_real_pattern_is_not_interference(period, contrast, behind_objects):
    objects = behind_objects & (np.hypot(X % 128 - 64, Y % 128 - 64) < 35)
    for pattern in (wave(period, 20) > 0, (wave(period, 0) > 0) ^ (wave(period, 90) > 0)):
        light = ndimage.gaussian_filter(np.where(objects, 250.0, 50 + contrast * pattern), 1.2)
        assert not removed(noisy(light, 3)).any()


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (64, 64), (256, 256)])
@pytest.mark.parametrize("level", [0.0, 7.0, np.nan])
def test_a_blank_picture_has_no_wave(shape, level):
    assert not estimate_interference(Image.convert(np.full(shape, level))).amplitudes.size


@pytest.mark.parametrize(("period", "degrees"), [(7, 25), (16, 90), (30, 0)])
def test_edges_does_not_outline_a_wave(period, degrees):
    def errors(light):
        edges = graphvision.load("edges").run(image=noisy(light, 6))["edges"]
        return 1 - Truth(DRAWN.boundary).score(np.asarray(edges)).f_measure

    light = DRAWN.image.grey()
    assert errors(light + 10 * wave(period, degrees)) < errors(light) + 0.02


def bands(size=3.0):
    return np.random.default_rng(1).normal(0, size, (256, 1))


@pytest.mark.parametrize("turn", [np.asarray, np.transpose], ids=["rows", "columns"])
@pytest.mark.parametrize("size", [2.5, 6])
def test_bands_are_removed_from_behind_objects(turn, size):
    offsets = turn(bands(size) + 0 * X)
    discs = 100 + 60 * (np.hypot(Y % 64 - 32, X % 64 - 32) < 10)
    assert np.std(removed(noisy(discs + offsets)) - offsets) < 0.4 * size


@pytest.mark.parametrize("length", [100, 256])
def test_a_real_line_among_bands_keeps_its_height(length):
    line = 30.0 * (Y == 100) * (length > X)
    taken = removed(noisy(100 + line + bands()))
    assert abs(taken[100].mean()) < 5
    assert np.corrcoef(taken[:, 0], bands()[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize(
    "stripes", [0 * Y, 3 * (Y % 2), 3 * np.cos(Y / 1.1), 3 * (Y % 4 == 0), 30 * bands() + 0 * X]
)
def test_regular_or_strong_stripes_are_no_bands(stripes):
    found = estimate_interference(Image.convert(noisy(100 + stripes)))
    assert found.rows is None and found.columns is None


@pytest.mark.parametrize("seed", [0, 10, 11, 23, 29])
@pytest.mark.parametrize("name", ["lines", "regions"])
def test_bands_alone_give_no_rows(name, seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(100, 3, (384, 384)) + rng.normal(0, 2, (384, 1))
    assert not len(graphvision.load(name).select("measurements").run(image=image)["measurements"])
