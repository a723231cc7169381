"""Backgrounds that are not white noise, and margins: nothing is found that is not there."""

import io
from functools import cache

import numpy as np
import pytest
from PIL import Image as Pillow
from scipy import ndimage
from skimage.measure import block_reduce

import graphvision
from graphvision import Image, Map
from graphvision_nodes.evidence.empirical_null import estimate_null
from graphvision_nodes.ops.gaps import filled
from graphvision_nodes.preprocess.background import estimate_background
from graphvision_nodes.preprocess.filters import subtract_background
from graphvision_nodes.preprocess.margins import hide_margin
from graphvision_nodes.preprocess.normalise import estimate_contrast
from graphvision_nodes.preprocess.resampling import bin_pixels

Y, X = np.indices((256, 256))
CENTRES = np.hypot(Y % 64 - 32, X % 64 - 32)
load = cache(graphvision.load)


def as_bytes(light):
    return np.rint(light).clip(0, 255).astype("u1")


def jpeg(light, quality=70):
    Pillow.fromarray(as_bytes(light)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Pillow.open(file))


GROUNDS = {
    "jpeg": lambda light, rng: jpeg(rng.normal(30 + light, 2.5)),
    "clipped": lambda light, rng: as_bytes(rng.normal(light - 2, 3)),
    "smoothed": lambda light, rng: light + ndimage.gaussian_filter(rng.normal(0, 15, X.shape), 1.7),
    "banded": lambda light, rng: rng.normal(light, 3) + rng.normal(0, 2, 256),
    "emccd": lambda light, rng: rng.normal(rng.gamma(rng.poisson(0.3 + light / 4) + 1e-9, 80), 9),
    "uneven": lambda light, rng: rng.normal(light, np.linspace(1, 6, 256)),
}


def count(name, image):
    table = "spots" if name == "spots" else "measurements"
    return len(load(name).run(image=image)[table])


@pytest.mark.parametrize("kind", GROUNDS)
def test_only_what_is_put_on_a_ground_is_found(kind):
    record, rng = GROUNDS[kind], np.random.default_rng(0)
    assert count("spots", record(0.0 * X, rng)) == 0
    assert count("regions", record(0.0 * X, rng)) == 0
    assert count("spots", record(60 * np.exp(-(CENTRES**2) / 4), rng)) == 16


def test_empty_jpegs_have_no_spots():
    """The strongest peak of a field is a rare event, so this takes many fields."""
    fields = (np.random.default_rng(seed).normal(20, 2, (384, 384)) for seed in range(20, 40))
    assert sum(count("spots", jpeg(field, 75)) for field in fields) == 0


def test_a_confluent_colony_keeps_its_contrast():
    """Its levels are as symmetric as noise, but its seams are not."""
    rng = np.random.default_rng(0)
    seams = np.exp(-(np.minimum(X % 14, Y % 9) ** 2) / 2.0)
    blotches = ndimage.gaussian_filter(rng.normal(0, 700, X.shape), 5)
    image = graphvision.Image.convert(rng.normal(blotches - 30 * seams, 1))
    assert estimate_contrast(image, over_blotches=16).spread == estimate_contrast(image).spread


def test_crowded_grains_keep_their_contrast():
    """They vary as much as blotches of noise do, but are skewed."""
    rng = np.random.default_rng(0)
    grains = ndimage.gaussian_filter(rng.normal(size=X.shape), 2) > 0.1
    image = graphvision.Image.convert(rng.normal(ndimage.gaussian_filter(100.0 * grains, 1), 2))
    assert estimate_contrast(image, over_blotches=16).spread == pytest.approx(100, rel=0.2)


def test_a_smoothed_negative_control_has_no_foci():
    photons = np.random.default_rng(0).poisson(3 + 150 * (CENTRES < 22))
    assert count("spots", ndimage.gaussian_filter(photons.astype(float), 1)) == 0


def flickering(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(100, 5, (20, 64, 64)) + rng.normal(0, 4, (20, 1, 1))


def test_flickering_planes_have_no_surfaces():
    """Twenty planes measure the flicker only roughly, so this takes many stacks."""
    surfaces = load("edges-3d").select("edges")
    shares = [np.mean(surfaces.run(image=flickering(seed))["edges"]) for seed in range(30)]
    assert max(shares) < 0.002


def test_a_flat_surface_is_found_among_flickering_planes():
    stack = flickering(0) + 40 * (np.arange(20) >= 10)[:, None, None]
    edges = np.asarray(load("edges-3d").run(image=stack)["edges"])
    assert edges[9:11].any(0).mean() > 0.95


@pytest.mark.parametrize("blur", [0, 0.7])
def test_the_noise_at_a_scale_is_that_of_the_white_noise_that_varies_as_much(blur):
    white = np.random.default_rng(0).normal(0, 5, X.shape)
    smoothed = ndimage.gaussian_filter(white, blur)
    ours, theirs = (
        np.std(ndimage.gaussian_filter(each, 1) - ndimage.gaussian_filter(each, 1.5))
        for each in (smoothed, white)
    )
    background = estimate_background(Image.convert(smoothed).measured()).background
    assert background.at(1) == pytest.approx(5 * ours / theirs, rel=0.12)


def test_the_null_predicts_the_rare_peaks_of_a_skewed_background():
    noise = np.random.default_rng(0).exponential(size=(1024, 1024))
    field = ndimage.gaussian_filter(noise, 1)
    field = ((field - field.mean()) / field.std()).astype(np.float32)
    a, b, c = estimate_null(Map(field)).tails[0]
    counted = np.sum((field == ndimage.maximum_filter(field, 3)) & (field > 5))
    assert 0.5 < field.size * np.exp(a - b * 5**c) / counted < 3


def framed(picture, value):
    return np.pad(picture, [(70, 3), (0, 120)], constant_values=value)


@pytest.mark.parametrize("value", [0, 255])
def test_a_margin_changes_no_count(value):
    rng = np.random.default_rng(0)
    spots = as_bytes(rng.normal(60 + 50 * np.exp(-(CENTRES**2) / 4), 4))
    discs = as_bytes(rng.normal(60 + 90 * (CENTRES < 14), 4))
    assert count("spots", framed(spots, value)) == count("regions", framed(discs, value)) == 16


def test_the_margin_of_a_turned_picture_or_of_a_volume_is_hidden():
    picture = np.random.default_rng(0).normal(100, 5, (12, 80, 80))
    turned = ndimage.rotate(picture[0], 20, order=0)
    assert np.mean(hide_margin(Image.convert(turned)).observed == (turned != 0)) > 0.995
    padded = np.pad(picture, [(0, 0), (9, 9), (20, 1)])
    np.testing.assert_array_equal(hide_margin(Image(padded[None], dims=3)).observed, padded != 0)


def test_a_margin_within_another_is_hidden_too():
    registered = np.pad(np.random.default_rng(0).normal(100, 5, (80, 80)), [(0, 20), (12, 0)])
    figure = np.pad(registered, 15, constant_values=255)
    np.testing.assert_array_equal(hide_margin(Image.convert(figure)).observed, figure % 255 != 0)


def test_objects_on_a_clipped_background_are_no_margin():
    noise = np.random.default_rng(0).normal(0, 3, X.shape)
    part = ndimage.gaussian_filter(1.0 * ((abs(X - 128) < 90) & (abs(Y - 128) < 80)), 1.2)
    for light in 300 - 250 * part, 120 * (CENTRES < 20) - 20:
        assert hide_margin(Image.convert(as_bytes(light + noise))).observed is None


@pytest.mark.parametrize("dead", [X == 96, abs(Y - 30) < 2, X + Y == 192])
def test_a_dead_line_splits_no_object(dead):
    discs = np.random.default_rng(0).normal(20 + 100 * (CENTRES < 14), 3)
    assert count("regions", np.where(dead, np.nan, discs)) == 16


def test_a_gap_is_filled_as_numpy_mirrors():
    picture = np.random.default_rng(0).random((2, 9, 12), np.float32)
    sides = [(0, 0), (0, 0), (0, 6)]
    expected = np.pad(picture, sides, "symmetric")
    expected[..., -2:] = np.nan
    result = filled(np.pad(picture, sides, constant_values=np.nan), 4)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(("objects", "sign"), [("bright", 1), ("dark", -1)])
def test_subtracting_the_background_leaves_the_objects(objects, sign):
    discs = sign * 50.0 * (CENTRES < 8)
    light = np.random.default_rng(0).normal(100 + 0.3 * X - 0.2 * Y + discs, 2)
    left = np.asarray(subtract_background(Image.convert(light), objects=objects)) - discs
    inner = left[25:-25, 25:-25]
    assert abs(inner.mean()) < 2 and inner.std() < 3


def test_binning_agrees_with_scikit_image_in_any_blocks(monkeypatch):
    samples = np.random.default_rng(0).random((50, 61, 3))
    expected = block_reduce(samples, (4, 4, 1), np.nanmean, np.nan)
    monkeypatch.setattr("graphvision.runtime.blocks.BLOCK_PIXELS", 23**2)
    binned = bin_pixels(Image.convert(samples).with_scale("0.5um"), factor=4)
    np.testing.assert_allclose(binned, expected, rtol=1e-6)
    assert binned.pixel_size == (2, 2)
