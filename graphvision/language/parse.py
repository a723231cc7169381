"""Parse: from syntax to the sections of a pipeline."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from graphvision.errors import PipelineError, Position, Problem, unknown
from graphvision.language.syntax import Entries, Entry, Scalar, Syntax, mentions, number_label
from graphvision.signature import RESERVED_KEYS

VERSION = 1
SECTIONS = ("version", "description", "dims", "inputs", "params", "nodes", "outputs")
DIMS = {"2": (2,), "3": (3,), "auto": (2, 3)}
OPTIONAL = "optional "  # before the type of an input that may be left out
NAME = r"[^\W\d][\w-]*"


@dataclass(frozen=True)
class Declaration:
    """One entry under `nodes`, before sweeps are written out."""

    name: str
    position: Position
    use: Scalar | None  # None if it is missing or invalid
    sweeps: Mapping[str, Entry]
    over: Syntax | None
    arguments: Mapping[str, Entry]


@dataclass(frozen=True)
class Document:
    syntax: Entries
    description: str
    inputs: Mapping[str, Entry]
    params: Mapping[str, Entry]
    nodes: Mapping[str, Declaration]
    outputs: Mapping[str, Entry]
    optional: frozenset[str]  # the inputs that may be left out
    dims: tuple[int, ...] = ()  # as stated

    def reads_param(self, name: str) -> bool:
        """Whether any node says `$name`."""
        return mentions(self.syntax.get("nodes") or Entries({}, self.syntax.position), name)


def parse(syntax: Syntax, problems: list[Problem]) -> Document:
    if not isinstance(syntax, Entries):
        message = "a pipeline is a mapping with `inputs`, `nodes` and `outputs`"
        raise PipelineError([*problems, Problem(syntax.position, message)])
    version = syntax.get("version")
    if version and not (isinstance(version, Scalar) and number_label(version.text) == str(VERSION)):
        message = f"this release reads pipelines of version {VERSION} only"
        raise PipelineError([Problem(version.position, message)])
    for name, entry in syntax.entries.items():
        # Keys that start with "x-" are ignored, so that they can hold YAML anchors.
        if name not in SECTIONS and not name.startswith("x-"):
            problems.append(Problem(entry.key.position, unknown("section", name, SECTIONS)))
    inputs, params, nodes, outputs = (
        _named_entries(syntax.get(section), section, problems) for section in SECTIONS[3:]
    )
    if not outputs:
        problems.append(Problem(syntax.position, "a pipeline needs `outputs`"))
    for name in inputs.keys() & nodes.keys():
        problems.append(Problem(nodes[name].key.position, f"{name!r} is already an input's name"))
    optional = set()
    for name, entry in inputs.items():
        if isinstance(kind := entry.value, Scalar) and kind.text.startswith(OPTIONAL):
            optional.add(name)
            inputs[name] = Entry(entry.key, replace(kind, text=kind.text[len(OPTIONAL) :].strip()))
    for entry in outputs.values():
        if isinstance(entry.value, Scalar) and entry.value.text in optional:
            problems.append(Problem(entry.value.position, "an optional input cannot be an output"))
    description = syntax.get("description")
    return Document(
        syntax,
        description.text.strip() if isinstance(description, Scalar) else "",
        inputs,
        params,
        {name: _declaration(entry, problems) for name, entry in nodes.items()},
        outputs,
        frozenset(optional),
        _dims(syntax.get("dims"), params, problems),
    )


def _dims(
    value: Syntax | None, params: Mapping[str, Entry], problems: list[Problem]
) -> tuple[int, ...]:
    if isinstance(value, Scalar) and value.text.startswith("$") and value.text[1:] in params:
        value = params[value.text[1:]].value
    if value is None:
        return ()
    if not (isinstance(value, Scalar) and value.text in DIMS):
        problems.append(Problem(value.position, "`dims` is 2, 3 or auto"))
        return ()
    return DIMS[value.text]


def _named_entries(value: Syntax | None, title: str, problems: list[Problem]) -> dict[str, Entry]:
    if value is None or (isinstance(value, Scalar) and value.is_null):
        return {}
    if not isinstance(value, Entries):
        problems.append(Problem(value.position, f"`{title}` is a mapping, as in {{name: value}}"))
        return {}
    for name, entry in value.entries.items():
        if not re.fullmatch(NAME, name):
            message = f"{name!r} is no name: use letters, digits, _ and -, and no digit first"
            problems.append(Problem(entry.key.position, message))
    return dict(value.entries)


def _declaration(entry: Entry, problems: list[Problem]) -> Declaration:
    name, position, body = entry.key.text, entry.key.position, entry.value
    use = body.get("use") if isinstance(body, Entries) else None
    if not isinstance(body, Entries) or not isinstance(use, Scalar):
        problems.append(Problem(position, f"node {name!r} needs `use: NAME`, to say what it is"))
        return Declaration(name, position, None, {}, None, {})
    sweeps = _named_entries(body.get("for"), "for", problems)
    arguments = {key: value for key, value in body.entries.items() if key not in RESERVED_KEYS}
    return Declaration(name, position, use, sweeps, body.get("over"), arguments)
