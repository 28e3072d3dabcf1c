"""The virtual board as an instrument: it must notice what a real one would suffer from."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.graph import reference
from convert.program import Options
from host.inference.runner import BoardRunner, open_runner
from host.virtual import build, connect_virtual
from host.virtual.build import build_firmware, build_program
from host.virtual.lcd import LcdError
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.packages import FIRMWARE
from tests.support.models.toy_models import mixing_model, stripe_model


@pytest.mark.parametrize(
    ("good", "bad", "complaint"),
    [
        ("pause 50000", "pause 30000", "before it was ready"),
        ("pause 6000", "pause 3000", "before it was ready"),
        ("pause 2400", "pause 1000", "before it was ready"),
        ("60 / WAIT_UNIT_US", "20 / WAIT_UNIT_US", "before it was ready"),
        ("sbi E\n", "sbi E\n    cbi E\n", "E was high for 125 ns"),
        ("    rjmp .+0", "", "the data were set"),
    ],
)
def test_a_broken_lcd_timing_is_an_error(good, bad, complaint, tmp_path, monkeypatch):
    driver = shutil.copytree(FIRMWARE, tmp_path / "firmware") / "avr/lcd.S"
    driver.write_text(driver.read_text().replace(good, bad))
    monkeypatch.setattr(build, "FIRMWARE", tmp_path / "firmware")
    program = compile_model(stripe_model(), Options("avr", BOARDS["uno"], app="simon"))
    with (
        pytest.raises(LcdError, match=complaint),
        connect_virtual(build_program(stripe_model(), program)),
    ):
        pass


def test_a_stack_that_reaches_the_variables_is_an_error():
    crowded = replace(build_firmware(stripe_model()), static_bytes=2040)
    with pytest.raises(KibinetError, match="The stack ran"), connect_virtual(crowded):
        pass


def test_time_passes_only_while_the_port_is_read():
    with connect_virtual(build_firmware(mixing_model())) as link:
        runner, start = BoardRunner(mixing_model(), link), link.clock()
        reference.run(runner.graph, [np.zeros(300, np.int8)])
        assert link.clock() == start
        link.wait(60)
        assert link.clock() - start == pytest.approx(60, abs=0.03)


def test_the_network_s_cycles_leave_out_the_line_and_its_interrupts():
    counts = []
    for board in ("uno", "xplained-mini"):
        with open_runner(mixing_model(), "virtual", BOARDS[board]) as runner:
            runner.run(np.ones(300, np.int8))
            counts.append(runner.link.port.model_cycles)
    assert counts[0] == counts[1] > 300 * 16
