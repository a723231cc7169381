"""The options that say which files a pipeline takes, for every command that runs one."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from graphvision.batches.inputs import Inputs
from graphvision.batches.opening import Reading
from graphvision.batches.sources import Found, Source
from graphvision.errors import InputError
from graphvision.files.stored import ALPHA
from graphvision.pipeline import Pipeline


def _channel(text: str) -> int | str:
    if not (text.isdecimal() or text.lower() == ALPHA):
        raise BadParameter(f"write a number from 0, or {ALPHA}")
    return int(text) if text.isdecimal() else ALPHA


NamedInputs = Annotated[
    list[str] | None,
    Option(
        "--input",
        metavar="NAME=FILE",
        help="Another input. The files of a folder or a pattern are paired by name.",
    ),
]
Masks = Annotated[
    list[str] | None,
    Option(
        "--mask",
        metavar="[NAME=]FILE",
        help="Ignore pixels where this image is 0. A folder or a pattern is paired by name.",
    ),
]
Channel = Annotated[
    Any, Option(metavar="N", parser=_channel, help="Only this channel, from 0, or alpha.")
]
Series = Annotated[int | None, Option(metavar="N", min=0, help="Only this series, from 0.")]
PixelSize = Annotated[
    str | None, Option(metavar="LENGTH", help="The size of a pixel, as in 0.5um.")
]
ZStep = Annotated[
    str | None, Option(metavar="LENGTH", help="The distance between planes, as in 2um.")
]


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
    channel: int | str | None = None,
    series: int | None = None,
    pixel_size: str | None = None,
    z_step: str | None = None,
) -> dict[str, Any]:
    """The keywords of `pipeline.run` for one file, as `graphvision run` would open them.

    That file comes first, and a large image stays on disk.
    """
    given = Inputs(pipeline, *named_files(pipeline, inputs, masks), has_files=file is not None)
    sources, failures = given.paired(Found({file: 0} if file else {}), series, None)
    if failures:
        raise InputError(failures[0])
    opener = given.opener(Reading(channel, pixel_size, z_step))
    return opener.open(sources[0] if sources else Source(None, ""))


def expanded(path: str) -> str:
    """Expand a leading `~`, which the shell leaves alone in a quoted pattern."""
    if not path:  # as from a shell variable that is not set; it would mean the current folder
        raise InputError("an empty text was given in place of a file")
    return os.path.expanduser(path)  # noqa: PTH111


def _by_name(arguments: Sequence[str], names: Collection[str]) -> dict[str | None, list[str]]:
    """Split `NAME=FILE` arguments, allowing for an equals sign in a file's own name."""
    found: dict[str | None, list[str]] = defaultdict(list)
    for argument in arguments:
        name, equals, file = argument.partition("=")
        if equals and (name in names or not Path(argument).exists()):
            found[name].append(expanded(file))
        else:
            found[None].append(expanded(argument))
    return dict(found)
