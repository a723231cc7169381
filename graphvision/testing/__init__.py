"""The checks that the built-in nodes pass, for the authors of plug-ins."""

from collections.abc import Callable, Collection
from typing import Any

from graphvision.pipeline import Pipeline
from graphvision.registry import isolated
from graphvision.testing import contracts
from graphvision.testing.absolute_scale import absolute_scale
from graphvision.testing.calls import Call, calls_in
from graphvision.testing.orientations import true_orientations

__all__ = ["CHECKS", "check_node", "check_pipeline", "isolated"]

CHECKS: dict[str, Callable[[Call], None]] = {
    "inputs": contracts.unchanged_inputs,
    "types": contracts.declared_types,
    "determinism": contracts.determinism,
    "halo": contracts.honest_halo,
    "scale": absolute_scale,
    "orientations": true_orientations,
}
"""The checks that `check_node` runs, by the names that `skip` takes."""


def check_node(
    function: Callable[..., Any], /, *inputs: Any, skip: Collection[str] = (), **parameters: Any
) -> None:
    """Run all `CHECKS` on one call of a node. Arrays are converted to the types of its ports.

    Args:
        skip: The names of checks to leave out. "NODE.CHECK" leaves one out for one node only.

    Raises:
        AssertionError: Names the node and the check, and says what went wrong.
    """
    _check(Call.of(function, inputs, parameters), skip)


def check_pipeline(pipeline: Pipeline, /, *, skip: Collection[str] = (), **inputs: Any) -> None:
    """Run `check_node` on each node of a pipeline, with the values that these inputs give it.

    Of a sweep, the first instance is checked, and the last unless its image is smaller.
    """
    for call in calls_in(pipeline, inputs):
        _check(call, skip)


def _check(call: Call, skip: Collection[str]) -> None:
    if unknown_names := {name.rpartition(".")[2] for name in skip} - CHECKS.keys():
        raise ValueError(
            f"no check is called {min(unknown_names)!r}; there are {', '.join(CHECKS)}"
        )
    for name, check in CHECKS.items():
        try:
            if name not in skip and f"{call.instance.node.name}.{name}" not in skip:
                check(call)
        except AssertionError as error:
            raise AssertionError(
                f"{call.instance.name} fails {name!r}: {error}"
            ) from error.__cause__
