"""One table for a whole batch, written a result at a time."""

import csv
import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from graphvision.batches.job import Job
from graphvision.batches.results import ResultFolder
from graphvision.batches.writer import file_stem
from graphvision.errors import InputError
from graphvision.files.atomic import atomic
from graphvision.files.tables import as_text


def write_combined(job: Job, output: str, create: bool) -> list[Path]:
    """Join the output's tables from every result folder that was made by the same recipe."""
    path = job.out / f"{file_stem(output)}.csv"
    if not (create or path.exists()):
        return []
    if str(path.resolve()) in job.protected:
        raise InputError(f"{path} is an input, and is never overwritten")
    earlier = set() if job.settings.overwrite else _contents(path)
    tables = [
        folder / path.name
        for folder in sorted(job.out.iterdir())
        if folder.name[0] != "." and ResultFolder(folder).recipes.get(output) == job.recipes[output]
    ]
    columns = list(dict.fromkeys(name for table in tables for name in next(_rows(table), [])))
    with atomic(path) as partial:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["input file" if "file" in columns else "file", *columns])
            for table in tables:
                name, cells = as_text(table.parent.name), _cells(table)
                writer.writerows([name, *(row.get(c, "") for c in columns)] for row in cells)
        if earlier and not earlier <= _contents(partial):
            raise InputError(f"{path} holds other rows; add --overwrite, or choose another folder")
    return [path]


def _rows(path: Path) -> Iterator[list[str]]:
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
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
