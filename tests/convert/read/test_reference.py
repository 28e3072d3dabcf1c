"""The reference interpreter against the real TFLite Micro."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from convert.graph import Conv, Lookup, Scale, reference
from convert.graph.fixed_point import apply_scale, to_scale
from convert.read import read_graph, read_lowered, read_source
from convert.read.supported import SUPPORTED
from kibinet.model.file import Model
from tests.support.micro import Micro, has_micro, litert_reference, sample_inputs
from tests.support.models.graphs import (
    ACTIVATIONS,
    Maker,
    indexing_model,
    random_dense_model,
    random_model,
)
from tests.support.models.recurrent import looped_model, lstm_model, streaming_model
from tests.support.models.tflite import Writer, pack
from tests.support.models.zoo import COMPILED, zoo_model

EVERY_BYTE = np.arange(-128, 128, dtype=np.int8)
DECIMALS = (0.01, 0.02, 0.03, 0.05, 0.06, 0.07, 0.09, 0.1, 0.14)


def assert_exact(model, inputs=None):
    if not has_micro():
        pytest.skip("needs TFLite Micro, which exists for Linux x86-64 only")
    graph, micro = read_graph(model), Micro(model.data)
    interpreter = reference.Interpreter(graph)
    for each in inputs or sample_inputs(graph, 5):
        for found, wanted in zip(interpreter.run(each), micro.run(each), strict=True):
            np.testing.assert_array_equal(found, wanted, err_msg=model.name, strict=True)
    return graph


@pytest.mark.parametrize("name", COMPILED)
def test_zoo_model_is_exact(name):
    assert_exact(zoo_model(name))


def test_random_graphs_are_exact_and_use_every_operator():
    kinds, others = set(), (looped_model(0), indexing_model(0), indexing_model(1))
    for model in [*map(random_model, range(400)), streaming_model(0), lstm_model(0), *others]:
        assert_exact(model)
        kinds.update(operator.kind for operator in read_source(model).operators)
    assert kinds == set(SUPPORTED)


def test_every_operator_of_random_graphs_is_within_a_step_of_litert():
    """Each is given LiteRT's own inputs. This is what would show TFLite Micro to be wrong."""
    compared = 0
    for model in map(random_model, range(400)):
        file = schema.ModelT.InitFromPackedBuf(model.data, 0)
        for index, tensor in enumerate(file.subgraphs[0].tensors):
            tensor.name = str(index)
        try:
            litert = litert_reference(pack(file))
        except RuntimeError as error:
            assert "has_bias" in str(error), model.name  # it wants one for every convolution
            continue
        compared += 1
        graph, tensors = read_lowered(Model(model.name, pack(file)))
        (inputs,) = sample_inputs(graph, 4)[-1:]
        for port, index, values in zip(graph.inputs, file.subgraphs[0].inputs, inputs, strict=True):
            real = (values.astype(np.float32) - port.tensor.zero_point) * np.float32(port.scale)
            native = {"int8": values, "uint8": values.view(np.uint8) ^ 128, "float32": real}
            litert.set_tensor(index, native[port.dtype])
        litert.invoke()
        theirs = {
            tensor: litert.get_tensor(int(operand.name)).reshape(tensor.shape)
            for operand, tensor in tensors.items()
            if operand.dtype == "int8" and not operand.constant
        }
        known = {
            port.tensor: x.reshape(port.tensor.shape)
            for port, x in zip(graph.inputs, inputs, strict=True)
        }
        for layer in graph.layers:
            ours = reference.run_layer(layer, [known[each] for each in layer.inputs])
            known[layer.output] = theirs.get(layer.output, ours)
            assert np.abs(known[layer.output] - ours.astype(int)).max() <= 1, (
                model.name,
                layer.name,
            )
    assert compared > 300


def test_random_dense_chains_are_exact():
    for seed in range(40):
        assert_exact(random_dense_model(seed))


@pytest.mark.parametrize("kind", ACTIVATIONS)
def test_activation_is_exact_on_every_byte(kind):
    maker = Maker(kind.encode()[0])
    for scale in np.geomspace(1e-4, 7, 60):
        file = Writer()
        zero_point = -128 if kind in ("RSQRT", "LOG") else maker.zero_point()
        source = file.input((1, 256), scale, zero_point)
        free = scale * 2 ** maker.rng.uniform(-5, 3), maker.zero_point()
        output = file.tensor(
            (1, 256), *{"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}.get(kind, free)
        )
        options = {"alpha": maker.rng.uniform(-1, 2)} if kind == "LEAKY_RELU" else {}
        assert_exact(file.finish(file.operator(kind, [source], output, **options)), [[EVERY_BYTE]])


@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL"])
@pytest.mark.parametrize("ratio", [1, 8, 1 / 8, 0.37])
def test_arithmetic_is_exact_on_every_pair_of_bytes(kind, ratio):
    file = Writer()
    inputs = [file.input((1, 256, 1), 0.031, -7), file.input((1, 1, 256), 0.031 * ratio, 90)]
    output = file.operator(kind, inputs, file.tensor((1, 256, 256), 0.062, -20))
    assert_exact(file.finish(output), [[EVERY_BYTE, EVERY_BYTE]])


def test_softmax_is_exact_at_every_scale():
    for scale in np.geomspace(1e-4, 40, 40):
        file = Writer()
        source, output = file.input((1, 50, 7), scale, 3), file.tensor((1, 50, 7), 1 / 256, -128)
        assert_exact(file.finish(file.operator("SOFTMAX", [source], output, beta=1.0)))


def test_softmax_of_many_equal_classes_is_zero_where_tflite_micro_aborts():
    file = Writer()
    source, output = file.input((1, 4000), 0.1), file.tensor((1, 4000), 1 / 256, -128)
    graph = read_graph(file.finish(file.operator("SOFTMAX", [source], output, beta=1.0)))
    assert (reference.run(graph, [np.zeros(4000, np.int8)])[0] == -128).all()


@pytest.mark.parametrize("kind", ["MEAN", "REDUCE_MAX"])
@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("shape", [(1, 5, 6, 3), (2, 3, 4, 5), (1, 9, 4)])
def test_reduction_is_exact_along_any_axes(kind, keep, shape):
    for count in range(1, len(shape)):
        for axes in combinations(range(len(shape)), count):
            file = Writer()
            inputs = [file.input(shape, 0.05, 11), file.indices(axes)]
            left = np.zeros(shape).sum(axes, keepdims=keep).shape
            output = file.tensor(left, *((0.021, -5) if kind == "MEAN" else (0.05, 11)))
            assert_exact(file.finish(file.operator(kind, inputs, output, keepDims=keep)))


@pytest.mark.parametrize("with_bias", [False, True])
def test_dense_rows_a_hundred_times_apart(with_bias):
    file, scales = Writer(), np.array([1e-4, 1e-2, 1e-3])
    weights = file.constant(np.random.default_rng(0).integers(-127, 128, (3, 20)), scales)
    bias = file.constant([5000, -70, 900], scales * 0.1, dtype="int32") if with_bias else None
    inputs = [file.input((1, 20), 0.1, 4), weights, bias]
    assert_exact(file.finish(file.operator("FULLY_CONNECTED", inputs, file.tensor((1, 3), 0.3))))


@pytest.mark.parametrize("zero_point", [-128, -1, 127])
def test_dense_weights_with_a_zero_point(zero_point):
    file = Writer()
    inputs = [file.input((1, 2), 0.1), file.constant([[127, 0], [-128, 3]], 0.01, zero_point), None]
    assert_exact(file.finish(file.operator("FULLY_CONNECTED", inputs, file.tensor((1, 2), 0.4))))


@pytest.mark.parametrize("kind", ["FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize("scales", [1, 2])
def test_multipliers_are_right_to_the_last_bits(kind, scales):
    """Sums of about 10^9 cross a rounding boundary, where single precision is 30 steps out."""
    for source, weight in product(DECIMALS, DECIMALS[:3]):
        file, factor = Writer(), source * weight * 1e-4 / 0.7
        shape = (2, 1) if kind == "FULLY_CONNECTED" else (2, 1, 1, 1)
        options = {} if kind == "FULLY_CONNECTED" else {"strideH": 1, "strideW": 1}
        if depthwise := kind == "DEPTHWISE_CONV_2D":
            shape, options["depthMultiplier"] = shape[::-1], 2
        boundary = (int(factor * 1e9) + 0.5) / factor
        inputs = [
            file.input((1, 1, 256, 1), source),
            file.constant(np.ones(shape), [weight * 1e-4] * scales, axis=3 * depthwise),
            file.constant([boundary, -boundary], source * weight * 1e-4, dtype="int32"),
        ]
        output = file.operator(kind, inputs, file.tensor((1, 1, 256, 2), 0.7), **options)
        assert_exact(file.finish(output), [[EVERY_BYTE]])


@pytest.mark.parametrize(
    "kind", ["RELU", "LEAKY_RELU", "HARD_SWISH", "QUANTIZE", "MEAN", "MUL", "RELU6"]
)
def test_scales_whose_ratios_are_all_but_ties(kind):
    """Here it matters whether TFLite Micro divides in single or in double precision."""
    rng = np.random.default_rng(0)
    for result in rng.uniform(0.01, 0.1, 60):
        source = {
            "HARD_SWISH": result * (rng.integers(2**14, 2**15) + 0.5) / 2**15,
            "RELU6": 6 / (rng.integers(20, 120) + 0.5),
        }.get(kind, result * 1.5)
        file = Writer()
        inputs = [file.input((256, 1), source, -20)]
        if kind in ("MEAN", "MUL"):
            inputs.append(file.indices([1]) if kind == "MEAN" else file.constant([1], 1.0))
        options = {"LEAKY_RELU": {"alpha": 1 / 3}, "MEAN": {"keepDims": True}}.get(kind, {})
        output = file.operator(kind, inputs, file.tensor((256, 1), result, -20), **options)
        assert_exact(file.finish(output), [[EVERY_BYTE]])


def test_ties_of_both_signs():
    values = np.array([-3, -1, 1, 3])
    assert apply_scale(values, to_scale(0.5)).tolist() == [-1, 0, 1, 2]  # one rounding, upwards
    assert apply_scale(2 * values, to_scale(0.25)).tolist() == [-2, -1, 1, 2]  # away from zero
    assert apply_scale(1, to_scale(0.25)) == 1  # rounded twice


def test_factors_at_the_ends_of_their_range():
    assert to_scale(1 - 2**-40) == Scale(2**30, 1)
    assert to_scale(2**-33) == to_scale(0) == Scale(0, 0)


def test_fused_pool_is_a_max_pool_of_the_convolution():
    for seed in range(10):
        graph = read_graph(random_model(seed, steps=["conv_and_pool"], edges=False))
        conv, pool = graph.layers[:2]
        (inputs,) = sample_inputs(graph, 4)[-1]
        fused = replace(conv, output=pool.output, pool=pool.window.size)
        wanted = reference.trace(graph, [inputs])[1]
        np.testing.assert_array_equal(reference.run_layer(fused, [inputs[0]]), wanted)


def test_arithmetic_with_a_scalar_is_a_table():
    file = Writer()
    inputs = [file.constant(90, 0.01, -3), file.input((1, 256), 0.02, 5)]
    model = file.finish(file.operator("SUB", inputs, file.tensor((1, 256), 0.03)))
    assert [type(layer) for layer in assert_exact(model, [[EVERY_BYTE]]).layers] == [Lookup]


def test_shape_arithmetic_folds_away():
    file = Writer()
    source = file.input((1, 2, 3, 4), 0.1)
    shape = file.operator("SHAPE", [source], file.tensor([4], dtype="int32"))
    bounds = [file.indices([each]) for each in (0, 1, 1)]
    batch = file.operator("STRIDED_SLICE", [shape, *bounds], file.tensor([], dtype="int32"))
    packed = file.operator("PACK", [batch, file.indices(24)], file.tensor([2], dtype="int32"))
    flat = file.operator("RESHAPE", [source, packed], file.tensor((1, 24), 0.1))
    inputs = [flat, file.constant(np.ones((2, 24)), 0.1), None]
    model = file.finish(file.operator("FULLY_CONNECTED", inputs, file.tensor((1, 2), 0.5)))
    graph = read_graph(model)
    assert isinstance(graph.layers[-1], Conv)
    assert reference.run(graph, [np.full(24, 25, np.int8)])[0].tolist() == [[12, 12]]


def test_each_output_has_a_tensor_that_a_layer_writes():
    file = Writer()
    source = file.input((1, 3), 0.1)
    graph = read_graph(file.finish(source, source))
    assert [port.tensor for port in graph.outputs] == [layer.output for layer in graph.layers]


def test_edges_keep_their_types_and_quantisation():
    file = Writer()
    inner = file.operator(
        "QUANTIZE", [file.input([4], 0.5, 200, "uint8")], file.tensor([4], 0.25, 3)
    )
    model = file.finish(file.operator("DEQUANTIZE", [inner], file.tensor([4], dtype="float32")))
    graph = assert_exact(model)
    ports = [
        (port.dtype, port.scale, port.tensor.zero_point) for port in graph.inputs + graph.outputs
    ]
    assert ports == [("uint8", 0.5, 72), ("float32", 0.25, 3)]
