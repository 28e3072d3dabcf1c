"""The firmware's own share of flash and RAM, around a model of known size."""

from dataclasses import replace

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.firmware import least_ring
from convert.firmware.footprint import footprint
from convert.program import Options
from host.inference.runner import BoardRunner
from host.virtual import connect_virtual
from host.virtual.build import build_program
from kibinet.hardware.boards import BOARDS
from kibinet.hardware.protocol import APPS, Kind
from tests.support.boards.arduino import build_port
from tests.support.models.recurrent import lstm_model
from tests.support.models.toy_models import stripe_model

# Reads the input straight into the output, by a jump: no stack beyond its return address.
MODEL = {
    "model.h": "int model_run_stream(int (*)(void *, int8_t *, size_t), void *, int8_t *);\n",
    "model.S": """
    .global model_run_stream
model_run_stream:
    movw r30, r24
    movw r22, r20
    ldi r20, 7
    ldi r21, 0
    ijmp
""",
}
MODEL_FLASH = 10
STATE_HEADER = "#define MODEL_INPUT_BYTES 7\n#define MODEL_STATE_BYTES 1\nvoid model_reset(void);\n"


@pytest.mark.parametrize("app", APPS)
@pytest.mark.parametrize("board", ["uno", "mega2560", "atmega1284p"])
def test_the_footprint_covers_the_firmware_closely(app, board):
    model = stripe_model()
    program = compile_model(model, Options("avr", BOARDS[board], app=app))
    claimed = footprint(model, program.graph, program.options)
    ring = least_ring(app, BOARDS[board])
    firmware = build_program(model, replace(program, files=MODEL, ring_bytes=ring))
    with connect_virtual(firmware) as link:
        runner = BoardRunner(model, link)
        for values in np.random.default_rng(0).integers(-128, 128, (40, 7), np.int8):
            runner.run(values, Kind.PHOTO)
        stack = link.port.stack_bytes
    assert 0 <= claimed.flash - (len(firmware.image) - MODEL_FLASH) <= 80
    assert claimed.ram == firmware.static_bytes
    # The deepest call is brief, and an interrupt may never land on it.
    assert 0 <= claimed.stack(3, 0) - stack <= claimed.stack_in_interrupt
    assert claimed.flash < 4096
    assert claimed.ram + claimed.stack(3, 0) < 200


@pytest.mark.parametrize("app", APPS)
def test_the_footprint_and_the_reserve_cover_a_leonardo_s_firmware_closely(app):
    model, board = stripe_model(), BOARDS["leonardo"]
    program = compile_model(model, Options("avr", board, app=app))
    claimed = footprint(model, program.graph, program.options)
    firmware = build_port(model, replace(program, files=MODEL))
    # What is over is for PlatformIO's compiler and core, which are not these.
    assert 500 <= claimed.flash + board.reserve.flash - (len(firmware.image) - MODEL_FLASH) <= 712
    # What is over is for the stack of the core's interrupts.
    assert 100 <= claimed.ram + board.reserve.ram - firmware.static_bytes <= 128


@pytest.mark.parametrize("app", ["label", "generic"])
def test_the_footprint_covers_what_serves_a_model_with_state(app):
    model = lstm_model(0)
    program = compile_model(model, Options("avr", BOARDS["mega2560"], app=app))
    claimed = footprint(model, program.graph, program.options)
    stub = {
        "model.h": MODEL["model.h"] + STATE_HEADER,
        "model.S": MODEL["model.S"] + "    .global model_reset\nmodel_reset = model_run_stream\n",
    }
    ring = least_ring(app, BOARDS["mega2560"])
    firmware = build_program(model, replace(program, files=stub, ring_bytes=ring))
    assert 0 <= claimed.flash - (len(firmware.image) - MODEL_FLASH) <= 120
    assert 0 <= claimed.ram - firmware.static_bytes <= 2
