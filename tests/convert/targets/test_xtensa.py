"""The ESP32's and the ESP32-S3's kernels against TFLite Micro, in the simulator."""

import random
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from bench.cores import build_alone, run_on_core
from convert.compiler import compile_model
from convert.program import Options
from convert.read import read_graph
from convert.targets.xtensa.by_lane import LaneConv, LaneDepthwise
from convert.targets.xtensa.by_output import Mac16Conv, Mac16Depthwise, PieConv
from convert.targets.xtensa.mac16 import Mac16
from host.inference.verify import check_virtual
from host.virtual.cores.machine import new_machine
from host.virtual.cores.xtensa import pie
from kibinet import api
from kibinet.hardware.boards import BOARDS
from tests.convert.targets.test_kernels import EDGES, PLENTY, assembly, force_shapes, run_exactly
from tests.support.models.graphs import random_model
from tests.support.models.networks import Network
from tests.support.models.zoo import zoo_model
from tests.support.native import cases, run_native

ESP32, S3 = CHIPS = BOARDS["esp32"], BOARDS["esp32-s3"]
on_each_chip = pytest.mark.parametrize("board", CHIPS, ids=lambda board: board.name)
# Each kind of kernel: its board, and whether a shape is of that kind.
KINDS = {
    "halfwords": (ESP32, lambda s: isinstance(s, Mac16Depthwise) or s.weights == "halfwords"),
    "widened": (ESP32, lambda s: isinstance(s, Mac16Conv) and s.weights == "widened"),
    "bytes": (ESP32, lambda s: isinstance(s, Mac16Conv) and s.weights == "bytes"),
    "dot": (S3, lambda s: isinstance(s, PieConv | LaneDepthwise)),
    "lanes": (S3, lambda s: isinstance(s, LaneConv | LaneDepthwise)),
}


def force_kind(monkeypatch, kind, seed=0):
    """Give each layer any one of its shapes, of this kind where it can be. Returns the board."""
    force_shapes(monkeypatch, seed)
    board, is_wanted = KINDS[kind]
    rng, every = random.Random(seed), Mac16.shapes

    def any_one(self, operation, layer):
        shapes = list(every(self, operation, layer))
        shapes = list(filter(is_wanted, shapes)) or shapes
        return rng.sample(shapes, len(shapes))[:1]

    monkeypatch.setattr(Mac16, "shapes", any_one)
    return board


def run_once(model, board, **options):
    """On one input. Returns the program, and whether PIE kernels passed and failed their tests."""
    program = compile_model(model, Options("xtensa", board, flash=4 * PLENTY, **options))
    image = build_alone(program.files, board.processor)
    machine, symbols = new_machine(board.processor, image), image.symbols
    inputs, expected = cases(model, read_graph(model), 1)
    machine.write(symbols["input"], inputs)
    machine.call("main")
    assert machine.read(symbols["output"], len(expected)) == expected
    assert machine.stack_bytes <= program.stack_bytes
    assert len(image.flash) <= program.flash_bytes + 128
    flags = (symbols.get(f"model_pie_{verdict}") for verdict in ("passed", "failed"))
    return program, *(bool(flag and machine.read(flag, 1)[0]) for flag in flags)


def run_unaided(model, board, **options):
    """A PIE kernel that is wrong must not pass because its fallback is right."""
    program, passed, failed = run_once(model, board, **options)
    assert (passed, failed) == ("_pie:" in assembly(program), False)
    return program


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_are_exact(seed):
    run_unaided(random_model(seed), CHIPS[seed % 2], cores=1 + seed // 2 % 2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_every_shape_is_exact_and_not_only_the_fastest(kind, seed, monkeypatch):
    steps = "conv", "conv_and_pool", "pointwise", "depthwise", "dense"
    model = random_model(1000 + 10 * seed + list(KINDS).index(kind), steps)
    run_unaided(model, force_kind(monkeypatch, kind, seed), ram=PLENTY)


def every_kernel(channels):
    """Long and short windows, fused pools, an addition, and a dense layer on several rows."""
    network = Network(6, 8, channels).conv(channels, same=True, zero_point=-128)
    skipped = network.last
    network.conv(channels, (5, 5), same=True, depthwise=True, zero_point=9)
    total = network.tensor(skipped.shape, 1.37, -20)
    network.last = network.operator("ADD", [skipped, network.last], total)
    network.conv(channels, (1, 1)).conv(channels, depthwise=True, same=True).pool()
    return network.conv(16, (2, 2)).dense(10).model()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("channels", [3, 13, 24])
def test_channels_at_every_alignment(channels, kind, monkeypatch):
    run_unaided(every_kernel(channels), force_kind(monkeypatch, kind, channels), ram=PLENTY)


@pytest.mark.parametrize(("name", "board"), list(zip(EDGES, cycle(CHIPS[::-1]), strict=False))[1:])
def test_the_edges_of_each_kernel(name, board):
    run_unaided(EDGES[name]().model(), board, ram=PLENTY)


@pytest.mark.parametrize("kind", ["widened", "bytes", "dot"])
@pytest.mark.parametrize("weight", [-128, 127])
def test_sums_past_24_bits(weight, kind, monkeypatch):
    scales = np.full(2, 0.4 / 127 / 300)
    network = Network(1, 3, 300).conv(2, (1, 1), weights=weight, bias=[0, 9], scales=scales)
    ends = [[np.full(900, end, np.int8)] for end in (-128, 40, 127)]
    run_exactly(network.model(), force_kind(monkeypatch, kind), ends, ram=PLENTY)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("large", "zero_point"), [(False, -128), (False, 3), (True, 3)])
def test_rounding_of_ties_on_both_sides_of_zero(large, zero_point, kind, monkeypatch):
    """Every sum from -128 to 127 around an exact half, for each power of two and its neighbour."""
    least = -15 if kind in ("lanes", "widened") else -21
    exponents = np.arange(-3, 4) if large else np.arange(least, -1)
    scales = np.outer(2.0**exponents, [1, 1, 1.37, 1.37]).ravel()
    bias = np.round(np.resize([20.5, -20.5], len(scales)) / scales)
    network = Network(4, 64, 1, zero_point=0)
    network.conv(len(scales), (1, 1), zero_point=zero_point, weights=1, bias=bias, scales=scales)
    board, every_value = force_kind(monkeypatch, kind), np.arange(-128, 128, dtype=np.int8)
    program, _ = run_exactly(network.model(), board, [[every_value]], ram=PLENTY)
    assert ("Requantise, one place" if kind == "lanes" else "Requantise.") in assembly(program)


@pytest.mark.parametrize(("kind", "board"), [("ADD", ESP32), ("SUB", S3)])
def test_an_addition_is_exact_for_every_pair(kind, board):
    network = Network(256, 256, 1, zero_point=7)
    other = network.input((1, 256, 256, 1), 0.613, -128)
    total = network.tensor(other.shape, 1.291, -30)
    model = network.finish(network.operator(kind, [network.last, other], total))
    program = compile_model(model, Options("xtensa", board, ram=PLENTY))
    assert ("eight pairs" if board is S3 else "one pair") in assembly(program)
    pairs = np.stack(np.meshgrid(*[np.arange(-128, 128)] * 2)).astype(np.int8)
    (layer,) = program.graph.layers
    image = build_alone(program.files, board.processor, ["-Os"])
    machine = new_machine(board.processor, image)
    machine.write(image.symbols["input"], pairs.tobytes())
    machine.call("main")
    expected = layer.compute(list(pairs.astype(np.int64))).astype(np.int8).tobytes()
    assert machine.read(image.symbols["output"], len(expected)) == expected


@pytest.mark.parametrize("kind", ["dot", "lanes"])
def test_mac16_takes_over_on_a_chip_whose_pie_is_not_as_the_manual_says(kind, monkeypatch):
    def dot(accx, x, y):
        return pie.dot(accx, x, y[::-1])

    def accumulate(qacc, x, y):
        return pie.accumulate(qacc, x, y[::-1])

    monkeypatch.setattr(pie, "FUNCTIONS", (*pie.FUNCTIONS, dot, accumulate))
    board = force_kind(monkeypatch, kind)
    assert run_once(every_kernel(16), board, ram=PLENTY)[1:] == (False, True)


@on_each_chip
@pytest.mark.parametrize("target", ["c", "xtensa"])
def test_the_estimate_is_within_15_percent_of_the_count(board, target):
    program, measured = run_exactly(every_kernel(16), board, cache=board.flash_cache, target=target)
    assert program.cycles == pytest.approx(measured.cycles, rel=0.15)


@pytest.mark.parametrize(("board", "most_ms"), [(ESP32, 130), (S3, 27)], ids=["esp32", "esp32-s3"])
def test_person_detection_is_fast_with_the_flash_counted(board, most_ms):
    model = zoo_model("tflm__person_detect")
    program = compile_model(model, Options("xtensa", board))
    inputs, expected = cases(model, read_graph(model), 1)
    flags = "-Os", "-DWHOLE_INPUT"
    measured = run_on_core(program.files, board.processor, inputs, flags, board.flash_cache)
    assert measured.outputs == expected
    assert measured.cycles <= most_ms * board.clock / 1000
    assert program.cycles == pytest.approx(measured.cycles, rel=0.15)


def test_each_output_serves_the_other_chip_and_any_processor():
    model = every_kernel(8)
    inputs, expected = cases(model, read_graph(model), 1)
    for board, other in CHIPS, CHIPS[::-1]:
        files = compile_model(model, Options("xtensa", board, cores=2)).files
        assert run_on_core(files, other.processor, inputs).outputs == expected
        assert run_native(files, inputs) == expected


def test_a_library_has_the_kernels_of_both_chips(tmp_path):
    model, path = every_kernel(8), tmp_path / "model.tflite"
    path.write_bytes(model.data)
    api.convert(path, format="platformio", board="esp32", out=tmp_path / "out")
    files = {each.name: each.read_text() for each in (tmp_path / "out/model/src").iterdir()}
    inputs, expected = cases(model, read_graph(model), 1)
    for board, unit in (ESP32, "mac16"), (S3, "pie"):
        assert f"model_layer0_{unit}" in build_alone(files, board.processor).symbols
        assert run_on_core(files, board.processor, inputs).outputs == expected


@pytest.mark.parametrize(
    ("board", "broken", "kernels"),
    [("esp32-cam", False, None), ("esp32-s3", False, "PIE"), ("esp32-s3", True, "PIE and MAC16")],
)
def test_check_says_which_kernels_ran(board, broken, kernels):
    model = every_kernel(8)
    program = compile_model(model, Options("xtensa", BOARDS[board], app="generic"))
    wrong = "ee.vmax.s16" if broken else "ee.vmin.s16"
    files = {name: text.replace("ee.vmin.s16", wrong) for name, text in program.files.items()}
    result = check_virtual(model, replace(program, files=files), count=1)
    assert result.exact and result.kernels == kernels
    assert result.counts.second_core and result.ram_bytes <= program.ram_bytes


@pytest.mark.parametrize("seed", range(3))
def test_a_long_row_is_done_in_pieces_that_may_overlap(seed, monkeypatch):
    monkeypatch.setitem(KINDS, "pieces", (ESP32, lambda shape: shape.gather.pieces > 1))
    model = Network(5, 93, 16).conv(4, stride=2).pool().model()  # 23 pixels wide
    program = run_unaided(model, force_kind(monkeypatch, "pieces", seed), ram=PLENTY)
    assert "sp, PIECES_LEFT" in assembly(program)
