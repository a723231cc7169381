"""A diagram as DOT or Mermaid text, and through Graphviz as SVG, PNG or PDF."""

import html
import os
import re
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from graphvision.drawing.diagram import Box, Cluster, Diagram
from graphvision.errors import InputError, unknown

FORMATS = ("svg", "png", "pdf", "dot", "mermaid")
_OTHER_NAMES = {"gv": "dot", "mmd": "mermaid"}
_FONT = "Helvetica,Arial,sans-serif"
_LONGEST_LABEL = 80
_MANY_ARROWS = 150  # past this, a perfect layout takes too long
_graphviz = threading.Lock()  # the library keeps global state


def render(diagram: Diagram, form: str) -> bytes:
    """The file's content, for one of `FORMATS`."""
    form = _OTHER_NAMES.get(form.lower(), form.lower())
    if form not in FORMATS:
        raise InputError(unknown("format", form, FORMATS))
    if form == "mermaid":
        return mermaid(diagram).encode()
    return dot(diagram).encode() if form == "dot" else _laid_out(dot(diagram), form)


def inline_svg(diagram: Diagram) -> str:
    """The `<svg>` element alone. Each box is a group with the box's id."""
    document = render(diagram, "svg").decode()
    return document[document.index("<svg") :]


@lru_cache(4)
def _laid_out(text: str, form: str) -> bytes:
    from pygraphviz import AGraph

    with _graphviz:
        _load_fonts()
        graph = AGraph(string=text)
        if form == "png":  # sharp when small, and at most 30,000 pixels long
            dpi = 144 if len(graph) < 100 else 72
            graph.graph_attr.update(dpi=dpi, size=30_000 // dpi)
        return bytes(graph.draw(format=form, prog="dot"))


@cache
def _load_fonts() -> None:
    """Load the fonts once, hiding the warnings that fontconfig gives on newer systems."""
    from pygraphviz import AGraph

    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as sink:
            os.dup2(sink.fileno(), 2)
        AGraph(string="digraph {a}").draw(format="svg", prog="dot")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _printable(text: str) -> str:
    text = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _dot_text(text: str) -> str:
    return html.escape(_printable(text)).replace("\\", "\\\\")


def dot(diagram: Diagram) -> str:
    crowded = len(diagram.arrows) > _MANY_ARROWS
    effort = "splines=line, nslimit=1, nslimit1=1, mclimit=0.1" if crowded else "splines=spline"
    lines = [
        "digraph pipeline {",
        f"rankdir={'LR' if diagram.sideways else 'TB'}",
        f"graph [{effort}, nodesep=0.22, ranksep={1.2 if crowded else 0.2}, pad=0.2,"
        " compound=true, outputorder=edgesfirst,"
        f' fontname="{_FONT}", fontsize=11, fontcolor="#475569", labeljust=l]',
        f'node [shape=box, style="rounded,filled", margin="0.16,0.06", height=0.4,'
        f' fontname="{_FONT}", fontsize=12, fontcolor="#0f172a"]',
        f'edge [color="#94a3b8", arrowsize=0.6, fontname="{_FONT}", fontsize=9,'
        ' fontcolor="#64748b"]',
        *_dot_cluster(diagram.nested()),
    ]
    for arrow in diagram.arrows:
        attributes = {
            "label": arrow.label and f"< {_dot_text(arrow.label)} >",
            "style": "dashed" if arrow.sets_parameter else "",
            "lhead": arrow.frame,
            "tailport": "e" if crowded and diagram.sideways else "",
            "headport": "w" if crowded and diagram.sideways else "",
        }
        stated = ", ".join(f"{name}={value}" for name, value in attributes.items() if value)
        lines.append(f"{arrow.source} -> {arrow.target} [{stated}]")
    return "\n  ".join(lines) + "\n}\n"


def _dot_cluster(cluster: Cluster) -> Iterator[str]:
    yield from map(_dot_box, cluster.boxes)
    for inner in cluster.clusters:
        yield f"subgraph {inner.id} {{"
        yield f"  graph [label=<<b>{_dot_text(inner.title)}</b>>, style=rounded,"
        yield '    color="#cbd5e1", bgcolor="#64748b12"]'
        yield from (f"  {line}" for line in _dot_cluster(inner))
        yield "}"


def _dot_box(box: Box) -> str:
    label = f"<b>{_dot_text(box.title)}</b>"
    for line in filter(None, (box.subtitle, *box.details)):
        label += f'<br/><font point-size="9" color="#475569">{_dot_text(line)}</font>'
    fill, outline = box.colours
    shape = "" if box.instances else ", shape=ellipse, margin=0.04"
    stacked = ", peripheries=2" if len(box.instances) > 1 else ""
    return (
        f'{box.id} [id={box.id}, label=<{label}>, fillcolor="{fill}", color="{outline}",'
        f' tooltip="{box.role}"{shape}{stacked}]'
    )


def _mermaid_text(text: str) -> str:
    return re.sub(r"[^\w ×=,.…-]", lambda match: f"#{ord(match[0])};", _printable(text))


def mermaid(diagram: Diagram) -> str:
    lines = [
        f"flowchart {'LR' if diagram.sideways else 'TB'}",
        *_mermaid_cluster(diagram.nested()),
    ]
    for arrow in diagram.arrows:
        line = "-.->" if arrow.sets_parameter else "-->"
        label = arrow.label and f'|"{_mermaid_text(arrow.label)}"|'
        lines.append(f"{arrow.source} {line}{label} {arrow.frame or arrow.target}")
    for role, (fill, outline) in {_style(box): box.colours for box in diagram.boxes}.items():
        lines.append(f"classDef {role} fill:{fill},stroke:{outline},color:#0f172a")
    return "\n  ".join(lines) + "\n"


def _style(box: Box) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "", box.role) + "Role"


def _mermaid_cluster(cluster: Cluster) -> Iterator[str]:
    for box in cluster.boxes:
        label = "<br>".join(
            map(_mermaid_text, filter(None, (box.title, box.subtitle, *box.details)))
        )
        shape = f'("{label}")' if box.instances else f'(["{label}"])'
        yield f"{box.id}{shape}:::{_style(box)}"
    for inner in cluster.clusters:
        yield f'subgraph {inner.id}["{_mermaid_text(inner.title)}"]'
        yield from (f"  {line}" for line in _mermaid_cluster(inner))
        yield "end"
