"""Writing the one file that a command makes."""

from collections.abc import Iterable
from pathlib import Path

from graphvision.errors import InputError
from graphvision.files.atomic import write_atomically


def write_result(path: Path, content: bytes, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Write a command's result file atomically, making its folder if necessary.

    Raises:
        InputError: If the path is one of `inputs`, if it holds other content and `overwrite` is
            false, or if it cannot be written.
    """
    try:
        if path.exists():
            if any(each.exists() and path.samefile(each) for each in inputs):
                raise InputError(f"{path} is an input; choose another name")
            if not path.is_file():
                raise InputError(f"{path} is not a regular file")
            if not overwrite and path.read_bytes() != content:
                raise InputError(f"{path} exists; add --overwrite to replace it")
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path.resolve(), content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
