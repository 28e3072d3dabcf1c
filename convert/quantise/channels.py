"""Input channels of very different sizes, such as g beside degrees a second.

An int8 tensor has one scale, which would round the small channels away. So each is brought to a
common range before the input, and the model's first layer is changed to expect that.
"""

from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.quantise.float_model.operators import WEIGHTED
from convert.read.source import Operand, Operator, Source, constant, tensor
from kibinet.model.linear import Linear, Scaling, chain, scaled

UNEVEN = 4  # times a channel's range, for that of all together: the channel loses two bits


def unevenness(values: np.ndarray, channels: int) -> float:
    """How many times the input's range is that of its narrowest channel that varies."""
    spans = np.ptp(values.reshape(-1, channels), axis=0)
    whole = max(values.max(), 0) - min(values.min(), 0)
    return float(whole / spans[spans > 0].min(initial=whole))


def balance(source: Source, values: np.ndarray, channels: int) -> tuple[Scaling, Source]:
    """The same function of `values`, as a scaling and a model that follows it."""
    scaling, source = leading_scaling(source)
    channels = np.lcm(channels, len(scaling) or 1)
    values = scaled(values, scaling).reshape(-1, channels)
    readers = _weighted_readers(source, source.inputs[0], channels)
    if not readers or unevenness(values, channels) < UNEVEN:
        return scaling, source
    least, greatest = values.min(0).astype(float), values.max(0).astype(float)
    # Padding stands for zeros, so there a zero must stay one.
    pads = any(getattr(each.options, "padding", None) == schema.Padding.SAME for each in readers)
    centres = np.zeros(channels) if pads else (least + greatest) / 2
    radii = np.maximum(greatest - centres, centres - least)
    radii[radii == 0] = radii.max()
    folded: dict[tuple[Operand, ...], tuple[Operand, ...]] = {}
    operators = []
    for operator in source.operators:
        if operator in readers:
            new = folded.setdefault(operator.inputs[1:], _fold(operator, centres, radii))
            operator = replace(operator, inputs=(operator.input, *new))
        operators.append(operator)
    levelling = tuple(map(Linear, (1 / radii).tolist(), (-centres / radii).tolist()))
    return chain(scaling, levelling), replace(source, operators=tuple(operators))


def leading_scaling(source: Source) -> tuple[Scaling, Source]:
    """What first layers such as Rescaling and Normalization do, and the model without them."""
    scaling: Scaling = ()
    port, operators = source.inputs[0], source.operators
    while True:
        readers = [operator for operator in operators if port in operator.inputs]
        step = _as_scaling(readers[0], port) if len(readers) == 1 else ()
        if not step or port in source.outputs or readers[0].output in source.outputs:
            break
        scaling, port = chain(scaling, step), readers[0].output
        operators = tuple(operator for operator in operators if operator is not readers[0])
    return scaling, replace(source, operators=operators).swap({port: source.inputs[0]})


def with_leading(scaling: Scaling, source: Source) -> Source:
    """The model, after layers that do the scaling."""
    port = source.inputs[0]
    product, shifted = (tensor(f"{name}/output", port.shape) for name in ("scale", "offset"))
    scales, offsets = (constant(each) for each in zip(*scaling, strict=True))
    first = (
        Operator("MUL", (port, scales), (product,), schema.MulOptionsT()),
        Operator("ADD", (product, offsets), (shifted,), schema.AddOptionsT()),
    )
    return replace(source, operators=first + source.swap({port: shifted}).operators)


def _as_scaling(operator: Operator, port: Operand) -> Scaling:
    constants = [operand for operand in operator.inputs if operand.constant]
    if (
        operator.kind not in ("ADD", "SUB", "MUL")
        or [each.dtype for each in constants] != ["float32"]
        or operator.activation
        or [each.shape for each in operator.outputs] != [port.shape]
        or constants[0].size != (1, *constants[0].shape)[-1]
    ):
        return ()
    sign = -1.0 if operator.kind == "SUB" else 1.0
    steps = [
        Linear(value)
        if operator.kind == "MUL"
        else Linear(1.0, sign * value)
        if operator.input is port
        else Linear(sign, value)
        for value in constants[0].values.reshape(-1).tolist()
    ]
    return tuple(steps) if all(step.is_sound for step in steps) else ()


def _weighted_readers(source: Source, operand: Operand, channels: int) -> list[Operator]:
    """All that read it, if each has weights for whole sets of channels; or else none."""
    found = []
    for reader in (operator for operator in source.operators if operand in operator.inputs):
        if reader.kind in ("RESHAPE", "UNPACK") and reader.output.size % channels == 0:
            further = [_weighted_readers(source, output, channels) for output in reader.outputs]
            if not all(further) or set(reader.outputs) & set(source.outputs):
                return []
            found += [each for readers in further for each in readers]
        elif reader.kind in WEIGHTED and _reads_whole_sets(reader, channels):
            found.append(reader)
        else:
            return []
    return found


def _reads_whole_sets(operator: Operator, channels: int) -> bool:
    source, weights, bias = operator.inputs
    depth = weights.shape[-1] if operator.kind == "FULLY_CONNECTED" else source.shape[-1]
    grouped = operator.kind == "CONV_2D" and depth != weights.shape[-1]
    return weights.constant and bias.constant and not grouped and depth % channels == 0


def _fold(operator: Operator, centres: np.ndarray, radii: np.ndarray) -> tuple[Operand, ...]:
    """Weights and a bias for inputs that come as (x - centre) / radius."""
    source, weights, bias = operator.inputs
    depthwise = operator.kind == "DEPTHWISE_CONV_2D"
    depth = source.shape[-1] if depthwise else weights.shape[-1]
    centres, radii = (
        np.resize(each, depth).repeat(weights.shape[-1] // depth) for each in (centres, radii)
    )
    shifts = np.moveaxis(weights.values * centres, WEIGHTED[operator.kind], 0)
    return (
        constant(weights.values * radii, name=weights.name),
        constant(bias.values + shifts.reshape(len(shifts), -1).sum(1), name=bias.name),
    )
