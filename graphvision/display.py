"""The hook through which a notebook draws a value, so that the core need not import `drawing`."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    """A value that Jupyter shows as a picture or a table.

    Attributes:
        renderer: Gives a value's forms by MIME type. The package's `__init__` sets it.
    """

    renderer: ClassVar[Callable[[object], dict[str, Any]]]

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        return Displayed.renderer(self)
