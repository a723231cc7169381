"""Tables as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import cache

from graphvision.tensors.base import Array
from graphvision.tensors.table import Table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def csv_text(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def table_csv(table: Table) -> str:
    """Return a table as CSV text with a header row, as `graphvision run` writes it."""
    columns = map(_cells, table.columns.values())
    return csv_text([list(map(as_text, table.columns)), *zip(*columns, strict=True)])


def _cells(column: Array) -> list[str]:
    """Numbers take the fewest digits that read back the same."""
    if column.dtype.kind not in "buif" or column.ndim != 1:
        return list(map(cache(as_text), map(str, column.tolist())))
    if column.dtype.kind == "f" and column.dtype != float:  # Python would give a double's digits
        column = column.astype(str)
    return list(map(str, column.tolist()))
