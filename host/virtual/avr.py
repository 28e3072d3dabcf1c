"""An AVR board in a simulator, as a serial port. simulator.c describes the lines they exchange."""

import random
import subprocess
from contextlib import suppress

from host.virtual.arducam import ArduCam, CameraError
from host.virtual.avr_tools import find_simulator
from host.virtual.build import Firmware
from host.virtual.lcd import Lcd
from host.virtual.port import SimulatedPort

LCD_PORTS = {"atmega2560": "AA"}  # control and data, where they are not B and D
# A camera's CS, SDA and SCL, and the bits of port B that SPI needs as outputs: SS, SCK and MOSI.
CAMERA_PINS = {
    "atmega328p": ("B2 C4 C5", 0x2C),
    "atmega1284p": ("B4 C1 C0", 0xB0),
    "atmega2560": ("B0 D1 D0", 0x07),
}
SPI_MASTER, SPI_LOW_BIT_FIRST = 0x50, 0x20  # in SPCR
SPI_DIVIDERS = 4, 16, 64, 128
USB_TURN = 0.003  # seconds from an Uno's first byte until the host's reaction reaches it


class VirtualBoard(SimulatedPort):
    """`seed` fills the EEPROM; by default it is new each time, as after another day's games."""

    def __init__(
        self, firmware: Firmware, seed: int | None = None, usb_turn: float = USB_TURN
    ) -> None:
        self.is_open = False  # for close(), should the simulator not start
        self.lcd, self.camera = Lcd(), ArduCam()
        cpu, clock = firmware.board.processor.name, firmware.board.clock
        seed = random.getrandbits(16) if seed is None else seed
        turn = round(usb_turn * clock)
        settings = cpu, clock, LCD_PORTS.get(cpu, "BD"), firmware.start, seed, turn
        # In a session of its own, so that Ctrl+C reaches only Python; it ends with its input.
        self._process = subprocess.Popen(
            [*find_simulator().command, *map(str, settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="ascii",
            start_new_session=True,
        )
        super().__init__(firmware)
        self._command(f"flash {firmware.static_bytes} {firmware.image.hex()}")
        if firmware.has_camera:
            self._command(f"camera {CAMERA_PINS[cpu][0]}")

    def close(self) -> None:
        if self.is_open:
            super().close()
            with suppress(OSError), self._process:
                self._process.kill()

    def reset(self) -> None:
        """Press the reset button. The LCD keeps its power, and its text."""
        self._command("reset")
        self.lcd.release_pins()

    def _advance(self, deadline: int) -> None:
        self._command(f"run {deadline} {self.baudrate} {self._unsent.hex()}")
        self._unsent.clear()

    def _command(self, line: str) -> None:
        assert self._process.stdin and self._process.stdout
        print(line, file=self._process.stdin, flush=True)
        for report in self._process.stdout:
            match report.split():
                case ["pins", cycle, pins] if self.firmware.has_lcd:
                    self.lcd.set_pins(int(cycle) / self.firmware.board.clock, int(pins))
                case ["camera", cycle, pins, unread]:
                    now = int(cycle) / self.firmware.board.clock
                    self.camera.set_pins(now, int(pins), int(unread))
                case ["spi", *numbers]:
                    answers = self._transfer(*map(int, numbers))
                    print(answers.hex(), file=self._process.stdin, flush=True)
                case ["early"]:
                    raise CameraError("Camera: SPDR was used in the middle of a byte.")
                case ["byte", value]:
                    self._received.append(int(value))
                case ["crashed", stack]:
                    self.stack_bytes = int(stack)
                    self._check_stack()
                case ["done", *counts]:
                    self.cycles, self.model_cycles, self.stack_bytes = map(int, counts)
                    self._check_stack()
                    return
        raise self._crashed()

    def _transfer(self, cycle: int, byte: int, control: int, status: int, outputs: int) -> bytes:
        board = self.firmware.board
        _, needed = CAMERA_PINS[board.processor.name]
        if control & (SPI_MASTER | SPI_LOW_BIT_FIRST) != SPI_MASTER or outputs & needed != needed:
            raise CameraError("Camera: the chip must drive SPI's pins, with the high bit first.")
        hertz = board.clock / (SPI_DIVIDERS[control & 3] >> (status & 1))
        return self.camera.transfer(cycle / board.clock, byte, control >> 2 & 3, hertz)
