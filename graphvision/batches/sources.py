"""From files, folders and patterns to the list of inputs, each with a name of its own."""

import glob
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphvision.batches.results import RECORD
from graphvision.files.zarr_store import is_zarr

_SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".webp", ".gif", ".npy"}
_SUFFIXES |= {".pgm", ".ppm", ".pbm", ".pnm", ".tif", ".tiff", ".btf", ".tf8", ".svs", ".lsm"}
_SUFFIXES |= {".czi", ".nd2", ".lif", ".apng"}
_NAME_BYTES = 200


@dataclass(frozen=True)
class Source:
    """One input of a batch, and the folder of its results."""

    path: Path | None
    name: str
    series: int | None = None

    def __str__(self) -> str:
        return str(self.path or self.name)


@dataclass(frozen=True)
class Found:
    files: list[Path]
    empty: list[Path]  # folders and patterns with no image
    ignored: list[Path]  # in folders, and not named as images


def find_files(given: Iterable[str | os.PathLike[str]], out: Path, tensors: bool) -> Found:
    """A name that exists is taken as it is, whatever `[` or `*` it holds."""
    found, suffixes = Found([], [], []), _SUFFIXES | ({".npz"} if tensors else set())
    for path in map(Path, given):
        if os.path.lexists(path) or not any(mark in str(path) for mark in "*?["):
            matches = [path]
        else:
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            matches = [match for match in matches if not _is_result(match, out)]
        before = len(found.files)
        for match in matches:
            if not match.is_dir() or is_zarr(match):
                found.files.append(match)
                continue
            for file in _walk(match, out):
                is_image = file.suffix.lower() in suffixes or file.is_dir()
                (found.files if is_image else found.ignored).append(file)
        if len(found.files) == before:
            found.empty.append(path)
    found.files[:] = {_absolute(file): file for file in found.files}.values()
    return found


def _is_result(path: Path, out: Path) -> bool:
    """Whether an earlier run into `out` wrote it."""
    folder = path if path.is_dir() and not is_zarr(path) else path.parent
    return os.access(folder / RECORD, os.F_OK) and folder.parent.resolve() == out.resolve()


def _walk(top: Path, out: Path) -> Iterator[Path]:
    """Files and Zarr stores at any depth, without hidden ones and results."""
    if not os.access(top, os.R_OK | os.X_OK):
        yield top  # to fail as an input, with the cause
        return
    for path in sorted(top.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir() or is_zarr(path):
            yield path
        elif not (path.resolve() == out.resolve() or _is_result(path, out) or _loops(path)):
            yield from _walk(path, out)


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in (up.resolve() for up in folder.parents)


def named(files: Sequence[Path]) -> list[Source]:
    """Each file's stem; where stems are equal, with the folders or suffixes that differ."""
    groups = defaultdict(list)
    for file in files:
        groups[_folded(_stem(file))].append(file)
    names = {group[0]: _stem(group[0]) for group in groups.values() if len(group) == 1}
    taken = set(map(_folded, names.values()))
    for group in (group for group in groups.values() if len(group) > 1):
        folders = [_absolute(file).parent for file in group]
        root, by_suffix = os.path.commonpath(folders), len(set(folders)) < len(folders)
        for file, folder in zip(group, folders, strict=True):
            parts = [*folder.relative_to(root).parts, _stem(file), *[file.suffix[1:]] * by_suffix]
            name = wanted = _shortened("_".join(parts))
            count = 1
            while _folded(name) in taken:
                name = f"{wanted}_{(count := count + 1)}"
            names[file] = name
            taken.add(_folded(name))
    return [Source(file, names[file]) for file in files]


def _absolute(path: Path) -> Path:
    """Links are not followed: a link's own name is the one that the user knows."""
    return Path(os.path.normpath(path.absolute()))


def _stem(file: Path) -> str:
    return _shortened(_absolute(file).stem.strip(".") or "image")


def _shortened(name: str) -> str:
    while len(os.fsencode(name)) > _NAME_BYTES:
        name = name[1:]
    return name


def _folded(name: str) -> str:
    """Names that some file systems take for the same."""
    return unicodedata.normalize("NFC", name).casefold()
