"""Chains of operators that are a function of one value, such as swish or softplus.

The compiler makes each chain one lookup table.
"""

from dataclasses import replace

import numpy as np

from convert.quantise.float_model.operators import elementwise_chains
from convert.quantise.int8.calibrate import Calibration, Range
from convert.read.operators.elementwise.formulas import COMPARISONS, in_reals
from convert.read.source import Operand, Operator, Source

# int8 lacks these, or would spoil them.
BETTER_IN_FLOAT = {
    *("COS", "DIV", "EXP", "GELU", "LOG", "POW", "RSQRT", "SIN", "SQRT", "SELECT", "SELECT_V2"),
    *("CAST", *COMPARISONS),
}
SMALL_TANH = 0.4  # int8's TANH has a fixed scale for -1 to 1, of which this uses too little
FLAT = 1 / 2048  # of a function's range: an eighth of an int8 step
POINTS = 4097  # at which a function is tried


def kept_in_float(source: Source, ranges: dict[Operand, Range]) -> set[Operator]:
    """Those that stay between a DEQUANTIZE and a QUANTIZE."""

    def is_better(operator: Operator) -> bool:
        if operator.kind == "TANH" and operator.output not in source.outputs:
            return bool(np.abs(ranges[operator.output]).max() < SMALL_TANH)
        return operator.kind in BETTER_IN_FLOAT

    return {
        operator
        for chain in elementwise_chains(source).values()
        if any(map(is_better, chain))
        for operator in chain
    }


def without_flat_ends(source: Source, calibration: Calibration) -> Calibration:
    """Spend no int8 steps where an activation no longer changes, as hard swish below -3."""
    ranges, readers = dict(calibration.ranges), source.readers
    for root, chain in elementwise_chains(source).items():
        is_port = root in source.inputs + source.outputs
        if root not in ranges or is_port or not set(readers[root]) <= set(chain):
            continue
        values = _tabulate(chain, root, np.linspace(*ranges[root], POINTS))
        results = np.array(
            [
                values[each.output]
                for each in chain
                if each.output in source.outputs or not set(readers[each.output]) <= set(chain)
            ]
        ).astype(float)
        if not np.isfinite(results).all():
            continue
        slack = FLAT * np.ptp(results, axis=1, keepdims=True)
        first = (np.abs(results - results[:, :1]) > slack).any(0).argmax()
        last = POINTS - (np.abs(results - results[:, -1:]) > slack).any(0)[::-1].argmax()
        for operand in values.keys() & ranges.keys():
            used = values[operand][max(first - 1, 0) : last + 1].clip(*ranges[operand])
            ranges[operand] = float(used.min()), float(used.max())
    return replace(calibration, ranges=ranges)


def _tabulate(chain: list[Operator], root: Operand, given: np.ndarray) -> dict[Operand, np.ndarray]:
    values = {root: given}
    with np.errstate(all="ignore"):
        for operator in chain:
            inputs = (x.values.flat[0] if x.constant else values[x] for x in operator.inputs)
            values[operator.output] = in_reals(operator, *inputs)
    return values
