"""Sorting a declaration's keys into sweeps, wires and values, at each point of its sweep."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from graphvision.errors import Problem, unknown
from graphvision.language import limits, model_weights
from graphvision.language.drafts import WEIGHTS, Wire
from graphvision.language.parse import Declaration, Document
from graphvision.language.sweeps import (
    Axes,
    Bundle,
    DeclarationError,
    Point,
    align,
    count_points,
    follow,
    points,
    referenced_name,
    suffix,
)
from graphvision.language.syntax import (
    Entries,
    Entry,
    Items,
    Scalar,
    Syntax,
    axis_label,
    from_python,
    listed,
    mentions,
)
from graphvision.node_type import NodeType
from graphvision.parameters import Supplied, wired_key
from graphvision.signature import RESERVED_KEYS, Parameter, Port


@dataclass
class Scope:
    """What the names in one document mean."""

    params: Mapping[str, Syntax]
    names: frozenset[str]  # inputs and nodes, whether or not they could be written out
    made: dict[str, Mapping[str, Bundle]]  # name -> output -> bundle
    doubtful: set[str] = field(default_factory=set)  # downstream of a fault: axes may be missing
    absent: frozenset[str] = frozenset()  # a nested pipeline's optional inputs that have no wire

    def is_reference(self, value: Syntax) -> bool:
        """Whether a value that stands in place of a number names an input or a node."""
        return not isinstance(value, Wire) and referenced_name(value) in self.names

    def reference(self, value: Syntax) -> Bundle | None:
        """Resolve a wire's text, or return None if the node that it names has an error."""
        name = referenced_name(value)
        if not isinstance(value, Scalar) or name is None:
            raise DeclarationError(value.position, "this takes the name of an input or a node")
        if name not in self.names:
            raise DeclarationError(
                value.position, unknown("input or node", name, sorted(self.names))
            )
        return follow(value, self.made[name]) if name in self.made else None


@dataclass(frozen=True)
class Interface:
    """The keys that a node, or a pipeline used as a node, takes."""

    ports: Mapping[str, Port]
    parameters: Mapping[str, Parameter]

    @classmethod
    def of(cls, target: NodeType | Document) -> "Interface":
        if isinstance(target, NodeType):
            settable = {n: p for n, p in target.parameters.items() if p.settable}
            for name in target.fit.parameters if target.fit else ():  # a file may supply these
                settable[name] = replace(settable[name], default=None)
            return cls(target.ports, settable)
        ports = {name: Port(name, (), name not in target.optional) for name in target.inputs}
        kinds = {name: str if _is_text(e.value) else float for name, e in target.params.items()}
        kinds.setdefault(WEIGHTS, str)
        return cls(ports, {name: Parameter(name, kind, None) for name, kind in kinds.items()})

    def wires_in(self, declaration: Declaration, scope: Scope) -> Iterator[tuple[str, Syntax]]:
        """Each (key, reference). A name given for a number wires that parameter."""
        for key, entry in declaration.arguments.items():
            value = substitute(entry.value, scope.params, strict=False)
            if key in self.ports:
                yield from ((key, item) for item in listed(value))
            elif key in self.parameters and self.parameters[key].numeric:
                yield from [(key, value)] if scope.is_reference(value) else []
            elif key in self.parameters and self.parameters[key].supplied is Supplied.WEIGHTS:
                yield from _wires_among(key, model_weights.leaves(value), scope)
        for axis, entry in declaration.sweeps.items():
            if axis in self.parameters and self.parameters[axis].numeric:
                values = listed(substitute(entry.value, scope.params, strict=False))
                yield from _wires_among(axis, values, scope)


def _wire_key(key: str, value: Syntax) -> str:
    return f"{key}:{axis_label(value)}"


def _wires_among(key: str, values: Iterable[Syntax], scope: Scope) -> Iterable[tuple[str, Syntax]]:
    """The wires among a parameter's several values, each under a key of its own."""
    return {_wire_key(key, value): value for value in values if scope.is_reference(value)}.items()


def needs_value(key: str) -> str:
    return f"{key!r} needs a value in every run, so it cannot take an optional input"


def _is_text(value: Syntax) -> bool:
    if not isinstance(value, Scalar) or value.is_null:
        return False
    return value.text[:1].isalpha()


def substitute(value: Syntax, variables: Mapping[str, Syntax], strict: bool = True) -> Syntax:
    """Replace each `$name`."""
    match value:
        case Items(items):
            value = replace(value, items=tuple(substitute(i, variables, strict) for i in items))
        case Entries(entries):
            filled = {k: substitute(e.value, variables, strict) for k, e in entries.items()}
            value = replace(value, entries={k: Entry(entries[k].key, filled[k]) for k in entries})
        case Scalar(text) if text.startswith("$"):
            if strict and text[1:] not in variables:
                raise DeclarationError(value.position, unknown("parameter", text[1:], variables))
            return variables.get(text[1:], value)
    if value.size > limits.VALUES:
        raise DeclarationError(value.position, f"more than {limits.VALUES:,} values, the limit")
    return value


class Arguments:
    """Resolves a declaration. An error in one key is reported, and does not stop the others."""

    def __init__(
        self, declaration: Declaration, interface: Interface, scope: Scope, problems: list[Problem]
    ) -> None:
        self.declaration, self.interface, self.scope = declaration, interface, scope
        self.problems = problems
        self.doubtful = False
        self.wired_keys: set[str] = set()
        self._check_keys()
        self.sources = self._follow_wires()
        self.axes = self._find_axes()

    def _report(self, error: DeclarationError) -> None:
        if not self.doubtful:  # otherwise it may just be a result of an error upstream
            self.problems.append(error.problem)

    def _check_keys(self) -> None:
        declaration = self.declaration
        keys: dict[str, Port | Parameter] = {**self.interface.ports, **self.interface.parameters}
        mistakes = [e for key, e in declaration.arguments.items() if key not in keys]
        for axis, entry in declaration.sweeps.items():
            values = [argument.value for argument in declaration.arguments.values()]
            if any(mentions(value, axis) for value in values):
                continue
            if axis not in self.interface.parameters:
                mistakes.append(entry)
            elif axis in declaration.arguments:
                self.problems.append(Problem(entry.key.position, f"{axis!r} is both swept and set"))
        messages = [unknown("key", e.key.text, [*keys, *RESERVED_KEYS]) for e in mistakes]
        self.problems += map(Problem, [entry.key.position for entry in mistakes], messages)
        for name, key in keys.items():
            given = declaration.arguments.get(name) or declaration.sweeps.get(name)
            absent = not given or (isinstance(key, Port) and not listed(given.value))
            suggested = any(f"mean {name!r}" in message for message in messages)
            if key.required and absent and not suggested:
                message = f"node {declaration.name!r} needs {name!r}"
                self.problems.append(Problem(declaration.position, message))

    def _follow_wires(self) -> dict[str, list[tuple[Scalar, Bundle]]]:
        sources: dict[str, list[tuple[Scalar, Bundle]]] = {}
        for key, reference in self.interface.wires_in(self.declaration, self.scope):
            self.wired_keys.add(key)
            port = self.interface.ports.get(key)
            if referenced_name(reference) in self.scope.absent:
                if not port or port.required:
                    self.problems.append(Problem(reference.position, needs_value(key)))
                continue
            upstream_fault = referenced_name(reference) in self.scope.doubtful
            try:
                bundle = self.scope.reference(reference)
                if key in sources and not self._gathers(key):
                    raise DeclarationError(
                        reference.position, f"{key!r} takes one wire, not a list"
                    )
            except DeclarationError as error:
                self.problems += [] if upstream_fault else [error.problem]
                bundle = None
            self.doubtful |= bundle is None or upstream_fault
            if bundle and isinstance(reference, Scalar):
                sources.setdefault(key, []).append((reference, bundle))
        return sources

    def _gathers(self, key: str) -> bool:
        return key in self.interface.ports and self.interface.ports[key].gathers

    def _find_axes(self) -> Axes:
        own = {axis: self._sweep(entry) for axis, entry in self.declaration.sweeps.items()}
        bundles = [(key, bundle) for key, pairs in self.sources.items() for _, bundle in pairs]
        self.gathered_axes: dict[str, dict[str, Syntax]] = {}
        for key, bundle in bundles:
            for axis, values in bundle.axes.items() if self._gathers(key) else ():
                self.gathered_axes.setdefault(axis, {}).update(values)
        self.over = self._over()
        inherited = [
            {a: v for a, v in bundle.axes.items() if not (self._gathers(key) and a in self.over)}
            for key, bundle in bundles
        ]
        return align([*inherited, own], self.declaration.position)

    def _sweep(self, entry: Entry) -> dict[str, Syntax]:
        values = listed(substitute(entry.value, self.scope.params))
        labelled = {axis_label(value): value for value in values}
        if not values or len(labelled) < len(values):
            fault = "repeats a value" if values else "has no values"
            position = values[0].position if values else entry.value.position
            raise DeclarationError(position, f"the sweep over {entry.key.text!r} {fault}")
        return labelled

    def _over(self) -> set[str]:
        if self.declaration.over is None:
            return set(self.gathered_axes)
        named = listed(substitute(self.declaration.over, self.scope.params))
        for value in named:
            if (axis := axis_label(value)) not in self.gathered_axes:
                message = unknown("axis to gather", axis, self.gathered_axes)
                self._report(DeclarationError(value.position, message))
                self.doubtful = True
        return set(map(axis_label, named))

    def count_wires(self) -> int:
        """How many wires one instance has."""
        return sum(
            count_points(self._gathered(key, bundle))
            for key, pairs in self.sources.items()
            for _, bundle in pairs
        )

    def _gathered(self, key: str, bundle: Bundle) -> Axes:
        return {a: v for a, v in bundle.axes.items() if self._gathers(key) and a in self.over}

    def _members(self, key: str) -> Iterator[tuple[Scalar, Bundle, Point]]:
        for reference, bundle in self.sources.get(key, []):
            for member in points(self._gathered(key, bundle)):
                yield reference, bundle, member

    def wires_at(self, point: Point, ports: bool = True) -> dict[str, list[Wire]]:
        """The wires into the ports, or else those into parameters."""
        return {
            key: [
                Wire(reference.text, reference.position, ref=bundle.at({**point, **member}))
                for reference, bundle, member in self._members(key)
            ]
            for key in self.sources
            if (key in self.interface.ports) == ports
        }

    def values_at(self, point: Point) -> dict[str, Syntax]:
        """The parameters' values, without those that have errors. A wired one is a `Wire`."""
        wires = {key: found[0] for key, found in self.wires_at(point, ports=False).items()}
        here = {axis: self.axes[axis][label] for axis, label in point.items()}
        values: dict[str, Syntax] = {
            axis: wires.get(_wire_key(axis, here[axis]), here[axis])
            for axis in self.declaration.sweeps
            if axis in self.interface.parameters
        }
        for key, entry in self.declaration.arguments.items():
            if key not in self.interface.parameters or key in self.wired_keys:
                continue
            try:
                values[key] = value = substitute(entry.value, {**self.scope.params, **here})
                if self.interface.parameters[key].supplied is Supplied.WEIGHTS:
                    values |= self._weights(key, value, wires)
            except DeclarationError as error:
                self._report(error)
                values.pop(key, None)
        return values | {
            key: wire for key, wire in wires.items() if key in self.interface.parameters
        }

    def _listed_members(self) -> list[tuple[str, Point]]:
        """The source and the gathered coordinates of each value on the first list port."""
        port = next(filter(self._gathers, self.interface.ports), "")
        return [(reference.text, member) for reference, _, member in self._members(port)]

    def gathered_names(self) -> list[str]:
        return [source + suffix(member) for source, member in self._listed_members()]

    def _weights(self, key: str, stated: Syntax, wires: Mapping[str, Wire]) -> dict[str, Syntax]:
        """The product of the numbers stated for each model, and a further key for each wire."""
        members = self._listed_members()
        if not isinstance(stated, Entries) and not listed(stated):
            return {}
        weights, wired = [1.0] * len(members), dict[str, Syntax]()
        for name, value, chosen in model_weights.factors(stated, members, self.gathered_axes):
            wire = value if isinstance(value, Wire) else wires.get(_wire_key(key, value))
            if wire:
                wired[wired_key(key, name, chosen)] = wire
            for index in () if wire else chosen:
                weights[index] *= model_weights.number(value)
        if not any(weights):
            raise DeclarationError(stated.position, "every weight is 0; one has to be above 0")
        return {key: from_python(weights, stated.position), **wired}
