"""A vector of `LANES` float32 values for numba kernels.

LLVM vectorises only innermost loops, which sends every running sum through memory. With an
explicit vector, a kernel reads like scalar code for one pixel, keeps its sums in registers and
rounds each pixel alike wherever it falls in a tile. LLVM maps it to the registers that the
processor has. Vectors take `+ - * /` and comparisons, with each other or with numbers.

`load` and `store` take an index into a C-contiguous array's flattened data and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from graphvision_nodes.ops.compiling import inlined


def _has_avx512() -> bool:
    """As numba decides it for the key of its cache, so that `LANES` suits a cached kernel."""
    if config.CPU_FEATURES is not None:
        return "+avx512f" in config.CPU_FEATURES
    try:
        return bool(config.ENABLE_AVX and binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot list this processor's features
        return False


# Two registers a vector hide the latency of each operation. More would spill to memory.
LANES = 32 if _has_avx512() else 16
Vector: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_CONTRACT = ("contract",)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, layout: Any) -> None:
        super().__init__(f"lanes{layout}")
        self.layout = layout


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))
_vector, _flags = _Lanes(_FLOATS), _Lanes(_FLAGS)


def _broadcast(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, _INTEGERS(0))


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, values)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code for an operation on vectors. It spreads a number over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            value
            if isinstance(kind, _Lanes)
            else _broadcast(builder, context.cast(builder, value, kind, types.float32))
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    return generate


def _operation(returns: Any, emit: Callable[..., Any]) -> Any:
    generate = _lowering(emit)
    by_arity: dict[int, Callable[..., Any]] = {
        1: lambda _, a: (returns(a), generate),
        2: lambda _, a, b: (returns(a, b), generate),
        3: lambda _, a, b, c: (returns(a, b, c), generate),
    }
    return intrinsic(by_arity[emit.__code__.co_argcount - 1])


def _operator(symbols: list[Any], returns: Any, emit: Callable[..., Any]) -> None:
    """Typed and lowered directly, since an `overload` would compile a function for each use."""

    def result_type(a: Any, b: Any) -> Any:
        return returns if _Lanes in (type(a), type(b)) else None

    for symbol in symbols:
        type_callable(symbol)(lambda _: result_type)
        for operands in (_Lanes, _Lanes), (_Lanes, types.Any), (types.Any, _Lanes):
            lower_builtin(symbol, *operands)(_lowering(emit))


_operator([operator.add, operator.iadd], _vector, lambda op, a, b: op.fadd(a, b, flags=_CONTRACT))
_operator([operator.sub, operator.isub], _vector, lambda op, a, b: op.fsub(a, b, flags=_CONTRACT))
_operator([operator.mul, operator.imul], _vector, lambda op, a, b: op.fmul(a, b, flags=_CONTRACT))
_operator([operator.truediv, operator.itruediv], _vector, lambda op, a, b: op.fdiv(a, b))
_operator([operator.gt], _flags, lambda op, a, b: op.fcmp_ordered(">", a, b))
_operator([operator.ge], _flags, lambda op, a, b: op.fcmp_ordered(">=", a, b))
_operator([operator.lt], _flags, lambda op, a, b: op.fcmp_ordered("<", a, b))
_operator([operator.le], _flags, lambda op, a, b: op.fcmp_ordered("<=", a, b))
_operator([operator.and_], _flags, lambda op, a, b: op.and_(a, b))
_operator([operator.or_], _flags, lambda op, a, b: op.or_(a, b))

splat = _operation(_vector, lambda op, a: a)
where = _operation(_vector, lambda op, flags, a, b: op.select(flags, a, b))
is_number = _operation(_flags, lambda op, a: op.fcmp_ordered("ord", a, a))
# Where `a` is NaN, `maximum` and `minimum` give `b`.
maximum = _operation(_vector, lambda op, a, b: op.select(op.fcmp_ordered(">", a, b), a, b))
minimum = _operation(_vector, lambda op, a, b: op.select(op.fcmp_ordered("<", a, b), a, b))
absolute = _operation(_vector, lambda op, a: _call(op, f"llvm.fabs.v{LANES}f32", _FLOATS, a))
sqrt = _operation(_vector, lambda op, a: _call(op, f"llvm.sqrt.v{LANES}f32", _FLOATS, a))
floor = _operation(_vector, lambda op, a: _call(op, f"llvm.floor.v{LANES}f32", _FLOATS, a))
any_of = _operation(
    types.boolean, lambda op, a: _call(op, f"llvm.vector.reduce.or.v{LANES}i1", _FLAGS.element, a)
)
all_of = _operation(
    types.boolean, lambda op, a: _call(op, f"llvm.vector.reduce.and.v{LANES}i1", _FLAGS.element, a)
)


def _zipped(first: int) -> Any:
    order = [first + lane // 2 + lane % 2 * LANES for lane in range(LANES)]
    return _operation(_vector, lambda op, a, b: op.shuffle_vector(a, b, _INTEGERS(order)))


_first_halves, _second_halves = _zipped(0), _zipped(LANES // 2)


@inlined
def interleaved(even: Vector, odd: Vector) -> tuple[Vector, Vector]:
    """The lanes of both in turn, as two vectors."""
    return _first_halves(even, odd), _second_halves(even, odd)


def _type_lane_numbers(_: Any) -> Any:
    return _vector(), lambda *_: _FLOATS([float(lane) for lane in range(LANES)])


lane_numbers: Any = intrinsic(_type_lane_numbers)  # 0, 1, 2, ...


def _pointer(context: Any, builder: Any, signature: Any, values: Any, layout: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), layout.as_pointer())


def _is_contiguous(array: Any, dtype: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype == dtype


def _type_load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values, _FLOATS), align=4)

    return (_vector(array, types.intp), generate) if _is_contiguous(array, types.float32) else None


def _type_store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = builder.zext(values[2], _BYTES) if lanes == _flags else values[2]
        builder.store(value, _pointer(context, builder, signature, values, value.type), align=1)

    fits = _is_contiguous(array, types.boolean if lanes == _flags else types.float32)
    return (types.none(array, types.intp, lanes), generate) if fits else None


def _type_load_splat(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values, _FLOATS.element)
        return _broadcast(builder, builder.load(pointer))

    return (_vector(array, types.intp), generate) if _is_contiguous(array, types.float32) else None


load: Any = intrinsic(_type_load)
load_splat: Any = intrinsic(_type_load_splat)  # one value, in every lane
store: Any = intrinsic(_type_store)


def _type_prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _pointer(context, builder, signature, values, _FLOATS.element)
        for line in range(0, LANES, 16):
            address = builder.gep(start, [_INTEGERS.element(line)])
            hints = map(_INTEGERS.element, (0, 3, 1))  # read, keep close, data
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    return types.none(array, types.intp), generate


prefetch: Any = intrinsic(_type_prefetch)  # start fetching a vector; any index is safe


def _masked(context: Any, builder: Any, signature: Any, values: Any, layout: Any) -> list[Any]:
    """The pointer, alignment and lane mask that LLVM's masked loads and stores take."""
    count = _broadcast(builder, builder.trunc(values[-1], _INTEGERS.element))
    mask = builder.icmp_signed("<", _INTEGERS(list(range(LANES))), count)
    return [_pointer(context, builder, signature, values, layout), _INTEGERS.element(1), mask]


def _type_load_masked(_: Any, array: Any, index: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        access = _masked(context, builder, signature, values, _FLOATS)
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _FLOATS, *access, _FLOATS(0.0))

    return _vector(array, types.intp, types.intp), generate


def _type_store_masked(_: Any, array: Any, index: Any, lanes: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = builder.zext(values[2], _BYTES) if lanes == _flags else values[2]
        name = f"llvm.masked.store.v{LANES}{'i8' if lanes == _flags else 'f32'}.p0"
        access = _masked(context, builder, signature, values, value.type)
        _call(builder, name, ir.VoidType(), value, *access)

    return types.none(array, types.intp, lanes, types.intp), generate


_load_masked: Any = intrinsic(_type_load_masked)
_store_masked: Any = intrinsic(_type_store_masked)


@inlined
def load_first(array: Any, index: int, count: int) -> Vector:
    """At most `count` values, then zeros: the end of a row."""
    return load(array, index) if count >= LANES else _load_masked(array, index, count)


@inlined
def store_first(array: Any, index: int, lanes: Vector, count: int) -> None:
    """Store at most `count` lanes."""
    if count >= LANES:
        store(array, index, lanes)
    else:
        _store_masked(array, index, lanes, count)


_ROUNDER = np.float32(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
_times_power_of_two = _operation(
    _vector,
    lambda op, a, rounded: op.bitcast(
        op.add(op.bitcast(a, _INTEGERS), op.shl(op.bitcast(rounded, _INTEGERS), _INTEGERS(23))),
        _FLOATS,
    ),
)
_exponent = _operation(
    _vector,
    lambda op, a: op.sitofp(
        op.sub(op.lshr(op.bitcast(a, _INTEGERS), _INTEGERS(23)), _INTEGERS(127)), _FLOATS
    ),
)

# Least-squares fits: 2**f on [-1/2, 1/2], and log(1 + f) / f on [sqrt(1/2) - 1, sqrt(2) - 1].
_f = np.cos(np.linspace(0, np.pi, 64)) / 2
_E1, _E2, _E3, _E4 = np.linalg.lstsq(_f[:, None] ** np.arange(1, 5), 2**_f - 1)[0]
_f = (_f + 0.5) * math.sqrt(0.5) + math.sqrt(0.5) - 1
_L0, _L1, _L2, _L3, _L4, _L5 = np.linalg.lstsq(_f[:, None] ** np.arange(6), np.log1p(_f) / _f)[0]
LOG2_E = math.log2(math.e)


@inlined
def exp2(x: Vector) -> Vector:
    """2**x within 1e-5, for x below 127. It stops at 2**-100, well clear of slow denormals."""
    x = maximum(x, -100.0)
    rounded = x + _ROUNDER
    f = x - (rounded - _ROUNDER)
    return _times_power_of_two(1.0 + f * (_E1 + f * (_E2 + f * (_E3 + f * _E4))), rounded)


_as_bits = _operation(_vector, lambda op, a: op.bitcast(op.fptosi(a, _INTEGERS), _FLOATS))


_mantissa = _operation(
    _vector,
    lambda op, a: op.bitcast(
        op.or_(op.and_(op.bitcast(a, _INTEGERS), _INTEGERS(2**23 - 1)), _INTEGERS(127 << 23)),
        _FLOATS,
    ),
)
_m = 1.5 + np.cos(np.linspace(0, np.pi, 64)) / 2
_M2, _M1, _M0 = np.polyfit(_m, 2 ** (_m - 1) / _m, 2)
_N3, _N2, _N1, _N0 = np.polyfit(_m, 2 ** (_m - 1) / _m, 3)
OCTAVE = 2.0**23  # what doubling a float adds to its bits


@inlined
def rough_exp2(x: Vector) -> Vector:
    """2**x within 3%, in a third of the time: x, scaled, is read as a float's bits."""
    return _as_bits(maximum(x, -100.0) * OCTAVE + (127 - 0.043) * OCTAVE)


@inlined
def exp2_of_bits(bits: Vector) -> Vector:
    """2**x within 0.4%, from (127 + x)·OCTAVE, which a caller can often make in one step."""
    rough = _as_bits(maximum(bits, 27 * OCTAVE))
    m = _mantissa(rough)
    return rough * (_M0 + m * (_M1 + m * _M2))


@inlined
def close_exp2_of_bits(bits: Vector) -> Vector:
    """Like `exp2_of_bits`, but within 0.08%."""
    rough = _as_bits(maximum(bits, 27 * OCTAVE))
    m = _mantissa(rough)
    return rough * (_N0 + m * (_N1 + m * (_N2 + m * _N3)))


@inlined
def exp(x: Vector) -> Vector:
    return exp2(x * LOG2_E)


@inlined
def log(x: Vector) -> Vector:
    """The natural logarithm of a positive number, within 1e-5."""
    power = _exponent(x * math.sqrt(2.0))
    f = _times_power_of_two(x, _ROUNDER - power) - 1.0
    series = _L0 + f * (_L1 + f * (_L2 + f * (_L3 + f * (_L4 + f * _L5))))
    return power * math.log(2.0) + f * series


@inlined
def asinh(x: Vector) -> Vector:
    """The inverse hyperbolic sine within 1e-5, for x within ±1e18. NaN stays."""
    size = log(absolute(x) + sqrt(x * x + 1.0))
    return where(x > 0.0, size, where(x < 0.0, 0.0 - size, x))
