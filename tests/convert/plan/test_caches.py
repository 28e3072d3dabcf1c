"""Plans for a flash cache, held to the simulator's count of its misses."""

from dataclasses import replace

import pytest

from bench.cores import run_on_core
from convert.command.request import Request
from convert.compiler import compile_model
from convert.program import Options
from convert.read import read_graph
from convert.targets import best_target
from kibinet.hardware.boards import BOARDS
from tests.support.models.networks import Network
from tests.support.native import cases

PICO = BOARDS["pico"]
SMALL_CACHE = replace(PICO, flash_cache=replace(PICO.flash_cache, size=8192))


@pytest.fixture
def weights_stay_in_flash(monkeypatch):
    monkeypatch.setattr("convert.plan.resident.LEAST_GAIN", 1)


def counted(model, board, **options):
    program = compile_model(model, Options(best_target(board), board, **options))
    inputs, expected = cases(model, read_graph(model), 1)
    measured = run_on_core(program.files, board.processor, inputs, cache=board.flash_cache)
    assert measured.outputs == expected
    in_harness = sum(port.tensor.size for port in program.graph.inputs + program.graph.outputs)
    assert measured.static_bytes + measured.stack_bytes - in_harness <= program.ram_bytes + 32
    assert program.cycles == pytest.approx(measured.cycles, rel=0.15)
    return program, measured.miss_cycles / board.flash_cache.byte_cycles / measured.flash_bytes


def deep():
    network = Network(12, 4, 24)
    for _ in range(4):
        network.conv(24, depthwise=True, same=True).conv(24, (1, 1))
    return network.model()


@pytest.mark.usefixtures("weights_stay_in_flash")
def test_stages_read_each_byte_about_once_where_streaming_reads_it_for_each_row():
    assert counted(deep(), SMALL_CACHE)[1] < 2
    assert counted(deep(), SMALL_CACHE, least_ram=True)[1] > 6


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize("board", ["pico", "pico2"])
@pytest.mark.usefixtures("weights_stay_in_flash")
def test_a_layer_larger_than_the_cache_goes_in_slices(board, cores):
    model = Network(5, 3, 160).conv(171, (1, 1)).model()
    assert counted(model, BOARDS[board], cores=cores)[1] < 1.3


@pytest.mark.usefixtures("weights_stay_in_flash")
def test_bands_shrink_to_the_ram_that_is_given():
    model = Network(24, 1, 160).conv(160, (1, 1)).model()
    (least, every_row), (between, some), (roomy, once) = (
        counted(model, PICO, **options) for options in ({"least_ram": True}, {"ram": 3000}, {})
    )
    assert least.ram_bytes < between.ram_bytes <= 3000 < roomy.ram_bytes
    assert once < 1.3 < some < every_row / 3


@pytest.mark.parametrize("board", ["pico", "esp32-c3", "esp32-s3"])
def test_spare_ram_holds_weights(board):
    model, board = Network(128).dense(64).dense(96).dense(4).model(), BOARDS[board]
    (none, all_missed), (some, fewer), (every, fewest) = (
        counted(model, board, **options) for options in ({"least_ram": True}, {"ram": 10_500}, {})
    )
    assert none.ram_bytes < 8192 < some.ram_bytes <= 10_500 < every.ram_bytes
    assert all_missed > 1.5 * fewer > 2 * fewest


def test_only_a_named_32_bit_board_spends_ram_by_default():
    def spare(**request):
        return Request("model", **request).options().spare_ram

    assert spare(board="pico") == (PICO.ram - PICO.reserve.ram) // 4
    assert spare(board="pico", ram=5000) == spare(target="cortex-m", ram=5000) == 5000
    assert spare(board="pico", ram="least") is spare(board="uno") is spare(target="risc-v") is None


def test_a_model_that_needs_more_than_the_quarter_takes_the_least():
    model, board = Network(6, 200, 16).conv(16, same=True).model(), BOARDS["blue-pill"]
    usual, least = (
        compile_model(model, Options("cortex-m", board, least_ram=flag)) for flag in (False, True)
    )
    assert Options("cortex-m", board).spare_ram < usual.ram_bytes <= least.ram_bytes
