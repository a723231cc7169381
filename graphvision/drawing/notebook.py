"""How pipelines and tensors show themselves in Jupyter."""

import base64
import io
from collections.abc import Iterable
from html import escape
from typing import Any

from graphvision.drawing.diagram import diagram
from graphvision.drawing.formats import inline_svg
from graphvision.drawing.layers import Picture
from graphvision.drawing.pictures import illustrate
from graphvision.drawing.summaries import attributes, caption, number, rows
from graphvision.pipeline import Pipeline
from graphvision.tensors.table import Table

_TABLE_ROWS = 20
_KEY_ROWS = 24


def show(value: object) -> dict[str, Any]:
    """The value in each form that a notebook can display, by MIME type."""
    if isinstance(value, Pipeline):
        return {"text/plain": repr(value), "image/svg+xml": inline_svg(diagram(value.graph))}
    bundle = {"text/plain": f"<{caption(value)}>"}
    if (table := rows(value)) is not None:
        bundle["text/html"] = _html_table(table)
    elif drawn := illustrate(value):
        bundle["image/png"] = base64.b64encode(_figure(drawn, caption(value))).decode()
    elif (table := attributes(value)) is not None:
        bundle["text/html"] = _html_table(table)
    return bundle


def _html_table(table: Table) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    columns = (map(number, column[:_TABLE_ROWS]) for column in table.columns.values())
    body = "".join(line("td", row) for row in zip(*columns, strict=True))
    omitted = len(table) - _TABLE_ROWS
    more = f"<p>and {omitted:,} more rows</p>" if omitted > 0 else ""
    return f"<table><thead>{line('th', table.columns)}</thead><tbody>{body}</tbody></table>{more}"


def _figure(drawn: Picture, title: str) -> bytes:
    """A PNG of the picture with its legend. It leaves pyplot's state alone."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    figure = Figure((6.5, 6.5), dpi=110)
    axes = figure.add_subplot()
    axes.imshow(drawn.pixels)
    axes.set_title(title, fontsize=10, loc="left")
    axes.tick_params(labelsize=8)
    if bar := drawn.bar:
        colours = LinearSegmentedColormap.from_list("", list(bar.colours))
        scale = ScalarMappable(Normalize(bar.low, bar.high), colours)
        beside = axes.inset_axes((1.03, 0, 0.035, 1))
        figure.colorbar(scale, beside, label=bar.title).ax.tick_params(labelsize=8)
    elif key := list(drawn.key.items())[:_KEY_ROWS]:
        patches = [Patch(color=colour) for _, colour in key]
        labels = [" " + label.replace("$", r"\$") for label, _ in key]  # no mathtext, none hidden
        axes.legend(patches, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="png", bbox_inches="tight")
    return file.getvalue()
