"""A trained network with its middle layers in 8-bit integers, which runs about twice as fast.

The first and last convolutions stay in floats. In between, pixels are bytes with channels last.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from graphvision import Array

_RUNTIME = "com.microsoft"  # ONNX Runtime's own operators
_KNOWN = {"Conv", "Relu", "Add", "Resize", "DepthToSpace"}
# AVX2 adds two products of bytes in 16 bits, which a weight of 8 bits would overflow.
_LARGEST_WEIGHT = 63
_RARE = 1e-3  # the share of a channel's values that may be clipped
_EQUALISED = 0.5  # how far channels are brought to one range; the rest is left to the weights
_DAMPING = 0.01
_QUIET = 0, 0, 0.03, 0.1, 0.1, 0.3, 0.3


class _Coding(NamedTuple):
    """A byte b of channel c stands for (b − zero) × step × gains[c]."""

    gains: Array
    step: float
    zero: int

    @property
    def steps(self) -> Array:
        return np.asarray(self.gains * self.step)


def _activations(model: Any, images: Sequence[Array]) -> dict[str, Array]:
    """Every value in the network, as (images, channels, H, W)."""
    import onnxruntime

    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    names = [node.output[0] for node in model.graph.node]
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names[:-1]))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options)
    runs = [session.run(names, {model.graph.input[0].name: each[None]}) for each in images]
    return {name: np.concatenate(each) for name, *each in zip(names, *runs, strict=True)}


def _twins(weight: Array) -> Array:
    """(channels, channels): which have the same weights, in some order and but for their signs."""
    sizes = np.sort(abs(weight).reshape(len(weight), -1))
    return np.asarray(np.isclose(sizes[:, None], sizes, 1e-5, 1e-7).all(2))


def _codings(
    nodes: Sequence[Any], weights: dict[str, Array], values: dict[str, Array]
) -> dict[str, _Coding]:
    """Values that are added to each other have the same gains, and so do twins."""
    groups = {name: {name} for name in values}
    for node in nodes:
        if node.op_type in ("Relu", "Add", "Resize"):
            joined = set().union(*(groups.get(name, ()) for name in [*node.input, *node.output]))
            groups |= dict.fromkeys(joined, joined)
    ends = {
        name: np.quantile(value.swapaxes(0, 1).reshape(value.shape[1], -1), [_RARE, 1 - _RARE], 1)
        for name, value in values.items()
    }
    twins = {
        node.output[0]: _twins(weights[node.input[1]]) for node in nodes if node.op_type == "Conv"
    }
    codings = {}
    for name, group in groups.items():
        sizes = np.max([ends[each][1] for each in group], 0)
        for each in group & twins.keys():
            sizes = (twins[each] * sizes).max(1)
        gains = sizes.clip(0.02 * sizes.max() + 1e-6) ** _EQUALISED
        low, high = min((ends[name][0] / gains).min(), 0), max((ends[name][1] / gains).max(), 1e-6)
        step = float(high - low) / 255
        codings[name] = _Coding(gains, step, round(-low / step))
    return codings


class _Writer:
    """Rewrites the nodes of a graph one by one."""

    def __init__(self, model: Any, images: Sequence[Array]) -> None:
        self.weights = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
        self.values = _activations(model, images)
        self.codings = _codings(model.graph.node, self.weights, self.values)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, to: str = "", **attributes: Any) -> str:
        """Inputs that are not names become constants."""
        names = []
        for each in inputs:
            if not isinstance(each, str):
                self.constants.append(numpy_helper.from_array(each, f"c{len(self.constants)}"))
            names.append(each if isinstance(each, str) else self.constants[-1].name)
        to = to or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [to], **attributes))
        return to

    def scale(self, name: str) -> tuple[Array, Array]:
        coding = self.codings[name]
        return np.array(coding.step, np.float32), np.array(coding.zero, np.uint8)

    def _parts(self, node: Any, to: str | None) -> tuple[Array, Array, dict[str, Any]]:
        """A convolution's weights and biases between values without their gains, and settings."""
        weight, bias = (self.weights[name] for name in node.input[1:])
        before = self.codings[node.input[0]].gains if node.input[0] in self.codings else 1.0
        after = self.codings[to].gains if to else np.ones(len(bias))
        weight = weight * (before / after[:, None])[..., None, None]
        settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        return weight.astype(np.float32), (bias / after).astype(np.float32), settings

    def first(self, node: Any, to: str) -> None:
        weight, bias, settings = self._parts(node, to)
        floats = self.add("Conv", node.input[0], weight, bias, **settings)
        floats = self.add("Transpose", floats, perm=[0, 2, 3, 1])
        self.add("QuantizeLinear", floats, *self.scale(to), to=to)

    def last(self, node: Any) -> None:
        weight, bias, settings = self._parts(node, None)
        floats = self.add("DequantizeLinear", node.input[0], *self.scale(node.input[0]))
        floats = self.add("Transpose", floats, perm=[0, 3, 1, 2])
        self.add("Conv", floats, weight, bias, to=node.output[0], **settings)

    def convolve(self, node: Any, to: str) -> None:
        weight, bias, settings = self._parts(node, to)
        source, coding = node.input[0], self.codings[node.input[0]]
        steps = abs(weight).max((1, 2, 3)).clip(1e-9) / _LARGEST_WEIGHT
        exact = weight.reshape(len(weight), -1) / steps[:, None]
        seen = self.values[source] / coding.gains[:, None, None].astype(np.float32)
        if _twins(weight).sum() > len(weight):  # making up for errors would break the symmetry
            whole = np.rint(exact)
        else:
            windows = np.lib.stride_tricks.sliding_window_view(seen, weight.shape[2:], (2, 3))
            windows = np.moveaxis(windows[:, :, ::3, ::3], 1, 3).reshape(-1, weight[0].size)
            whole = _rounded(exact, np.cov(windows.T))
        alike = coding.gains[:, None] == coding.gains
        means = (alike @ seen.mean((0, 2, 3)) / alike.sum(1)).repeat(weight[0, 0].size)
        bias = bias / steps + (exact - whole) @ means
        self.add(
            "QLinearConv",
            *(source, *self.scale(source)),
            *(whole.reshape(weight.shape).astype(np.int8), steps, np.zeros(len(steps), np.int8)),
            *self.scale(to),
            np.rint(bias / coding.step).clip(-1e9, 1e9).astype(np.int32),
            to=to, domain=_RUNTIME, channels_last=1, **settings,
        )  # fmt: skip

    def sum(self, node: Any, to: str) -> None:
        terms = (each for name in node.input for each in (name, *self.scale(name)))
        self.add("QLinearAdd", *terms, *self.scale(to), to=to, domain=_RUNTIME)

    def enlarge(self, node: Any, to: str) -> None:
        """Repeats each pixel and then each row, which is ten times as fast as `Resize` on bytes."""
        source = node.input[0]
        self.codings[to] = self.codings[source]
        wide = self.add("Concat", source, source, axis=3)
        shape = np.array([1, -1, 0, len(self.codings[to].gains)])
        self.add("Reshape", self.add("Concat", wide, wide, axis=2), shape, to=to)


def _rounded(weights: Array, covariance: Array) -> Array:
    """Whole numbers, with each error made up for by the later weights (Frantar et al., 2023)."""
    damped = covariance + (_DAMPING * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
    factor, weights = np.linalg.cholesky(np.linalg.inv(damped)).T, weights.astype(float)
    for i, row in enumerate(factor):
        whole = np.rint(weights[:, i]).clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        weights[:, i:] -= np.outer((weights[:, i] - whole) / row[i], row[i:])
    return np.rint(weights)


def quantised(model: bytes, images: Sequence[Array]) -> bytes | None:
    """The 8-bit form of a network from `GraphBuilder`, or None if it has other operators.

    Args:
        images: Typical inputs of one size, (channels, H, W), which set the range of each value.
    """
    source = onnx.load_from_string(model)
    nodes = [node for node in source.graph.node if node.op_type != "DepthToSpace"]
    if not {node.op_type for node in nodes} <= _KNOWN or images[0].ndim != 3:
        return None
    # A byte cannot be negative, so writing a result as its ReLU's bytes rectifies it.
    rectified = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Relu"}
    # Flat and nearly noiseless areas are rare in training, and drive some values furthest.
    quiet = [np.float32(gain) * image for gain, image in zip(_QUIET, images, strict=False)]
    writer = _Writer(source, [*images, *quiet])
    steps = {"Conv": writer.convolve, "Add": writer.sum, "Resize": writer.enlarge}
    for node in nodes[:-1]:
        if step := writer.first if node is nodes[0] else steps.get(node.op_type):
            step(node, rectified.get(node.output[0], node.output[0]))
    writer.last(nodes[-1])
    logits = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, [None] * 4)
    graph = helper.make_graph(
        writer.nodes, "network", source.graph.input, [logits], writer.constants
    )
    operators = [*source.opset_import, helper.make_opsetid(_RUNTIME, 1)]
    result = helper.make_model(graph, opset_imports=operators, ir_version=source.ir_version)
    return bytes(result.SerializeToString())
