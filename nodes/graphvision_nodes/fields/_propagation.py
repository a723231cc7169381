"""The kernel of loopy belief propagation.

All messages of a sweep come from those of the sweep before, so news travels one pixel a sweep.
Each sweep runs one row behind the last down a strip of columns, and keeps three rows of messages,
which stay in cache. A message lies between the least and the greatest compatibility.
"""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import aligned
from graphvision_nodes.ops.simd import LANES, load, load_first, splat, store, store_first

_CACHED_FLOATS = 160_000
_MARGIN = 16  # floats between rows, so that each starts on a cache line
DAMPING = 0.3  # without it, odd and even sweeps can settle on different answers


def beliefs(local: Array, steps: Array, compatibilities: Array, sweeps: int) -> Array:
    """Marginals (labels, H, W), from each pixel's posterior without the field, which it uses up."""
    labels, _, width = local.shape
    lines = (3 * sweeps + 1) * len(steps) * labels
    span = -(-min(max(_CACHED_FLOATS // lines, 12 * sweeps), width) // LANES) * LANES
    strip = width if span >= width else span - 2 * sweeps
    messages = aligned(lines * (_MARGIN + span) + 2 * LANES)
    scratch = aligned(2 * labels * LANES)
    result = local if strip == width else np.empty_like(local)  # strips read their neighbours
    for first in range(0, width, strip):
        messages.fill(1)
        _propagate(
            local, tuple(range(labels)), tuple(map(tuple, steps.tolist())), compatibilities.ravel(),
            sweeps, first, min(first + strip, width), _MARGIN + span, messages, scratch, result,
        )  # fmt: skip
    return result


@inlined
def _row(sweep: int, y: int, height: int) -> int:
    """Where the messages that row `y` sent in `sweep` are kept. Row 0 says nothing."""
    return 1 + 3 * sweep + y % 3 if sweep >= 0 and 0 <= y < height else 0


@inlined
def _send(
    scratch: Array, labels: int, factors: Array, factor: int, messages: Array, heard: int,
    earlier: int, outgoing: int, pitch: int,
) -> None:  # fmt: skip
    """The message to one neighbour, from the belief in `scratch` less what was `heard` from it."""
    cavity, total = labels * LANES, splat(0.0)
    for a in range(labels):
        belief = load(scratch, a * LANES) / load(messages, heard + a * pitch)
        store(scratch, cavity + a * LANES, belief)
        total += belief
    scale = (1 - DAMPING) / total
    for b in range(labels):
        message = splat(0.0)
        for a in range(labels):
            message += factors[factor + a * labels + b] * load(scratch, cavity + a * LANES)
        message = message * scale + DAMPING * load(messages, earlier + b * pitch)
        store(messages, outgoing + b * pitch, message)


@inlined
def _send_first(
    scratch: Array, labels: int, factors: Array, factor: int, messages: Array, outgoing: int,
    pitch: int,
) -> None:  # fmt: skip
    """`_send` in the first sweep, when nothing has been heard and the belief sums to 1."""
    for b in range(labels):
        message = splat(0.0)
        for a in range(labels):
            message += factors[factor + a * labels + b] * load(scratch, a * LANES)
        store(messages, outgoing + b * pitch, message)


@kernel
def _propagate(
    local: Array, indices: tuple[int, ...], steps: tuple[tuple[int, int], ...], factors: Array,
    sweeps: int, first: int, end: int, pitch: int, messages: Array, scratch: Array, result: Array,
) -> None:  # fmt: skip
    # A tuple's length is compiled in, and unrolling the loops over labels doubles the speed.
    labels, neighbours = len(indices), len(steps)
    _, height, width = local.shape
    row_size, origin = neighbours * labels * pitch, max(first - sweeps, 0)
    incoming = np.empty(neighbours, np.intp)
    for front in range(height + sweeps):
        for sweep in range(max(front - height + 1, 0), min(front, sweeps) + 1):
            y, stop = front - sweep, min(end + sweeps - sweep, width)
            for k, (dy, dx) in enumerate(steps):  # to neighbour k, this pixel is neighbour k ^ 1
                row = _row(sweep - 1, y + dy, height)
                incoming[k] = row * row_size + (k ^ 1) * labels * pitch + dx
            earlier = _row(sweep - 1, y, height) * row_size
            outgoing = _row(sweep, y, height) * row_size
            for x in range(first if sweep == sweeps else origin, stop, LANES):
                left, column, total = stop - x, _MARGIN + x - origin, splat(0.0)
                for a in range(labels):
                    belief = splat(1.0)
                    for k in range(neighbours if sweep else 0):
                        belief *= load(messages, incoming[k] + a * pitch + column)
                    belief *= load_first(local, (a * height + y) * width + x, left)
                    store(scratch, a * LANES, belief)
                    total += belief
                if sweep == sweeps:
                    for a in range(labels):
                        belief = load(scratch, a * LANES) / total
                        store_first(result, (a * height + y) * width + x, belief, left)
                    continue
                for k in range(neighbours):
                    line, factor = k * labels * pitch + column, k * labels * labels
                    if not sweep:
                        _send_first(
                            scratch, labels, factors, factor, messages, outgoing + line, pitch
                        )
                        continue
                    _send(
                        scratch, labels, factors, factor, messages, incoming[k] + column,
                        earlier + line, outgoing + line, pitch,
                    )  # fmt: skip
            if sweep < sweeps and stop == width:  # nothing comes from beyond the frame
                for line in range(outgoing, outgoing + row_size, pitch):
                    messages[line + _MARGIN + width - origin] = 1
