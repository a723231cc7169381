"""Tools for compiled kernels. They load numba, so import them only when there are pixels."""

import contextlib
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
from numba.core import event

P = ParamSpec("P")
R = TypeVar("R")

# Full fast-math would assume away NaN, which marks unobserved pixels.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "arcp", "nsz"}}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop that releases the GIL, and keep the machine code for later runs."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in each process
        dispatcher.enable_caching()
    return cast(Callable[P, R], dispatcher)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a helper into the kernels that call it. It cannot allocate arrays."""
    # Without the runtime, passing an array costs no atomic reference counts.
    options = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Callable[P, R], numba.njit(**_OPTIONS, **options)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run."""

    given = False

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            logging.getLogger("graphvision").info("Compiling kernels; later runs reuse them.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
