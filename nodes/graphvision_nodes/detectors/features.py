"""Models of what a plain step does not explain, to combine with it under their own labels."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from graphvision import Image, Likelihood, OddInt, PositiveFloat, Probability, Tile, node
from graphvision_nodes.detectors.canvas import Blur, Canvas, Window
from graphvision_nodes.detectors.feature_bases import (
    LINE,
    SHADOW,
    SIDES,
    apexes,
    feature_labels,
    lines,
    occlusions,
    shadows,
    specialised,
)
from graphvision_nodes.detectors.generator import reach
from graphvision_nodes.detectors.ranges import TEMPLATE_ERROR, Levels, TemplateError, level_range

Orientations: TypeAlias = Annotated[int, Field(ge=2, le=16)]
ApexWindow: TypeAlias = Annotated[OddInt, Field(ge=3, le=11, json_schema_extra={"maximum": 11})]
Size: TypeAlias = Annotated[float, Field(ge=0.1, le=64)]
Sizes: TypeAlias = Annotated[list[Size], Field(min_length=1, max_length=8)] | None


@node(halo=reach, labels=lambda orientations, kind: feature_labels(orientations, kind))
def corner_model(
    image: Image,
    *,
    sigma: PositiveFloat,
    window: ApexWindow = 5,
    kind: Literal["corner", "junction"] = "corner",
    probability: Probability = 0.002,
    orientations: Annotated[int, Field(ge=2, le=8)] = 4,
    blur: Blur = 0.0,
    levels: Levels = None,
    template_error: TemplateError = TEMPLATE_ERROR,
    tile: Tile = None,
) -> Likelihood:
    """Likelihood of a corner between two flat regions, or of a junction of three.

    A pixel that touches the apex has the label "corner" or "junction", and one that an arm passes
    through "boundary/ANGLE".

    Args:
        image: Colour is averaged to grey.
        sigma: The noise's standard deviation, in the image's units.
        window: The same as that of the detector that it is combined with.
        kind: A corner has two arms, and a junction three, as a T or a Y.
        probability: That a pixel touches an apex.
        orientations: As in the plain detector's prior. The arms take twice as many directions.
        blur: The standard deviation of the lens's blur, in pixels.
        levels: The range over which each region's grey is uniform;
            the image's unless stated.
        template_error: As for `step_edge`.
    """
    levels = level_range(image, levels, sigma)
    canvas = Canvas(window, blur)
    model = specialised(
        apexes, kind, (kind,), canvas, orientations, probability, sigma, levels, template_error
    )
    return model.likelihood(image, tile)


@node(halo=reach, labels=lambda orientations: feature_labels(orientations, LINE))
def thin_line(
    image: Image,
    *,
    sigma: PositiveFloat,
    window: Window = 5,
    widths: Sizes = None,
    probability: Probability = 0.02,
    orientations: Orientations = 4,
    blur: Blur = 0.0,
    levels: Levels = None,
    template_error: TemplateError = TEMPLATE_ERROR,
    tile: Tile = None,
) -> Likelihood:
    """Likelihood of a light or dark line on a flat ground: "line/ANGLE" along its middle.

    Args:
        image: Colour is averaged to grey.
        sigma: The noise's standard deviation, in the image's units.
        window: The same as that of the detector that it is combined with.
        widths: In pixels, equally likely; 1 and 2 unless stated.
        probability: That a line passes through a pixel.
        orientations: As in the plain detector's prior.
        blur: The standard deviation of the lens's blur, in pixels.
        levels: The range over which the greys of line and ground are uniform;
            the image's unless stated.
        template_error: As for `step_edge`.
    """
    levels = level_range(image, levels, sigma)
    canvas, shape = Canvas(window, blur), tuple(widths or (1, 2))
    model = specialised(
        lines, shape, (LINE,), canvas, orientations, probability, sigma, levels, template_error
    )
    return model.likelihood(image, tile)


@node(halo=reach, labels=lambda orientations: feature_labels(orientations, SHADOW))
def shadow_edge(
    image: Image,
    *,
    sigma: PositiveFloat,
    window: Window = 5,
    penumbras: Sizes = None,
    probability: Probability = 0.05,
    orientations: Orientations = 4,
    levels: Levels = None,
    template_error: TemplateError = TEMPLATE_ERROR,
    tile: Tile = None,
) -> Likelihood:
    """Likelihood of a shadow's soft edge on a flat surface (§3.5.2): "shadow/ANGLE" within it.

    Softness is all that marks a shadow here, so an edge that is out of focus counts as one.

    Args:
        image: Colour is averaged to grey.
        sigma: The noise's standard deviation, in the image's units.
        window: The same as that of the detector that it is combined with.
        penumbras: Standard deviations in pixels of the edge's profile, lens included; 1.5 and 3
            unless stated. The label reaches that far to each side.
        probability: That a pixel lies in a penumbra.
        orientations: As in the plain detector's prior.
        levels: The range over which the lit and the shaded grey are uniform;
            the image's unless stated.
        template_error: As for `step_edge`.
    """
    levels = level_range(image, levels, sigma)
    canvas, shape = Canvas(window, 0), tuple(penumbras or (1.5, 3))
    model = specialised(
        shadows, shape, (SHADOW,), canvas, orientations, probability, sigma, levels, template_error
    )
    return model.likelihood(image, tile)


@node(halo=reach, labels=lambda orientations: feature_labels(orientations, *SIDES))
def occlusion_edge(
    image: Image,
    *,
    sigma: PositiveFloat,
    window: Window = 5,
    radii: Sizes = None,
    probability: Probability = 0.02,
    orientations: Orientations = 4,
    blur: Blur = 0.0,
    levels: Levels = None,
    template_error: TemplateError = TEMPLATE_ERROR,
    tile: Tile = None,
) -> Likelihood:
    """Likelihood of a rounded object's rim before a flat ground: the side of a cylinder (§3.4).

    The labels "boundary/ANGLE/left" and "boundary/ANGLE/right" say on which side the object lies,
    looking along the angle. The light may come from any direction.

    Args:
        image: Colour is averaged to grey.
        sigma: The noise's standard deviation, in the image's units.
        window: The same as that of the detector that it is combined with.
        radii: The objects' radii of curvature in pixels, equally likely; 10 unless stated.
        probability: That a rim passes through a pixel.
        orientations: As in the plain detector's prior.
        blur: The standard deviation of the lens's blur, in pixels.
        levels: The range over which the greys of object and ground are uniform;
            the image's unless stated.
        template_error: As for `step_edge`.
    """
    levels = level_range(image, levels, sigma)
    canvas, shape = Canvas(window, blur), (tuple(radii or (10,)), levels)
    model = specialised(
        occlusions, shape, SIDES, canvas, orientations, probability, sigma, levels, template_error
    )
    return model.likelihood(image, tile)
