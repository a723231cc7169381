"""The tables that combine a batch's results. They are written one input at a time."""

import csv
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from graphvision.batches.job import Job
from graphvision.batches.results import ResultFolder, is_among
from graphvision.batches.writer import file_stem
from graphvision.errors import InputError
from graphvision.files.atomic import atomic
from graphvision.files.tables import as_text


def joined_rows(folders: Sequence[ResultFolder], output: str) -> Iterator[list[str]]:
    """The output's rows from each folder, after a header."""
    tables = [folder.path / f"{file_stem(output)}.csv" for folder in folders]
    columns = list(dict.fromkeys(name for table in tables for name in next(_rows(table), [])))
    yield ["input file" if "file" in columns else "file", *columns]
    for table in tables:
        name = as_text(table.parent.name)
        yield from ([name, *(row.get(c, "") for c in columns)] for row in _cells(table))


def counted_rows(folders: Sequence[ResultFolder], output: str) -> Iterator[list[str]]:
    """How many rows the output has in each folder, or in each plane of a stack, after a header."""
    counts = {folder.path.name: folder.record["outputs"][output].get("rows") for folder in folders}
    has_planes = any(isinstance(count, list) for count in counts.values())
    yield ["file", *["plane"] * has_planes, "count"]
    for name, count in counts.items():
        for plane, number in enumerate(count) if isinstance(count, list) else [("", count)]:
            yield [as_text(name), *[str(plane)] * has_planes, str(number)]


def write_table(job: Job, path: Path, rows: Iterable[list[str]]) -> None:
    """Replace the table. Unless the job may overwrite, refuse if any earlier row would be lost."""
    if is_among(path, job.protected):
        raise InputError(f"{path} is an input, and is never overwritten")
    earlier = set() if job.settings.overwrite else _contents(path)
    with atomic(path) as partial:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerows(rows)
        if earlier and not earlier <= _contents(partial):
            raise InputError(f"{path} holds other rows; add --overwrite, or choose another folder")


def _rows(path: Path) -> Iterator[list[str]]:
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            yield from filter(None, csv.reader(file))


def _cells(path: Path) -> Iterator[dict[str, str]]:
    header = next(rows := _rows(path), [])
    return (dict(zip(header, row, strict=False)) for row in rows)


def _contents(path: Path) -> set[str]:
    """A combined table's columns, and a hash of each input's rows."""
    found = set(next(_rows(path), []))
    for _, rows in itertools.groupby(_cells(path), lambda row: next(iter(row.values()))):
        filled = [sorted(pair for pair in row.items() if pair[1]) for row in rows]
        found.add(hashlib.sha256(repr(filled).encode()).hexdigest())
    return found
