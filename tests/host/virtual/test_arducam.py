"""The simulated camera gives frames to a right driver, and names a wrong one's mistake."""

import numpy as np
import pytest

from host.virtual.arducam import CS, FRAME, SCL, SDA, ArduCam, CameraError

SETTINGS = {0xFF: 1, 0x04: 0x28, 0x11: 0, 0x12: 4}
DSP_SETTINGS = {0xFF: 0, 0x05: 0, 0x50: 0x92, 0x51: 0x90, 0x52: 0x2C, 0x55: 0x88, 0xDA: 8, 0xE0: 0}
FOUR_BY_FOUR = {0x5A: 1, 0x5B: 1, 0x5C: 0}


class Driver:
    def __init__(self, step=5e-6):
        self.camera, self.now, self.step, self.pins = ArduCam(), 0.0, step, CS | SDA | SCL

    def set(self, pin, high, unread=0):
        self.now += self.step
        self.pins = self.pins & ~pin | pin * bool(high)
        self.camera.set_pins(self.now, self.pins, unread)

    def write_sensor(self, address, value, device=0x60, ninth=1):
        self.set(SDA, 0)
        phases = [[*np.unpackbits(np.uint8(byte)), ninth] for byte in (device, address, value)]
        for bit in [*np.ravel(phases), 0]:
            self.set(SCL, 0)
            self.set(SDA, bit)
            self.set(SCL, 1)
        self.set(SDA, 1)

    def command(self, address, value=0, count=1, mode=0, hertz=8e6):
        self.set(CS, 0)
        self.camera.transfer(self.now, address, mode, hertz)
        answers = self.camera.transfer(self.now, value, mode, hertz)
        self.set(CS, 1, len(answers) - count)
        return answers[:count]

    def capture(self, changes=()):
        for settings in SETTINGS, DSP_SETTINGS | FOUR_BY_FOUR | dict(changes):
            for address, value in settings.items():
                self.write_sensor(address, value)
        self.command(0x84, 0x02)
        assert self.command(0x41) == b"\0"
        self.now += 2 * FRAME
        assert self.command(0x41) == b"\x08"
        return self


def test_a_frame_is_read_on_from_where_it_stopped_until_it_is_rewound():
    driver = Driver()
    driver.camera.picture = np.zeros((12, 16, 3), np.uint8)
    driver.camera.picture[:, :4], driver.camera.picture[:, 4:8] = (255, 0, 0), (0, 0, 132)
    driver.capture()
    assert driver.command(0x3C, count=2) == b"\xf8\x00"
    assert driver.command(0x3C, count=2) == b"\x00\x10"
    driver.command(0x84, 0x10)
    assert driver.command(0x3C, count=2) == b"\xf8\x00"
    assert driver.camera.frame[0].tolist() == [[255, 0, 0], [0, 0, 132], [0, 0, 0], [0, 0, 0]]


def in_turn(*commands):
    driver = Driver()
    for command in commands:
        driver.command(*command)


def too_soon_after_a_reset():
    driver = Driver()
    for address, value in (0xFF, 1), (0x12, 0x80), (0xFF, 0):
        driver.write_sensor(address, value)


MISTAKES = {
    "mode 0": lambda: Driver().command(0, mode=3),
    "8 MHz": lambda: Driver().command(0, hertz=10e6),
    "CS was high": lambda: ArduCam().transfer(0, 0, 0, 8e6),
    "before its frame was whole": lambda: in_turn((0x84, 0x02), (0x3C,)),
    "during a capture": lambda: in_turn((0x84, 0x02), (0x84, 0x10)),
    "during a reset": lambda: in_turn((0x87, 0x80), (0x80, 0x55)),
    "flag still set": lambda: Driver().capture().command(0x84, 0x02),
    "too fast": lambda: Driver(step=1e-6).write_sensor(0xFF, 1),
    "address 0x42": lambda: Driver().write_sensor(0xFF, 1, device=0x42),
    "ninth bit": lambda: Driver().write_sensor(0xFF, 1, ninth=0),
    "before a bank": lambda: Driver().write_sensor(0x12, 0x80),
    "during its reset": too_soon_after_a_reset,
    "only RGB565": lambda: Driver().capture({0xDA: 0x09}),
    "DSP is not running": lambda: Driver().capture({0xE0: 0x04}),
    "larger than the divided window": lambda: Driver().capture({0x5A: 101}),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named(words):
    with pytest.raises(CameraError, match=words):
        MISTAKES[words]()
