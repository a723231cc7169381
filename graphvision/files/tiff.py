"""What the tags of a TIFF say about its samples: series, axes, colour and pixel size."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from graphvision.errors import InputError
from graphvision.files.arrays import check_pixels
from graphvision.files.stored import SeveralSeriesError, Stored
from graphvision.files.tiff_pages import check_chain, samples_of
from graphvision.tensors.base import Array
from graphvision.tensors.image import array_axes

_PREVIEWS = ("thumbnail", "label", "macro")  # the side pictures of a slide
_SCREEN_DPI = (1, 72, 96)  # what programs write when they know no size
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.APERIO_JP2000_YCBC)


def open_tiff(path: Path, chosen: int | None, max_pixels: int) -> Stored:
    with tifffile.TiffFile(path) as tiff:
        check_chain(tiff)
        found = [s for s in _pictures(tiff) if not _is_preview(s, tiff)] or tiff.series[:1]
        if chosen is not None and not 0 <= chosen < len(found):
            raise InputError(f"it has no series {chosen}, only {len(found)}, counted from 0")
        wanted = found if chosen is None else [found[chosen]]
        scales = [_scale(tiff, series) for series in wanted]
        kinds = {(s.shape, s.dtype, s.axes, s.keyframe.photometric) for s in wanted}
        if len(kinds) > 1 or any(scale != scales[0] for scale in scales):
            shapes = ", ".join("×".join(map(str, series.shape)) for series in found[:8])
            error = SeveralSeriesError(f"it has unlike series ({shapes}); choose one, as series=0")
            error.count = len(found)
            raise error
        page = wanted[0].keyframe
        axes, develop = _colours(wanted[0], tiff.is_imagej)
        check_pixels((len(wanted), *wanted[0].shape), f"Q{axes}", max_pixels)
        samples = [samples_of(series) for series in wanted]
        orientation = int(page.tags.valueof("Orientation", 1))
        if len(samples) > 1:
            return Stored(_Joined(samples), f"R{axes}", develop, orientation, **scales[0])
        return Stored(samples[0], axes, develop, orientation, **scales[0])


def companions(path: Path) -> list[Path]:
    """The other files that hold planes of an OME-TIFF."""
    with tifffile.TiffFile(path) as tiff:
        names = re.findall(r'FileName="([^"]+)"', tiff.ome_metadata or "")
    return [
        file for name in sorted({*names} - {path.name}) if (file := path.parent / name).is_file()
    ]


def _pictures(tiff: Any) -> Iterator[Any]:
    """tifffile takes any page of half another's size for a level of its pyramid."""
    for series in tiff.series:
        yield series
        if series.kind in ("generic", "shaped"):
            yield from (level for level in series.levels[1:] if not level.keyframe.is_subifd)


def _is_preview(series: Any, tiff: Any) -> bool:
    is_slide = series.kind not in ("ome", "shaped") and len(tiff.series) > 1
    return bool(series.keyframe.is_reduced or (is_slide and series.name.lower() in _PREVIEWS))


class _Joined:
    """Series of one shape, along a new first axis."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts, self.shape, self.dtype = parts, (len(parts), *parts[0].shape), parts[0].dtype

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        return self.parts[key[0]][key[1:]]


def _colours(series: Any, is_imagej: bool) -> tuple[str, Callable[[Array], Array]]:
    """The axes, with S only for colour or alpha, and `Stored.develop`."""
    page, kind = series.keyframe, series.keyframe.photometric
    axes = series.axes
    if not axes.count("Y") == axes.count("X") == 1:
        raise InputError(f"its axes, {axes}, have no rows and columns")
    if axes == "QYX":
        array_axes(series.shape)  # refuses an array of channels last, saved a row to a page
    if kind == PHOTOMETRIC.PALETTE and not is_imagej:  # ImageJ's table is only for display
        table = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return axes, lambda samples: table.astype(np.uint8)[:, samples[0].astype(np.intp)]
    is_rgb = kind == PHOTOMETRIC.RGB or (kind == PHOTOMETRIC.YCBCR and page.compression in _JPEG)
    if kind == PHOTOMETRIC.SEPARATED and page.samplesperpixel == 4:
        return _with_samples(axes, page), _from_cmyk
    if not (is_rgb or kind in _GREY or kind == PHOTOMETRIC.PALETTE):
        raise InputError(f"its colours are {getattr(kind, 'name', kind)}; save it as RGB or grey")
    extra = page.samplesperpixel - (3 if is_rgb else 1)
    is_alpha = extra == 1 and any(sample in _ALPHAS for sample in page.extrasamples)
    if (extra and not is_alpha) or (is_rgb and _is_array_of_planes(series)):
        axes = axes.replace("S", "Q" if "C" in axes else "C")
    elif page.samplesperpixel > 1:
        axes = _with_samples(axes, page)
    if kind == PHOTOMETRIC.MINISWHITE and not is_imagej:
        return axes, partial(_inverted, bits=page.bitspersample)
    return axes, np.asarray


def _is_array_of_planes(series: Any) -> bool:
    """Unless told otherwise, tifffile tags an array of three or four planes as planar colour."""
    planes = series.keyframe.shaped[0]
    if series.kind != "shaped" or planes == 1:
        return False
    if any("axes" in about for about in series.parent.shaped_metadata):
        return "S" not in series.axes
    if planes == 3 and series.dtype == np.uint8:
        warnings.warn(
            f"{series.parent.filename} tags its three planes as red, green and blue, and is read as"
            " colour; if it is a stack, save it with photometric='minisblack'",
            stacklevel=1,
        )
        return False
    return True


def _with_samples(axes: str, page: Any) -> str:
    """Metadata may call a colour picture's samples something else."""
    if "S" in axes:
        return axes
    place = axes.index("X") + 1 if page.shaped[0] == 1 else axes.index("Y") - 1
    return f"{axes[:place]}S{axes[place + 1 :]}"


def _inverted(samples: Array, bits: int) -> Array:
    grey, kind = samples[:1], samples.dtype.kind
    inverted = (1 << bits) - 1 - grey if kind == "u" else -grey if kind == "f" else ~grey
    return np.concatenate([inverted, samples[1:]])


def _from_cmyk(inks: Array) -> Array:
    full = 1 if inks.dtype.kind == "f" else np.iinfo(inks.dtype).max
    light = (full - inks[:3]) * (1 - inks[3] / np.float32(full))
    return np.asarray(light if full == 1 else light.round(), inks.dtype)


@lru_cache(1)  # a plate has thousands of series in one text
def _ome_images(xml: str) -> list[dict[str, str]]:
    return [pixels.attrib for pixels in ElementTree.fromstring(xml).findall(".//{*}Pixels")]


def _scale(tiff: Any, series: Any) -> dict[str, Any]:
    """`pixel_size`, `unit` and `z_step`, where the file gives them."""
    if series.kind == "ome":
        images = _ome_images(tiff.ome_metadata)
        stated = images[min(tiff.series.index(series), len(images) - 1)]
        sizes = {a: float(stated.get(f"PhysicalSize{a}", 0)) for a in "XYZ"}
        units = {a: stated.get(f"PhysicalSize{a}Unit", "µm") for a in "XYZ"}
        if sizes["X"] > 0 and units["X"] == units["Y"]:
            size = (sizes["Y"] or sizes["X"], sizes["X"])
            z_step = sizes["Z"] if sizes["Z"] and units["Z"] == units["X"] else None
            return {"pixel_size": size, "unit": units["X"], "z_step": z_step}
    page = series.keyframe
    about = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    across, down = page.resolution
    if not (across > 0 and down > 0):
        return {}
    unit = about.get("unit")
    if isinstance(unit, str) and unit not in ("", "pixel", "pixels"):
        unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit)
        size = tuple(about.get("pixel_size") or (1 / down, 1 / across))
        return {"pixel_size": size, "unit": unit, "z_step": about.get("spacing")}
    lengths = {RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: "µm"}
    if page.resolutionunit == RESUNIT.INCH and round(across) not in _SCREEN_DPI:
        return {"pixel_size": (1 / down, 1 / across), "unit": "inch"}
    if page.resolutionunit in lengths:
        return {"pixel_size": (1 / down, 1 / across), "unit": lengths[page.resolutionunit]}
    return {}
