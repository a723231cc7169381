"""A node's ports, parameters and outputs, as its function's signature declares them."""

import inspect
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter

from graphvision.parameters import Supplied
from graphvision.tensors.base import Raster, Tensor
from graphvision.tensors.film import Film

REQUIRED: Any = inspect.Parameter.empty
RESERVED_KEYS = ("use", "for", "over")


@dataclass(frozen=True)
class Port:
    """A positional argument, which takes a wire."""

    name: str
    types: tuple[type, ...]
    required: bool = True
    gathers: bool = False  # takes many values: list[...], Sequence[...] or Iterable[...]
    streams: bool = False  # Iterable[...]: each value is computed when the node asks for it
    is_film: bool = False  # Film[...]: takes the wire's value in every frame


@dataclass(frozen=True)
class Parameter:
    """A keyword-only argument, which takes a value."""

    name: str
    annotation: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @cached_property
    def supplied(self) -> Supplied | None:
        marks = getattr(self.annotation, "__metadata__", ())
        return next((mark for mark in marks if isinstance(mark, Supplied)), None)

    @property
    def settable(self) -> bool:
        return self.supplied in (None, Supplied.WEIGHTS)

    @cached_property
    def numeric(self) -> bool:
        """Whether it takes numbers, so that a name given for it must be a wire."""
        options = _options(self.annotation)
        return str not in options and (float in options or int in options)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(tuple[self.annotation], config=ConfigDict(allow_inf_nan=False))  # type: ignore[name-defined]

    def validate(self, value: Any) -> Any:
        """Convert a value to the declared type, or raise pydantic's `ValidationError`."""
        return self.adapter.validate_python((value,))[0]


def _options(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, without their constraints."""
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, types.UnionType):
        return tuple(option for member in get_args(annotation) for option in _options(member))
    if isinstance(annotation, TypeVar) and annotation.__constraints__:
        return annotation.__constraints__
    return (annotation,)


def _wire_type(annotation: Any, place: str) -> type:
    if isinstance(annotation, type) and issubclass(annotation, Tensor | float | int):
        return annotation
    raise TypeError(f"{place} must be a tensor type, float or int, not {annotation!r}")


def _port(name: str, annotation: Any, required: bool, place: str) -> Port:
    options = [option for option in _options(annotation) if option is not type(None)]
    container = get_origin(options[0])
    gathers = container in (list, Sequence, Iterable)
    members = _options(get_args(options[0])[0]) if gathers or container is Film else options
    place = f"{place}: port {name!r} (parameters go after `*`)"
    kinds = tuple(_wire_type(member, place) for member in members)
    return Port(name, kinds, required, gathers, container is Iterable, container is Film)


def read_signature(
    function: Callable[..., Any],
) -> tuple[dict[str, Port], dict[str, Parameter], dict[str, type]]:
    """Ports, parameters and outputs. The only output of a node has the name ""."""
    place = function.__name__
    hints = get_type_hints(function, include_extras=True)
    arguments = inspect.signature(function).parameters
    if missing := [name for name in [*arguments, "return"] if name not in hints]:
        raise TypeError(f"{place}: annotate {', '.join(missing)}")
    ports, parameters = {}, {}
    for name, argument in arguments.items():
        if name in RESERVED_KEYS:
            raise TypeError(f"{place}: {name!r} is a word of the pipeline language")
        if argument.kind is argument.KEYWORD_ONLY:
            parameters[name] = Parameter(name, hints[name], argument.default)
        elif argument.kind is argument.POSITIONAL_OR_KEYWORD:
            ports[name] = _port(name, hints[name], argument.default is REQUIRED, place)
        else:
            raise TypeError(f"{place}: {name!r} must be a plain or keyword-only argument")
    outputs = {}
    for name, annotation in _results(function).items():
        kind = get_args(annotation)[0] if name in frame_outputs(function) else annotation
        is_like_port = name in like_ports(function)
        outputs[name] = Raster if is_like_port else _wire_type(kind, f"{place}: an output")
    return ports, parameters, outputs


def _results(function: Callable[..., Any]) -> dict[str, Any]:
    result = get_type_hints(function)["return"]
    return get_type_hints(result) if hasattr(result, "_fields") else {"": result}


def frame_outputs(function: Callable[..., Any]) -> frozenset[str]:
    """The outputs that are declared as `Iterator[...]`, and so give a value for each frame."""
    results = _results(function).items()
    return frozenset(name for name, kind in results if get_origin(kind) in (Iterator, Iterable))


def like_ports(function: Callable[..., Any]) -> dict[str, str]:
    """For each output that is declared as a `TypeVar`, the first port that has the same one."""
    arguments = [pair for pair in get_type_hints(function).items() if pair[0] != "return"]
    return {
        output: name
        for output, kind in _results(function).items()
        for name, annotation in reversed(arguments)
        if isinstance(kind, TypeVar) and annotation in (kind, Iterable[kind])  # type: ignore[valid-type]
    }


@cache
def argument_names(rule: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(rule).parameters)


@cache
def rule_defaults(rule: Callable[..., Any]) -> dict[str, Any]:
    """What a rule takes for an optional port that has no wire."""
    arguments = inspect.signature(rule).parameters
    return {name: each.default for name, each in arguments.items() if each.default is not REQUIRED}


def apply_rule(rule: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    """Call a function such as a node's `halo` with the values that it names."""
    return rule(**{name: values[name] for name in argument_names(rule)})
