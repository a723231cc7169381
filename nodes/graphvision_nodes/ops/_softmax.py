"""The kernel that turns a network's logits into probabilities."""

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.simd import LANES, load, load_first, load_splat, store, store_first


@inlined
def _normalise_row(
    logits: Array, at: int, step: int, offsets: Array, row: Array, width: int
) -> None:
    """The softmax of one row of each label, which lie `step` apart."""
    labels, pitch = row.shape
    for x in range(0, width, LANES):
        best, total = simd.splat(-1e38), simd.splat(0.0)
        for label in range(labels):
            value, given = load_splat(offsets, label), label - (labels - len(logits))
            if given >= 0:
                value += load_first(logits, at + given * step + x, width - x)
            store(row, label * pitch + x, value)
            best = simd.maximum(value, best)
        for label in range(labels):
            share = simd.exp(simd.maximum(load(row, label * pitch + x) - best, -60.0))
            store(row, label * pitch + x, share)
            total += share
        total = 1.0 / total
        for label in range(labels):
            store(row, label * pitch + x, load(row, label * pitch + x) * total)


@kernel
def normalise(
    logits: Array, offsets: Array, top: int, left: int, rows: Array, result: Array
) -> None:
    """Write the window of the softmax that starts at (top, left).

    Args:
        logits: (labels, cell, cell, rows, columns), for cells of 1×1 or 2×2 pixels. The first
            label may be left out, and is then 0.
        rows: Scratch, (cell + 1, labels, room for a row of the picture).
    """
    labels, (_, cell, _, height, width) = len(result), logits.shape
    plane, pitch = height * width, rows.shape[2]
    for y in range(result.shape[1]):
        for phase in range(cell):
            at = ((y + top) % cell * cell + phase) * plane + (y + top) // cell * width
            _normalise_row(logits, at, cell * cell * plane, offsets, rows[phase], width)
        for label in range(labels):
            start = ((2 if cell == 2 else 0) * labels + label) * pitch
            for x in range(0, width if cell == 2 else 0, LANES):
                even, odd = label * pitch + x, (labels + label) * pitch + x
                first, second = simd.interleaved(load(rows, even), load(rows, odd))
                store(rows, start + 2 * x, first)
                store(rows, start + 2 * x + LANES, second)
            start += left
            to, count = (label * result.shape[1] + y) * result.shape[2], result.shape[2]
            for x in range(0, count, LANES):
                store_first(result, to + x, load(rows, start + x), count - x)
