"""Tools for compiled kernels. They load numba, so import them only when there are pixels."""

import contextlib
import logging
from collections.abc import Callable
from functools import cache
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import caching, codegen, compiler, types
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing import templates
from numba.extending import lower_builtin

P = ParamSpec("P")
R = TypeVar("R")

# As in the key of numba's cache, so that what depends on them agrees with a cached kernel.
TARGET_FEATURES: str = cpu_target.target_context.codegen().magic_tuple()[2]

# Full fast-math would assume away NaN, which marks unobserved pixels.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


@cache
def _explain_the_wait() -> None:
    logging.getLogger("graphvision").warning(
        "Compiling kernels for this processor, which takes some seconds. Later runs reuse them."
    )


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing all of numba's compiler, which takes 0.3 s."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            if loaded := self._load_overload(signature, context):
                return loaded
        _explain_the_wait()
        return None


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop that releases the GIL, and keep the machine code for later runs."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in each process
        dispatcher._cache = _Cache(function)
    return cast(Callable[P, R], dispatcher)


class _Unfinished(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A helper's code. It is optimised and assembled only as part of the kernels that call it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a helper into the kernels that call it. It takes no keywords and makes no arrays."""

    @cache
    def compiled(kinds: tuple[Any, ...]) -> Any:
        # Without the runtime, passing an array costs no atomic reference counts.
        options = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS | options)
        flags.no_compile, flags.enable_pyobject = True, False
        contexts = cpu_target.typing_context, cpu_target.target_context
        library = _Unfinished(cpu_target.target_context.codegen(), function.__name__)
        return compiler.compile_extra(*contexts, function, kinds, None, flags, {}, library)

    class Call(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: tuple[Any, ...], _: object) -> Any:
            return compiled(tuple(map(types.unliteral, kinds))).signature

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = compiled(signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal(builder, helper.fndesc, signature, values)

    templates.infer_global(function, types.Function(Call))
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function
