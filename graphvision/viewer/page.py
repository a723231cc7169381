"""The page as one HTML document, which may load nothing but its own data."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from graphvision.viewer.content import Json, overview, view
from graphvision.viewer.fields import Fields
from graphvision.viewer.results import Results

_SCRIPTS = ("dom", "backend", "panzoom", "graph", "stage", "strip", "panels", "source", "main")
_REPORT_PIXELS = 24_000_000  # in the pictures of all values but inputs and outputs


def page(title: str, embedded: Json | None = None) -> str:
    """Without `embedded` data, the page asks its server for it."""
    front = files("graphvision.viewer.front")
    style = front.joinpath("style.css").read_text("utf-8")
    script = "\n".join(front.joinpath(f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; img-src data:; style-src {_source(style)};"
        f" script-src {_source(script)}; base-uri 'none'; form-action 'none'"
    )
    return Template(front.joinpath("page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        policy=policy if embedded else f"{policy}; connect-src 'self'",
        style=style,
        script=script,
        data=json.dumps(embedded).replace("<", "\\u003c"),
    )


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def report(results: Results, subject: str) -> str:
    """The page with every picture in it. Of many large ones, those on the way are reduced."""
    graph = results.graph
    in_full = {*results.inputs, *graph.outputs.values()}
    share = _REPORT_PIXELS // len(graph.types)
    views = {str(r): view(results, r, None if r in in_full else share, 4) for r in graph.types}
    state = overview(results, Fields(results.pipeline), subject)
    return page(f"{results.pipeline.name} · {subject}", {"state": state, "views": views})
