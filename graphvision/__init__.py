"""A dataflow framework for probabilistic low-level vision.

The public names are listed in `__init__.pyi`, and each is imported when first used.
"""

import lazy_loader

from graphvision.display import Displayed

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _show(value: object) -> dict[str, object]:
    from graphvision.drawing.notebook import show

    return show(value)


Displayed.renderer = _show
