"""Formats that are decoded whole: PNG, JPEG, BMP, WebP, GIF and Netpbm."""

import importlib
import io
import logging
import math
import re
import threading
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
_PILLOW_LIMIT = threading.Lock()
_PNG_DEPTH = 24  # the place of the bits per sample
_JPEG_DAMAGE = re.compile("[Pp]remature end|bad (Huffman|arithmetic) code|instead of RST")
_NETPBM = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,12})" * 3 + rb"\s")

# libpng warns about ordinary files, such as interlaced ones. Real damage raises an exception.
logging.getLogger("imagecodecs").addFilter(lambda record: "PNG warning" not in record.getMessage())


def open_picture(path: Path, start: bytes, max_pixels: int) -> Stored:
    """Decode a file that begins with `start`."""
    plugin = next((p for magic, p in _PILLOW_PLUGINS.items() if re.match(magic, start, re.S)), "")
    if not plugin and not re.match(rb"P[2356][\s#]", start):
        formats = "PNG, JPEG, BMP, PGM, WebP, GIF, TIFF, NPY, Zarr, CZI, ND2 or LIF"
        raise InputError(f"it is not a {formats} image")
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes")
    max_pixels = min(max_pixels, limits.PIXELS_IN_MEMORY)
    if not plugin:
        return _netpbm(path.read_bytes(), max_pixels)
    content = path.read_bytes()
    if plugin == "Png":
        content = _without_metadata(content)
    with _header(plugin, content) as picture:
        frames = getattr(picture, "n_frames", 1)
        limits.check(math.prod(picture.size) * frames, max_pixels, "pixels")
        exif = picture.getexif() if "exif" in picture.info else {}
        orientation = exif.get(_ORIENTATION_TAG, 1)
        if plugin == "Jpeg":
            check_jpeg(content)
        if plugin == "Png" and (frames == 1 or content[_PNG_DEPTH] == 16):
            samples = _png(content, frames)
        elif frames > 1:
            samples = np.stack([_frame(picture, number) for number in range(frames)])
        else:
            samples = _samples(picture)
    axes = "T" * (frames > 1) + "YXS"
    return Stored(samples, axes[: samples.ndim], orientation=orientation)


def _header(plugin: str, content: bytes) -> Any:
    """A picture that is not yet decoded, so that the caller can check its size."""
    from PIL import Image

    reader = getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    # Pillow's own limit is below what a scanner makes. It is global, so put it back at once.
    with _PILLOW_LIMIT:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return reader(io.BytesIO(content))
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def check_jpeg(content: bytes) -> None:
    """Refuse damaged scan data, for which libjpeg fills in grey and Pillow reports nothing."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(content, "gray", min_height=1, min_width=1, strict=True)
    except ValueError as error:
        if _JPEG_DAMAGE.search(str(error)):
            raise InputError(f"it is damaged or truncated ({error})") from None


def _without_metadata(png: bytes) -> bytes:
    """Strip the colour profile and text, which the decoders refuse above about a megabyte."""
    parts, start = [png[:8]], 8
    while start < len(png):
        end = start + 12 + int.from_bytes(png[start : start + 4])
        if (kind := png[start + 4 : start + 8]) not in (b"iCCP", b"iTXt", b"zTXt", b"tEXt"):
            parts.append(png[start:end])
        start = end if kind.isalpha() and kind != b"IEND" else len(png)
    return b"".join(parts)


def _png(content: bytes, frames: int) -> Array:
    from imagecodecs import apng_decode, png_decode  # Pillow cuts 16 bits to 8

    return np.asarray(apng_decode(content) if frames > 1 else png_decode(content))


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
