"""How much of a window's misfit the error of a template accounts for."""

from graphvision_nodes.ops.compiling import inlined
from graphvision_nodes.ops.simd import Vector, maximum, minimum


@inlined
def variance_inflation(residual: Vector, explained: Vector, template_error: float) -> Vector:
    """The factor on the noise's variance. Both scatters are per sample, in units of that variance.

    It is 1 up to twice the expected residual, so a window that fits keeps eq. 7 exactly. It stops
    at a share of what the template explains, so that texture does not pass for an edge.
    """
    return maximum(minimum(residual - 1.0, explained * template_error), 1.0)
