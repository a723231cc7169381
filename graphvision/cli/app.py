"""The `graphvision` command. Packages add subcommands through `graphvision.commands`."""

import logging
import sys
import warnings
from importlib.metadata import entry_points

import typer

from graphvision.cli.catalogue import nodes, pipelines
from graphvision.cli.check import check
from graphvision.cli.run import run
from graphvision.errors import GraphvisionError, PipelineError


def build() -> typer.Typer:
    app = typer.Typer(
        help="Probabilistic low-level vision from YAML graphs.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in (run, check, nodes, pipelines):
        app.command()(command)
    for point in entry_points(group="graphvision.commands"):
        app.command(point.name)(point.load())
    return app


def main() -> None:
    log = logging.getLogger("graphvision")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        build()(prog_name="graphvision")
    except PipelineError as error:
        count = len(error.problems)
        print(error, f"{count} error{'s' * (count > 1)}", sep="\n", file=sys.stderr)
        sys.exit(2)
    except GraphvisionError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
