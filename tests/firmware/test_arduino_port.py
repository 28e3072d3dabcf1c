"""The firmware over the Arduino API, built with Debian's core and run in simavr as an Uno."""

import pytest

from convert.compiler import compile_model
from convert.program import Options
from host.inference.runner import BoardRunner
from host.inference.verify import _profile, sample_inputs
from host.simon.session import BoardSession
from host.virtual import connect_virtual
from tests.support.boards.arduino import UNO, build_port
from tests.support.models.toy_models import stripe_model, stripes


def port(model, app, *flags):
    program = compile_model(model, Options("avr", UNO, app=app))
    return program, build_port(model, program, *flags)


def test_a_whole_game_shows_on_the_pins():
    model = stripe_model()
    program, firmware = port(model, "simon")
    with connect_virtual(firmware) as link:
        session, lcd = (
            BoardSession(BoardRunner(model, link), link, live=False, find=False),
            link.port.lcd,
        )
        assert lcd.screen == ("0: Default      ", "1: Simon Says   ")
        session.press(1)  # a bare digit
        sign = 1
        for turn in range(5):
            wrong = min({*range(6)} - {session.asked, sign})  # a sign still held would not count
            sign = wrong if turn == 2 else session.asked
            session.see(stripes(sign), still=True)
            assert lcd.screen == link.screen
            assert lcd.screen[1].startswith("Incorrect" if turn == 2 else "Correct")
        assert lcd.screen == ("Game over       ", "Correct      4/5")
        session.wait(4.2)
        assert lcd.screen == ("0: Default      ", "1: Simon Says   ")
        assert link.faults == 0
        assert firmware.static_bytes + link.port.stack_bytes <= program.ram_bytes + UNO.reserve.ram


def test_a_label_shows_on_the_pins():
    model = stripe_model((*"abcdef", "a name for two rows"), "label")
    with connect_virtual(port(model, "label")[1]) as link:
        session = BoardSession(BoardRunner(model, link), link, live=False, find=False)
        assert link.port.lcd.screen[0].strip() == "Ready"
        session.see(stripes(3), still=True)
        assert link.port.lcd.screen == ("d".ljust(16), " " * 16)


def test_the_profiler_checks_and_times_each_layer():
    model = stripe_model()
    program, firmware = port(model, "generic", "-DMODEL_PROFILE")
    with connect_virtual(firmware) as link:
        runner = BoardRunner(model, link)
        result = _profile(runner, program, sample_inputs(runner.graph, 1))
    assert result.exact
    assert result.stack_bytes is None
    assert all(layer.cycles for layer in result.layers)
    assert result.cycles == pytest.approx(program.cycles, rel=0.5)
