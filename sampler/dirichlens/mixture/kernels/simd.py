"""Explicit vectors for kernels: 8 float64, or `LANES` float32. LLVM maps them to what the processor has.

Loads and stores take a flat offset into a C-contiguous array, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from dirichlens.mixture.kernels.compiling import LANES

WIDTH = 8
"""float64 values in a vector. Rows are padded to a multiple of it."""

_BITS = ir.VectorType(ir.IntType(64), WIDTH)
# Added to a whole number n, this leaves the exponent field of 2^n in the lowest bits.
_BIAS = 2.0**52 + 1023


class Vector(types.Type):  # type: ignore[misc]
    """The numba type of a vector."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


def _llvm(dtype: Any) -> Any:
    return (
        ir.VectorType(ir.FloatType(), LANES)
        if dtype == types.float32
        else ir.VectorType(ir.DoubleType(), WIDTH)
    )


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _llvm(vector.dtype))


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """`define` takes the arguments' types, and gives a signature and the function that emits the code."""
    operation: Callable[..., Any] = intrinsic(define)
    return operation


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, ir.Constant(vector.type, ir.Undefined), mask)


def _spread(builder: Any, value: Any, dtype: Any) -> Any:
    first = builder.insert_element(ir.Constant(_llvm(dtype), ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * first.type.count)


def _call(builder: Any, name: str, args: Any) -> Any:
    vector = args[0].type
    function = ir.FunctionType(vector, [vector] * len(args))
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, function, full_name), args)


def _fold(builder: Any, vector: Any, instruction: str) -> Any:
    while (count := vector.type.count) > 1:
        halves = (_shuffle(builder, vector, list(range(at, at + count // 2))) for at in (0, count // 2))
        vector = getattr(builder, instruction)(*halves)
    return builder.extract_element(vector, ir.IntType(32)(0))


@_operation
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that starts at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _llvm(array.dtype)), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@_operation
def repeat(_: Any, array: Any, offset: Any) -> Any:
    """The element at `offset`, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args, _llvm(array.dtype).element))
        return _spread(builder, value, array.dtype)

    return Vector(array.dtype)(array, types.intp), emit


@_operation
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` at `offset`, rounding float64 if the array is float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[2]
        if array.dtype != vector.dtype:
            value = builder.fptrunc(value, ir.VectorType(ir.FloatType(), WIDTH))
        builder.store(value, _address(context, builder, signature, args, value.type), align=4)

    return types.none(array, types.intp, vector), emit


@_operation
def doubles(_: Any, value: Any) -> Any:
    """`value` in every lane of a float64 vector."""
    return Vector(types.float64)(types.float64), lambda c, b, s, args: _spread(b, args[0], types.float64)


@_operation
def singles(_: Any, value: Any) -> Any:
    """`value` in every lane of a float32 vector."""
    return Vector(types.float32)(types.float32), lambda c, b, s, args: _spread(b, args[0], types.float32)


@_operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return a(a, a, a), lambda context, builder, signature, args: _call(builder, "fmuladd", args)


@_operation
def root(_: Any, a: Any) -> Any:
    """The square root of each lane."""
    return a(a), lambda context, builder, signature, args: _call(builder, "sqrt", args)


@_operation
def exponent(_: Any, a: Any) -> Any:
    """floor(log2 a) in each lane of a positive float64 vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.lshr(builder.bitcast(args[0], _BITS), _BITS([52] * WIDTH))
        shifted = builder.or_(biased, builder.bitcast(args[0].type([2.0**52] * WIDTH), _BITS))
        return builder.fsub(builder.bitcast(shifted, args[0].type), args[0].type([_BIAS] * WIDTH))

    return a(a), emit


@_operation
def power_of_two(_: Any, n: Any) -> Any:
    """2^n in each lane of a float64 vector of whole numbers from -1022 to 1023."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.bitcast(builder.fadd(args[0], args[0].type([_BIAS] * WIDTH)), _BITS)
        return builder.bitcast(builder.shl(biased, _BITS([52] * WIDTH)), args[0].type)

    return n(n), emit


@_operation
def larger(_: Any, a: Any, b: Any) -> Any:
    """The larger of each pair of lanes."""
    return a(a, a), lambda c, builder, s, args: builder.select(builder.fcmp_ordered(">", *args), *args)


@_operation
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes."""
    return a.dtype(a), lambda context, builder, signature, args: _fold(builder, args[0], "fadd")


@_operation
def product(_: Any, a: Any) -> Any:
    """The product of the lanes."""
    return a.dtype(a), lambda context, builder, signature, args: _fold(builder, args[0], "fmul")


@_operation
def not_above(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which a > b does not hold. A NaN sets its bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.fcmp_unordered("<=", *args)
        return builder.zext(builder.bitcast(lanes, ir.IntType(args[0].type.count)), ir.IntType(64))

    return types.int64(a, a), emit


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(function, Vector, Vector)(lambda c, builder, s, args: getattr(builder, instruction)(*args))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
