"""The ways in which a file says that a pixel was not observed."""

import warnings

import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from graphvision import Image, InputError, read_image
from graphvision.files import read, tiff_pages

RNG = np.random.default_rng(0)
COLOUR = RNG.integers(1, 256, (32, 48, 3), np.uint8)
KEPT = RNG.random((32, 48)) > 0.3


@pytest.fixture(params=["whole", "streamed"])
def path(request, tmp_path, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(read, "_SMALL", 0)
        monkeypatch.setattr(tiff_pages, "_DECODED_AT_ONCE", 0)
    return tmp_path / "a.tif"


def no_data(text):
    return {"extratags": [(42113, "s", 0, text, True)], "metadata": None}


@pytest.mark.parametrize("tags", [{}, {"metadata": None}, {"compression": "zlib"}], ids=str)
def test_true_stays_true(path, tags):
    tifffile.imwrite(path, KEPT, **tags)
    np.testing.assert_array_equal(read_image(path), KEPT)
    np.save(path.with_suffix(".npy"), COLOUR)
    np.testing.assert_array_equal(read_image(path.with_suffix(".npy"), mask=path).observed, KEPT)


def test_a_scanners_white_is_zero_is_still_turned_round(path):
    tifffile.imwrite(path, KEPT, photometric="miniswhite", software="Scanner", metadata=None)
    np.testing.assert_array_equal(read_image(path), ~KEPT)


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [("i2", "-9999", -9999), ("f4", "-9999.9", -9999.9), ("f4", "-3.40282e+38", -3.4028235e38)],
)
def test_no_data(path, dtype, text, value):
    heights = np.where(KEPT, COLOUR[..., 0].astype(dtype), value).astype(dtype)
    tifffile.imwrite(path, heights, **no_data(text))
    np.testing.assert_array_equal(read_image(path).observed, KEPT)


def test_a_colour_is_no_data_only_if_all_its_samples_are(path):
    tifffile.imwrite(path, COLOUR * KEPT[..., None] * np.uint8([1, 0, 1]), **no_data("0"))
    np.testing.assert_array_equal(read_image(path).observed, KEPT)


def test_tiles_with_no_data_may_be_left_out(path):
    tiles = iter([COLOUR[:16, :16, 0], None])
    tifffile.imwrite(path, tiles, shape=(16, 32), dtype="u1", tile=(16, 16), **no_data("0"))
    assert list(read_image(path).observed[0]) == [True] * 16 + [False] * 16


def test_a_transparency_mask(path):
    with tifffile.TiffWriter(path) as file:
        file.write(COLOUR, metadata=None)
        file.write(KEPT, photometric="mask", subfiletype=4, metadata=None)
        file.write(COLOUR[::2, ::2], subfiletype=1, metadata=None)
        file.write(KEPT[::2, ::2], photometric="mask", subfiletype=5, metadata=None)
    np.testing.assert_array_equal(image := read_image(path), COLOUR)
    np.testing.assert_array_equal(image.observed, KEPT)


def test_a_logo_of_one_colour(tmp_path):
    disc = np.hypot(*np.indices((90, 90)) - 45.0) < 30
    logo = Pillow.fromarray(np.uint8(disc[..., None] * [200, 30, 90, 255])).resize((40, 40))
    logo.save(path := tmp_path / "logo.png")
    with pytest.warns(UserWarning, match="only in its transparency.*--channel alpha"):
        read_image(path)
    with pytest.warns(UserWarning, match=r"array\[..., 3\]"):
        Image.convert(np.asarray(logo))
    with warnings.catch_warnings(action="error"):
        shape = read_image(path, channel="alpha")
        Image.convert(np.dstack([COLOUR, KEPT]))
        assert read.with_mask(np.ones((40, 40)), path).observed[[0, 20], 20].tolist() == [0, 1]
    np.testing.assert_array_equal(shape, np.asarray(logo)[..., 3])
    assert shape.observed is None
    logo.convert("RGB").save(path)
    with pytest.raises(InputError, match="no transparency"):
        read_image(path, channel="alpha")
