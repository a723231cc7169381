"""Write docs/api.md from the signatures and docstrings in the source files.

python docs/write_api.py
"""

import ast
import inspect
import re
from functools import cache
from pathlib import Path

from docstring_parser import parse

ROOT = Path(__file__).resolve().parents[1]
# The names to describe in each module. None means its `__all__`.
MODULES = {
    "graphvision": None,
    "graphvision.testing": None,
    "graphvision_nodes.fitting": None,
    "graphvision_nodes.calibration": None,
    "graphvision_nodes.detectors.generator": ["Hypothesis", "WindowModel"],
    "graphvision_nodes.evaluation.labelled": ["find_pairs", "read_labelled"],
    "graphvision_nodes.evaluation.objects": ["ObjectCounts", "score_objects"],
    "graphvision_nodes.evaluation.scores": ["Counts", "Reliability", "Truth"],
    "graphvision_nodes.scenes.scene": ["scene"],
    "graphvision_nodes.scenes.canvas": ["Canvas"],
    "graphvision_nodes.scenes.cameras": ["named_camera", "random_camera", "record"],
    "graphvision_nodes.scenes.features": ["line_scene", "spot_scene"],
    "graphvision_nodes.scenes.moving": ["moving_scene"],
    "graphvision_nodes.scenes.objects": ["object_field"],
    "graphvision_nodes.scenes.histology": ["tissue_section"],
    "graphvision_nodes.scenes.bacteria": ["bacteria"],
    "graphvision_nodes.scenes.particles": ["particles"],
    "graphvision_nodes.scenes.solids": ["nuclei", "solids"],
    "graphvision_nodes.scenes.varied": ["training_scene"],
    "graphvision_nodes.scenes.textures": ["texture_mosaic"],
}
INTRODUCTION = """# Python API

`python docs/write_api.py` writes this page from the code. Most programs need only
[`load`](#load), [`Pipeline`](#pipeline), [`read_image`](#read_image), [`save`](#save) and
[`run_files`](#run_files), which the [tutorial](tutorial.md) introduces. Most of the others are
for [writing nodes](plugins.md). The built-in nodes have [their own reference](nodes.md)."""


@cache
def statements(module):
    """A module's top-level statements, from its stub if it has one."""
    base = (ROOT / "nodes" if module.startswith("graphvision_nodes") else ROOT).joinpath(
        *module.split(".")
    )
    files = base / "__init__.pyi", base / "__init__.py", base.with_suffix(".py")
    return ast.parse(next(filter(Path.exists, files)).read_text("utf-8")).body


def definition(module, name):
    """The statement that defines a name, and its docstring. Imports are followed."""
    body = statements(module)
    # Backwards, so that a function comes before its overloads.
    for statement, following in reversed(list(zip(body, [*body[1:], None], strict=True))):
        match statement:
            case ast.ImportFrom() if name in (alias.name for alias in statement.names):
                return definition(f"{module}." * statement.level + statement.module, name)
            case ast.FunctionDef() | ast.ClassDef() if statement.name == name:
                return statement, ast.get_docstring(statement)
            case ast.AnnAssign(ast.Name(target)) | ast.Assign([ast.Name(target)]) if target == name:
                is_documented = isinstance(following, ast.Expr)
                return statement, inspect.cleandoc(following.value.value) if is_documented else None
    raise LookupError(f"{module} has no {name}")


def signature(name, function):
    """As it is called: without `self`, and without brackets if it is a property."""
    returned = ast.unparse(function.returns).strip("'")
    result = "" if function.name == "__init__" else f" -> {returned}"
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return name + result.replace(" ->", ":")
    arguments = re.sub(r"lambda [^:]*: \w+", "...", ast.unparse(function.args))
    for receiver in "self", "cls":
        arguments = arguments.removeprefix(receiver).removeprefix(", /").removeprefix(", ")
    return f"{name}({arguments}){result}"


def wrapped(line, indent=""):
    """A long signature gets a line for each argument."""
    if len(line) > 90:
        line = re.sub(r"(?<=\w\()(?=[\w*]+[:,])|(?<=,) (?=\**\w+: |[*/],)", f"\n{indent}    ", line)
    return indent + line


def heading(name, statement):
    """The signature of a function, or a class's bases with its constructor or its fields."""
    if isinstance(statement, ast.FunctionDef):
        return wrapped(signature(name, statement))
    lines = [f"class {name}({', '.join(map(ast.unparse, statement.bases))})".removesuffix("()")]
    for member in statement.body:
        if isinstance(member, ast.AnnAssign) and "ClassVar" not in ast.unparse(member.annotation):
            is_plain = member.value and not isinstance(member.value, ast.Call)
            default = f" = {ast.unparse(member.value)}" if is_plain else ""
            lines.append(f"    {member.target.id}: {ast.unparse(member.annotation)}{default}")
        elif getattr(member, "name", None) == "__init__" and member.args.args[1:]:
            lines.append(wrapped(signature("__init__", member), "    "))
    return "\n".join(lines)


def prose(docstring):
    """Paragraphs, and then a list of the arguments, attributes and exceptions."""
    parsed = parse(docstring)
    items = [(f"`{each.arg_name}`", each.description) for each in parsed.params]
    items += [(f"Raises `{each.type_name}`", each.description) for each in parsed.raises]
    blocks = [" ".join(paragraph.split()) for paragraph in (parsed.description or "").split("\n\n")]
    blocks.append("\n".join(f"- {title}: {' '.join(text.split())}" for title, text in items))
    blocks += (f"```text\n{each.description}\n```" for each in parsed.examples)
    return [block for block in blocks if block]


def section(module, name):
    statement, docstring = definition(module, name)
    if not docstring:
        raise ValueError(f"{module}.{name} needs a docstring")
    yield f"### {name}"
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield f"```text\n{heading(name, statement)}\n```"
    yield from prose(docstring)
    for member in statement.body if isinstance(statement, ast.ClassDef) else ():
        if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
            text = ast.get_docstring(member)
            is_property = "property" in "".join(map(ast.unparse, member.decorator_list))
            # A method without a docstring overrides one that its base class describes.
            if text or is_property:
                yield f"**`{signature(f'{name}.{member.name}', member)}`**"
                yield from prose(text or "")


def page():
    index, sections = ["| Module | Names |", "| --- | --- |"], []
    for module, names in MODULES.items():
        names = sorted(
            names or ast.literal_eval(definition(module, "__all__")[0].value), key=str.lower
        )
        links = []
        sections.append(f"## {module}")
        for name in names:
            # A heading that repeats, in any case, gets a numbered anchor.
            repeats = [block.lower() for block in sections].count(f"### {name.lower()}")
            links.append(f"[{name}](#{name.lower()}{f'-{repeats}' if repeats else ''})")
            sections += section(module, name)
        index.append(f"| `{module}` | {', '.join(links)} |")
    return "\n\n".join([INTRODUCTION, "\n".join(index), *sections]) + "\n"


if __name__ == "__main__":
    (ROOT / "docs/api.md").write_text(page(), "utf-8")
