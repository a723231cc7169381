"""The options that say which files a pipeline takes, for every command that runs one."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from graphvision.batches.inputs import Inputs
from graphvision.errors import InputError
from graphvision.files.read import open_input
from graphvision.pipeline import Pipeline
from graphvision.tensors.lazy import loaded

NamedInputs = Annotated[
    list[str] | None,
    Option("--input", metavar="NAME=FILE", help="Another input: an image or a saved tensor."),
]
Masks = Annotated[
    list[str] | None,
    Option("--mask", metavar="[NAME=]FILE", help="Ignore pixels where this image is 0."),
]
Channel = Annotated[int | None, Option(metavar="N", min=0, help="Only this channel, from 0.")]
Series = Annotated[int | None, Option(metavar="N", min=0, help="Only this series, from 0.")]


def named_files(
    pipeline: Pipeline, inputs: Sequence[str] | None, masks: Sequence[str] | None
) -> tuple[dict[str, list[str]], dict[str | None, list[str]]]:
    """The files of `--input` and of `--mask`, by the input's name."""
    given = _by_name(inputs or [], pipeline.graph.inputs)
    if None in given:
        raise InputError(f"--input {given[None][0]}: write NAME=FILE, as in template=clip.png")
    named = {name: files for name, files in given.items() if name is not None}
    return named, _by_name(masks or [], pipeline.graph.inputs)


def read_inputs(
    pipeline: Pipeline,
    file: Path | None,
    inputs: Sequence[str] | None = None,
    masks: Sequence[str] | None = None,
    channel: int | None = None,
    series: int | None = None,
) -> dict[str, Any]:
    """The keywords of `pipeline.run` for one file, that file's first, all in memory."""
    given = Inputs(pipeline, *named_files(pipeline, inputs, masks), has_files=file is not None)
    values = {}
    if given.main and file:
        values[given.main] = open_input(
            file, channel=channel, series=series, mask=given.main_mask()
        )
    return {name: loaded(value) for name, value in (values | given.fixed()).items()}


def _by_name(arguments: Sequence[str], names: Collection[str]) -> dict[str | None, list[str]]:
    """A file's own name may hold an equals sign."""
    found: dict[str | None, list[str]] = defaultdict(list)
    for argument in arguments:
        name, equals, file = argument.partition("=")
        if equals and (name in names or not Path(argument).exists()):
            found[name].append(str(Path(file).expanduser()))
        else:
            found[None].append(argument)
    return dict(found)
