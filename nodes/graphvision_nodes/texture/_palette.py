"""A few typical vectors of an image, and which of them each pixel is nearest."""

import numpy as np

from graphvision import Array
from graphvision_nodes._compiled import kernel
from graphvision_nodes._compiled.planes import contiguous
from graphvision_nodes._compiled.simd import LANES, load_first, minimum, splat, store_first, where

ENTRIES = 24
_SAMPLES = 3000


def quantised(planes: Array) -> Array:
    """The palette entry of each pixel of (components, H, W).

    The widest cell is split across its principal axis (Orchard and Bouman, 1991). Unlike k-means,
    that needs no random start.
    """
    vectors = contiguous(planes).reshape(len(planes), -1)
    cells = [_cell(vectors[:, :: vectors.shape[1] // _SAMPLES | 1].astype(np.float64))]
    for _ in range(ENTRIES - 1):
        widest = int(np.argmax([scatter.trace() for _, _, scatter in cells]))
        members, centre, scatter = cells[widest]
        side = np.linalg.eigh(scatter)[1][:, -1] @ (members - centre[:, None]) > 0
        if side.all() or not side.any():
            break
        cells[widest : widest + 1] = _cell(members[:, side]), _cell(members[:, ~side])
    entries = np.empty(vectors.shape[1], np.float32)
    _nearest(vectors, np.array([centre for _, centre, _ in cells], np.float32), entries)
    return entries.astype(np.uint8).reshape(planes.shape[1:])


def _cell(members: Array) -> tuple[Array, Array, Array]:
    centre = members.mean(1)
    deviations = members - centre[:, None]
    return members, centre, deviations @ deviations.T


@kernel
def _nearest(vectors: Array, centres: Array, entries: Array) -> None:
    components, count = vectors.shape
    for i in range(0, count, LANES):
        least, best = splat(np.inf), splat(0.0)
        for entry in range(len(centres)):
            distance = splat(0.0)
            for c in range(components):
                gap = load_first(vectors, c * count + i, count - i) - centres[entry, c]
                distance += gap * gap
            least, best = minimum(distance, least), where(distance < least, entry, best)
        store_first(entries, i, best, count - i)
