"""Between YAML text and syntax."""

from pathlib import Path

import yaml

from graphvision.errors import PipelineError, Position, Problem
from graphvision.language import limits
from graphvision.language.syntax import Entries, Entry, Items, Scalar, Syntax

_CORE = "tag:yaml.org,2002:"
_ALLOWED_TAGS = {
    _CORE + name
    for name in ("str", "int", "float", "bool", "null", "timestamp", "value", "merge", "seq", "map")
}


def read_yaml(text: bytes | str, origin: Position, problems: list[Problem]) -> Syntax:
    """Read one document. Faults that leave the rest readable are added to `problems`."""
    if len(text) > limits.FILE_BYTES:
        raise PipelineError(
            [Problem(origin, f"longer than {limits.FILE_BYTES:,} bytes, the limit")]
        )
    reader = _Reader(origin, problems)
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise PipelineError([reader.explain(error)]) from None
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise PipelineError([Problem(origin, f"not UTF-8 or UTF-16 text: {reason}")]) from None
    except RecursionError:
        raise PipelineError([Problem(origin, _Reader.TOO_DEEP)]) from None
    return reader.read(root, 0) if root else Scalar("", origin)


class _Reader:
    TOO_DEEP = f"nested more than {limits.DEPTH} deep, the limit"

    def __init__(self, origin: Position, problems: list[Problem]) -> None:
        self.source, self.folder = origin.source, Path(origin.folder)
        self.problems = problems
        self.lines: list[str] = []
        self.count = 0

    def position(self, mark: yaml.Mark | None) -> Position:
        if mark is None:
            return Position(self.source, self.folder)
        if not self.lines:
            self.lines = (mark.buffer or "").rstrip("\0").lstrip("\ufeff").splitlines() or [""]
        text = self.lines[mark.line] if mark.line < len(self.lines) else ""
        return Position(self.source, self.folder, mark.line + 1, mark.column, text)

    def explain(self, error: yaml.MarkedYAMLError) -> Problem:
        position, problem = self.position(error.problem_mark), error.problem or ""
        if "'\\t'" in problem:
            return Problem(position, "a tab; YAML separates and indents with spaces")
        for number, line in enumerate(self.lines[: position.line], 1):
            if ":\xa0" in line or line.lstrip(" ").startswith("\xa0"):
                place = Position(self.source, self.folder, number, line.index("\xa0"), line)
                return Problem(place, "a non-breaking space, as from a web page; type a plain one")
        if "escape" in problem:
            return Problem(position, _BACKSLASH)
        context = error.context
        if context and error.context_mark and error.context_mark.line + 1 != position.line:
            context += f" that starts on line {error.context_mark.line + 1}"
        return Problem(
            position, f"not valid YAML: {problem}" + (f" ({context})" if context else "")
        )

    def read(self, node: yaml.Node, depth: int) -> Syntax:
        position = self.position(node.start_mark)
        self.count += 1
        if self.count > limits.VALUES:
            message = f"more than {limits.VALUES:,} values with aliases written out, the limit"
            raise PipelineError([Problem(position, message)])
        if depth > limits.DEPTH:
            raise PipelineError([Problem(position, self.TOO_DEEP)])
        if node.tag not in _ALLOWED_TAGS:
            self.report(position, f"the tag {node.tag.replace(_CORE, '!!')!r} is not allowed")
        if isinstance(node, yaml.SequenceNode):
            return Items(tuple(self.read(item, depth + 1) for item in node.value), position)
        if isinstance(node, yaml.MappingNode):
            return Entries(self.entries(node, depth + 1), position)
        style = getattr(node, "style", None)
        if style == '"' and depth > 1 and any(letter < " " for letter in node.value):
            self.report(position, _BACKSLASH)
        return Scalar(node.value, position, quoted=bool(style))

    def entries(self, node: yaml.Node, depth: int) -> dict[str, Entry]:
        own: dict[str, Entry] = {}
        merged: dict[str, Entry] = {}
        for key_node, value_node in node.value:
            key, value = self.read(key_node, depth), self.read(value_node, depth)
            if not isinstance(key, Scalar):
                self.report(key.position, "a key must be a name, not a list or mapping")
            elif key_node.tag == _CORE + "merge":
                for source in value.items if isinstance(value, Items) else [value]:
                    if isinstance(source, Entries):
                        merged = {**source.entries, **merged}
                    else:
                        self.report(key.position, "`<<` merges mappings only")
            elif key.text in own:
                first = own[key.text].key.position.line
                self.report(key.position, f"duplicate key {key.text!r}, first on line {first}")
            elif ":" in key.text and isinstance(value, Scalar) and not value.text:
                name, _, text = key.text.partition(":")
                self.report(key.position, f"a colon needs a space after it: '{name}: {text}'")
                own[name] = Entry(Scalar(name, key.position), Scalar(text, key.position))
            else:
                own[key.text] = Entry(key, value)
        return merged | own

    def report(self, position: Position, message: str) -> None:
        self.problems.append(Problem(position, message))


_BACKSLASH = "in double quotes a backslash starts an escape; write a path in single quotes"


def write_yaml(value: Syntax) -> str:
    return yaml.serialize(_to_node(value, 0), Dumper=yaml.SafeDumper, allow_unicode=True, width=100)


def _to_node(value: Syntax, depth: int) -> yaml.Node:
    match value:
        case Items(items):
            children = [_to_node(item, depth + 1) for item in items]
            return yaml.SequenceNode(_CORE + "seq", children, flow_style=True)
        case Entries(entries):
            pairs = [(_to_node(e.key, 0), _to_node(e.value, depth + 1)) for e in entries.values()]
            return yaml.MappingNode(_CORE + "map", pairs, flow_style=depth > 1)
    if value.quoted:
        return yaml.ScalarNode(_CORE + "str", value.text, style="'")
    # Giving the tag that a reader would infer keeps the text bare.
    text = value.text or "null"
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))
    return yaml.ScalarNode(tag, text)
