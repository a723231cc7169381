"""Charts of scores, as PNG."""

import io
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from graphvision import Array
from graphvision_nodes.evaluation.scores import Reliability

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TITLES = {
    "false_positive_rate": "False positive rate",
    "false_negative_rate": "False negative rate",
    "error_rate": "Total error rate",
    "precision": "Precision",
    "recall": "Recall",
    "f_measure": "F",
}
NOISE_AXIS = "Noise σ in grey levels"
_COLUMNS = 3
_MARKERS = "so^DvPX"


class Panel(NamedTuple):
    """Named curves, each a mapping from x to y."""

    title: str
    curves: Mapping[str, Mapping[float, float]]
    axis: str = NOISE_AXIS
    logarithmic: bool = False


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # matplotlib reads dollars as mathematics


def _grid(count: int, width: float = 3.6, height: float = 2.9) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure

    columns, rows = min(count, _COLUMNS), math.ceil(count / _COLUMNS)
    figure = Figure((width * columns, height * rows + 0.5), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
    return figure, panels


def _png(figure: "Figure") -> bytes:
    """Saves with a palette, which suits a chart's few colours and takes a third of the size."""
    from PIL import Image

    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=100)
    picture = Image.open(full).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    picture.save(small, "png", optimize=True)
    return small.getvalue()


def _draw(figure: "Figure", all_axes: Sequence["Axes"], panels: Sequence[Panel]) -> None:
    """Draws the panels. A name has one style in all of them, and one entry in the legend."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.curves))
    markers, lines = dict(zip(names, itertools.cycle(_MARKERS))), {}
    for axes, panel in zip(all_axes, panels, strict=True):
        for name, curve in panel.curves.items():
            style = f"{markers[name]}-C{names.index(name) % 10}"
            (lines[name],) = axes.plot(list(curve), list(curve.values()), style, markersize=4)
        axes.set_title(panel.title, fontsize="medium")
        axes.set_xlabel(panel.axis)
        if panel.logarithmic:
            axes.set_yscale("log", subs=[2, 5])
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("{x:g}")
    labels = [_plain(name) for name in lines]
    columns = max(1, int(figure.get_figwidth() * 11) // (max(map(len, labels)) + 8))
    figure.set_figheight(figure.get_figheight() + 0.22 * ((len(labels) - 1) // columns))
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=columns, frameon=False)


def line_charts(panels: Sequence[Panel]) -> bytes:
    figure, all_axes = _grid(len(panels))
    _draw(figure, all_axes, panels)
    return _png(figure)


def bar_charts(panels: Mapping[str, Mapping[str, float]]) -> bytes:
    """A chart for each title, with a bar for each name."""
    names = [_plain(name) for name in next(iter(panels.values()))]
    width = 3.2 + 0.03 * max(map(len, names))
    figure, all_axes = _grid(len(panels), width, 0.8 + 0.3 * len(names))
    for index, (axes, (title, values)) in enumerate(zip(all_axes, panels.items(), strict=True)):
        colours = [f"C{row % 10}" for row in range(len(names))]
        bars = axes.barh(range(len(names)), list(values.values()), color=colours)
        axes.bar_label(bars, fmt="%.3g", padding=2, fontsize="small")
        axes.set_yticks(range(len(names)), names if index % _COLUMNS == 0 else [""] * len(names))
        axes.set_title(title, fontsize="medium")
        axes.margins(x=0.2)
        axes.invert_yaxis()
    return _png(figure)


def picture_grid(rows: Sequence[Mapping[str, Array]]) -> bytes:
    """Rows of titled pictures: 8-bit images, and masks as black on white."""
    from matplotlib.figure import Figure

    figure = Figure((2.7 * len(rows[0]), 2.9 * len(rows)), layout="constrained")
    for all_axes, row in zip(
        figure.subplots(len(rows), len(rows[0]), squeeze=False), rows, strict=True
    ):
        for axes, (title, picture) in zip(all_axes, row.items(), strict=True):
            grey = 255 * ~picture if picture.dtype == bool else picture
            axes.imshow(grey, cmap="gray", vmin=0, vmax=255)
            axes.set(title=title, xticks=[], yticks=[])
    return _png(figure)


def reliability_diagrams(groups: Mapping[str, Mapping[str, Reliability]]) -> bytes:
    """A diagram for each title, with a curve for each name. The diagonal is ideal."""
    figure, all_axes = _grid(len(groups), 4, 3.8)
    for axes in all_axes:
        axes.plot([0, 1], [0, 1], ":", color="0.4")
        axes.set_ylabel("Observed frequency")
    panels = [
        Panel(
            title,
            {name: dict(zip(*bins.curve(), strict=True)) for name, bins in group.items()},
            "Stated probability",
        )
        for title, group in groups.items()
    ]
    _draw(figure, all_axes, panels)
    return _png(figure)
