"""The page's tables. Each lies between two comments, and the prose around them is never touched."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

Row: TypeAlias = Mapping[str, object]  # the cells, by the headings of their columns

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
FAILED = "failed"  # the cell of a run that raised an error

_TABLE = re.compile(r"<!-- table: (\S+) -->\n.*?<!-- end -->", re.S)


def table_names(page: Path) -> list[str]:
    return _TABLE.findall(page.read_text("utf-8"))


def markdown(rows: Sequence[Row]) -> str:
    """A table in which the columns that hold figures are aligned to the right."""
    columns = {
        heading: [str(row.get(heading, "")) for row in rows] for each in rows for heading in each
    }
    rule = [
        "---:" if any(re.match(r"[-+]?\d", cell) for cell in cells) else "---"
        for cells in columns.values()
    ]
    lines = [columns, rule, *zip(*columns.values(), strict=True)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_table(page: Path, name: str, rows: Sequence[Row]) -> None:
    if name not in table_names(page):
        raise LookupError(f"{page} has no table named {name}")
    table = f"<!-- table: {name} -->\n\n{markdown(rows)}\n<!-- end -->"
    text = _TABLE.sub(lambda old: table if old[1] == name else old[0], page.read_text("utf-8"))
    draft = page.with_suffix(".draft")
    draft.write_text(text, "utf-8")
    draft.replace(page)


def figure(value: float) -> str:
    """Three significant digits, or a whole number from 100 up."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 9.95 else f"{ratio:#.2g}×"
