"""What all generative detectors assume of the range of a sample and of their own templates."""

from typing import Annotated, TypeAlias

from pydantic import Field

from graphvision import Image, PositiveFloat

Levels: TypeAlias = PositiveFloat | None
TemplateError: TypeAlias = Annotated[float, Field(ge=0, le=100)]

TEMPLATE_ERROR = 0.3
_LEAST_RANGE = 8  # in units of the noise; eq. 7 holds only away from the ends of the range


def level_range(image: Image, levels: float | None, sigma: float) -> float:
    """The range over which a region's grey is uniform: as stated, or else the image's."""
    return levels or max(image.sample_range(), _LEAST_RANGE * sigma)
