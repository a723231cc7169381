"""`graphvision run`."""

import re
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ByteSize, TypeAdapter, ValidationError
from typer import Argument, Option

from graphvision.batches.batch import run_files
from graphvision.cli.inputs import (
    ChosenChannels,
    Masks,
    NamedInputs,
    PixelSize,
    Series,
    ZStep,
    expanded,
    named_channels,
    named_files,
)
from graphvision.cli.options import PipelineName, Plugins, Settings, Threads, open_pipeline
from graphvision.cli.run_messages import Profile, named_warnings, print_shares, progress_bar, report
from graphvision.errors import InputError
from graphvision.files.write import Format
from graphvision.runtime.options import RunOptions
from graphvision.runtime.shares import with_shares


def _option(flag: str, metavar: str, text: str, **more: Any) -> Any:
    return Option(flag, metavar=metavar, help=text, show_default=False, **more)


def run(
    pipeline: PipelineName,
    files: Annotated[
        list[str] | None, Argument(help="Images, folders, or patterns such as 'plate/**/*.tif'.")
    ] = None,
    *,
    out: Annotated[Path, Option("-o", "--out", metavar="OUT", help="The folder for results.")],
    settings: Settings = None,
    inputs: NamedInputs = None,
    masks: Masks = None,
    channels: ChosenChannels = None,
    series: Series = None,
    pixel_size: PixelSize = None,
    z_step: ZStep = None,
    only: Annotated[list[str] | None, _option("--only", "OUTPUT", "Compute only these.")] = None,
    format: Annotated[
        Format, Option(case_sensitive=False, help="How maps are written.")
    ] = Format.AUTO,
    overlays: Annotated[bool, Option(help="Draw masks, labels and objects on the input.")] = True,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Compute all results again, and replace them.")
    ] = False,
    plugins: Plugins = None,
    threads: Threads = None,
    device: Annotated[
        str, Option(metavar="NAME", help="Where networks run, as in cuda or cuda:1.")
    ] = "cpu",
    memory: Annotated[
        str | None, _option("--memory", "SIZE", "The most that a node may need, as in 8GB.")
    ] = None,
    cache: Annotated[
        Path | None, _option("--cache", "FOLDER", "Keep values, and rerun only what changes.")
    ] = None,
    cache_size: Annotated[str, Option(metavar="SIZE", help="The cache's cap.")] = "10GB",
    cluster: Annotated[
        str | None, _option("--cluster", "ADDRESS", "A dask.distributed scheduler to run on.")
    ] = None,
    profile: Annotated[
        bool, Option("--profile", help="Print each node's time and memory.")
    ] = False,
    shares: Annotated[
        bool, Option("--shares", help="List the share of pixels that each model wins.")
    ] = False,
) -> None:
    """Run a pipeline, and write OUT/<input's stem>/<output>.<ext>.

    Results that are current are skipped. Exit status: 0 done, 1 some input failed, 2 wrong call.
    """
    loaded = open_pipeline(pipeline, settings, plugins)
    if only:
        loaded = loaded.select(*",".join(only).replace(",", " ").split())
    if shares:
        loaded = replace(loaded, graph=with_shares(loaded.graph))
    named, named_masks = named_files(loaded, inputs, masks)
    timings = Profile() if profile else None
    options = RunOptions(
        observe=timings,
        device=device.lower(),
        cache=cache,
        cache_bytes=_size("--cache-size", cache_size),
        memory=_size("--memory", memory) if memory else None,
    )
    with ExitStack() as stack:
        if cluster:
            if not find_spec("distributed"):
                raise InputError("--cluster needs dask: pip install 'dask[distributed]'")
            from graphvision.cluster.workers import connect

            options = replace(options, client=stack.enter_context(connect(cluster)))
        progress = stack.enter_context(progress_bar(loaded.name))
        stack.enter_context(named_warnings())
        try:
            summary = run_files(
                loaded,
                map(expanded, files or []),
                out,
                replace(options, threads=threads or options.threads, progress=progress),
                inputs=named,
                masks=named_masks,
                channel=named_channels(channels),
                series=series,
                pixel_size=pixel_size,
                z_step=z_step,
                format=format,
                overlays=overlays,
                overwrite=overwrite,
                fork=True,
            )
        except KeyboardInterrupt:
            then = "starts again" if overwrite else "resumes"
            print(f"interrupted; the same command {then}", file=sys.stderr)
            raise typer.Exit(130) from None
    if timings:
        print(timings.table())
    if shares:
        print_shares(summary)
    report(summary, out)
    raise typer.Exit(1 if summary.failures else 0)


def _size(flag: str, text: str) -> int:
    # pydantic would read "1,5GB" as one byte, and few mean bytes by a small bare number.
    if re.fullmatch(r"\d*\.?\d+ *[a-zA-Z]+|\d{4,}|0", text.strip()):
        with suppress(ValidationError):
            return int(TypeAdapter(ByteSize).validate_python(text))
    raise InputError(f"{flag} {text}: write a size, as in 500MB or 1.5GB")
