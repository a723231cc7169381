"""Loading nodes from a Python file."""

import importlib.util
import itertools
import re
import sys
import warnings
from os import PathLike
from pathlib import Path

from graphvision import registry
from graphvision.cache.code import loading
from graphvision.errors import InputError


def load_plugin(file: str | PathLike[str]) -> None:
    """Run a Python file to register the nodes that it defines. It can import the files beside it.

    Loading it again picks up any edits, also to those files. If the file raises an exception, a
    warning names it and none of its nodes is registered.

    Raises:
        InputError: If there is no such file, or if one of its nodes has a name that is taken.
    """
    path = Path(file).expanduser().resolve()
    name = _module_name(path)
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or not path.is_file():
        raise InputError(f"the plug-in {file} is not a Python file that exists")
    registry.discover()
    registry.forget(name)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that it hides no installed package
    sys.modules[name] = module = importlib.util.module_from_spec(spec)

    def run() -> None:
        # From source: cached bytecode misses an edit made within a second of the last.
        with loading(name, path):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))

    if why := registry.attempt(name, run, str(file)):
        warnings.warn(f"the plug-in {file} failed to load: {why}", stacklevel=2)
    elif clashes := registry.clashes(name):
        registry.forget(name)
        del sys.modules[name]
        raise InputError("\n".join(clashes))


def _module_name(path: Path) -> str:
    """The same for the same file, and different for files of one name in two folders."""
    stem = registry.FILE_PREFIX + re.sub(r"\W", "_", path.stem)
    names = itertools.chain([stem], (f"{stem}_{count}" for count in itertools.count(2)))
    return next(n for n in names if n not in sys.modules or sys.modules[n].__file__ == str(path))
