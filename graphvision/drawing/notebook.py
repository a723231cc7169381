"""How pipelines and tensors show themselves in Jupyter."""

from typing import Any


def show(value: object) -> dict[str, Any]:
    return {"text/plain": repr(value)}
