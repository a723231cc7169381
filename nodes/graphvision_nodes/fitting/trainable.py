"""An ONNX graph as a PyTorch module, so that one stored form is both run and trained."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from graphvision import InputError
from graphvision_nodes.fitting.graphs import INPUT

_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Relu": lambda x: functional.relu(x),
    "Abs": torch.abs,
    "Add": torch.add,
    "Mul": torch.mul,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Resize": lambda x, scales, **_: functional.interpolate(x, scale_factor=scales[2:].tolist()),
    "DepthToSpace": lambda x, blocksize, **_: functional.pixel_shuffle(x, blocksize),
    "AveragePool": lambda x, kernel_shape, strides: functional.avg_pool2d(x, kernel_shape, strides),
}


def _attributes(node: Any) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


class _Convolution(nn.Module):
    """A convolution with optional batch normalisation, which `folded` merges into its weights."""

    def __init__(self, weight: Tensor, bias: Tensor, node: Any, normalised: bool) -> None:
        super().__init__()
        self.shape, dimensions = weight.shape, weight.dim() - 2
        self.matrix = nn.Parameter(weight.flatten(1))  # the optimiser takes matrices
        self.bias = nn.Parameter(bias, requires_grad=not normalised)
        settings = _attributes(node)
        self.steps = settings["strides"], settings["pads"][:dimensions]
        self.convolve = functional.conv2d if dimensions == 2 else functional.conv3d
        kind = nn.BatchNorm2d if dimensions == 2 else nn.BatchNorm3d
        self.norm = kind(len(bias), momentum=0.05) if normalised else None
        self.is_new = True

    def forward(self, x: Tensor) -> Tensor:
        weight = self.matrix.view(self.shape)
        if self.norm is None:
            return self.convolve(x, weight, self.bias, *self.steps)
        x = self.convolve(x, weight, None, *self.steps)
        if self.is_new:
            self._match(x.detach().float().transpose(0, 1).flatten(1))
        normalised: Tensor = self.norm(x)
        return normalised

    def _match(self, responses: Tensor) -> None:
        """Start the normalisation as the identity, so that a trained network is kept as it is."""
        assert self.norm is not None
        variance, mean = torch.var_mean(responses, 1)
        state = {"running_mean": mean, "running_var": variance}
        if self.bias.any():  # a new network's biases are 0, and it learns faster from unit scale
            state |= {"weight": (variance + self.norm.eps).sqrt(), "bias": mean + self.bias}
        self.norm.load_state_dict(state, strict=False)
        self.is_new = False

    def folded(self) -> tuple[Tensor, Tensor]:
        matrix, bias = self.matrix.detach().clone(), self.bias.detach().clone()
        if self.norm is not None and not self.is_new:
            state = self.norm.state_dict()
            gain = state["weight"] / (state["running_var"] + self.norm.eps).sqrt()
            matrix, bias = matrix * gain[:, None], state["bias"] - gain * state["running_mean"]
        return matrix.view(self.shape), bias


class Trainable(nn.Module):
    """Runs a graph that `GraphBuilder` wrote.

    Args:
        batch_norm: Whether to normalise each convolution that a ReLU follows, while training.
    """

    def __init__(self, model: bytes, batch_norm: bool = True) -> None:
        super().__init__()
        self._model = onnx.load_from_string(model)
        graph = self._model.graph
        if others := {node.op_type for node in graph.node} - {"Conv", *_OPERATORS}:
            raise InputError(f"a network with {', '.join(sorted(others))} cannot be trained")
        self._constants = {
            each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer
        }
        rectified = {node.input[0] for node in graph.node if node.op_type == "Relu"}
        self._convolutions: dict[str, _Convolution] = {}
        for node in graph.node:
            if node.op_type == "Conv":
                weight, bias = (self._constants.pop(name) for name in node.input[1:])
                normalised = batch_norm and node.output[0] in rectified
                name = node.input[1].removesuffix(".weight")
                self._convolutions[name] = _Convolution(weight, bias, node, normalised)
        self.layers = nn.ModuleList(self._convolutions.values())
        self._steps = [(n.op_type, [*n.input], n.output[0], _attributes(n)) for n in graph.node]
        self.channels = graph.input[0].type.tensor_type.shape.dim[1].dim_value

    def forward(self, image: Tensor) -> Tensor:
        values = {INPUT: image, **{k: v.to(image.device) for k, v in self._constants.items()}}
        for operator, inputs, output, attributes in self._steps:
            if operator == "Conv":
                layer = self._convolutions[inputs[1].removesuffix(".weight")]
                values[output] = layer(values[inputs[0]])
            else:
                arguments = (values[name] for name in inputs if name)
                values[output] = _OPERATORS[operator](*arguments, **attributes)
        logits = values[self._model.graph.output[0].name]
        return functional.pixel_shuffle(logits, 2) if logits.shape[2] < image.shape[2] else logits

    def weights(self, folded: bool = False) -> dict[str, Tensor]:
        """The weights by their names in the graph: views to change in place, or folded copies."""
        found = {}
        for name, layer in self._convolutions.items():
            views = layer.matrix.data.view(layer.shape), layer.bias.data
            found[f"{name}.weight"], found[f"{name}.bias"] = layer.folded() if folded else views
        return found

    def gradients(self) -> dict[str, Tensor]:
        """Views of the gradients of `weights`, to change in place."""
        found = {}
        for name, layer in self._convolutions.items():
            for key, free, shape in ("weight", layer.matrix, layer.shape), ("bias", layer.bias, -1):
                if free.grad is not None:
                    found[f"{name}.{key}"] = free.grad.view(shape)
        return found

    def to_onnx(self, weights: dict[str, Tensor]) -> bytes:
        for each in self._model.graph.initializer:
            if each.name in weights:
                each.CopyFrom(numpy_helper.from_array(weights[each.name].cpu().numpy(), each.name))
        return bytes(self._model.SerializeToString())
