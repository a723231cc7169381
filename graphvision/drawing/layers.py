"""A picture with its legend, kept apart from the image that it may lie over."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from graphvision.drawing.colours import ColourBar
from graphvision.drawing.marks import Marks, draw_marks
from graphvision.tensors.base import Array

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels, marks on them, and what their colours mean.

    Attributes:
        samples: 8-bit RGB, (H, W, 3), or 8-bit indices into `palette`, (H, W).
        palette: RGB, or RGBA for an overlay, which lets `background` show through.
        key: The colour of each label.
        note: The legend in words, where neither `bar` nor `key` says it all.
    """

    samples: Array
    palette: Array | None = None
    background: Array | None = None
    marks: Marks | None = None
    bar: ColourBar | None = None
    key: Mapping[str, str] = field(default_factory=dict)
    note: str = ""

    def layer(self) -> "Image":
        """The samples alone. With a palette, they encode several times faster than RGB."""
        from PIL import Image

        layer = Image.fromarray(np.ascontiguousarray(self.samples))
        if self.palette is not None:
            layer.putpalette(self.palette.tobytes(), "RGBA"[: self.palette.shape[1]])
        return layer

    @property
    def pixels(self) -> Array:
        return np.array(self.flattened())

    def flattened(self) -> "Image":
        """All the layers as 8-bit RGB, over black where there is no background."""
        from PIL import Image

        if self.palette is None:
            flat = self.layer()
        elif self.palette.shape[1] == 3:
            flat = self.layer().convert("RGB")
        else:
            overlay, under = self.layer().convert("RGBA"), self.background
            flat = Image.new("RGB", overlay.size) if under is None else Image.fromarray(under)
            flat.paste(overlay, mask=overlay)
        if self.marks:
            draw_marks(self.marks, flat)
        return flat
