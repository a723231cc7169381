"""A user's nodes for volumes."""

from scipy import ndimage

from graphvision import Image, LabelMap, Map, Mask, label_blocks, node


@node(halo=1, dims=3)
def box_maximum(image: Image) -> Map:
    return Map(ndimage.maximum_filter(image.grey(), 3))


@node(halo=1)
def plane_minimum(values: Map) -> Map:
    assert values.values.ndim == 2
    return Map(ndimage.minimum_filter(values.values, 3))


@node(samples=True, dims=(2, 3))
def components(mask: Mask) -> LabelMap:
    return label_blocks(lambda part: LabelMap(ndimage.label(part.values)[0]), mask, margin=1)
