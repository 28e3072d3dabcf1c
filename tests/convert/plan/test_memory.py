"""The schedule, the arena, and what is said of a model that does not fit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convert.compiler import DoesNotFit, compile_model
from convert.plan.steps.place import Buffer, place
from convert.program import Options
from convert.targets import best_target
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from tests.support.models.networks import Network
from tests.support.models.zoo import zoo_model


@pytest.mark.parametrize("target", ["c", "avr"])
@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("mlperf__kws_ref_model", 6000),
        ("mlperf__pretrainedResnet_quant", 13_500),
        ("mlperf__vww_96_int8", 16_000),
    ],
)
def test_streaming_keeps_the_arena_small(name, most, target):
    assert compile_model(zoo_model(name), Options(target)).arena_bytes <= most


def test_ram_grows_with_a_picture_s_width_and_not_its_height():
    short, tall = (Network(height, 24, 3).conv(8).conv(8).dense(4) for height in (16, 160))
    arenas = [compile_model(n.model(), Options("c")).arena_bytes for n in (short, tall)]
    assert arenas[1] <= 1.1 * arenas[0] < 16 * 24 * 3


def test_a_deep_chain_of_small_tensors_is_cut():
    network = Network(4, 4, 16)
    for _ in range(20):
        network.conv(16, same=True)
    rows_if_uncut = 20 * 2
    assert compile_model(network.model(), Options("c")).arena_bytes < 96 * rows_if_uncut / 4


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(0, 30), st.integers(0, 9)), min_size=1))
def test_blocks_that_live_together_never_overlap(blocks):
    buffers = [Buffer(size, first, first + length) for size, first, length in blocks]
    buffers += [Buffer(7, moment, moment, pinned=True) for moment in range(0, 40, 9)]
    offsets = place(buffers)
    held = np.zeros((40, sum(buffer.size for buffer in buffers)), int)
    for buffer in buffers:
        held[buffer.first : buffer.last + 1, offsets[buffer] : offsets[buffer] + buffer.size] += 1
    assert held.max() == 1
    assert not any(offsets[buffer] for buffer in buffers if buffer.pinned)


def test_a_model_too_large_names_the_excess_the_layer_and_a_board_that_does_fit():
    model = zoo_model("mlperf__kws_ref_model")
    with pytest.raises(DoesNotFit) as refusal:
        compile_model(model, Options("avr", BOARDS["uno"], app="generic"))
    program, message = refusal.value.program, str(refusal.value)
    assert f"flash: {program.flash_bytes - 32_256:,} over" in message
    assert f"RAM: {program.ram_bytes - 2048:,} over" in message
    assert "peaks in layer" in message
    assert "--board mega2560" in message
    assert compile_model(model, Options("avr", BOARDS["mega2560"], app="generic")).files


def test_a_ram_budget_is_spent_on_speed_and_never_passed():
    model = zoo_model("hobby-health__model_int8")
    least = compile_model(model, Options("avr"))
    roomy = compile_model(model, Options("avr", ram=4000))
    assert least.ram_bytes < roomy.ram_bytes <= 4000
    assert roomy.cycles < 0.9 * least.cycles
    between = compile_model(model, Options("avr", ram=roomy.ram_bytes - 1))
    assert between.ram_bytes < roomy.ram_bytes
    assert roomy.cycles <= between.cycles <= least.cycles
    with pytest.raises(DoesNotFit, match="over the limit of 200"):
        compile_model(model, Options("avr", ram=200))


def test_a_model_past_the_stated_rows_is_refused():
    with pytest.raises(KibinetError, match=r"test\.tflite: too large.*50,000 rows"):
        compile_model(Network(30_000, 3, 1).conv(1).model(), Options("c"))


def test_the_avr_refuses_a_window_that_its_steps_cannot_describe():
    model = Network(302, 2, 1).conv(1, (300, 1)).model()
    with pytest.raises(DoesNotFit, match="windows of 250 rows") as refusal:
        compile_model(model, Options("avr", BOARDS["atmega1284p"]))
    advised = BOARDS[str(refusal.value).split()[-1].rstrip(".")]
    assert compile_model(model, Options(best_target(advised), advised)).files


def test_a_budget_changes_only_the_budget():
    model = load_model("asl")

    def figures(board, **budget):
        program = compile_model(model, Options("avr", BOARDS[board], **budget))
        return program.flash_bytes, program.stack_bytes

    assert figures("uno", ram=2000)[0] <= BOARDS["uno"].flash - 4096
    assert figures("mega2560", flash=60 * 1024)[1] == figures("mega2560")[1] > figures("uno")[1]


def test_a_library_leaves_the_core_its_reserve_whatever_the_budget():
    assert Options("avr", BOARDS["uno"], ram=2000, library=True).budget.ram <= 2048 - 256
    assert Options("avr", BOARDS["uno"], ram=1000, library=True).budget.ram == 1000


def test_a_budget_that_is_too_small_is_not_blamed_on_the_board():
    with pytest.raises(DoesNotFit, match=r"(?s)the budget.*the Arduino Uno has the room"):
        compile_model(Network(30).dense(9).model(), Options("avr", BOARDS["uno"], ram=20))


@pytest.mark.parametrize("target", ["c", "avr"])
def test_a_wide_dense_layer_holds_little_but_its_output(target):
    model = Network(16).dense(600).dense(2).model()
    assert compile_model(model, Options(target)).arena_bytes < 700
