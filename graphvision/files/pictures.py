"""Formats that are decoded whole: PNG, JPEG, BMP, WebP, GIF and Netpbm."""

import importlib
import io
import logging
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.stored import Stored
from graphvision.tensors.base import Array

_ORIENTATION_TAG = 0x0112
_PILLOW_PLUGINS = {
    rb"\x89PNG": "Png",
    rb"\xff\xd8\xff": "Jpeg",
    rb"BM": "Bmp",
    rb"RIFF.{4}WEBP": "WebP",
    rb"GIF8": "Gif",
    rb"P[14]\s": "Ppm",
}
_NETPBM = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,12})" * 3 + rb"\s")

# libpng remarks on ordinary files, such as interlaced ones. Damage raises.
logging.getLogger("imagecodecs").addFilter(lambda record: "PNG warning" not in record.getMessage())


def open_picture(path: Path, start: bytes, max_pixels: int) -> Stored:
    """Decode a file that begins with `start`."""
    plugin = next((p for magic, p in _PILLOW_PLUGINS.items() if re.match(magic, start, re.S)), "")
    if not plugin and not re.match(rb"P[2356][\s#]", start):
        raise InputError("it is not a PNG, JPEG, BMP, PGM, WebP, GIF, TIFF, NPY or Zarr image")
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    max_pixels = min(max_pixels, limits.PIXELS_IN_MEMORY)
    if not plugin:
        return _netpbm(path.read_bytes(), max_pixels)
    # Not through `Image.open`, whose own limit is global and below what a scanner makes.
    reader = getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    with path.open("rb") as file, reader(file) as picture:
        frames = getattr(picture, "n_frames", 1)
        limits.check(math.prod(picture.size) * frames, max_pixels, "pixels")
        exif = picture.getexif() if "exif" in picture.info else {}
        orientation = exif.get(_ORIENTATION_TAG, 1)
        if frames > 1:
            samples = np.stack([_frame(picture, number) for number in range(frames)])
        else:
            samples = _png(file) if plugin == "Png" else _samples(picture)
    axes = "T" * (frames > 1) + "YXS"
    return Stored(samples, axes[: samples.ndim], orientation=orientation)


def _png(file: io.BufferedReader) -> Array:
    from imagecodecs import png_decode  # Pillow cuts 16-bit colour to 8 bits

    file.seek(0)
    return np.asarray(png_decode(file.read()))


def _samples(picture: Any) -> Array:
    if picture.mode not in ("1", "L", "LA", "RGB", "RGBA"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    # Pillow's bools are bytes of 255.
    return np.asarray(picture).view(np.uint8) > 0 if picture.mode == "1" else np.asarray(picture)


def _frame(picture: Any, number: int) -> Array:
    picture.seek(number)
    return np.asarray(picture.convert("RGBA"))


def _netpbm(content: bytes, max_pixels: int) -> Stored:
    """PGM and PPM, which Pillow would rescale by their stated maximum."""
    if not (header := _NETPBM.match(content)):
        raise InputError("its header is damaged")
    kind, width, height, maximum = map(int, header.groups())
    limits.check(width * height, max_pixels, "pixels")
    shape = (height, width, 3 if kind in (3, 6) else 1)
    dtype = np.dtype("u1" if maximum < 256 else ">u2")
    body = content[header.end() :]
    if kind < 5:
        samples = np.fromstring(re.sub(rb"#.*", b"", body), np.uint16, sep=" ").astype(dtype)
    else:
        samples = np.frombuffer(body, dtype, len(body) // dtype.itemsize)
    if len(samples) < math.prod(shape):
        raise InputError("it is truncated")
    if kind >= 5 and _NETPBM.match(body[math.prod(shape) * dtype.itemsize :].lstrip()):
        raise InputError("it holds several pictures; save them one to a file, or as a TIFF stack")
    return Stored(samples[: math.prod(shape)].reshape(shape), "YXS")
