"""Channel equalisation: the same function, with each tensor's channels nearer to one size.

An int8 tensor has one scale, so a few large channels leave the others only a few steps. A small
channel is scaled up in the layers that make it, and down again in the layers that read it. That
carries through ReLU, pooling and additions, since f(a * x) = a * f(x) for each of those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Fused

from convert.quantise.float_model.operators import WEIGHTED
from convert.quantise.int8.calibrate import Calibration, whole_range
from convert.read.source import Operand, Operator, Source, constant

HEADROOM = 1.25  # one channel's samples show less of its range than all channels' do of theirs
MOST_GAIN = 255
TINY = 1e-30

# These treat each channel of their first input apart from the others.
CHANNELWISE = {
    *("RELU", "LEAKY_RELU", "PRELU", "ABS", "MAX_POOL_2D", "AVERAGE_POOL_2D", "PAD"),
    *("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
}
REDUCTIONS = {"MEAN", "SUM", "REDUCE_MAX"}

Tie = tuple[np.ndarray, np.ndarray | int]  # the numbers of channels that have one gain
Gains = dict[Operand, np.ndarray]  # a factor for each channel


class Strength(NamedTuple):
    """A gain g divides a channel's rounding error by g, and multiplies that of its readers' weights
    by g. They meet near g^2 = balance * the weights' share of the greatest * the room to grow.
    """

    balance: float
    rounds: int  # gains make the greatest weights smaller, which allows more gain


STRENGTHS = Strength(4, 1), Strength(2, 4)  # the best on MobileNetV3, and on V4


def equalise(
    source: Source, calibration: Calibration, strength: Strength, kept: Sequence[Operand] = ()
) -> tuple[Source, Calibration]:
    """The `kept` tensors stay as they are, as do the model's inputs and outputs."""
    gains = _gains(source, calibration, strength, kept)
    operators = tuple(_scaled(operator, gains) for operator in source.operators)
    ends = {operand: calibration.channel_ranges[operand] * gains[operand] for operand in gains}
    means = {
        operand: means * np.resize(gains.get(operand, 1), means.size)
        for operand, means in calibration.means.items()
    }
    return replace(source, operators=operators), Calibration(
        calibration.ranges | {operand: whole_range(each) for operand, each in ends.items()},
        calibration.channel_ranges | ends,
        means,
    )


def _gains(
    source: Source, calibration: Calibration, strength: Strength, kept: Sequence[Operand]
) -> Gains:
    """For the tensors that change."""
    sizes = {operand: np.abs(ends).max(0) for operand, ends in calibration.channel_ranges.items()}
    counts = {operand: len(each) for operand, each in sizes.items()}
    groups, fixed = _group_channels(source, counts, [*source.inputs, *source.outputs, *kept])
    size, room = np.zeros((2, len(fixed)))
    for operand, each in sizes.items():
        np.maximum.at(size, groups[operand], each)
        np.maximum.at(room, groups[operand], each.max())
    most = np.where(fixed | (size == 0), 1.0, MOST_GAIN)
    for operator in source.operators:
        # ReLU6 is a ReLU for a channel that stays under 6.
        if operator.activation == Fused.RELU6 and operator.output in sizes:
            below = 6 / HEADROOM / sizes[operator.output].astype(float).clip(TINY)
            np.minimum.at(most, groups[operator.output], below)
    slack = room / size.clip(TINY)
    most = np.minimum(most, slack / HEADROOM).clip(1)
    # A depthwise layer's weights have a scale for each channel, so they set no limit.
    mixers = [x for x in source.operators if _has_weights(x) and x.kind != "DEPTHWISE_CONV_2D"]
    peaks = [(groups[each.input], _peak_weights(each, sizes[each.input])) for each in mixers]
    gains = np.ones(len(fixed))
    for _ in range(strength.rounds):
        share = np.zeros(len(fixed))
        for read, weights in peaks:
            greatest = np.linalg.norm((weights / gains[read]).max(1))
            np.maximum.at(share, read, np.linalg.norm(weights, axis=0) / max(greatest, TINY))
        gains = np.where(share > 0, np.sqrt(strength.balance * share * slack), most).clip(1, most)
    gains = 255 / np.ceil(255 / gains)  # so that an int8 constant holds its inverse exactly
    return {operand: gains[each] for operand, each in groups.items() if gains[each].max() > 1}


def _peak_weights(operator: Operator, sizes: np.ndarray) -> np.ndarray:
    """The largest from each input channel to each output, as if all outputs were of one size."""
    weights = np.abs(operator.inputs[1].values)
    peaks = weights.reshape(len(weights), -1, len(sizes)).max(1).astype(float)
    return peaks / np.linalg.norm(peaks * sizes, axis=1, keepdims=True).clip(TINY)


def _group_channels(
    source: Source, counts: dict[Operand, int], kept: Sequence[Operand]
) -> tuple[dict[Operand, np.ndarray], np.ndarray]:
    """A number for each channel, equal where the gain must be, and which numbers must keep 1."""
    starts = np.cumsum([1, *counts.values()])  # 0 stands for all that is fixed
    numbers = {each: np.arange(starts[at], starts[at + 1]) for at, each in enumerate(counts)}
    pairs: list[Tie] = [(numbers[each], 0) for each in kept if each in numbers]
    for operator in source.operators:
        pairs += _ties(operator, numbers)
    one, other = np.concatenate([np.broadcast_arrays(*pair) for pair in pairs], axis=1)
    groups = np.arange(starts[-1])
    while (groups[one] != groups[other]).any():
        np.minimum.at(groups, one, groups[other])
        np.minimum.at(groups, other, groups[one])
        groups = groups[groups]
    return {operand: groups[each] for operand, each in numbers.items()}, groups == 0


def _ties(operator: Operator, numbers: dict[Operand, np.ndarray]) -> Iterator[Tie]:
    """Channels whose gains this operator needs to be equal."""
    computed = [each for each in operator.inputs + operator.outputs if each in numbers]
    free: list[Operand] = []
    if operator.activation in (Fused.NONE, Fused.RELU, Fused.RELU6):
        if _has_weights(operator) or _multiplies_by_ones(operator):
            free = computed
        elif passed := _passed_on(operator):
            free, result = [*passed, operator.output], numbers[operator.output]
            if operator.kind == "CONCATENATION" and len(numbers[passed[0]]) < len(result):
                yield np.concatenate([numbers[each] for each in passed]), result
            else:  # a flattened tensor repeats its channels
                yield from ((np.resize(numbers[each], len(result)), result) for each in passed)
    yield from ((numbers[each], 0) for each in computed if each not in free)


def _passed_on(operator: Operator) -> list[Operand]:
    """The inputs whose gains become the output's."""
    kind, inputs, output = operator.kind, operator.inputs, operator.output
    computed = [each for each in inputs if not each.constant]
    if not computed or any(
        each.dtype != "float32" or not each.shape for each in (*computed, output)
    ):
        return []
    alike = [each for each in inputs if each.shape[-1:] == output.shape[-1:]]
    is_unary = computed == [inputs[0]]
    if kind in ("ADD", "SUB"):
        return computed if len(alike) == len(inputs) else []
    if kind == "MUL" and inputs[0] is not inputs[1]:  # the other factor is a gate or a constant
        largest = max(computed, key=lambda each: each.size)
        return [largest] if largest in alike else []
    if kind == "CONCATENATION":
        return computed if len(computed) == len(inputs) else []
    if kind == "RESHAPE":
        return computed if output.shape[-1] % inputs[0].shape[-1] == 0 else []
    if kind in REDUCTIONS and is_unary:
        last = len(inputs[0].shape) - 1
        return [] if {-1, last} & set(inputs[1].values.flat) else computed
    return computed if kind in CHANNELWISE and is_unary and inputs[0] in alike else []


def _has_weights(operator: Operator) -> bool:
    """Constant ones, each of which reads one known channel."""
    constants = [each.constant for each in operator.inputs]
    if operator.kind not in WEIGHTED or constants != [False, True, True]:
        return False
    depth, channels = operator.inputs[1].shape[-1], operator.input.shape[-1]
    return depth % channels == 0 and operator.output.shape[-1] == operator.inputs[2].size


def _multiplies_by_ones(operator: Operator) -> bool:
    """As gates.py has it do, with a constant for each channel."""
    if operator.kind != "MUL" or operator.activation or operator.input.constant:
        return False
    ones = operator.inputs[1]
    return ones.constant and np.array_equal(ones.values, np.ones(operator.input.shape[-1:]))


def _scaled(operator: Operator, gains: Gains) -> Operator:
    if not any(each in gains for each in operator.inputs + operator.outputs):
        return operator
    gain = gains.get(operator.output, np.ones(1))
    if operator.kind in WEIGHTED:
        source, weights, bias = operator.inputs
        read = gains.get(source, np.ones(source.shape[-1]))
        if operator.kind == "DEPTHWISE_CONV_2D":
            factors = gain / read.repeat(weights.shape[-1] // len(read))
        else:
            factors = gain.reshape(-1, *[1] * (len(weights.shape) - 1))
            factors = factors / np.resize(read, weights.shape[-1])
        changed = {weights: weights.values * factors, bias: bias.values * gain}
    elif operator.kind in ("ADD", "SUB"):
        changed = {each: each.values * gain for each in operator.inputs if each.constant}
    elif _multiplies_by_ones(operator):
        changed = {operator.inputs[1]: gain / gains.get(operator.input, 1)}
    else:
        return operator
    return operator.swap({old: constant(new, name=old.name) for old, new in changed.items()})
