"""Runs one AVR in yasimavr for avr.py, with the arguments, commands and reports of simulator.c.

yasimavr is under the GPL, so it too is a program of its own. It imports nothing of kibinet's.
"""

import signal
import sys
import tempfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yasimavr import device_library
from yasimavr.lib import core

# Addresses among the I/O registers, which start 32 bytes into the data.
GPIOR0, UCSR0A, UBRR0L, UBRR0H = 0x1E, 0xA0, 0xA4, 0xA5
DDRB, SPCR, SPSR, SPDR = 0x04, 0x2C, 0x2D, 0x2E
U2X0 = 0x02
SPI_DIVIDERS = 4, 16, 64, 128
BAUD_TOLERANCE = 0.04
PAINT = b"\xa5"
PERIPHERALS = "CPUINT RSTCTRL SLPCTRL FUSES NVMCTRL MISC PORTB PORTC PORTD TC0 TC1 USART"


@dataclass(frozen=True)
class Chip:
    """How a chip differs from an ATmega328P, in all that kibinet's firmware uses."""

    flash: int
    ram: range
    vectors_before_timer_1: int = 0
    vectors_before_its_overflow: int = 0

    @property
    def long_calls(self) -> bool:
        return self.flash > 0x20000


CHIPS = {
    "atmega328p": Chip(0x8000, range(0x100, 0x900)),
    "atmega2560": Chip(0x40000, range(0x200, 0x2200), 6, 1),
}


def make_device(chip: Chip) -> Any:
    """yasimavr has no ATmega2560, so each chip is made from its ATmega328."""
    path = Path(device_library.__file__).with_name("configs") / "atmega328.yml"
    config = device_library.load_config_file(str(path))
    memory, parts = config["memory"], config["peripherals"]
    memory["data"].update(io=[0x20, chip.ram[0] - 1], ram=[chip.ram[0], chip.ram[-1]])
    memory["ram"]["size"], memory["flash"]["size"] = len(chip.ram), chip.flash
    config["core"]["extended_addressing"] = chip.long_calls

    vectors = config["interrupts"]["vectors"]
    for before, count in (
        ("TIMER1_CAPT", chip.vectors_before_timer_1),
        ("TIMER1_OVF", chip.vectors_before_its_overflow),
    ):
        for number in range(count):
            vectors.insert(vectors.index(before), f"BEFORE_{before}_{number}")
    config["interrupts"]["sleep_mask"]["Idle"] = [0xFF] * 5  # any vector wakes it

    registers = {"GPIOR0": GPIOR0, "GPIOR1": 0x2A, "GPIOR2": 0x2B, "RAMPZ": 0x3B, "EIND": 0x3C}
    registers |= {"SPCR": SPCR, "SPSR": SPSR, "SPDR": SPDR}
    parts["CPU"] = {"file": "chip.yml"}
    config["CPU"] = {"registers": [{"name": name, "address": at} for name, at in registers.items()]}
    config["peripherals"] = {name: parts[name] for name in ("CPU", *PERIPHERALS.split())}
    config["peripherals"]["PORTA"] = parts["PORTB"] | {"base": 0}
    config["pins"] += [f"PA{bit}" for bit in range(8)]

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "chip.yml")).write_text(yaml.safe_dump(config, sort_keys=False))
        descriptor = device_library.DeviceDescriptor.create_from_file(str(path))
    return device_library.load_device_from_config(descriptor)


class Stopwatch(core.IORegHandler):
    """Counts the cycles in which GPIOR0 is set and no interrupt is being served."""

    def __init__(self, device: Any, return_cycles: int) -> None:
        super().__init__()
        self._device, self._return_cycles = device, return_cycles
        self._total = self._since = 0
        self._in_model = self._in_interrupt = False

    def read(self) -> int:
        now = self._device.cycle()
        if self._in_model and not self._in_interrupt:
            self._total += now - self._since
        self._since = now
        return self._total

    def reset(self) -> None:
        self.read()
        self._in_model = self._in_interrupt = False

    def ioreg_read_handler(self, address: Any, value: int) -> int:
        return value

    ioreg_peek_handler = ioreg_read_handler

    def ioreg_write_handler(self, address: Any, write: Any) -> None:
        self.read()
        self._in_model = bool(write.value)

    def on_interrupt(self, event: Any, _: int) -> None:
        state, states = event.data.value(), core.InterruptController.State
        if state in (states.Acknowledged, states.Returned):
            self.read()
            self._in_interrupt = state == states.Acknowledged
            if state == states.Returned:  # told as `reti` begins
                self._since += self._return_cycles


class Spi(core.IORegHandler):
    """Its three registers, with a camera on the bus."""

    def __init__(self, device: Any, probe: Any) -> None:
        super().__init__()
        self._device, self._probe = device, probe
        self._answers: deque[int] = deque()
        self._answer = self._byte_cycles = self._done = 0
        self._pins = 7

    def ioreg_read_handler(self, address: Any, value: int) -> int:
        if int(address) == SPDR and self._device.cycle() < self._done:
            print("early")
        return self.ioreg_peek_handler(address, value)

    def ioreg_peek_handler(self, address: Any, value: int) -> int:
        return self._answer if int(address) == SPDR else value

    def ioreg_write_handler(self, address: Any, write: Any) -> None:
        if int(address) != SPDR:
            return
        now = self._device.cycle()
        if now < self._done:
            print("early")
        if not self._answers:
            control, status, outputs = map(self._probe.read_ioreg, (SPCR, SPSR, DDRB))
            # Less than simulator.c asks, since yasimavr can lose a cycle where a run ends.
            self._byte_cycles = 8 * (SPI_DIVIDERS[control & 3] >> (status & 1))
            print("spi", now, write.value, control, status, outputs, flush=True)
            self._answers.extend(bytes.fromhex(sys.stdin.readline()) or b"\0")
        self._answer, self._done = self._answers.popleft(), now + self._byte_cycles

    def on_pin(self, event: Any, bit: int) -> None:
        if event.sigid == core.Wire.SignalId.DigitalChange:
            pins = self._pins & ~(1 << bit) | bool(event.data.value()) << bit
            if pins != self._pins:
                self._pins = pins
                print("camera", self._device.cycle(), pins, len(self._answers) * (bit == 0))
                if bit == 0:
                    self._answers.clear()


class Board:
    def __init__(self, cpu: str, clock: int, lcd: str, start: int, seed: int, turn: int) -> None:
        self._chip, self._clock, self._start, self._seed = CHIPS[cpu], clock, start, seed
        self._usb_turn = turn
        self._device = device = make_device(self._chip)
        self._loop = core.SimLoop(device)
        self._loop.set_fast_mode(True)
        device.logger().set_level(core.Logger.Level.Silent)
        self._probe = core.DeviceDebugProbe(device)
        self._hooks: list[Any] = []  # yasimavr does not keep them alive
        self._deadline = self._pins = self._baud = 0
        self._variables_end, self._lowest_stack = self._chip.ram[0], self._chip.ram[-1]

        self._stopwatch = Stopwatch(device, 5 if self._chip.long_calls else 4)
        mode = core.IORegister.BitMode.RW
        device.add_ioreg_handler(GPIOR0, self._stopwatch, core.bitmask_t(0xFF), mode)
        self._listen(self._signal_of(core.IOCTL_INTR), self._stopwatch.on_interrupt)
        self._listen(self._signal_of(core.IOCTL_UART("0")), self._on_usart)
        self._listen(self._probe.watchpoint_signal(), self._on_last_variable)
        for bit in (0, 1, 4, 5, 6, 7):
            self._listen(device.find_pin(f"P{lcd[bit >= 4]}{bit}").signal(), self._on_pin, bit)

    def obey(self, line: str) -> None:
        match line.split():
            case ["flash", static_bytes, image]:
                self._flash(int(static_bytes), bytes.fromhex(image))
            case ["run", until, baud, *sent]:
                self._baud = int(baud)
                self._run(int(until), bytes.fromhex("".join(sent)))
            case ["camera", *pins]:
                self._spi = spi = Spi(self._device, self._probe)
                mode = core.IORegister.BitMode.RW
                for address in (SPCR, SPSR, SPDR):
                    self._device.add_ioreg_handler(address, spi, core.bitmask_t(0xFF), mode)
                for bit, pin in enumerate(pins):
                    self._listen(self._device.find_pin(f"P{pin}").signal(), spi.on_pin, bit)
            case ["reset"]:
                self._probe.reset_device()
                self._probe.write_pc(self._start)
                self._stopwatch.reset()
                self._pins = 0
        print("done", self._loop.cycle(), self._stopwatch.read(), self._stack_bytes(), flush=True)

    def _flash(self, static_bytes: int, image: bytes) -> None:
        firmware, areas = core.Firmware(), core.Firmware.Area
        firmware.frequency = self._clock
        for area, content in (areas.Flash, image), (areas.EEPROM, self._seed.to_bytes(2, "little")):
            block = core.Firmware.block_view_t()
            block.base, block.bytes = 0, content
            firmware.add_block(area, block)
        self._device.load_firmware(firmware)
        self._probe.write_pc(self._start)
        self._probe.write_data(self._chip.ram[0], PAINT * len(self._chip.ram))
        self._variables_end += static_bytes
        flags = core.DeviceDebugProbe.WatchpointFlags
        self._probe.insert_watchpoint(self._variables_end - 1, 1, flags.Write | flags.Signal)

    def _run(self, until: int, sent: bytes) -> None:
        if sent:
            request = core.ctlreq_data_t()
            heard = bytes(map(self._as_heard, sent))  # named, since the request only points at it
            request.data = core.vardata_t(heard)
            self._device.ctlreq(core.IOCTL_UART("0"), core.CTLREQ_USART_BYTES, request)
        self._deadline = until
        # A run cannot be cut short, so none is longer than the notice that an answer gives.
        while (left := self._deadline - self._loop.cycle()) > 0:
            self._loop.run(min(left, self._usb_turn))
            if self._loop.state() == core.SimLoop.State.Done:
                print("crashed", self._stack_bytes(), flush=True)
                sys.exit(1)

    def _stack_bytes(self) -> int:
        """By the paint that is left, since no hook sees the stack pointer move."""
        free = self._chip.ram.stop - self._variables_end
        used = len(bytes(self._probe.read_data(self._variables_end, free)).lstrip(PAINT))
        return max(used, self._chip.ram[-1] - self._lowest_stack)

    def _as_heard(self, byte: int) -> int:
        read = self._probe.read_ioreg
        bit_cycles = (read(UBRR0L) + 256 * read(UBRR0H) + 1) * (8 if read(UCSR0A) & U2X0 else 16)
        agreed = abs(bit_cycles * self._baud / self._clock - 1) < BAUD_TOLERANCE
        return byte if agreed else byte | 0xE0

    def _on_usart(self, event: Any, _: int) -> None:
        if event.sigid == core.UART.SignalId.TX_Data:
            print("byte", self._as_heard(event.data.value()))
            self._deadline = min(self._deadline, self._device.cycle() + self._usb_turn)

    def _on_pin(self, event: Any, bit: int) -> None:
        if event.sigid == core.Wire.SignalId.DigitalChange:
            pins = self._pins & ~(1 << bit) | bool(event.data.value()) << bit
            if pins != self._pins:
                self._pins = pins
                print("pins", self._device.cycle(), pins)

    def _on_last_variable(self, *_: Any) -> None:
        """Written by the stack, perhaps, where no paint can show it. A push writes, then moves."""
        self._lowest_stack = min(self._lowest_stack, self._probe.read_sp() - 1)

    def _signal_of(self, peripheral: Any) -> Any:
        _, answer = self._device.ctlreq(peripheral, core.CTLREQ_GET_SIGNAL)
        return answer.data.value(core.Signal)

    def _listen(self, source: Any, callback: Any, tag: int = 0) -> None:
        self._hooks.append(core.CallableSignalHook(callback))
        source.connect(self._hooks[-1], tag)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl+C to the whole console
    cpu, clock, lcd, *numbers = sys.argv[1:]
    board = Board(cpu, int(clock), lcd, *map(int, numbers))
    for line in sys.stdin:
        board.obey(line)
