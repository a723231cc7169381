"""Writing convolutional networks as ONNX graphs, with random weights to start from."""

import math
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from graphvision import Array

INPUT = "image"


class Layer(NamedTuple):
    """A value in a network.

    Attributes:
        stride: How many input pixels lie between two of its cells.
        before: How many input pixels before a cell's first one the cell depends on.
        after: How many after it.
    """

    name: str
    channels: int
    stride: int = 1
    before: int = 0
    after: int = 0


class Untrained(NamedTuple):
    """A network's ONNX bytes, its reach in pixels, and the stride its input must divide by."""

    model: bytes
    reach: int
    stride: int


class GraphBuilder:
    """Adds layers one by one, and keeps track of how far each sees.

    A convolution called NAME has the weights `NAME.weight` and `NAME.bias`.
    """

    def __init__(self, channels: int, seed: int, dimensions: int = 2) -> None:
        self.input = Layer(INPUT, channels)
        self._dimensions, self._coarsest = dimensions, 1
        self._rng = np.random.default_rng(seed)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._summed: dict[str, Layer] = {}

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator.lower()}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, name: str, values: Array) -> str:
        self._constants.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def conv(
        self, name: str, x: Layer, channels: int, size: int = 3, stride: int = 1, relu: bool = True
    ) -> Layer:
        """A convolution with He's initial weights, padded so that it divides sides by `stride`."""
        shape, pad = (channels, x.channels, *[size] * self._dimensions), (size - 1) // 2
        spread = math.sqrt((2 if relu else 0.5) / math.prod(shape[1:]))
        made = self._add(
            "Conv",
            x.name,
            self._constant(f"{name}.weight", self._rng.normal(0, spread, shape)),
            self._constant(f"{name}.bias", np.zeros(channels)),
            pads=[pad] * 2 * self._dimensions,
            strides=[stride] * self._dimensions,
        )
        self._coarsest = max(self._coarsest, x.stride * stride)
        return Layer(
            self._add("Relu", made) if relu else made,
            channels,
            x.stride * stride,
            x.before + pad * x.stride,
            x.after + (size - 1 - pad) * x.stride,
        )

    def add(self, x: Layer, y: Layer) -> Layer:
        # ONNX Runtime fuses a sum into a convolution only if it is told that the shapes agree.
        self._summed |= {x.name: x, y.name: y}
        name = self._add("Add", x.name, y.name)
        return Layer(name, x.channels, x.stride, max(x.before, y.before), max(x.after, y.after))

    def relu(self, x: Layer) -> Layer:
        return x._replace(name=self._add("Relu", x.name))

    def enlarge(self, x: Layer) -> Layer:
        """Repeat each cell twice along each axis."""
        scales = self._constant(f"{x.name}.scales", np.array([1, 1] + [2] * self._dimensions))
        name = self._add(
            "Resize",
            *(x.name, "", scales),
            coordinate_transformation_mode="asymmetric",
            nearest_mode="floor",
        )
        return Layer(name, x.channels, x.stride // 2, x.before + x.stride // 2, x.after)

    def unfold(self, x: Layer) -> Layer:
        """Treats each four channels of the last layer as 2×2 pixels, which the caller shuffles."""
        return x._replace(before=x.before + x.stride // 2)

    def finish(self, logits: Layer) -> Untrained:
        def described(layer: Layer) -> Any:
            sides = (f"side{axis}/{layer.stride}" for axis in range(self._dimensions))
            shape: list[str | int] = ["batch", layer.channels, *sides]
            return helper.make_tensor_value_info(layer.name, TensorProto.FLOAT, shape)

        ends = [described(self.input)], [described(logits)]
        graph = helper.make_graph(
            self._nodes,
            "network",
            *ends,
            self._constants,
            value_info=list(map(described, self._summed.values())),
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        reach = max(logits.before, logits.after)
        return Untrained(model.SerializeToString(), reach, self._coarsest)


def unet(
    labels: int,
    seed: int,
    widths: tuple[int, ...] = (16, 32, 48, 64),
    depths: tuple[int, ...] = (1, 2, 1, 2),
) -> Untrained:
    """A U-Net for colour pictures whose finest level is at half size.

    Args:
        widths: The channels of each level. Multiples of 16 fill the processor's vectors.
        depths: How many convolutions follow the one that enters each level.
    """
    graph = GraphBuilder(3, seed)
    x, skips = graph.input, []
    for level, (width, depth) in enumerate(zip(widths, depths, strict=True)):
        x = graph.conv(f"down{level}", x, width, size=3 if level else 4, stride=2)
        for step in range(depth):
            x = graph.conv(f"encode{level}{step}", x, width)
        skips.append(x)
    for level, skip in reversed(list(enumerate(skips[:-1]))):
        x = graph.enlarge(graph.conv(f"up{level}", x, skip.channels, size=1, relu=False))
        x = graph.conv(f"decode{level}", graph.add(x, skip), skip.channels)
    return graph.finish(graph.unfold(graph.conv("logits", x, 4 * labels, size=1, relu=False)))
