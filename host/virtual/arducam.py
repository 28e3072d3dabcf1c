"""An ArduCAM Mini 2MP Plus, from ArduCAM's documents and the OV2640's published registers.

Like the LCD, it refuses whatever those do not promise to work. It sees the `picture` that it is
given, with no noise and no change of exposure.
"""

import math

import cv2
import numpy as np

from kibinet.errors import KibinetError
from kibinet.preprocess import Preprocess, cut_window

CS, SDA, SCL = 1, 2, 4  # bits of the pins that the simulator reports

# The controller's registers, and their bits.
TEST, FIFO_CONTROL, RESET, BURST_READ, STATUS, WRITE = 0x00, 0x04, 0x07, 0x3C, 0x41, 0x80
CLEAR_DONE, START_CAPTURE, REWIND, IN_RESET, CAPTURE_DONE = 0x01, 0x02, 0x10, 0x80, 0x08
FASTEST_SPI = 8e6  # Hz
TRAILING_BYTES = 8  # that the FIFO holds after a frame

# The sensor's registers, as a bank and an address.
SENSOR_ADDRESS, BANK = 0x60, 0xFF
REG04, CLKRC, COM7 = (1, 0x04), (1, 0x11), (1, 0x12)
R_BYPASS, CTRLI, HSIZE, VSIZE, VHYX = (0, 0x05), (0, 0x50), (0, 0x51), (0, 0x52), (0, 0x55)
ZMOW, ZMOH, ZMHH, IMAGE_MODE, DSP_RESET = (0, 0x5A), (0, 0x5B), (0, 0x5C), (0, 0xDA), (0, 0xE0)
SOFTWARE_RESET, RESOLUTION, MIRROR, FLIP, RGB565 = 0x80, 0x70, 0x80, 0x40, 0x08

# Seconds.
FRAME = 1 / 15  # at 1600x1200
SENSOR_RESET = 5e-3
SCCB_STEP = 1.3e-6  # the longest of the least times that SCCB sets between two edges


class CameraError(KibinetError):
    """The firmware broke one of the camera's rules."""


class ArduCam:
    def __init__(self) -> None:
        self.picture = np.full((3, 4, 3), 128, np.uint8)  # RGB, of any size
        self.frame = self.picture  # the last one captured, as the chip gets it
        self.captures = 0  # finished
        self.starts: list[float] = []  # when the last two captures were asked for
        self._sensor = _Sensor()
        self._pins = CS | SDA | SCL
        self._command: int | None = None
        self._has_value = self._in_reset = self._is_done = False
        self._test = 0
        self._done_at: float | None = None
        self._fifo, self._read = b"", 0

    @property
    def is_capturing(self) -> bool:
        return self._done_at is not None

    def set_pins(self, now: float, pins: int, unread: int) -> None:
        """`unread` counts the bytes that `transfer` gave in advance, and the chip did not take."""
        changed, self._pins = pins ^ self._pins, pins
        if changed & CS:
            _require(self._command is None or self._has_value, "a command ended with no data.")
            self._read -= unread
            self._command, self._has_value = None, False
        if changed & (SDA | SCL):
            self._sensor.set_lines(now, bool(pins & SDA), bool(pins & SCL))

    def transfer(self, now: float, byte: int, mode: int, hertz: float) -> bytes:
        """What comes back for this byte of SPI and, in a burst, for all that may follow it."""
        _require(mode == 0 and hertz <= FASTEST_SPI, "SPI must be in mode 0, at 8 MHz or less.")
        _require(not self._pins & CS, "a byte was sent while CS was high.")
        if self._command is None:
            self._command = byte
            return b"\0"
        _require(not self._has_value, "a command went on past its data.")
        self._has_value = True
        if self._done_at is not None and now >= self._done_at:
            self._finish_capture()
        if self._command & WRITE:
            self._write(now, self._command ^ WRITE, byte)
            return b"\0"
        if self._command == BURST_READ:
            _require(self._is_done, "the FIFO was read before its frame was whole.")
            rest, self._read = self._fifo[self._read :], len(self._fifo)
            _require(bool(rest), "the FIFO was read past its end.")
            return rest
        _require(self._command in (TEST, STATUS), f"register {self._command:#x} is not simulated.")
        return bytes([self._test if self._command == TEST else CAPTURE_DONE * self._is_done])

    def _write(self, now: float, address: int, value: int) -> None:
        if address == RESET:
            self._in_reset, self._is_done, self._done_at = bool(value & IN_RESET), False, None
            return
        _require(not self._in_reset, "a register was written during a reset.")
        if address == TEST:
            self._test = value
            return
        _require(address == FIFO_CONTROL, f"register {address:#x} is not simulated.")
        _require(not self.is_capturing, "the FIFO was disturbed during a capture.")
        if value & CLEAR_DONE:
            self._is_done = False
        if value & REWIND:
            self._read = 0
        if value & START_CAPTURE:
            _require(not self._is_done, "a capture was started with the last one's flag still set.")
            self._done_at = (math.ceil(now / FRAME) + 1) * FRAME  # of the next whole frame
            self.starts = [*self.starts[-1:], now]

    def _finish_capture(self) -> None:
        words = cv2.cvtColor(self._sensor.photograph(self.picture), cv2.COLOR_RGB2BGR565)
        self._fifo, self._read = words[..., ::-1].tobytes() + bytes(TRAILING_BYTES), 0
        colours = cv2.cvtColor(words, cv2.COLOR_BGR5652RGB)
        self.frame = colours | colours >> np.array([5, 6, 5], np.uint8)
        self._is_done, self._done_at = True, None
        self.captures += 1


class _Sensor:
    """An OV2640, which is only ever written to."""

    def __init__(self) -> None:
        self._registers: dict[tuple[int, int], int] = {}
        self._bank: int | None = None
        self._clock = True
        self._bits: list[bool] | None = None  # since a start
        self._last_edge = self._ready = -math.inf

    def set_lines(self, now: float, data: bool, clock: bool) -> None:
        if self._bits is not None:
            _require(now - self._last_edge >= SCCB_STEP, "SCCB was too fast.")
        if clock and not self._clock and self._bits is not None:
            self._bits.append(data)
        elif clock and self._clock and not data:
            _require(self._bits is None, "SCCB's data changed while its clock was high.")
            _require(now >= self._ready, "the sensor was written to during its reset.")
            self._bits = []
        elif clock and self._clock and self._bits is not None:
            self._receive(now, self._bits[:-1])  # the last rise of the clock was the stop's
            self._bits = None
        self._clock, self._last_edge = clock, now

    def photograph(self, picture: np.ndarray) -> np.ndarray:
        """All of the picture's height. Its sides are cut, or drawn out, to the sensor's shape."""
        value = self._value
        _require(not value(COM7) & RESOLUTION and not value(CLKRC), "only UXGA is simulated.")
        _require(value(IMAGE_MODE) == RGB565, "only RGB565, high byte first, is simulated.")
        _require(not value(R_BYPASS) and not value(DSP_RESET), "the sensor's DSP is not running.")
        across = 4 * (value(HSIZE) | (value(VHYX) >> 3 & 1) << 8)
        down = 4 * (value(VSIZE) | (value(VHYX) >> 7) << 8)
        _require((across, down) == (1600, 1200), "only the whole window is simulated.")
        width = 4 * (value(ZMOW) | (value(ZMHH) & 3) << 8)
        height = 4 * (value(ZMOH) | (value(ZMHH) >> 2 & 1) << 8)
        _require(
            0 < width <= across >> (value(CTRLI) & 7)
            and 0 < height <= down >> (value(CTRLI) >> 3 & 7),
            "the frame is larger than the divided window.",
        )
        view = cut_window(picture, Preprocess(down, across, fit="height"))
        view = cv2.resize(view, (width, height), interpolation=cv2.INTER_AREA)
        return view[:: -1 if value(REG04) & FLIP else 1, :: -1 if value(REG04) & MIRROR else 1]

    def _value(self, register: tuple[int, int]) -> int:
        _require(register in self._registers, f"the sensor's register {register[1]:#x} is not set.")
        return self._registers[register]

    def _receive(self, now: float, bits: list[bool]) -> None:
        _require(len(bits) == 27, "an SCCB write must have three bytes of nine bits.")
        phases = np.reshape(bits, (3, 9))
        _require(phases[:, 8].all(), "SCCB's ninth bit was not left to the sensor.")
        device, address, value = np.packbits(phases[:, :8]).tolist()
        _require(device == SENSOR_ADDRESS, f"nothing on SCCB has the address {device:#x}.")
        if address == BANK:
            self._bank = value & 1
        elif self._bank is None:
            raise CameraError("Camera: the sensor was written to before a bank was chosen.")
        elif (self._bank, address) == COM7 and value & SOFTWARE_RESET:
            self._registers, self._bank, self._ready = {}, None, now + SENSOR_RESET
        else:
            self._registers[self._bank, address] = value


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise CameraError(f"Camera: {fault}")
