"""The `@node` decorator, which makes a typed function available to pipelines."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar, overload

from graphvision.signature import (
    Parameter,
    Port,
    apply_rule,
    argument_names,
    frame_outputs,
    like_ports,
    read_signature,
)
from graphvision.tensors.base import Raster
from graphvision.tensors.evidence import Labels
from graphvision.tensors.explanation import Explanation

Function = TypeVar("Function", bound=Callable[..., Any])
HaloRule: TypeAlias = int | Callable[..., int]
LabelRule: TypeAlias = str | Labels | Callable[..., Labels]
ExplainRule: TypeAlias = Callable[..., Explanation]


class Batch(NamedTuple):
    """A form of a node that shares work between instances that differ only in one parameter.

    `function` takes the node's arguments, with a list for `parameter`, and returns a list.

    `folds_into` names an associative gathering node, such as "combine". Where nothing else reads
    the results, `function` is also given `weights`, one for each instance, and returns a list of
    one value: what that node would make of them. The results then never reach memory.
    """

    parameter: str
    function: Callable[..., Sequence[Any]]
    folds_into: str | None = None


class Fit(NamedTuple):
    """What `graphvision fit` can fit in a node. A function may be named, as "package.module:name",
    so that it is imported only when needed.

    Attributes:
        parameters: Those that a weights file fills. One with no default must be fitted or stated.
        fitter: Takes a `graphvision_nodes.fitting.Job`, and yields ever better values by parameter.
            Without it, the parameters are numbers that are tuned on the pipeline's outputs.
        effort: The node's share of the time, relative to other nodes.
        older: Reads a path in an earlier format of the node's own as a `WeightsFile`.
        needs_labels: False if the fitter learns from images alone. When that holds for every
            node that is fitted, no labels are read, and nothing is held out or scored.
        uses_all: True for a quick fitter of scarce labels. After the scoring, it is run again with
            the held-out examples too. The nodes after it are not tuned, because its evidence is
            too good at the labelled pixels.
        shared: True if the points of a sweep that differ only in their wires have one set of
            values, as one network serves every scale. They are then fitted together.
        inherited: False if a user's file that lacks the node means its defaults, and not the
            values of the shipped weights.
    """

    parameters: tuple[str, ...]
    fitter: str | Callable[..., Any] | None = None
    effort: float = 1.0
    older: str | Callable[..., Any] | None = None
    needs_labels: bool = True
    uses_all: bool = False
    shared: bool = False
    inherited: bool = True


def resolve(named: str | Callable[..., Any]) -> Callable[..., Any]:
    function: Callable[..., Any] = pkgutil.resolve_name(named) if isinstance(named, str) else named
    return function


@dataclass(frozen=True, eq=False)
class NodeType:
    """All that the engine knows of a node."""

    function: Callable[..., Any]
    ports: Mapping[str, Port]
    parameters: Mapping[str, Parameter]
    outputs: Mapping[str, type]
    halo: HaloRule | None
    labels: LabelRule | None
    check: Callable[..., object] | None
    batch: Batch | None
    samples: bool
    memory: int
    explain: ExplainRule | None = None
    fit: Fit | None = None
    compares: bool = False
    dims: tuple[int, ...] = (2,)
    ratios_of: str | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return " ".join(self.description.split("\n\n")[0].split())

    @property
    def role(self) -> str:
        """The group that the node belongs to, such as "detectors": its package's subpackage."""
        path = self.function.__module__.split(".")
        return path[1] if len(path) > 2 else "plug-in"

    @property
    def is_local(self) -> bool:
        return self.halo is not None

    @property
    def takes_film(self) -> bool:
        return any(port.is_film for port in self.ports.values())

    @cached_property
    def frame_outputs(self) -> frozenset[str]:
        """The outputs that give a value for each frame of the film that the node takes."""
        return frame_outputs(self.function)

    @cached_property
    def like_ports(self) -> Mapping[str, str]:
        """For each output whose type follows that of a port, the port's name."""
        return like_ports(self.function)

    def reach(self, parameters: Mapping[str, Any]) -> int:
        """The halo in pixels, for these values of the parameters."""
        return int(apply_rule(self.halo, parameters)) if callable(self.halo) else self.halo or 0


declared_nodes: dict[str, dict[str, NodeType]] = {}  # by name, then by the defining module


@overload
def node(function: Function, /) -> Function: ...
@overload
def node(
    *,
    halo: HaloRule | None = None,
    labels: LabelRule | None = None,
    check: Callable[..., object] | None = None,
    batch: Batch | None = None,
    samples: bool = False,
    memory: int = 0,
    explain: ExplainRule | None = None,
    fit: Fit | None = None,
    compares: bool = False,
    dims: int | tuple[int, ...] = 2,
    ratios_of: str | None = None,
) -> Callable[[Function], Function]: ...
def node(
    function: Callable[..., Any] | None = None,
    /,
    *,
    halo: HaloRule | None = None,
    labels: LabelRule | None = None,
    check: Callable[..., object] | None = None,
    batch: Batch | None = None,
    samples: bool = False,
    memory: int = 0,
    explain: ExplainRule | None = None,
    fit: Fit | None = None,
    compares: bool = False,
    dims: int | tuple[int, ...] = 2,
    ratios_of: str | None = None,
) -> Any:
    """Make a typed function a node, named after it. The function itself is returned unchanged.

    Positional arguments are ports, keyword-only ones are parameters, and a `NamedTuple` result
    gives several outputs. A port of type `Film[...]` sees every frame of a time stack, and such a
    node returns one result, or an `Iterator[...]` with one for each frame.

    A rule below may be a function of any parameters, by name; in `labels` and `check` a port's
    name stands for the labels on its wire, and an optional port with no wire takes the rule's own
    default.

    Args:
        halo: How many pixels the node reads around each one. With it, the node runs tile by tile
            on threads and returns rasters of its inputs' size. Without it, it sees whole images.
        labels: The labels of the result: a tuple of them, or the name of the port that has the
            same ones. Without it, labels downstream are checked only when the pipeline runs.
        check: Raises `ValueError` for parameters or labels that do not go together.
        batch: A form that computes several instances of a sweep at once.
        samples: A node without a halo that reads its rasters only in parts, so that they can stay
            on disk: by `crop`, `read_blocks`, `label_blocks` or `map_objects`.
        memory: The bytes a pixel that a node without a halo needs, if that is over four times its
            inputs and outputs. A run that would not fit is refused at the start.
        explain: Tells the viewer why one pixel came out as it did. It takes any ports and
            parameters by name, `result`, and `pixel`, the `Region` that rasters are cropped to.
            Without it, the viewer lists the values of the inputs and outputs there.
        fit: The parameters that `graphvision fit` fits, and how.
        compares: The node weighs its likelihoods against each other, so `check` refuses those of
            different images.
        dims: How many spatial axes the node takes: 2, 3, or (2, 3) for either. A node with 3 makes
            its pipeline take z-stacks as volumes, and its halo holds along z too. There, a node
            with 2 and a halo runs on each plane.
        ratios_of: The port whose label ratios and prior the result has, if one wire goes there.
            A reader that takes any `Evidence` gets that wire, so the node runs only if its density
            is used.
    """

    def declare(function: Function) -> Function:
        declared = NodeType(
            function,
            *read_signature(function),
            halo,
            labels,
            check,
            batch,
            samples,
            memory,
            explain,
            fit,
            compares,
            tuple(sorted(dims)) if isinstance(dims, tuple) else (dims,),
            ratios_of,
        )
        _check_rules(declared)
        # Defining a node again in the same module, as notebooks do, replaces it.
        declared_nodes.setdefault(declared.name, {})[function.__module__] = declared
        return function

    return declare(function) if function else declare


def _check_rules(node: NodeType) -> None:
    known = {*node.parameters, *node.ports}
    named = [(node.halo, set(node.parameters)), (node.labels, known), (node.check, known)]
    named.append((node.explain, {*known, "result", "pixel"}))
    for rule, allowed in named:
        if callable(rule) and (strangers := set(argument_names(rule)) - allowed):
            raise TypeError(f"{node.name}: a rule takes {sorted(strangers)}, which it cannot have")
    if node.fit and (strangers := set(node.fit.parameters) - node.parameters.keys()):
        raise TypeError(f"{node.name}: `fit` names {sorted(strangers)}, which are no parameters")
    if node.dims not in ((2,), (3,), (2, 3)):
        raise TypeError(f"{node.name}: `dims` is 2, 3 or (2, 3)")
    for option, port in ("labels", node.labels), ("ratios_of", node.ratios_of):
        if isinstance(port, str) and port not in node.ports:
            raise TypeError(f"{node.name}: `{option}` names {port!r}, which is no port")
    if node.takes_film and (node.is_local or node.batch):
        raise TypeError(f"{node.name}: a node that takes a Film has no halo and no batch")
    if node.frame_outputs and not node.takes_film:
        raise TypeError(f"{node.name}: only a node that takes a Film can return an Iterator")
    if node.is_local and not all(issubclass(kind, Raster) for kind in node.outputs.values()):
        raise TypeError(f"{node.name}: a node with a halo returns only rasters")
