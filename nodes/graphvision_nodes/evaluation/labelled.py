"""Reading a user's labelled images."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphvision import Array, Image, InputError, read_image
from graphvision_nodes.evaluation.scores import Truth

_LOSSLESS = {".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pbm", ".gif"}
_PICTURES = _LOSSLESS | {".jpg", ".jpeg", ".webp"}
_TRUTH_WORD = r"(ground[-_ ]?truth|truth|gt|labels?|masks?|boundaries|boundary|edges)"
_TRUTH_ENDING = re.compile(rf"[-_. ]{_TRUTH_WORD}$", re.IGNORECASE)


class TruthKind(StrEnum):
    """What a truth image shows."""

    AUTO = "auto"
    BOUNDARIES = "boundaries"
    REGIONS = "regions"


class Labelled(NamedTuple):
    name: str
    image: Image
    truth: Truth


def _files(folder: Path, suffixes: set[str]) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return [path for path in visible if path.suffix.lower() in suffixes and path.is_file()]


def _subfolder(folder: Path, pattern: str) -> Path | None:
    found = [p for p in sorted(folder.glob("*/")) if re.fullmatch(pattern, p.name, re.IGNORECASE)]
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} could be meant; name the folders")
    return found[0] if found else None


def _named_as_truth(path: Path) -> bool:
    return path.suffix.lower() == ".mat" or bool(_TRUTH_ENDING.search(path.stem))


def find_pairs(folder: Path, truth_folder: Path | None = None) -> list[tuple[Path, Path]]:
    """Each image with its truth file, in order of name.

    Images lie in `folder` or its subfolder `images`. The truth for `a.png` has the same stem, or
    one such as `a_mask`. It lies in `truth_folder`, in a subfolder such as `labels` or `masks`, or
    beside the image.

    Raises:
        InputError: Unless there are images, and each has exactly one truth file.
    """
    image_folder = _subfolder(folder, "images?") or folder
    truth_folder = truth_folder or _subfolder(folder, _TRUTH_WORD) or image_folder
    images, truths = _files(image_folder, _PICTURES), _files(truth_folder, _PICTURES | {".mat"})
    if truth_folder.samefile(image_folder):
        images = [path for path in images if not _named_as_truth(path)]
        truths = [path for path in truths if _named_as_truth(path)]
    if not images:
        raise InputError(f"{image_folder} holds no images")
    by_stem: dict[str, list[Path]] = {}
    for path in truths:
        for stem in {path.stem, _TRUTH_ENDING.sub("", path.stem)}:
            by_stem.setdefault(stem, []).append(path)
    if missing := [path for path in images if path.stem not in by_stem]:
        stem = missing[0].stem
        raise InputError(
            f"{len(missing)} of {len(images)} images have no truth in {truth_folder}, such as"
            f" {missing[0].name}. Expected {stem}_truth.png, {stem}.mat or labels/{stem}.png"
        )
    for path in images:
        if len(rivals := by_stem[path.stem]) > 1:
            raise InputError(f"both {rivals[0]} and {rivals[1]} could be the truth for {path.name}")
    return [(path, by_stem[path.stem][0]) for path in images]


def _read_bsds(path: Path) -> Array:
    from scipy import io

    try:
        people = io.loadmat(path)["groundTruth"].ravel()
        return np.stack([person["Boundaries"][0, 0] > 0 for person in people])
    except Exception as error:  # SciPy's reader fails in many types
        raise InputError(f"{path} is not a BSDS file with groundTruth{{i}}.Boundaries") from error


def _read_plane(path: Path) -> Image:
    image = read_image(path)
    if image.stack_shape:
        raise InputError(f"{path} is a stack of shape {image.stack_shape}; save single planes")
    return image


def _read_labels(path: Path) -> Array:
    """A number for each distinct value or colour, with 0 for the commonest."""
    if path.suffix.lower() not in _LOSSLESS:
        raise InputError(f"{path}: compression blurs labels; save the truth as PNG or TIFF")
    channels = _read_plane(path).floats(np.float64)  # transparent pixels make one more value, NaN
    labels = np.zeros(channels.shape[1:], np.int64)
    for channel in channels:
        values, codes = np.unique(channel, return_inverse=True)
        _, labels = np.unique(labels * len(values) + codes, return_inverse=True)
    commonest = np.bincount(labels.ravel()).argmax()
    return np.where(labels == commonest, 0, labels + 1)


def _guess_kind(labels: Array, path: Path) -> TruthKind:
    """Regions are compact. Lines are long, at most four pixels wide, and of one colour."""
    from scipy import ndimage

    marked = labels > 0
    if not marked.any():
        return TruthKind.REGIONS
    depth = ndimage.distance_transform_edt(marked)[marked].mean()
    pieces = ndimage.label(marked, np.ones((3, 3)))[1]
    elongation = marked.sum() / pieces / depth**2  # from 11 for a speck to 28 for a large disc
    is_thin = depth < 1.6
    if elongation < (25 if is_thin else 80):
        return TruthKind.REGIONS
    if is_thin and np.ptp(labels[marked]) == 0:
        return TruthKind.BOUNDARIES
    raise InputError(f"{path} could show lines or regions; say --truth-kind boundaries or regions")


def region_boundaries(labels: Array) -> Array:
    """The pixels on both sides of each change of label."""
    from skimage.segmentation import find_boundaries

    return np.asarray(find_boundaries(labels))


def read_boundaries(path: Path, kind: TruthKind = TruthKind.AUTO) -> Array:
    """A truth file as boundary masks, (labellers, H, W).

    Lines are whatever differs from the commonest value.
    """
    if path.suffix.lower() == ".mat":
        return _read_bsds(path)
    labels = _read_labels(path)
    kind = _guess_kind(labels, path) if kind == TruthKind.AUTO else kind
    mask: Array = region_boundaries(labels) if kind == TruthKind.REGIONS else labels > 0
    return mask[None]


def read_pair(image_path: Path, truth_path: Path, kind: TruthKind = TruthKind.AUTO) -> Labelled:
    """An image and its truth. Unobserved pixels are not scored."""
    image, boundaries = _read_plane(image_path), read_boundaries(truth_path, kind)
    if boundaries.shape[1:] != image.extent:
        raise InputError(
            f"{image_path} has shape {image.extent} but {truth_path} {boundaries.shape[1:]}"
        )
    return Labelled(image_path.name, image, Truth(boundaries, np.isfinite(image.grey())))


def read_labelled(
    pairs: Iterable[tuple[Path, Path]], kind: TruthKind = TruthKind.AUTO
) -> Iterator[Labelled]:
    """Read the result of `find_pairs`, an image at a time."""
    return (read_pair(*pair, kind) for pair in pairs)
