"""`graphvision report` and `graphvision view`."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from graphvision.batches.inputs import Inputs
from graphvision.cli import options
from graphvision.cli.inputs import Channel, Masks, NamedInputs, Series, named_files, read_inputs
from graphvision.cli.output import write_result
from graphvision.errors import GraphvisionError, InputError, PipelineError
from graphvision.language.overrides import read_setting
from graphvision.pipeline import Pipeline
from graphvision.runtime.options import RunOptions

File = Annotated[Path | None, typer.Argument(help="The image.")]
Plane = Annotated[int, typer.Option(metavar="N", min=0, help="The plane of a stack, from 0.")]
Crop = Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Only this part of the image.")]


def report(
    pipeline: options.PipelineName,
    file: File = None,
    *,
    out: Annotated[Path, typer.Option("-o", "--out", help="The HTML file.")],
    settings: options.Settings = None,
    inputs: NamedInputs = None,
    masks: Masks = None,
    channel: Channel = None,
    series: Series = None,
    plane: Plane = 0,
    crop: Crop = None,
    plugins: options.Plugins = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run as one HTML file.

    It holds the graph, each node's picture and time, and the YAML.
    """
    from graphvision.viewer import page
    from graphvision.viewer.results import Results, Store, warm_up

    loaded = options.open_pipeline(pipeline, settings, plugins)
    values, subject, read = _open(loaded, file, inputs, masks, channel, series, plane, crop)
    with _failing_input():
        warm_up(loaded, values)
        text = page.report(Results(loaded, values, _options(threads), Store()), subject)
    protected = [Path(pipeline), *(plugins or []), *read]
    write_result(out, text.encode(errors="replace"), overwrite, protected)


def view(
    pipeline: options.PipelineName,
    file: File = None,
    *,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    settings: options.Settings = None,
    inputs: NamedInputs = None,
    masks: Masks = None,
    channel: Channel = None,
    series: Series = None,
    plane: Plane = 0,
    crop: Crop = None,
    plugins: options.Plugins = None,
    threads: options.Threads = None,
) -> None:
    """Explore a pipeline in a browser.

    See each node's output, probe pixels and change parameters.
    """
    from graphvision.viewer.results import warm_up
    from graphvision.viewer.session import Session

    try:
        from graphvision.viewer.server import Viewer
    except ModuleNotFoundError as error:
        raise InputError(f"`view` needs {error.name}: pip install starlette uvicorn") from None
    loaded = options.open_pipeline(pipeline, settings, plugins)
    values, subject, _ = _open(loaded, file, inputs, masks, channel, series, plane, crop)
    edits = dict(map(read_setting, settings or []))
    with _failing_input():
        warm_up(loaded, values)
        session = Session(pipeline, edits, values, subject, _options(threads))
    viewer = Viewer(session, port)
    print("Open this address; Ctrl-C stops.", file=sys.stderr)
    print(viewer.url, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        viewer.serve()


def _options(threads: int | None) -> RunOptions:
    return RunOptions(threads=threads) if threads else RunOptions()


@contextlib.contextmanager
def _failing_input() -> Iterator[None]:
    try:
        yield
    except PipelineError:
        raise
    except GraphvisionError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None


def _open(
    pipeline: Pipeline,
    file: Path | None,
    inputs: Sequence[str] | None,
    masks: Sequence[str] | None,
    channel: int | None,
    series: int | None,
    plane: int,
    crop: str | None,
) -> tuple[dict[str, Any], str, list[Path]]:
    """The inputs as `run` would take them, what to call them, and the files that were read."""
    from graphvision.viewer.inputs import one_picture

    named, masked = named_files(pipeline, inputs, masks)
    given = Inputs(pipeline, named, masked, has_files=file is not None)
    values = given.fixed()
    if given.main and file:
        with _failing_input():  # left on disk, so that a part of a huge image can be shown
            values = read_inputs(pipeline, file, inputs, masks, channel, series)
    values, notes = one_picture(values, plane, crop)
    if notes:
        print(f"showing {', '.join(notes)}", file=sys.stderr)
    others = [Path(path) for paths in (*named.values(), *masked.values()) for path in paths]
    read = [file, *others] if file else others
    return values, ", ".join([path.name for path in read[:1]] + notes), read
