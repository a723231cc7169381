"""Single pixels that a sensor got wrong."""

from graphvision import Image, PositiveFloat, node


@node(halo=1)
def remove_hot_pixels(image: Image, *, margin: PositiveFloat = 6.0) -> Image:
    """Replace each lone outlier by the middle of its eight neighbours' range.

    A pixel is one if it lies beyond that range by twice the range's width and `margin` more.
    Optics spread even a point of light over its neighbours, so a real spot stays.

    Args:
        margin: In the image's units; the default suits a standardised image.
    """
    from graphvision_nodes.preprocess._hot_pixels import repaired

    return image.with_channels(repaired(image.floats(), margin))
