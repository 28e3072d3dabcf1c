"""Weights in -8..7 are packed two to a byte, and the answers stay TFLite Micro's."""

from dataclasses import replace

import numpy as np
import pytest

from bench.cores import run_on_core
from convert.compiler import compile_model
from convert.program import Options
from convert.read import read_graph
from convert.targets import avr, best_target
from convert.targets.avr import Avr
from kibinet.hardware.boards import BOARDS
from tests.convert.targets.test_avr import MIGHTY, UNO, run_exactly
from tests.support.everywhere import assert_exact_on
from tests.support.micro import sample_inputs
from tests.support.models.networks import Network
from tests.support.native import cases


def trained(rng, *shape):
    """Bell-shaped, as training leaves them."""
    return rng.normal(0, 2.7, shape).round().clip(-7, 7).astype(int)


def any_weights(rng, *shape):
    """Weights that are all at one end take a sum of 16 bits as far as it can go."""
    style = rng.choice(["trained", "trained", "uniform", "ends", "least", "greatest"])
    return {
        "trained": trained(rng, *shape),
        "uniform": rng.integers(-8, 8, shape),
        "ends": rng.choice([-8, 7], shape),
        "least": np.full(shape, -8),
        "greatest": np.full(shape, 7),
    }[style]


def any_layer(rng):
    depth, zero_point = int(rng.choice([1, 3, 8, 13, 24, 37])), int(rng.choice([-128, -128, 5]))
    network = Network(4, int(rng.integers(4, 12)), depth, zero_point=zero_point)
    if rng.random() < 0.5:  # which makes zeros worth skipping
        network.conv(depth, (1, 1), zero_point=-128)
    outputs, size = int(rng.choice([2, 3, 6, 7, 8, 11])), tuple(rng.integers(1, 4, 2).tolist())
    numbers = {"same": bool(rng.integers(2)), "stride": int(rng.choice([1, 1, 2]))}
    kind = rng.choice(["conv", "conv", "pooled", "depthwise", "dense", "dense"])
    if kind == "dense":
        return network.dense(outputs, weights=any_weights(rng, outputs, network.last.size))
    if kind == "depthwise":
        weights = any_weights(rng, 1, *size, 2 * depth)
        return network.conv(2 * depth, size, depthwise=True, weights=weights, **numbers)
    network.conv(outputs, size, weights=any_weights(rng, outputs, *size, depth), **numbers)
    return network.pool() if kind == "pooled" and min(network.last.shape[1:3]) > 1 else network


def small_cnn():
    rng, network = np.random.default_rng(0), Network(32, 32, 1)
    network.conv(8, zero_point=-128).pool()
    network.conv(16, weights=trained(rng, 16, 3, 3, 8), zero_point=-128).pool()
    network.conv(32, weights=trained(rng, 32, 3, 3, 16), zero_point=-128)
    return network.dense(24, weights=trained(rng, 24, 512), zero_point=-128).dense(7).model()


def perceptron(hidden=30):
    rng, network = np.random.default_rng(0), Network(28, 28, 1)
    return network.dense(hidden, weights=trained(rng, hidden, 784)).dense(10).model()


def pack_at_random(monkeypatch, rng):
    """Returns a list, which gains each packed shape that is then the only one offered."""
    shaped, picked = Avr._shaped, []

    def one(backend, operation, shapes):
        if packed := [shape for shape in shapes if shape.four_bit]:
            shapes = [packed[rng.integers(len(packed))]]
            picked.extend(shapes)
        return shaped(backend, operation, shapes)

    monkeypatch.setattr(Avr, "_shaped", one)
    return picked


@pytest.mark.parametrize("seed", range(40))
def test_any_packed_shape_is_exact_on_the_avr(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    picked = pack_at_random(monkeypatch, rng)
    run_exactly(any_layer(rng).model(), MIGHTY)
    assert picked


@pytest.mark.parametrize("last", ["conv", "dense"])
def test_packed_weights_may_lie_across_64_kb(last):
    rng, network = np.random.default_rng(0), Network(3, 4, 2).conv(120, (1, 1), zero_point=-128)
    if last == "conv":
        network.conv(128, weights=trained(rng, 128, 3, 3, 120))
    else:
        network.dense(100, weights=trained(rng, 100, 1440))
    model = network.model()
    program, _ = run_exactly(model, MIGHTY, list(sample_inputs(read_graph(model), 1))[:2])
    assert 66_000 < program.flash_bytes < 84_000


@pytest.mark.parametrize(
    ("build", "cycles", "flash"), [(small_cnn, 0.88, 0.7), (perceptron, 0.92, 0.6)]
)
def test_on_an_uno_four_bits_are_faster_and_smaller(build, cycles, flash, monkeypatch):
    model = build()
    samples = list(sample_inputs(read_graph(model), 1))[:1]
    program, packed = run_exactly(model, UNO, samples)
    monkeypatch.setattr(avr, "has_four_bits", lambda layer: False)
    _, plain = run_exactly(model, UNO, samples)
    assert packed.cycles <= cycles * plain.cycles
    assert packed.flash_bytes <= flash * plain.flash_bytes
    assert program.cycles == pytest.approx(packed.cycles, rel=0.15)


def test_an_uno_holds_fifty_thousand_weights_beside_its_firmware():
    program = compile_model(perceptron(64), Options("avr", UNO, app="label"))
    assert program.macs > 50_000


@pytest.mark.parametrize("seed", range(10))
def test_packed_weights_are_exact_in_c(seed):
    model = any_layer(np.random.default_rng(seed)).model()
    assert_exact_on("c", model, *cases(model, read_graph(model)))


@pytest.mark.parametrize("name", ["pico", "blue-pill", "esp32-c3"])
def test_a_32_bit_board_packs_weights_only_where_its_flash_is_short(name):
    model, board = small_cnn(), BOARDS[name]
    options = Options(best_target(board), board)
    roomy = compile_model(model, options)
    tight = compile_model(model, replace(options, flash=17_000))
    assert tight.flash_bytes <= 17_000 < 20_000 < roomy.flash_bytes
    assert roomy.cycles < tight.cycles
    inputs, expected = cases(model, read_graph(model), 1)
    measured = run_on_core(tight.files, board.processor, inputs)
    assert measured.outputs == expected
    assert measured.flash_bytes <= tight.flash_bytes + 128
    assert measured.stack_bytes <= tight.stack_bytes
    assert tight.cycles == pytest.approx(measured.cycles, rel=0.2)
