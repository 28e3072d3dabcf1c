"""pyserial's real ports, on pseudo-terminals."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
import serial

from host import link
from host.inference.runner import open_runner
from host.link import LinkError, ports
from host.virtual.build import build_firmware
from kibinet.hardware.boards import BOARDS
from tests.support.boards.cable import plugged_in
from tests.support.models.toy_models import stripe_model, stripes


@pytest.fixture
def idle_port():
    near, far = os.openpty()
    yield os.ttyname(far)
    os.close(near)
    os.close(far)


def fails(port, message):
    with pytest.raises(LinkError, match=message), open_runner(stripe_model(), port):
        pass


def present(monkeypatch, **vendors):
    found = []
    for device, vendor in vendors.items():
        found.append(ports.ListPortInfo(device, skip_link_detection=True))
        found[-1].vid = vendor
    monkeypatch.setattr(ports, "list_ports", SimpleNamespace(comports=lambda: found))


def test_the_host_finds_the_baud_rate_and_reports_an_unplugged_board(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with (
        plugged_in(build_firmware(stripe_model(), BOARDS["uno"])) as cable,
        open_runner(stripe_model(), cable.device) as runner,
    ):
        assert runner.link.port.baudrate == 500_000
        assert np.argmax(runner.run(runner.prepare(stripes(4)))) == 4
        cable.unplug()
        with pytest.raises(LinkError, match=r"the port has gone.*Plug the board in"):
            runner.run(runner.prepare(stripes(4)))


def test_a_missing_port_lists_those_there_are(monkeypatch, tmp_path):
    present(monkeypatch, COM3=None)
    fails(str(tmp_path / "ttyACM9"), r"no such port \(there is COM3\)")


def test_a_file_is_not_a_port_and_is_left_whole(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    fails(str(path), "cannot be opened as a serial port")
    assert path.read_text() == "mine"


def test_a_busy_port(idle_port):
    with serial.Serial(idle_port, exclusive=True):
        fails(idle_port, "busy. Close the serial monitor")


def test_a_silent_port(idle_port, monkeypatch):
    monkeypatch.setattr(link, "BOOT", 0.1)
    monkeypatch.setattr(link, "BOOT_SILENCE", 0)
    fails(idle_port, "nothing answers")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (
            ("could not open port 'COM4': FileNotFoundError(2, 'Das System...', None, 2)",),
            "no such",
        ),
        (
            ("could not open port 'COM4': PermissionError(13, 'Access is denied.', None, 5)",),
            "busy",
        ),
        (
            (
                "Cannot configure port, something went wrong. Original message: "
                "PermissionError(13, 'Ein angeschlossenes Gerät funktioniert nicht.', None, 31)",
            ),
            "CH340 driver",
        ),
        ((13, "could not open port COM4: [Errno 13] Permission denied"), "dialout"),
    ],
)
def test_other_systems_errors_get_their_remedy(error, message, monkeypatch):
    def refuse(*_, **__):
        raise serial.SerialException(*error)

    present(monkeypatch)
    monkeypatch.setattr(serial, "Serial", refuse)
    fails("COM4", message)


def test_auto_takes_the_only_board_and_never_guesses(monkeypatch):
    present(monkeypatch, COM1=None, COM4=0x2341)
    assert ports.find_port("AUTO") == "COM4"
    present(monkeypatch, COM1=None)
    fails("auto", "No board is plugged in")
    present(monkeypatch, COM4=0x2341, COM5=0x1A86)
    fails("auto", "Several boards.*COM4.*COM5")


def test_a_native_usb_port_that_goes_and_returns_under_another_name_is_followed(monkeypatch):
    firmware = build_firmware(stripe_model())
    with plugged_in(firmware) as first, plugged_in(firmware) as second:
        # It is late after the upload, and then away for a moment after a reset.
        listings = [[], [], [first.device]]

        def board_ports():
            devices = listings.pop(0) if len(listings) > 1 else listings[0]
            return [ports.ListPortInfo(device, skip_link_detection=True) for device in devices]

        monkeypatch.setattr(ports, "board_ports", board_ports)
        with open_runner(stripe_model(), "auto", BOARDS["pico"]) as runner:
            assert np.argmax(runner.run(runner.prepare(stripes(2)))) == 2
            first.unplug()
            listings[:] = [[], [second.device]]
            assert np.argmax(runner.run(runner.prepare(stripes(4)))) == 4
            assert runner.link.port.name == second.device


@pytest.mark.parametrize(("board", "asserted"), [("esp32-cam", False), ("pico", True)])
def test_dtr_and_rts_are_asserted_unless_they_hold_the_board_in_reset(board, asserted, idle_port):
    with ports.open_port(idle_port, BOARDS[board]) as port:
        assert (port.dtr, port.rts) == (asserted, asserted)
