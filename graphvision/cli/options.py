"""Arguments that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from graphvision.language.overrides import read_setting
from graphvision.pipeline import Pipeline, load
from graphvision.plugins import load_plugin

PipelineName = Annotated[
    str, typer.Argument(metavar="PIPELINE", help="A shipped pipeline's name, or a YAML file.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Set a param, as in sigmas=4,8, or one node's argument, as in step.window=7.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A Python file that defines nodes."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Threads = Annotated[int | None, typer.Option(metavar="N", min=1, help="All cores by default.")]


def load_plugins(plugins: Sequence[Path] | None) -> None:
    for path in plugins or []:
        load_plugin(path)


def open_pipeline(
    name: str, settings: Sequence[str] | None, plugins: Sequence[Path] | None = None
) -> Pipeline:
    load_plugins(plugins)
    return load(name, **dict(map(read_setting, settings or [])))
