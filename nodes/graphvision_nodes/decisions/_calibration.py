"""The kernel of `calibrate_boundaries`."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.planes import bordered
from graphvision_nodes.ops.simd import LANES, maximum


def calibrated(probability: Array, *weights: float) -> Array:
    result = np.empty(probability.shape, np.float32)
    _calibrate(bordered(probability, 1, 0.0), np.array(weights, np.float32), result)
    return result


@kernel
def _calibrate(probability: Array, weights: Array, result: Array) -> None:
    (height, width), stride = result.shape, probability.shape[1]
    for y in range(height):
        for x in range(0, width, LANES):
            own, peak = simd.load(probability, (y + 1) * stride + x + 1), simd.splat(0.0)
            for row in range(3):
                for column in range(3):
                    peak = maximum(simd.load(probability, (y + row) * stride + x + column), peak)
            log_odds = simd.log(maximum(own, 1e-12) / maximum(1.0 - own, 1e-3))
            score = weights[0] + weights[1] * log_odds + weights[2] * own + weights[3] * peak
            odds = simd.exp(score)
            simd.store_first(result, y * width + x, odds / (1.0 + odds), width - x)
