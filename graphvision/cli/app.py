"""The `graphvision` command. Packages add subcommands through `graphvision.commands`."""

import io
import logging
import sys
import warnings
from importlib.metadata import entry_points
from pkgutil import resolve_name

import typer

from graphvision.errors import GraphvisionError, PipelineError

# Each command's module, which is imported only if the command may be wanted.
_COMMANDS = {
    "run": "run",
    "check": "check",
    "draw": "draw",
    "report": "view",
    "view": "view",
    "nodes": "catalogue",
    "pipelines": "catalogue",
    "schema": "catalogue",
}


def build(wanted: str | None = None) -> typer.Typer:
    """With every command, or only with a built-in one that is `wanted`, which starts sooner."""
    app = typer.Typer(
        help="Probabilistic low-level vision from YAML graphs.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)  # or Typer would take a single command for the whole program
    own = [name for name in _COMMANDS if name == wanted]
    for name in own or _COMMANDS:
        app.command()(resolve_name(f"graphvision.cli.{_COMMANDS[name]}:{name}"))
    for point in () if own else entry_points(group="graphvision.commands"):
        try:
            app.command(point.name)(point.load())
        except Exception as error:  # one broken plug-in must not take the others down
            why = f"{type(error).__name__}: {error}"
            warnings.warn(f"the plug-in {point.module} failed to load: {why}", stacklevel=1)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What is redirected becomes a file, and our files are UTF-8 whatever the locale.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    log = logging.getLogger("graphvision")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        # Patterns are expanded later, as on other systems, so that they can be paired.
        build(sys.argv[1] if sys.argv[1:] else None)(
            prog_name="graphvision", windows_expand_args=False
        )
    except PipelineError as error:
        count = len(error.problems)
        print(error, f"{count} error{'s' * (count > 1)}", sep="\n", file=sys.stderr)
        sys.exit(2)
    except GraphvisionError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
