"""Of the ways to quantise a model, choose the one nearest to float on the calibration data."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from convert.quantise.classifier import PROBABILITIES, last_operator
from convert.quantise.float_model.run import Example, FloatModel
from convert.quantise.int8.calibrate import Calibration, is_real
from convert.quantise.int8.clipping import TAILS, clipped_ranges
from convert.quantise.int8.elementwise import without_flat_ends
from convert.quantise.int8.equalise import STRENGTHS, equalise
from convert.quantise.int8.four_bit import WORTH_PACKING, whole_steps
from convert.quantise.int8.gates import uneven_swishes, with_own_gates
from convert.quantise.int8.operators import int8_range, to_bytes, to_int8, to_real
from convert.read.source import Operand, Source
from convert.samples import spread
from convert.write import write
from kibinet.model.litert import LiteRT

# Errors are RMS, as shares of how much the float outputs vary.
WORTH_EQUALISING = 0.9  # of the error without; a smaller fall may be the samples' luck
WORTH_MORE_WORK = 0.75  # the same, for gates, which make the model slower
WORTH_CLIPPING = 0.95  # the same, for each of CLIPPED_PARTS
CLIPPED_PARTS = 4
NO_ERROR = 0.01  # hardly more than rounding the outputs gives
SMALL_ERROR = 0.05  # for which nothing is made slower
LARGE_ERROR = 0.15  # for which rare values may be given up
COMPARED_SAMPLES = 32, 256  # of a large model and of a small one
COMPARED_VALUES = 1 << 24  # that the layers give, over those samples


def best_int8(
    original: FloatModel, calibration: Calibration, examples: Sequence[Example]
) -> tuple[Source, Source]:
    """The int8 model nearest to float on the examples, and the float one that it rounds."""
    source = original.source

    best, kept = _rounded(source, calibration), (source, calibration)
    if not all(map(is_real, source.outputs)):
        return best, source
    comparison = Comparison(original, examples)
    least, swishes = comparison.error(best), uneven_swishes(source, calibration)
    for count in sorted({0, min(1, len(swishes)), len(swishes) // 2, len(swishes)}):
        if least < (SMALL_ERROR if count else NO_ERROR):
            break
        form = with_own_gates(source, calibration, swishes[:count])
        goal = least * (WORTH_MORE_WORK if count else WORTH_EQUALISING)
        for strength in STRENGTHS:
            equalised = equalise(*form, strength, _read_by_four_bits(form[0]))
            if (error := comparison.error(candidate := _rounded(*equalised))) < min(goal, least):
                best, least, kept = candidate, error, equalised
    if least > LARGE_ERROR and len(examples) >= COMPARED_SAMPLES[0]:
        best = _clipped(*kept, comparison, least) or best
    return best, kept[0]


def _rounded(source: Source, calibration: Calibration) -> Source:
    return to_int8(source, without_flat_ends(source, calibration))


def _clipped(
    source: Source, calibration: Calibration, comparison: "Comparison", least: float
) -> Source | None:
    """Each part of the network in turn gets the clipping that helps most, if any does."""
    maps, best = [*clipped_ranges(FloatModel(source), comparison.examples).items()], None
    size = max(1, math.ceil(len(maps) / CLIPPED_PARTS))
    for part in (maps[at : at + size] for at in range(0, len(maps), size)):
        for tail in range(len(TAILS)):
            narrower = {operand: ranges[tail] for operand, ranges in part}
            clipped = replace(calibration, ranges=calibration.ranges | narrower)
            error = comparison.error(candidate := _rounded(source, clipped))
            if error < WORTH_CLIPPING * least:
                best, least, calibration = candidate, error, clipped
    return best


def _read_by_four_bits(source: Source) -> list[Operand]:
    """A gain for each channel of these would take the weights that read them off their steps."""
    return [
        operator.input
        for operator in source.operators
        if operator.kind in ("CONV_2D", "FULLY_CONNECTED")
        and (weights := operator.inputs[1]).constant
        and weights.size >= WORTH_PACKING
        and whole_steps(weights.values.reshape(weights.shape[0], -1)) is not None
    ]


class Comparison:
    """The float model's results on some examples, to hold int8 forms of it against."""

    def __init__(self, original: FloatModel, examples: Sequence[Example]) -> None:
        source = original.source
        self.results = [_before_probabilities(source, output) for output in source.outputs]
        values = sum(operand.size for operand in source.tensors if not operand.constant)
        count = int(np.clip(COMPARED_VALUES // values, *COMPARED_SAMPLES))
        self.examples = [examples[at] for at in spread(len(examples), count)]
        rows = []
        for example in self.examples:
            original.run(example)
            rows.append([original[each].reshape(-1) for each in self.results])
        self.wanted = list(map(np.array, zip(*rows, strict=True)))

    def error(self, int8: Source) -> float:
        named = {operand.name: operand for operand in int8.tensors}
        results = tuple(named[each.name] for each in self.results)
        model = LiteRT(write(replace(int8, outputs=results).pruned()))
        rows = [model.run(*map(to_bytes, example, int8.inputs)) for example in self.examples]
        shares = []
        for result, wanted, *got in zip(results, self.wanted, *rows, strict=True):
            # What lies past a logit's int8 range was left out because it does not count.
            wanted = wanted.clip(*int8_range(result))
            errors = to_real(np.reshape(got, wanted.shape), result) - wanted
            shares.append(np.mean(errors**2) / (wanted.var(0).mean() or 1))
        return float(np.sqrt(np.mean(shares)))


def _before_probabilities(source: Source, output: Operand) -> Operand:
    """Probabilities hide errors once they saturate, so their logits are compared."""
    last = last_operator(replace(source, outputs=(output,)))
    return last.input if last and last.kind in PROBABILITIES and not last.input.constant else output
