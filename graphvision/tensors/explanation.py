"""What a node or a tensor says about one pixel."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Explanation:
    """A sentence, a small table, or both, for the viewer to show when a pixel is clicked.

    Attributes:
        text: Plain text. Words between backticks are shown as code.
        columns: Numbers or text, by heading. A first column "label" gets the labels' colours.
        rows_of: The name of a list port, if the table has a row for each of that port's values.
        bar: The heading of a column of values from 0 to 1, to draw as bars.
    """

    text: str = ""
    columns: Mapping[str, Iterable[object]] = field(default_factory=dict)
    rows_of: str | None = None
    bar: str | None = None
