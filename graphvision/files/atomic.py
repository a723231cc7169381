"""Writing so that a file appears whole or not at all."""

import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder at, and rename it to `path` on success."""
    partial = partial_path(path.parent, path.name[:40])
    try:
        yield partial
        if partial.is_dir() and path.is_dir():  # no system renames one folder over another
            earlier = path.rename(partial_path(path.parent, path.name[:40]))
            partial.rename(path)
            remove(earlier)
        else:
            partial.replace(path)
    except BaseException:
        remove(partial)
        raise


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, so that the file is replaced completely or not at all."""
    with atomic(path) as partial:
        partial.write_bytes(encoded(content))


def encoded(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def partial_path(folder: Path, owner: str) -> Path:
    return folder / f".{owner}.{secrets.token_hex(6)}{PARTIAL}"


def clear_partials(folder: Path, owners: Collection[str]) -> None:
    """Delete unfinished work. Renaming it first stops another run committing it half deleted."""
    for path in folder.glob(f".*{PARTIAL}"):
        if (owner := path.name[1:].rsplit(".", 2)[0]) in owners:
            with suppress(FileNotFoundError):
                remove(path.rename(partial_path(folder, owner)))


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
