"""The kernel of `contrast_bands`."""

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.simd import LANES, load_first


@kernel
def compress(fine: Array, coarse: Array, gain: Array, top: int, left: int, result: Array) -> None:
    """arcsinh((fine − coarse)·gain), over the window of `result`'s size at `top` and `left`."""
    height, width = result.shape
    for y in range(height):
        for x in range(0, width, LANES):
            at, rest = (y + top) * fine.shape[1] + x + left, width - x
            band = load_first(fine, at, rest) - load_first(coarse, at, rest)
            band *= load_first(gain, at, rest)
            simd.store_first(result, y * width + x, simd.asinh(band), rest)
