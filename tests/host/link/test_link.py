"""The serial link between the real host code and the real firmware."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convert.compiler import compile_model
from convert.graph import reference
from convert.program import Options
from host import link as link_module
from host.inference.runner import BoardRunner
from host.link import Link, LinkError
from host.link.packets import Decoder, Packet
from host.virtual import connect_virtual
from host.virtual.avr import VirtualBoard
from host.virtual.build import build_firmware, build_program
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.hardware.protocol import CREDITS_PER_WINDOW, Kind, Mark
from tests.support.boards import arduino
from tests.support.boards.bootloader import with_bootloader
from tests.support.boards.faulty_line import DAMAGES, FaultyLine, HostReset
from tests.support.models.toy_models import mixing_model, stripe_model

MENU = ("0: Default      ", "1: Simon Says   ")


def connected(port, model, **options):
    link = Link(port, port.clock)
    link.refresh()
    return BoardRunner(model, link, **options)


def expected(runner, values):
    return reference.run(runner.graph, [values])[0].reshape(-1)


def some_input(seed=0, size=300):
    return np.random.default_rng(seed).integers(-128, 128, size, np.int8)


@given(st.binary(max_size=200), st.binary(max_size=20), st.integers(0, 255))
def test_a_packet_holds_no_digit_and_is_found_after_any_junk(payload, junk, tag):
    packet = Packet(Kind.RUN, tag, payload)
    wire = packet.encode()
    assert not set(wire) & set(b"012345~")
    assert list(Decoder().feed(junk + wire))[-1] == packet


def test_the_documented_example_is_what_goes_on_the_wire():
    assert (
        Packet(Kind.RUN, 7, bytes([0x01, 0x33, 0x7D])).encode().hex(" ")
        == "7b 52 07 01 7c 73 7c 3d d9 5c 7d"
    )


def with_own_drivers(model):
    return build_firmware(model, app="simon")


def with_the_least_ring(model):
    program = compile_model(model, Options("avr", BOARDS["uno"], app="simon"))
    return build_program(model, replace(program, ring_bytes=64))


def with_the_arduino_core(model):
    return arduino.build_port(model, compile_model(model, Options("avr", arduino.UNO, app="simon")))


@pytest.mark.parametrize("build", [with_own_drivers, with_the_least_ring, with_the_arduino_core])
def test_a_thousand_faults_give_no_wrong_result_no_hang_and_no_stray_sign(build):
    model, chance, happened = mixing_model(), random.Random(1), Counter()
    random.seed(1)
    with FaultyLine(build(model), seed=0) as line:
        runner, retried = connected(line, model), 0
        credits = 306 // (runner.link.hello.window // CREDITS_PER_WINDOW)
        least = {"out": 306, "in": 54 + credits}  # bytes in one exchange
        for turn in range(1000):
            values = some_input(turn)
            if turn % 3 == 0:  # an image of nothing but the digits that work the menu
                values = values % 2 + ord("0")
            direction = chance.choice(["out", "in"])
            kind = chance.choice([*DAMAGES, "board reset", "host reset"])
            line.plan(direction, kind, chance.randrange(least[direction]), chance)
            start, faults = line.clock(), runner.link.faults
            try:
                answer = runner.run(values)
            except HostReset:
                runner = connected(line, model)
                answer = runner.run(values)
            assert np.array_equal(answer, expected(runner, values)), (turn, direction, kind)
            assert line.clock() - start < 3
            assert line.fault is None, "the fault never happened"
            assert runner.link.screen == MENU
            happened[direction, kind] += 1
            retried += runner.link.faults > faults
        assert line.lcd.screen == MENU
    assert len(happened) == 18
    assert retried > 500


@pytest.mark.parametrize("value", [0x30, 0x7B, 0x7C, 0x7D, 0x7E, 0, -1])
def test_an_input_of_reserved_bytes_alone_passes(value):
    with connect_virtual(build_firmware(mixing_model())) as link:
        runner, values = BoardRunner(mixing_model(), link), np.full(300, value, np.int8)
        assert np.array_equal(runner.run(values), expected(runner, values))
        assert link.faults == 0


def test_a_host_that_outruns_the_ring_gets_no_result_and_the_next_packet_works():
    model = mixing_model(300, 64)  # slower than the line
    with connect_virtual(build_firmware(model, app="label")) as link:
        link.port.write(Packet(Kind.RUN, 1, some_input().tobytes()).encode() * 2)
        link.port.timeout = 1
        packets = [each for each in Decoder().feed(link.port.read(999)) if each.kind != Mark.CREDIT]
        link.port.timeout = link_module.POLL
        assert packets
        assert {packet.kind for packet in packets} == {Kind.DAMAGED}
        runner = BoardRunner(model, link)
        assert np.array_equal(runner.run(some_input()), expected(runner, some_input()))


class Booting(VirtualBoard):
    """Deaf for two seconds after its port opens, and then prints junk."""

    junk = b"\xff{boot|\x00~3}{"

    def write(self, data):
        return super().write(data if self.clock() > 2 else b"")

    def read(self, size=1):
        if self.clock() > 2 and self.junk:
            junk, self.junk = self.junk, b""
            return junk
        return super().read(size)


@pytest.mark.parametrize("board", ["uno", "xplained-mini"])
@pytest.mark.parametrize("bauds", [(57600, 500000), (500000, 57600)])
def test_the_handshake_outlasts_a_reset_and_finds_the_baud_rate(board, bauds):
    with Booting(build_firmware(stripe_model(), BOARDS[board])) as port:
        link = Link(port, port.clock)
        link.connect(bauds)
        assert port.baudrate == BOARDS[board].baud
        assert link.screen == MENU


class AutoReset(VirtualBoard):
    """As an Arduino is wired: asserting DTR resets it."""

    def _update_dtr_state(self):
        if self.dtr:
            self.reset()


@pytest.mark.parametrize("held", [False, True], ids=["just opened", "held by a stray byte"])
def test_the_handshake_lets_a_mega_leave_its_bootloader(held):
    with AutoReset(with_bootloader(build_firmware(stripe_model(), BOARDS["mega2560"]))) as port:
        link = Link(port, port.clock)
        if held:
            link.wait(0.1)
            port.write(b"{")
        link.connect([500_000, 57_600])
        assert link.screen == MENU
        assert (port.clock() > link_module.BOOT) == held


class Unplugged(VirtualBoard):
    deaf = False

    def write(self, data):
        return super().write(b"" if self.deaf else data)

    def _update_dtr_state(self):
        raise OSError("as on a pseudo-terminal")


def test_a_silent_board_times_out_with_advice():
    with Unplugged(build_firmware(mixing_model())) as port:
        port.deaf = True
        with pytest.raises(LinkError, match=r"nothing answers.*pio run -t upload"):
            Link(port, port.clock).connect([port.baudrate])
        assert port.clock() < 6


def test_a_board_that_stops_is_noticed_quickly_and_taken_back_later():
    with Unplugged(build_firmware(mixing_model())) as port:
        runner = connected(port, mixing_model(), recovery=0.2)
        answer = runner.run(some_input())
        port.deaf, start = True, port.clock()
        with pytest.raises(LinkError, match="stopped answering"):
            runner.run(some_input())
        assert port.clock() - start < 0.5
        port.deaf = False
        assert np.array_equal(runner.run(some_input()), answer)


def test_another_model_than_the_flashed_one_is_named():
    with (
        connect_virtual(build_firmware(mixing_model())) as link,
        pytest.raises(KibinetError, match=r"holds another model, not stripes.tflite"),
    ):
        BoardRunner(stripe_model(), link)


def test_another_version_of_the_protocol_is_named(monkeypatch):
    monkeypatch.setattr(link_module, "VERSION", 2)
    with (
        pytest.raises(LinkError, match="another version of the protocol"),
        connect_virtual(build_firmware(mixing_model())),
    ):
        pass


def test_transfer_overlaps_computing():
    model = mixing_model(2048, 12)
    with connect_virtual(build_firmware(model)) as link:
        runner, values = BoardRunner(model, link), some_input(size=2048)
        assert np.array_equal(runner.run(values), expected(runner, values))
        on_the_line = len(Packet(Kind.RUN, 0, values.tobytes()).encode()) * 10 / 500_000
        computing = link.port.model_cycles / 16e6
    assert max(on_the_line, computing) < runner.seconds < on_the_line + computing


def test_spare_ram_widens_the_window_and_saves_turns_through_usb():
    model, values, turn = mixing_model(1024, 4), some_input(size=1024), 0.016
    roomy = compile_model(model, Options("avr", BOARDS["uno"], app="label"))
    tight = compile_model(model, replace(roomy.options, ram=roomy.ram_bytes - 100))
    turns = {}
    for program in (roomy, tight):
        with VirtualBoard(build_program(model, program), usb_turn=turn) as port:
            runner = connected(port, model)
            assert np.array_equal(runner.run(values), expected(runner, values))
            assert port.firmware.static_bytes + port.stack_bytes <= program.ram_bytes
            turns[runner.link.hello.window] = runner.seconds / turn
    assert turns[252] < 6.5
    assert turns[64] > 16
