"""Arithmetic on the numbers that wires carry."""

from graphvision import node


@node
def multiply(*, value: float, by: float) -> float:
    """The product of two numbers, such as a multiple of the estimated noise.

    Args:
        value: The number to multiply. It is usually a wire, such as `noise.sigma`.
        by: The factor to multiply it by.
    """
    return value * by
