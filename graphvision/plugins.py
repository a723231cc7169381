"""Loading nodes from a Python file."""

import importlib.util
import sys
from pathlib import Path

from graphvision.errors import InputError


def load_plugin(path: Path) -> None:
    """Run a file, which registers the nodes that it defines."""
    spec = importlib.util.spec_from_file_location(f"graphvision_plugin_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
