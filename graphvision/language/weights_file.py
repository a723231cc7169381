"""The file that holds a pipeline's fitted values.

It is a NumPy .npz archive with no pickle. The member `header` is JSON. It holds the small values,
and names the members that hold arrays and bytes.
"""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, JsonValue, ValidationError

from graphvision.errors import InputError
from graphvision.language import limits, sources
from graphvision.tensors.base import Array

VERSION = 1


class _StoredNode(BaseModel):
    use: str
    values: dict[str, JsonValue] = {}
    arrays: dict[str, str] = {}  # parameter -> member
    bytes: dict[str, str] = {}
    replaces: dict[str, str] = {}


class _Header(BaseModel):
    format: Literal["graphvision weights"]
    version: int
    pipeline: str = ""
    fitted_on: list[dict[str, JsonValue]] = []
    nodes: dict[str, _StoredNode] = {}


@dataclass(frozen=True)
class FittedNode:
    """The fitted values of one node of a pipeline.

    Attributes:
        use: The node's type, such as "combine".
        values: Each parameter's value: a number, text, a list, a mapping, an array or bytes.
        replaces: What the pipeline stated for each parameter when it was fitted. The fitted value
            is used while the pipeline still states that. If it states another value, that wins.
    """

    use: str
    values: Mapping[str, Any]
    replaces: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class WeightsFile:
    """Fitted values for the nodes of a pipeline.

    Attributes:
        pipeline: The name of the pipeline that they were fitted for.
        nodes: By the node's name, such as "all", "inner/all" or "step[sigma=4]".
        fitted_on: A record of each fit that led to them, oldest first.
    """

    pipeline: str
    nodes: Mapping[str, FittedNode]
    fitted_on: tuple[Mapping[str, Any], ...] = ()

    def to_bytes(self) -> bytes:
        """Return the file's content. Equal weights give equal bytes."""
        members: dict[str, Array] = {}
        nodes = {}
        for name, node in self.nodes.items():
            nodes[name] = stored = _StoredNode(use=node.use, replaces=dict(node.replaces))
            for key, value in sorted(node.values.items()):
                member = f"array{len(members)}"
                if isinstance(value, bytes):
                    stored.bytes[key], members[member] = member, np.frombuffer(value, np.uint8)
                elif isinstance(value, np.ndarray):
                    stored.arrays[key], members[member] = member, value
                else:
                    stored.values[key] = list(value) if isinstance(value, tuple) else value
        header = _Header(
            format="graphvision weights",
            version=VERSION,
            pipeline=self.pipeline,
            fitted_on=[dict(record) for record in self.fitted_on],
            nodes=nodes,
        )
        members["header"] = np.frombuffer(header.model_dump_json().encode(), np.uint8)
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, array in members.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as file:
                    np.lib.format.write_array(file, array, allow_pickle=False)
        return content.getvalue()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Read a weights file. Raises `InputError` if it is damaged or of an unknown version."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(each.file_size for each in archive.infolist()) > limits.WEIGHTS_BYTES:
                    raise InputError(f"{path} holds over {limits.WEIGHTS_BYTES:,} bytes, the limit")
                header = _Header.model_validate_json(_member(archive, "header").tobytes())
                if header.version != VERSION:
                    raise InputError(
                        f"{path} is a weights file of version {header.version}, and this release"
                        f" reads version {VERSION}; upgrade graphvision"
                    )
                members = cache(lambda name: _member(archive, name))
                nodes = {name: _restored(each, members) for name, each in header.nodes.items()}
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror or error}") from None
        except (KeyError, ValidationError):
            raise InputError(f"{path} is not a weights file from `graphvision fit`") from None
        except Exception as error:  # zipfile and NumPy fail in many types
            raise InputError(f"{path} is damaged, or not a weights file: {error}") from None
        return cls(header.pipeline, nodes, tuple(header.fitted_on))


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _restored(stored: _StoredNode, member: Any) -> FittedNode:
    arrays = {key: member(name) for key, name in stored.arrays.items()}
    blobs = {key: member(name).tobytes() for key, name in stored.bytes.items()}
    return FittedNode(stored.use, {**stored.values, **arrays, **blobs}, stored.replaces)


def shipped_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(sources.shipped_folder().glob("*.npz"))}


@cache
def shipped_weights(name: str) -> WeightsFile:
    """Read a weights file that comes with graphvision, such as "regions".

    A node can take its defaults from one: `shipped_weights("edges").nodes["crest"].values`.
    """
    return WeightsFile.read(sources.shipped_folder() / f"{name}.npz")
