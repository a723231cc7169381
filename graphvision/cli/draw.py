"""`graphvision draw`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from graphvision.cli.options import Overwrite, PipelineName, Plugins, Settings, open_pipeline
from graphvision.cli.output import write_result


def draw(
    pipeline: PipelineName,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", help="A .svg, .png, .pdf, .dot or .mmd file; else stdout."),
    ] = None,
    form: Annotated[
        str | None,
        typer.Option("--format", help="svg, png, pdf, dot or mermaid; else by the file's name."),
    ] = None,
    expand: Annotated[
        bool, typer.Option("--expand", help="A box for each instance of a sweep.")
    ] = False,
    settings: Settings = None,
    plugins: Plugins = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw a pipeline's graph."""
    from graphvision.drawing.diagram import diagram
    from graphvision.drawing.formats import render

    drawn = diagram(open_pipeline(pipeline, settings, plugins).graph, expand)
    content = render(drawn, form or (out.suffix[1:] if out else "dot"))
    if out:
        write_result(out, content, overwrite, [Path(pipeline), *(plugins or [])])
    else:
        sys.stdout.buffer.write(content)
