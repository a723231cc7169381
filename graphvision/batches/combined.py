"""One table for a whole batch."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path

from graphvision.batches.job import Job
from graphvision.batches.results import ResultFolder
from graphvision.batches.writer import file_stem
from graphvision.errors import InputError
from graphvision.files.atomic import write_atomically
from graphvision.files.tables import as_text, csv_text


def write_combined(job: Job, output: str, create: bool) -> list[Path]:
    """Join the output's tables from every result folder that was made by the same recipe."""
    path = job.out / f"{file_stem(output)}.csv"
    earlier = _rows(path)
    if not (create or earlier):
        return []
    rows = list(_gathered(job.out, output, job.recipes[output], path.name))
    columns = list(dict.fromkeys(column for row in rows for column in row))
    table = [columns, *([row.get(c, "") for c in columns] for row in rows if any(row.values()))]
    if str(path.resolve()) in job.protected:
        raise InputError(f"{path} is an input, and is never overwritten")
    if not (job.settings.overwrite or _filled(earlier) <= _filled(table)):
        raise InputError(f"{path} holds other rows; add --overwrite, or choose another folder")
    if table != earlier:
        write_atomically(path, csv_text(table))
    return [path]


def _gathered(out: Path, output: str, recipe: str, file: str) -> Iterator[Mapping[str, str]]:
    """Rows, with a blank one for each table to give its columns."""
    for folder in sorted(path for path in out.iterdir() if not path.name.startswith(".")):
        results = ResultFolder(folder)
        if results.recipes.get(output) == recipe and (table := _rows(folder / file)):
            header, *rows = table
            label = "file" if "file" not in header else "input file"
            name = as_text(folder.name)
            yield dict.fromkeys([label, *header], "")
            yield from ({label: name, **dict(zip(header, row, strict=False))} for row in rows)


def _rows(path: Path) -> list[list[str]]:
    text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
    return list(csv.reader(io.StringIO(text, newline="")))


def _filled(table: list[list[str]]) -> set[frozenset[tuple[str, str]]]:
    """What a table says, whatever the order of its rows and columns."""
    header, *rows = table or [[]]
    cells = (frozenset(pair for pair in zip(header, row, strict=False) if pair[1]) for row in rows)
    return {*cells, *(frozenset([(column, "")]) for column in header)}
