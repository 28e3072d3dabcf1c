"""The table of supported operators."""

from dataclasses import replace

from convert.read.lookup_tables import find_functions
from convert.read.operators import (
    embedding,
    matmul,
    movement,
    over_channels,
    pooling,
    resizing,
    slices,
    transposed,
    weighted,
)
from convert.read.operators.elementwise import activations, arithmetic, conversions, formulas
from convert.read.operators.recurrent import loops, lstm, variables
from convert.read.rules import Support
from convert.read.source import Operator, Source

SUPPORTED: dict[str, Support] = {
    **weighted.SUPPORT,
    **transposed.SUPPORT,
    **matmul.SUPPORT,
    **pooling.SUPPORT,
    **arithmetic.SUPPORT,
    **activations.SUPPORT,
    **formulas.SUPPORT,
    **over_channels.SUPPORT,
    **movement.SUPPORT,
    **slices.SUPPORT,
    **resizing.SUPPORT,
    **embedding.SUPPORT,
    **loops.SUPPORT,
    **lstm.SUPPORT,
    **variables.SUPPORT,
    **conversions.SUPPORT,
}


def support_for(operator: Operator) -> Support:
    """An operator with an int8 kernel of its own may also stand in a chain of float operators."""
    in_float = [operand.dtype for operand in operator.outputs] == ["float32"]
    if in_float and operator.root and operator.kind in formulas.FORMULAS.keys() - {"CAST"}:
        return formulas.IN_FLOAT
    return embedding.EMBEDDING if embedding.is_embedding(operator) else SUPPORTED[operator.kind]


def with_functions(source: Source) -> Source:
    """With a root for each operator that is a function of one byte."""
    kinds = {kind for kind, support in SUPPORTED.items() if support.function}
    return replace(source, operators=tuple(find_functions(source, kinds)))
