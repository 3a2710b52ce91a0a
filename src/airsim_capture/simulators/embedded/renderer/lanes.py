"""Sixteen numbers as one value in compiled code: a tile of 4 x 4 pixels, row by row.

Lanes hold float32, int32 or truth values, and take Python's operators, with plain numbers on either side. LLVM maps
them to whatever vector instructions the processor has. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any
COUNT = 16

_INT = ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.int32: _INT, types.boolean: ir.IntType(1)}


class LanesType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(_ELEMENTS[kind.element], COUNT))  # type: ignore[no-untyped-call]


FLOATS, INTS, TRUTHS = map(LanesType, _ELEMENTS)


def _common(*kinds: Any) -> LanesType:
    if any(kind == FLOATS or isinstance(kind, types.Float) for kind in kinds):
        return FLOATS
    return TRUTHS if all(kind == TRUTHS for kind in kinds) else INTS


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), list(order)))


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: LanesType) -> Any:
    vector = context.get_value_type(wanted)
    if not isinstance(kind, LanesType):
        first = builder.insert_element(
            vector(ir.Undefined), context.cast(builder, value, kind, wanted.element), _INT(0)
        )
        return _shuffle(builder, first, first, [0] * COUNT)
    if kind == TRUTHS != wanted:
        return builder.select(value, vector([1] * COUNT), vector([0] * COUNT))
    return value if kind == wanted else builder.sitofp(value, vector)


def _operands(context: Any, builder: Any, values: Any, kinds: Any, wanted: LanesType) -> list[Any]:
    return [_convert(context, builder, value, kind, wanted) for value, kind in zip(values, kinds, strict=True)]


def _compare(builder: Any, symbol: str, left: Any, right: Any) -> Any:
    return (builder.icmp_signed if left.type.element == _INT else builder.fcmp_ordered)(symbol, left, right)


def _define_operator(name: str, on_ints: str, on_floats: str | None) -> None:
    """The instructions are named as in llvmlite's builder; a comparison has its symbol instead."""
    compares = not on_ints[0].isalpha()

    def typer(left: Any, right: Any) -> LanesType | None:
        if isinstance(left, LanesType) or isinstance(right, LanesType):
            return TRUTHS if compares else FLOATS if name == "truediv" else _common(left, right)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args) if compares else signature.return_type
        left, right = _operands(context, builder, values, signature.args, kind)
        if compares:
            return _compare(builder, on_ints, left, right)
        if kind == FLOATS:
            return getattr(builder, str(on_floats))(left, right, flags=("contract",))
        return getattr(builder, on_ints)(left, right)

    for function in [getattr(operator, f"__{prefix}{name}__") for prefix in ([""] if compares else ["", "i"])]:
        type_callable(function)(lambda _: typer)
        for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
            lower_builtin(function, *pair)(lower)


for _operator in (
    *(("add", "add", "fadd"), ("sub", "sub", "fsub"), ("mul", "mul", "fmul"), ("truediv", "sdiv", "fdiv")),
    *(("and", "and_", None), ("or", "or_", None), ("lshift", "shl", None), ("rshift", "ashr", None)),
    *(("lt", "<", None), ("le", "<=", None), ("eq", "==", None), ("ge", ">=", None), ("gt", ">", None)),
):
    _define_operator(*_operator)


def _operation(define: Callable[..., Any]) -> Callable[..., Lanes]:
    """`define` takes the arguments' types, and returns a signature and the function that emits the instructions."""
    return intrinsic(prefer_literal=define.__name__ == "gather")(define)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int) -> Any:
    """To `count` elements, from a flat index into a contiguous array."""
    assert kind.layout == "C"
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(element, ir.VectorType(_ELEMENTS[kind.dtype], count).as_pointer())


@_operation
def lane_numbers(_: Any) -> Any:
    return INTS(), lambda *_: ir.VectorType(_INT, COUNT)(list(range(COUNT)))


@_operation
def where(_: Any, test: Any, chosen: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0], *_operands(context, builder, values[1:], (chosen, other), signature.return_type)
        )

    return _common(chosen, other)(test, chosen, other), emit


def _extreme(symbol: str) -> Callable[..., Lanes]:
    @_operation
    def extreme(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pair = _operands(context, builder, values, signature.args, signature.return_type)
            return builder.select(_compare(builder, symbol, *pair), *pair)

        return _common(left, right)(left, right), emit

    return extreme


lesser, greater = _extreme("<"), _extreme(">")
"""Where the first is not a number, they give the second."""


def _elementwise(name: str) -> Callable[..., Lanes]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{COUNT}f32"), values)

    return _operation(lambda _, floats: (FLOATS(FLOATS), emit))


root, floor = _elementwise("sqrt"), _elementwise("floor")


@_operation
def truncate(_: Any, floats: Any) -> Any:
    return INTS(FLOATS), lambda context, builder, _, values: builder.fptosi(values[0], context.get_value_type(INTS))


@_operation
def anywhere(_: Any, truths: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], ir.IntType(COUNT)), ir.IntType(COUNT)(0))

    return types.boolean(TRUTHS), emit


def _reduction(name: str) -> Callable[..., Lanes]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, symbol = ir.FunctionType(_INT, [values[0].type]), f"llvm.vector.reduce.{name}.v{COUNT}i32"
        return builder.sext(
            builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values), ir.IntType(64)
        )

    return _operation(lambda _, ints: (types.int64(INTS), emit))


total, highest = _reduction("add"), _reduction("smax")


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values[0], values[1], COUNT), align=4)

    return LanesType(array.dtype)(array, types.intp), emit


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _convert(context, builder, values[2], lanes, LanesType(array.dtype))
        builder.store(value, _pointer(context, builder, array, values[0], values[1], COUNT), align=4)

    return types.void(array, types.intp, lanes), emit


@_operation
def store_tile(_: Any, array: Any, index: Any, row_step: Any, lanes: Any) -> Any:
    """Write four rows of four, `row_step` elements apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, start, step, value = values
        for row in range(4):
            pointer = _pointer(
                context, builder, array, target, builder.add(start, builder.mul(step, step.type(row))), 4
            )
            builder.store(_shuffle(builder, value, value, range(4 * row, 4 * row + 4)), pointer, align=4)

    return types.void(array, types.intp, types.intp, LanesType(array.dtype)), emit


@_operation
def gather(_: Any, array: Any, indices: Any, count: Any) -> Any:
    """A tuple of `count` lanes: the elements at each lane's flat index, and those that follow them."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    width = count.literal_value
    assert array.layout == "C"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = builder.bitcast(context.make_array(array)(context, builder, values[0]).data, _INT.as_pointer())
        row = ir.VectorType(_ELEMENTS[array.dtype], width).as_pointer()
        starts = [builder.zext(builder.extract_element(values[1], _INT(lane)), ir.IntType(64)) for lane in range(COUNT)]
        rows = [builder.load(builder.bitcast(builder.gep(data, [start]), row), align=4) for start in starts]
        while len(rows) > 1:
            rows = [
                _shuffle(builder, a, b, range(2 * a.type.count)) for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
        columns = [_shuffle(builder, rows[0], rows[0], range(first, width * COUNT, width)) for first in range(width)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(LanesType(array.dtype), width)(array, INTS, count), emit
