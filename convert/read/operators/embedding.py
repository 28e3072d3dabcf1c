"""An Embedding layer: a GATHER from a constant table, at indices that follow from an input."""

import numpy as np

from convert.read import limits, rules
from convert.read.builder import Builder
from convert.read.lookup_tables import add_embedding
from convert.read.operators.elementwise.formulas import of_one_tensor
from convert.read.rules import Support
from convert.read.source import Operator


def is_embedding(operator: Operator) -> bool:
    return operator.kind == "GATHER" and [x.constant for x in operator.inputs] == [True, False]


def casts_tokens(operator: Operator) -> bool:
    """It turns an int32 input of tokens into float32, or float32 into an Embedding's indices."""
    return sorted(each.dtype for each in operator.inputs + operator.outputs) == ["float32", "int32"]


def rows_of_a_table(operator: Operator) -> bool:
    """It takes whole rows of an int8 table, at int32 indices that follow from one tensor."""
    table, indices = operator.inputs
    return (
        rules.is_values(table)
        and indices.dtype == "int32"
        and operator.root is not None
        and not (operator.options.axis or operator.options.batchDims)
        and operator.output.shape == indices.shape + table.shape[1:]
        and len(table.shape) > 0
    )


def lower_embedding(operator: Operator, graph: Builder) -> None:
    (table, indices), tokens = operator.inputs, operator.root
    assert tokens is not None
    picked = graph.tables[indices].clip(0, table.shape[0] - 1)
    picked = picked[: np.flatnonzero(picked != picked[-1]).max(initial=-1) + 2]
    limits.WEIGHTS.check(len(picked) * table.size // table.shape[0])
    rows = table.values.reshape(table.shape[0], -1)[picked]
    add_embedding(graph, tokens, rows, operator.output)


def _cast(operator: Operator, values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values).clip(-(2**30), 2**30).astype(operator.output.dtype)


EMBEDDING = Support(
    lower_embedding,
    (rules.one_output, rows_of_a_table, rules.quantised),
    (rules.same_quantisation,),
)
SUPPORT = {
    "CAST": Support(
        None,
        (casts_tokens, of_one_tensor),
        note="A GATHER may then take those rows of a constant int8 table.",
        function=_cast,
    )
}
