"""Values that a user sets from outside the file: keywords of `load`, and `--set`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphvision.errors import PipelineError, Position, Problem, unknown
from graphvision.language.drafts import WEIGHTS
from graphvision.language.syntax import Entries, Entry, Items, Scalar, Syntax, from_python
from graphvision.language.yaml_text import read_yaml


def read_setting(setting: str) -> tuple[str, Syntax]:
    """Parse the `NAME=VALUE` of `--set` into a keyword and a value for `load`.

    The value is YAML, except that a list needs no brackets.
    """
    name, equals, text = setting.partition("=")
    position = Position(f"--set {setting}", Path.cwd())
    if not equals:
        raise PipelineError([Problem(position, "write NAME=VALUE, as in sigmas=4,8")])
    problems: list[Problem] = []
    values = _placed(read_yaml(f"[{text}]", position, problems), position)
    if problems or not isinstance(values, Items):
        raise PipelineError(problems or [Problem(position, "this is not a value")])
    return name.strip(), values.items[0] if len(values.items) == 1 else values


def _placed(value: Syntax, position: Position) -> Syntax:
    match value:
        case Items(items):
            return Items(tuple(_placed(item, position) for item in items), position)
        case Entries(entries):
            placed = {
                key: Entry(Scalar(key, position), _placed(entry.value, position))
                for key, entry in entries.items()
            }
            return Entries(placed, position)
    return replace(value, position=position)


def override(syntax: Syntax, values: Mapping[str, Any], problems: list[Problem]) -> Syntax:
    """Set params by name, and the arguments of nodes as `node.argument`."""
    for name, given in values.items():
        if not isinstance(syntax, Entries):
            break
        value = from_python(given, Position(f"parameter {name}", Path.cwd()))
        key, dot, argument = name.partition(".")
        title = "nodes" if dot else "params"
        section = syntax.get(title)
        if not isinstance(section, Entries):
            section = Entries({}, syntax.position)
        current = section.get(key)
        if current is None and name != WEIGHTS:
            kind = "node" if dot else "parameter"
            problems.append(Problem(value.position, unknown(kind, key, section.entries)))
        elif not dot:
            syntax = syntax.replacing(title, section.replacing(key, value))
        elif isinstance(current, Entries):
            changed = _with_argument(current, argument, value)
            syntax = syntax.replacing(title, section.replacing(key, changed))
    return syntax


def _with_argument(declaration: Entries, argument: str, value: Syntax) -> Entries:
    sweeps = declaration.get("for")
    if isinstance(sweeps, Entries) and argument in sweeps.entries:
        return declaration.replacing("for", sweeps.replacing(argument, value))
    return declaration.replacing(argument, value)
