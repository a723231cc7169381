"""Tables of objects and measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphvision.errors import unknown
from graphvision.tensors.base import Array, Tensor


@dataclass(frozen=True, eq=False)
class Table(Tensor):
    """Named columns of equal length. `numpy.asarray` gives a structured array."""

    columns: Mapping[str, Array]

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(unknown("column", name, self.columns))
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def array(self) -> Array:
        rows = np.empty(len(self), [(name, column.dtype) for name, column in self.columns.items()])
        for name, column in self.columns.items():
            rows[name] = column
        return rows

    @classmethod
    def stack(cls, planes: Sequence[Self], shape: tuple[int, ...]) -> Self:
        """All rows, with a first column `plane` that counts the planes in C order."""
        plane = np.repeat(np.arange(len(planes)), [len(table) for table in planes])
        joined = {name: np.concatenate([t[name] for t in planes]) for name in planes[0].columns}
        return replace(planes[0], columns={"plane": plane, **joined})
