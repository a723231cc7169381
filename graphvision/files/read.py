"""Reading image files."""

from os import PathLike

import numpy as np

from graphvision.errors import InputError
from graphvision.tensors.image import Image


def read_image(path: str | PathLike[str]) -> Image:
    """Read a picture's stored samples, upright."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with Pillow.open(path) as stored:
            picture = ImageOps.exif_transpose(stored)
            if picture.mode not in ("1", "L", "I", "I;16", "F", "RGB", "RGBA"):
                picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
            return Image.convert(np.asarray(picture))
    except OSError as error:
        raise InputError(f"{path}: {error}") from error
