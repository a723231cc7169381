"""Arithmetic on the numbers that wires carry."""

from graphvision import node


@node
def multiply(*, value: float, by: float) -> float:
    """The product of two numbers, such as a multiple of the estimated noise.

    Args:
        value: Usually a wire, as in `noise.sigma`.
        by: The factor.
    """
    return value * by
