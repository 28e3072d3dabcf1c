"""Percentile clipping: a feature map's range without its rarest values, so its steps are finer."""

from collections.abc import Sequence

import numpy as np

from convert.quantise.float_model.run import Example, FloatModel
from convert.quantise.int8.calibrate import Range, is_real
from convert.read.source import Operand

TAILS = 1e-4, 1e-3, 4e-3  # shares of the values that may be cut off at each end
SAMPLED = 8192  # values of each map, from each example


def clipped_ranges(model: FloatModel, examples: Sequence[Example]) -> dict[Operand, list[Range]]:
    """For each feature map, in the order of the layers, a range for each of TAILS."""
    source, rng = model.source, np.random.default_rng(0)
    seen: dict[Operand, list[np.ndarray]] = {
        each: []
        for operator in source.operators
        for each in operator.outputs
        if is_real(each) and each not in source.outputs
        if len(each.shape) == 4 and each.shape[1] * each.shape[2] > 1
    }
    for example in examples:
        model.run(example)
        for operand, samples in seen.items():
            values = model[operand].reshape(-1)
            samples.append(values if len(values) <= SAMPLED else rng.choice(values, SAMPLED))
    ends = [(tail, 1 - tail) for tail in TAILS]
    return {
        operand: [(low, high) for low, high in np.quantile(samples, ends).tolist()]
        for operand, samples in seen.items()
    }
