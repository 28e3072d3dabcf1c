"""USB bridges that lose bytes at a high rate, or that hold only so many."""

import random
from dataclasses import replace

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.firmware import model_files
from convert.graph import reference
from convert.program import Options
from host.inference.runner import BoardRunner
from host.link import Link
from host.link.ports import likely_bauds
from host.virtual.avr import VirtualBoard
from host.virtual.build import build_firmware
from kibinet.hardware.boards import BOARDS
from tests.support.boards import arduino
from tests.support.models.toy_models import mixing_model

MENU = ("0: Default      ", "1: Simon Says   ")


@pytest.fixture(autouse=True)
def seeded_tags():
    """The link's first tag is random, and it changes which bytes a bridge loses."""
    random.seed(0)


class LossyBridge(VirtualBoard):
    """Loses a share of the bytes, both ways, at any rate over `safe_baud`."""

    def __init__(self, firmware, safe_baud, share):
        super().__init__(firmware, seed=0)
        self.safe_baud, self.share, self.chance = safe_baud, share, random.Random(0)

    def write(self, data):
        return super().write(self._pass(data))

    def read(self, size=1):
        return self._pass(super().read(size))

    def _update_dtr_state(self):
        if self.dtr:
            self.reset()

    def _pass(self, data):
        share = self.share if self.baudrate > self.safe_baud else 0
        return bytes(byte for byte in data if self.chance.random() >= share)


def connected(port):
    link = Link(port, port.clock)
    link.connect(likely_bauds(BOARDS["uno"]))
    return BoardRunner(mixing_model(), link)


def assert_answers(runner, count):
    for values in np.random.default_rng(count).integers(-128, 128, (count, 300), np.int8):
        (expected,) = reference.run(runner.graph, [values])
        assert np.array_equal(runner.run(values), expected.reshape(-1))
    assert runner.link.screen == MENU


def with_the_arduino_core(model, board=arduino.UNO):
    return arduino.build_port(model, compile_model(model, Options("avr", board, app="simon")))


def with_own_drivers(model):
    return build_firmware(model, app="simon")


@pytest.mark.parametrize(
    ("build", "safe_baud", "share"),
    [
        (with_own_drivers, 200_000, 0.003),
        (with_own_drivers, 200_000, 0.15),  # no handshake arrives whole
        (with_own_drivers, 100_000, 0.01),
        (with_the_arduino_core, 200_000, 0.01),
    ],
)
def test_the_link_slows_down_until_no_byte_is_lost(build, safe_baud, share):
    with LossyBridge(build(mixing_model()), safe_baud, share) as port:
        runner = connected(port)
        assert_answers(runner, 10)
        assert port.baudrate == (115_200 if safe_baud > 115_200 else 57_600)
        faults = runner.link.faults
        assert_answers(runner, 20)
        assert runner.link.faults == faults


def test_a_board_is_found_when_the_request_to_slow_down_is_lost():
    firmware = with_own_drivers(mixing_model())
    for seed in range(20):  # at this share, the first request is lost about one time in five
        with LossyBridge(firmware, 200_000, 0.15) as port:
            port.chance.seed(seed)
            assert_answers(connected(port), 1)
            assert port.baudrate == 115_200


def test_a_rare_loss_keeps_the_full_rate():
    with LossyBridge(with_own_drivers(mixing_model()), 0, 0.0001) as port:
        runner = connected(port)
        assert_answers(runner, 150)
        assert runner.link.faults > 0
        assert port.baudrate == 500_000


def test_a_slowed_board_is_found_after_its_reset_and_by_the_next_host():
    with LossyBridge(with_own_drivers(mixing_model()), 200_000, 0.01) as port:
        runner = connected(port)
        assert_answers(runner, 5)
        port.reset()
        assert_answers(runner, 5)
        assert_answers(connected(port), 5)
        assert port.baudrate == 115_200


def test_a_nano_every_s_bridge_is_never_sent_more_than_it_holds():
    model, every = mixing_model(), BOARDS["nano-every"]
    config = model_files(model, compile_model(model, Options("avr", every, app="simon")))
    assert f"#define LINK_WINDOW {every.window}\n" in config["kibinet_config.h"]

    class SmallBridge(VirtualBoard):
        def write(self, data):
            assert len(self._unsent) + len(data) < 128
            return super().write(data)

    # No simulator has its chip, so an Uno runs its settings.
    twin = replace(arduino.UNO, window=every.window)
    with SmallBridge(with_the_arduino_core(model, twin)) as port:
        assert_answers(connected(port), 3)
