"""The kernel of `normalise`."""

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.simd import LANES


@kernel
def compress(flat: Array, gain: float) -> None:
    """Replace each value by a multiple of its inverse hyperbolic sine."""
    for at in range(0, len(flat), LANES):
        value = simd.asinh(simd.load_first(flat, at, len(flat) - at))
        simd.store_first(flat, at, value * gain, len(flat) - at)
