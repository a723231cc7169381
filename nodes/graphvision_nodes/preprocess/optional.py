"""Choosing by whether a run has an optional input."""

from collections.abc import Iterable
from typing import Any, TypeVar

from graphvision import Image, LabelMap, node

Value = TypeVar("Value", Image, LabelMap)


@node(samples=True, dims=(2, 3))
def if_given(
    otherwise: Iterable[Value], given: Image | None = None, then: Iterable[Image | LabelMap] = ()
) -> Value:
    """One of two images or label maps, by whether the run has an optional input.

    Args:
        otherwise: The result if the input is left out, which is computed only then.
        given: The optional input.
        then: The result if the input is there, which is computed only then. By default it is the
            input itself.
    """
    result: Any = next(iter(otherwise)) if given is None else next(iter(then), given)
    chosen: Value = result
    return chosen
