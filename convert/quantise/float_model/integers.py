"""Inputs of whole numbers, such as bytes of pixels or tokens, as floats."""

from dataclasses import replace

import numpy as np

from convert.quantise.float_model.operators import Appender, elementwise_chains, with_range
from convert.read.lookup_tables import MOST_TOKENS
from convert.read.operators.elementwise.formulas import COMPARISONS, FORMULAS
from convert.read.operators.embedding import is_embedding
from convert.read.operators.slices import PICKS
from convert.read.source import RESHAPES, Operand, Operator, Source, constant, swapped
from kibinet.errors import KibinetError

INTEGERS = ("int32", "int64")
MOVES = (*PICKS, *RESHAPES, "TRANSPOSE")


def without_integers(source: Source) -> Source:
    """A CAST of an input's values goes: they are taken to be whole already."""
    new = {each: replace(each, dtype="float32") for each in source.inputs if each.dtype in INTEGERS}
    origins = {each: each for each in swapped(source.inputs, new)}  # of values that are only moved
    operators: list[Operator] = []
    vocabularies: dict[Operand, int] = {}
    for stated in source.operators:
        operator, kind = stated.swap(new), stated.kind
        computed = [each for each in operator.inputs if not each.constant]
        were_integers = any(each.dtype in INTEGERS and each in new for each in stated.inputs)
        origin = origins.get(computed[0]) if computed else None
        types = {each.dtype for each in stated.inputs + stated.outputs}
        if (
            kind == "CAST"
            and "bool" not in types
            and (origin or were_integers or types == {"float32"})
        ):
            new[stated.output] = operator.input
        elif is_embedding(operator) and were_integers:
            if origin:
                vocabularies[origin] = max(vocabularies.get(origin, 0), operator.input.shape[0])
            _append_embedding(operator, Appender(operators, operator.output))
        else:
            if were_integers and kind != "DIV":
                is_arithmetic = kind in FORMULAS or kind in COMPARISONS
                numbers = (*operator.outputs, *(operator.inputs if is_arithmetic else ()))
                floats = {each: _as_float(each) for each in numbers if each.dtype in INTEGERS}
                new |= {each: floats[each] for each in operator.outputs if each in floats}
                operator = operator.swap(floats)
            if origin and (were_integers or kind in MOVES):
                origins |= dict.fromkeys(operator.outputs, origin)
            operators.append(operator)
    source = Source(swapped(source.inputs, new), swapped(source.outputs, new), tuple(operators))
    for port, vocabulary in vocabularies.items():
        source = _with_tokens(source, port, vocabulary)
    return source


def _with_tokens(source: Source, port: Operand, vocabulary: int) -> Source:
    """One byte each if that is enough, and else an int32."""
    if vocabulary <= 256:
        return source.swap({port: with_range(port, 0, 255)})
    chain = elementwise_chains(source).get(port, [])
    if vocabulary > MOST_TOKENS or not set(source.readers[port]) <= set(chain):
        raise KibinetError(
            f"its Embedding has {vocabulary:,} tokens. The limit is {MOST_TOKENS:,}. With "
            "more than 256, the layer must read an input of its own, just as that is."
        )
    tokens = replace(port, scales=np.ones(1, np.float32), zero_points=np.zeros(1, np.int64))
    # The compiler's tables have one row for all negative tokens.
    add = Appender([], port)
    rest = source.swap({port: add("MAXIMUM", tokens, constant(0))}).operators
    return replace(source.swap({port: tokens}), operators=(*add.operators, *rest))


def is_wide_tokens(port: Operand) -> bool:
    return port.dtype == "float32" and port.zero_points.tolist() == [0]


def _as_float(operand: Operand) -> Operand:
    return constant(operand.values) if operand.constant else replace(operand, dtype="float32")


def _append_embedding(gather: Operator, add: Appender) -> None:
    table, tokens = gather.inputs
    # TFLite Micro reads outside the table for any other index.
    within = add("MINIMUM", add("MAXIMUM", tokens, constant(0)), constant(table.shape[0] - 1))
    add.operators.append(replace(gather, inputs=(table, add("CAST", within, dtype="int32"))))
