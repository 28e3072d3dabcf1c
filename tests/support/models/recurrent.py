"""Seeded models that keep state, or that do the same at every step of a sequence."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.quantise.float_model import plain_float
from convert.quantise.float_model.run import FloatModel
from convert.quantise.int8.calibrate import calibrate
from convert.quantise.int8.operators import to_int8
from convert.read import read_source
from convert.write import write
from kibinet.model.file import Model
from tests.support.models.graphs import Maker


def streaming_model(seed):
    """Convolutions over time whose earlier inputs wait in variables, as microWakeWord's."""
    maker = Maker(seed)
    setup = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
    maker.root.subgraphs.append(setup)
    maker.operator("CALL_ONCE", [], [], initSubgraphIndex=1)
    tensor = maker.source((1, maker.between(1, 3), 1, maker.between(1, 9)), edges=False)
    for number in range(maker.between(1, 3)):
        _, new, _, depth = tensor.shape
        kept = maker.between(1, 6)
        main, maker.graph = maker.graph, setup
        first = maker.pick([tensor.zero_point, maker.rng.integers(-128, 128, (1, kept, 1, depth))])
        first = np.broadcast_to(first, (1, kept, 1, depth))
        constant = maker.constant(first, tensor.scale, tensor.zero_point)
        maker.operator("ASSIGN_VARIABLE", [_handle(maker, number), constant], [])
        maker.graph = main

        handle = _handle(maker, number)
        old = maker.operator("READ_VARIABLE", [handle], maker.like(tensor, first.shape))
        shape = 1, kept + new, 1, depth
        joined = maker.operator("CONCATENATION", [old, tensor], maker.like(tensor, shape), axis=1)
        bounds = [maker.indices(each) for each in ([0, new, 0, 0], first.shape)]
        latest = maker.operator("SLICE", [joined, *bounds], maker.like(tensor, first.shape))
        maker.operator("ASSIGN_VARIABLE", [handle, latest], [])
        channels = maker.between(2, 9)
        weights, shape = (channels, kept + 1, 1, depth), (1, new, 1, channels)
        tensor = _weighted(
            maker, "CONV_2D", joined, weights, shape, strideH=1, strideW=1, padding=1
        )
    return maker.finish(tensor, name=f"streaming-{seed}")


def _handle(maker, number):
    handle = maker.tensor((), dtype="resource")
    return maker.operator("VAR_HANDLE", [], handle, container="", sharedName=f"state{number}")


def _weighted(maker, kind, tensor, weights_shape, shape, **options):
    scale = 0.02 / np.sqrt(np.prod(weights_shape[1:])) * 0.03 / tensor.scale
    weights = maker.constant(maker.rng.integers(-127, 128, weights_shape), scale / 2)
    return maker.operator(kind, [tensor, weights], maker.tensor(shape, 0.04, 3), **options)


def lstm_model(seed, steps=None):
    """One UNIDIRECTIONAL_SEQUENCE_LSTM."""
    maker = Maker(seed)
    steps, features, units = steps or maker.between(1, 5), maker.between(1, 9), maker.between(1, 9)
    source = maker.source((1, steps, features), edges=False)
    last = maker.tensor((1, units), maker.near(1 / 128, 0.3), maker.pick([0, -1, 20]))
    cell = maker.tensor((1, units), 2.0 ** -maker.between(9, 15), dtype="int16")
    for state in last, cell:
        maker.graph.tensors[state.index].isVariable = True
    weights = [
        maker.constant(maker.rng.integers(-127, 128, (units, inputs)), maker.near(scale, 2))
        for inputs, scale in [(features, 1e-4 / source.scale)] * 4 + [(units, 0.005)] * 4
    ]
    biases = [
        maker.constant(
            maker.rng.integers(-9000, 9000, units), source.scale * each.scale, 0, "int32"
        )
        for each in weights[:4]
    ]
    inputs = [source, *weights, *[None] * 3, *biases, None, None, last, cell, *[None] * 4]
    output = maker.operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        maker.like(last, (1, steps, units)),
        fusedActivationFunction=schema.ActivationFunctionType.TANH,
        cellClip=maker.pick([0.0, 10.0, 0.7]),
    )
    return maker.finish(output, name=f"lstm-{seed}")


def unrolled_model(steps, sequences=False):
    """A gated cell that is written out for each step, with the same constants and scales in all."""
    maker = Maker(0)
    source = maker.input((1, steps, 3), 0.02, -5)
    samples = [maker.like(source, (1, 3)) for _ in range(steps)]
    maker.operator("UNPACK", [source], samples, axis=1, num=steps)
    weights = [maker.constant(maker.rng.integers(-127, 128, (16, n)), 0.006) for n in (3, 8)]
    last, outputs = maker.constant(np.zeros((1, 8)), 1 / 128), []

    def then(kind, inputs, scale, zero_point=0, size=8):
        return maker.operator(kind, inputs, maker.tensor((1, size), scale, zero_point))

    for sample in samples:
        parts = zip((sample, last), weights, strict=True)
        sums = [then("FULLY_CONNECTED", [*part, None], 0.04, size=16) for part in parts]
        both = then("ADD", sums, 0.05, size=16)
        halves = [maker.like(both, (1, 8)) for _ in range(2)]
        maker.operator("SPLIT", [maker.indices(1), both], halves, numSplits=2)
        gate = then("LOGISTIC", halves[:1], 1 / 256, -128)
        change = then("SUB", [then("TANH", halves[1:], 1 / 128), last], 1 / 64)
        last = then("ADD", [last, then("MUL", [gate, change], 1 / 64)], 1 / 128)
        outputs.append(last)
    if sequences:
        packed = maker.like(last, (1, steps, 8))
        last = maker.operator("PACK", outputs, packed, axis=1, valuesCount=steps)
    return maker.finish(last, name=f"unrolled-{steps}")


def looped_model(seed):
    """An LSTM as kibinet's quantiser writes it: a WHILE."""
    fused = read_source(lstm_model(seed, steps=4))
    original, rng = FloatModel(plain_float(fused)), np.random.default_rng(seed)
    examples = [[rng.normal(size=fused.inputs[0].shape)] for _ in range(8)]
    return Model(f"looped-{seed}", write(to_int8(original.source, calibrate(original, examples))))
