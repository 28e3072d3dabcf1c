"""Which uploads the host asks of PlatformIO. test_platformio.py runs a real one."""

from subprocess import CompletedProcess

import pytest

from convert.compiler import compile_model
from convert.program import Options
from convert.targets import best_target
from host.link import upload
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from tests.support.models.toy_models import stripe_model


def flash(monkeypatch, board, port, works):
    """Returns the arguments of each `pio run`. Only the environment `works` succeeds."""
    asked = []

    def run(command, **_):
        asked.append(" ".join(command[command.index("-e") + 1 :]))
        return CompletedProcess(command, int(works not in command), f"{asked[-1]} failed")

    model, board = stripe_model(), BOARDS[board]
    program = compile_model(model, Options(best_target(board), board, app="simon"))
    monkeypatch.setattr(upload.subprocess, "run", run)
    monkeypatch.setattr(upload, "board_ports", list)
    monkeypatch.setattr(upload, "await_port", lambda name: asked.append(f"await {name}"))
    upload.upload(model, program, port)
    return asked


def test_a_nano_s_old_bootloader_is_tried_after_the_new(monkeypatch):
    assert flash(monkeypatch, "nano", "COM4", "nano-old") == [
        "nano -t upload --upload-port COM4",
        "nano-old -t upload --upload-port COM4",
    ]
    with pytest.raises(KibinetError, match="nano -t upload --upload-port COM4 failed"):
        flash(monkeypatch, "nano", "COM4", "neither")


def test_a_new_pico_has_no_port_until_it_is_flashed(monkeypatch):
    assert flash(monkeypatch, "pico", "auto", "pico") == ["pico -t upload", "await auto"]
