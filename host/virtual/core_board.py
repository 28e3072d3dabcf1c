"""A 32-bit board as a serial port. It takes turns with the host; firmware/simulated is its side."""

from enum import IntEnum

from host.virtual.build import Firmware
from host.virtual.cores.machine import new_machine
from host.virtual.cores.memory import Fault
from host.virtual.cores.meter import Counts
from host.virtual.port import SimulatedPort

TICK = 0.004  # seconds, as in firmware/kibinet_board.h
BURST = 8  # bytes at a turn, which the smallest receive ring holds
BITS_A_BYTE = 10  # on the line


class Request(IntEnum):
    """As in firmware/simulated/board.c."""

    SEND = 0
    RECEIVE = 1
    COMPUTING = 2
    CYCLES = 3
    STACK = 4


class CoreBoard(SimulatedPort):
    def __init__(self, firmware: Firmware) -> None:
        super().__init__(firmware)
        assert firmware.linked
        self._machine = new_machine(
            firmware.board.processor, firmware.linked, firmware.board.flash_cache
        )
        self._computing_since, self.model_counts = Counts(), Counts()
        self._started = False

    def _advance(self, deadline: int) -> None:
        """The board runs until it next waits for the line."""
        machine, before = self._machine, self._machine.meter.cycles
        try:
            if self._started:
                machine.resume(self._deliver())
            else:
                self._started = True
                machine.call("main", until=machine.symbols["ask_host"])
            while (asked := machine.arguments)[0] != Request.RECEIVE:
                machine.resume(self._serve(asked[0], asked[1]))
        except Fault as fault:
            raise self._crashed() from fault
        self.cycles += machine.meter.cycles - before
        self.stack_bytes = machine.stack_bytes
        self._check_stack()

    def _deliver(self) -> int:
        burst = bytes(self._unsent[:BURST])
        del self._unsent[:BURST]
        seconds = len(burst) * BITS_A_BYTE / self.baudrate or TICK
        self.cycles += round(seconds * self.firmware.board.clock)
        self._machine.write(self._machine.arguments[1], burst)
        return len(burst)

    def _serve(self, request: int, argument: int) -> int:
        meter = self._machine.meter
        match request:
            case Request.SEND:
                self._received.append(argument)
            case Request.COMPUTING if argument:
                self._computing_since = meter.counts
            case Request.COMPUTING:
                self.model_counts += meter.counts - self._computing_since
                self.model_cycles = self.model_counts.elapsed
            case Request.CYCLES:
                return meter.cycles % (1 << 32)
            case Request.STACK:
                return self._machine.stack_bytes
        return 0
