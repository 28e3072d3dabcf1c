"""What TensorFlow exports for the usual Keras layers, and other people's files, on every target."""

from pathlib import Path

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.program import Options
from convert.read import read_graph
from kibinet.model.file import load_model
from tests.support.everywhere import RUNNERS, assert_exact_on
from tests.support.models.graphs import Maker, random_model
from tests.support.models.networks import Network
from tests.support.native import cases
from tests.support.shared import shared

EXPORTED = sorted(Path(__file__).with_name("exported").glob("*.tflite"))


@pytest.mark.parametrize("path", EXPORTED, ids=lambda path: path.stem)
def test_exported_layers_are_exact_on_every_target(path):
    model = load_model(path)
    inputs, expected = cases(model, read_graph(model), 6)
    for target in RUNNERS:
        assert_exact_on(target, model, inputs, expected)


def test_a_face_s_landmarks_are_exact():
    model = load_model(shared("models/wild/openmv__face_landmarks_192.tflite"))
    inputs, expected = cases(model, read_graph(model), 1)
    for target in ("c", "cortex-m"):
        assert_exact_on(target, model, inputs, expected)


@pytest.mark.parametrize("step", ["softmax", "resize", "matmul", "transposed_conv", "tile"])
@pytest.mark.parametrize("seed", range(2))
def test_kernels_in_c_take_the_avr_s_planar_rows(step, seed):
    model = random_model(seed, steps=[step, step, "pad"], edges=False)
    assert_exact_on("avr", model, *cases(model, read_graph(model)))


@pytest.mark.parametrize(
    ("kind", "levels"), [("LOG_SOFTMAX", (1 / 16, 127)), ("L2_NORMALIZATION", (1 / 128, 0))]
)
@pytest.mark.parametrize(("scale", "channels"), [(0.004, 60), (0.05, 5), (0.9, 2)])
def test_logarithms_and_roots_are_exact_on_many_sums(kind, levels, scale, channels):
    maker, shape = Maker(0), (1, 40, 50, channels)
    model = maker.finish(
        maker.operator(kind, [maker.input(shape, scale, 3)], maker.tensor(shape, *levels))
    )
    assert_exact_on("c", model, *cases(model, read_graph(model), 5))


def test_a_slice_of_whole_rows_costs_nothing():
    network = Network(20, 8, 2).conv(2, same=True)
    network.then("SLICE", (9, 8, 2), *map(network.indices, ([0, 4, 0, 0], [1, 9, 8, 2]))).conv(2)
    program = compile_model(network.model(), Options("c"))
    assert [layer.kind for layer in program.layers] == ["conv 3x3"] * 2


@pytest.mark.parametrize("kind", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_a_resize_streams(kind):
    network = Network(200, 10, 1)
    network.then(kind, (330, 17, 1), network.indices([330, 17]))
    assert compile_model(network.model(), Options("c")).arena_bytes <= 4 * 17


def test_a_second_of_sound_is_not_refused_for_its_rows():
    network = Network(16_000, 1, 1).conv(2, (9, 1)).conv(2, (9, 1)).conv(2, (9, 1), stride=4)
    model = network.dense(2).model()
    assert_exact_on("c", model, *cases(model, read_graph(model)))


def test_a_relu6_that_is_not_fused_takes_the_output_s_scale():
    maker = Maker(0)
    relu6 = maker.operator("RELU6", [maker.input((1, 3), 0.1)], maker.tensor((1, 3), 0.025, -128))
    (layer,) = read_graph(maker.finish(relu6)).layers
    reals = (layer.table[np.array([-20, 30, 100]) + 128].astype(int) + 128) * 0.025
    assert reals == pytest.approx([0, 3, 6])
