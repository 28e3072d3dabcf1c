"""The assembly kernels against TFLite Micro, in simavr."""

import random
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from bench.avr import run_on_avr
from convert.compiler import DoesNotFit, compile_model
from convert.plan import operations
from convert.program import Options
from convert.read import read_graph
from convert.targets.avr import Avr
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from tests.support.micro import Micro, sample_inputs
from tests.support.models.graphs import random_dense_model, random_model
from tests.support.models.networks import Network
from tests.support.models.zoo import COMPILED, zoo_model
from tests.support.native import cases, joined, run_native
from tests.support.shared import BENCH

UNO, MEGA, MIGHTY = BOARDS["uno"], BOARDS["mega2560"], BOARDS["atmega1284p"]
HARNESS_FLASH = {"atmega328p": 260, "atmega1284p": 300, "atmega2560": 400}  # vectors and main
TOO_LARGE = {
    "ei-speedsign__trained",
    "mlperf__ad01_int8",
    "tflm__person_detect",
    "tflm__simple_add_model",
    "tinymaix__mbnet128_0.25_q",
}


def run_exactly(model, board, samples=None, flags=("-Os",), **options):
    program = compile_model(model, Options("avr", board, **options))
    if samples is None:
        inputs, expected = cases(model, read_graph(model))
    else:
        inputs, expected = joined(*samples), joined(*map(Micro(model.data).run, samples))
    measured = run_on_avr(program.files, board.processor.name, inputs, flags)
    assert measured.outputs == expected
    assert measured.stack_bytes <= program.stack_bytes
    assert measured.flash_bytes <= program.flash_bytes + HARNESS_FLASH[board.processor.name]
    return program, measured


def smallest_board(model):
    for board in (UNO, MEGA, MIGHTY):
        try:
            compile_model(model, Options("avr", board, app="generic"))
            return board
        except DoesNotFit:
            continue
    return None


@pytest.mark.parametrize("name", COMPILED)
def test_other_people_s_models_are_exact_wherever_they_fit(name):
    model = zoo_model(name)
    board = smallest_board(model)
    assert (board is None) == (name in TOO_LARGE)
    if board:
        run_exactly(model, board)


@pytest.mark.parametrize("seed", range(100))
def test_random_graphs_are_exact(seed):
    run_exactly(random_model(seed), (MIGHTY, MEGA)[seed % 2], ram=None if seed % 5 else 8000)


@pytest.mark.parametrize("seed", range(30))
def test_random_dense_models_are_exact(seed):
    run_exactly(random_dense_model(seed), UNO)


@pytest.mark.parametrize("seed", range(80))
def test_any_shape_of_kernel_is_exact_not_only_the_fastest(seed, monkeypatch):
    shaped, pick = Avr._shaped, random.Random(seed).sample
    monkeypatch.setattr(
        Avr, "_shaped", lambda avr, op, shapes: shaped(avr, op, pick(shapes, min(1, len(shapes))))
    )
    steps = "conv", "conv_and_pool", "pointwise", "depthwise", "dense"
    run_exactly(random_model(seed, steps), MIGHTY)


def after_a_relu(rng):
    """A layer of any kind whose input is about half zeros. Some have sums of four bytes."""
    wide = rng.random() < 0.25
    depth = int(rng.choice([1, 3, 8, 9]))
    network = Network(4, int(rng.integers(4, 16)), 2, seed=int(rng.integers(1000)))
    network.conv(depth, (1, 1), zero_point=-128)
    outputs, size = int(rng.choice([2, 6, 8, 12, 24])), tuple(rng.integers(1, (4, 5)).tolist())
    numbers = {"same": bool(rng.integers(2)), "stride": int(rng.choice([1, 1, 2]))}
    kind = rng.choice(["conv", "conv", "pooled", "depthwise", "dense"])
    if kind == "dense":
        return network.dense(outputs)
    if kind == "depthwise":
        return network.conv(depth * 2, size, depthwise=True, **numbers)
    weights = rng.integers(-127, 128, (outputs, *size, depth))
    if rng.random() < 0.2:  # as an unsigned byte it is 0, like an input that may be skipped
        weights[..., 0] = -128
    if wide:  # one channel's bias is enough to widen them all
        numbers["bias"] = np.append(1 << 24, -128 * weights[1:].sum(axis=(1, 2, 3)))
    network.conv(outputs, size, weights=weights, **numbers)
    return network.pool() if kind == "pooled" and min(network.last.shape[1:3]) > 1 else network


def only_shapes(monkeypatch, choose):
    """`choose` narrows the shapes of each layer that has any that skip."""
    shaped = Avr._shaped

    def narrowed(avr, operation, shapes):
        skipping = [shape for shape in shapes if getattr(shape, "zeros", 0)]
        return shaped(avr, operation, choose(skipping) if skipping else shapes)

    monkeypatch.setattr(Avr, "_shaped", narrowed)


@pytest.mark.parametrize("seed", range(48))
def test_any_shape_that_skips_zeros_is_exact(seed, monkeypatch):
    rng = np.random.default_rng(seed)

    def one(shapes):  # every other seed, one that needs every register
        crowded = [shape for shape in shapes if not getattr(shape, "rows_in_x", True)]
        shapes = crowded if crowded and seed % 2 else shapes
        return [shapes[rng.integers(len(shapes))]]

    only_shapes(monkeypatch, one)
    run_exactly(after_a_relu(rng).model(), MIGHTY)


@pytest.mark.parametrize("last", ["conv", "dense"])
def test_skipped_weights_may_lie_across_64_kb(last, monkeypatch):
    """Nearly every input is skipped, so one skip is over the boundary."""
    only_shapes(monkeypatch, lambda shapes: [s for s in shapes if getattr(s, "pixels", 1) == 1])
    bias = np.where(np.arange(90) % 30, -(10**6), 0)
    network = Network(3, 4, 2).conv(90, (1, 1), bias=bias, zero_point=-128)
    run_exactly((network.conv(96) if last == "conv" else network.dense(72)).model(), MIGHTY)


def worst_cycles(model, board, samples):
    return run_exactly(model, board, samples, ["-Os", "-DMODEL_WORST_CASE"])[1].cycles


def test_keywords_on_a_mega_take_22_million_cycles_and_a_tenth_more_than_26_6_at_worst():
    model = zoo_model("mlperf__kws_ref_model")
    samples = [[np.random.default_rng(0).normal(83, 8, 490).round().astype(np.int8)]]
    program, usual = run_exactly(model, MEGA, samples)
    worst = worst_cycles(model, MEGA, samples)
    assert usual.cycles <= 22_000_000 < worst <= 1.1 * 26_600_000
    assert program.cycles == pytest.approx(usual.cycles, rel=0.05)
    assert program.worst_cycles == pytest.approx(worst, rel=0.05)


def test_skipping_adds_less_than_a_tenth_to_the_worst_case(monkeypatch):
    """In pointwise layers, the shape that is usually fastest would add a fifth."""
    network = Network(2, 6, 2)
    for _ in range(4):
        network.conv(48, (1, 1), zero_point=-128)
    model = network.model()
    samples = sample_inputs(read_graph(model), 1)
    usual, worst = run_exactly(model, UNO, samples)[1].cycles, worst_cycles(model, UNO, samples)
    monkeypatch.setattr(operations, "expected_zeros", lambda graph: defaultdict(float))
    steady = run_exactly(model, UNO, samples)[1].cycles
    assert usual < 0.9 * steady < worst < 1.1 * steady


def test_the_assembly_names_its_variables():
    files = compile_model(load_model(BENCH / "cnn.tflite"), Options("avr", UNO)).files
    (assembly,) = (text for name, text in files.items() if name.endswith(".S"))
    assert "sts output, YL" in assembly
    assert not re.search(r"(lds|sts) .*model_(arena|operands)", assembly)


LARGE = {
    "wide rows": lambda: Network(4, 300, 2).conv(3, same=True).pool().conv(2, (1, 3)),
    "many channels": lambda: (
        Network(2, 3, 4).conv(300, (1, 1)).conv(300, (2, 2), depthwise=True).conv(5, (1, 1))
    ),
    "a long prime vector": lambda: Network(4099).dense(5),
    "many outputs": lambda: Network(9).dense(2000),
    "a long sequence": lambda: Network(1, 900, 2).conv(4, (1, 9), stride=4).dense(3),
    "a window past ldd's reach": lambda: Network(2, 90, 1).conv(2, (2, 70)),
    "a large average": lambda: Network(40, 40, 2).pool(40, "AVERAGE_POOL_2D"),
    "dense weights across 64 KB": lambda: Network(24, 24, 2).dense(70).dense(300),
    "conv weights across 64 KB": lambda: Network(4, 5, 80).conv(100).conv(9, (1, 1)),
}


@pytest.mark.parametrize("name", LARGE)
def test_counts_past_a_byte_and_addresses_past_a_word(name):
    run_exactly(LARGE[name]().model(), MIGHTY)


def test_weights_and_code_past_128_kb():
    run_exactly(Network(24, 24, 2).dense(150).dense(200).model(), MEGA)


@pytest.mark.parametrize("weight", [-127, 127])
@pytest.mark.parametrize("inputs", [258, 259, 260, 1200])
def test_sums_on_both_sides_of_24_bits(weight, inputs):
    scales = np.full(3, 0.45 / 127 / inputs)
    network = Network(inputs).dense(3, weights=weight, bias=[0, 100, -100], scales=scales)
    run_exactly(network.model(), UNO)


def test_a_sum_that_wraps_at_32_bits_wraps_as_in_tflite_micro():
    bias = [2**31 - 2000, -(2**31) + 2000]
    model = Network(3, 4, 2).conv(2, bias=bias, scales=[2e-8, 2e-8]).model()
    run_exactly(model, UNO)
    inputs, expected = cases(model, read_graph(model))
    assert run_native(compile_model(model, Options("c")).files, inputs) == expected


@pytest.mark.parametrize("zero_point", [-128, -5, 127])
def test_requantisation_at_every_size_of_factor_and_at_ties(zero_point):
    """Each channel sweeps its sums, one by one, across rounding boundaries of both signs."""
    rng = np.random.default_rng(zero_point + 128)
    scales = np.concatenate([2.0 ** np.arange(-15, 2), 2 ** rng.uniform(-15, 2, 31)])
    levels = rng.integers(-128, 127, len(scales)) - zero_point + 0.5
    network = Network(8, 32, 1, zero_point=0)
    bias = np.round(levels / scales)
    network.conv(len(scales), (1, 1), weights=1, bias=bias, scales=scales, zero_point=zero_point)
    run_exactly(network.model(), MIGHTY, [[np.arange(-128, 128, dtype=np.int8)]])


def test_portable_c_is_exact_with_a_16_bit_int():
    model = load_model(BENCH / "cnn.tflite")
    inputs, expected = cases(model, read_graph(model))
    files = compile_model(model, Options("c")).files
    assert run_on_avr(files, UNO.processor.name, inputs).outputs == expected


@pytest.mark.parametrize(
    ("name", "most"), [("mlp", 185_000), ("cnn", 280_000), ("strided", 170_000)]
)
def test_the_benchmarks_take_few_cycles(name, most):
    model = load_model(BENCH / f"{name}.tflite")
    program, measured = run_exactly(model, UNO, flags=["-Os", "-DWHOLE_INPUT"])
    assert measured.cycles <= most
    assert program.cycles == pytest.approx(measured.cycles, rel=0.1)


@pytest.mark.parametrize(
    ("name", "board"),
    [
        ("tflm__micro_speech_quantized", UNO),
        ("mlperf__kws_ref_model", MEGA),
        ("mlperf__pretrainedResnet_quant", MIGHTY),
    ],
)
def test_well_known_models_run_at_11_cycles_a_mac(name, board):
    model = zoo_model(name)
    samples = sample_inputs(read_graph(model), 1)
    program, measured = run_exactly(model, board, samples, app="generic")
    assert measured.cycles <= 11 * program.macs


def test_short_of_flash_kernels_give_up_speed_until_they_fit():
    model = load_model(BENCH / "cnn.tflite")
    roomy = compile_model(model, Options("avr", UNO))
    tight, _ = run_exactly(model, UNO, flash=5000)
    assert tight.flash_bytes <= 5000 < roomy.flash_bytes
    assert roomy.cycles < tight.cycles < 1.5 * roomy.cycles


def test_short_of_ram_kernels_give_up_their_scratch_space():
    model = load_model(BENCH / "cnn.tflite")
    roomy = compile_model(model, Options("avr", UNO))
    tight, _ = run_exactly(model, replace(UNO, ram=roomy.ram_bytes - 1))
    assert tight.arena_bytes < roomy.arena_bytes
