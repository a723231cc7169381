"""`find` beside OpenCV's generalised Hough transform, on drawn scenes of overlapping parts."""

from collections.abc import Iterator

import numpy as np

import graphvision
from benchmarks.page import Row
from benchmarks.peers import ballard
from benchmarks.settings import Settings
from graphvision import Array, Table
from graphvision_nodes.scenes.parts import LooseParts, loose_parts


def pose_rows(table: Table) -> Array:
    return np.column_stack([table["x"], table["y"], table["angle"]])


def f_measure(counts: Array) -> float:
    hits, false, missed = counts
    return float(2 * hits / (2 * hits + false + missed))


def counted(counts: Array) -> Row:
    return {"F": f"{f_measure(counts):.3f}"} | dict(
        zip(("Hits", "False", "Missed"), counts.tolist(), strict=True)
    )


def _tally(found: Array, case: LooseParts) -> Array:
    """Hits, false rows and misses. A part less than half in view may be reported or not."""
    matched, required = case.agreement(found).any(0), case.poses[:, 3] >= 0.5
    return np.array([sum(matched & required), len(found) - sum(matched), sum(~matched & required)])


def _scored(rows: list[Array], cases: list[LooseParts]) -> Row:
    misses = []
    for found, case in zip(rows, cases, strict=True):
        row, part = np.nonzero(case.agreement(found))
        misses.append(found[row, :3] - case.poses[part, :3])
    x, y, angle = np.concatenate(misses).T
    return counted(sum(map(_tally, rows, cases))) | {
        "Median error, px": f"{np.median(np.hypot(x, y)):.2f}",
        "Median error, degrees": f"{np.median(abs((angle + 180) % 360 - 180)):.2f}",
    }


def accuracy(settings: Settings) -> Iterator[Row]:
    find, cases = graphvision.load("find"), list(map(loose_parts, settings.seeds(30, quick=2)))
    tables = [find.run(image=case.image, template=case.template)["objects"] for case in cases]
    yield {"Method": "`find`"} | _scored(list(map(pose_rows, tables)), cases)

    votes = [ballard(case.image, case.template) for case in cases]
    cuts = ([rows[rows[:, 3] > level] for rows in votes] for level in np.arange(0.25, 1.5, 0.02))
    best = max(cuts, key=lambda cut: f_measure(sum(map(_tally, cut, cases))))
    yield {"Method": "OpenCV's generalised Hough transform"} | _scored(best, cases)
