"""The kernel of `strength_ratios`."""

import math

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.simd import LANES, maximum, minimum

_HEIGHTS = 6.0  # the spread of features' heights, in standard errors
_KNEE = 20.0  # nats beyond which evidence grows only slowly, so that float32 holds it
_SHRINKAGE, _OCCAM = 0.5 / (1 + _HEIGHTS**-2), math.log(2 / math.hypot(1, _HEIGHTS))


@kernel
def bayes_factors(strength: Array, sign: float, tail: tuple[float, ...], result: Array) -> None:
    """Of heights with a half-normal prior. One below 1 counts as 0.

    With `tail` (a, b, c, far), a height z is as rare as the root of b·z^c − a is in white noise.
    Beyond `far`, z^c goes on along its tangent.
    """
    a, b, c, far = tail
    for at in range(0, strength.size, LANES):
        z = sign * simd.load_first(strength, at, strength.size - at)
        z = simd.where(z > 1.0, minimum(z, 1e4), 1e-9)
        power = simd.exp(c * simd.log(minimum(z, far))) * (1.0 + maximum(z - far, 0.0) * (c / far))
        squared = minimum(z * z, maximum(b * power - a, 0.0))
        nats = squared * _SHRINKAGE + _OCCAM
        beyond = 1.0 + 0.5 * maximum(nats - _KNEE, 0.0)
        factor = simd.exp(minimum(nats, _KNEE)) * beyond * beyond
        simd.store_first(result, at, factor, strength.size - at)
