"""An ESP32 or an ESP32-S3. A block of instructions is translated to Python when it first runs."""

import struct
from collections.abc import Callable, Mapping
from functools import cache
from textwrap import indent
from typing import Any, NamedTuple

from host.virtual.cores.memory import HOME, MEMORY_BYTES, RAM, Fault
from host.virtual.cores.meter import Meter
from host.virtual.cores.xtensa.base import BASE
from host.virtual.cores.xtensa.encoding import Opcode
from host.virtual.cores.xtensa.pie import PIE
from host.virtual.cores.xtensa.state import REGISTERS, Windows, new_state
from kibinet.hardware.caches import FlashCache
from kibinet.hardware.processors import Feature, Processor
from kibinet.hardware.timing import timing_of
from kibinet.hardware.xtensa import XtensaPipeline

ROTATION = 8  # of the window, in a call from the host


class Block(NamedTuple):
    """Instructions up to the first that may jump, or to the end of a loop."""

    run: Callable[[], int]  # returns the address of the next block
    size: int
    cycles: int
    target: int | None  # where it goes if it ends with a conditional branch, and takes it


@cache
def decode(word: int, has_pie: bool) -> Opcode | None:
    """From the four bytes at an instruction's address."""
    opcodes = BASE + PIE if has_pie else BASE
    return next((each for each in opcodes if word & each.mask == each.pattern), None)


class XtensaMachine:
    """As `Machine`, with the windowed calling convention."""

    def __init__(
        self,
        processor: Processor,
        flash: bytes,
        symbols: Mapping[str, int],
        cache: FlashCache | None = None,
    ) -> None:
        self.meter, self.symbols = Meter(cache), symbols
        self._timing, self._has_pie = timing_of(processor), processor.has(Feature.PIE)
        self._marks = {at: name for name, at in self.symbols.items() if name.endswith(Meter.MARKS)}
        self._flash, self._ram = flash + bytes(64), bytearray(MEMORY_BYTES)
        self._windows = Windows(self.symbols["stack_top"])
        self._state: dict[str, Any] = new_state() | {"literal": self._literal}
        self._state |= {"ram": self._ram, "from_flash": self._from_flash, "windows": self._windows}
        self._blocks: dict[int, Block] = {}
        self._loop_ends: set[int] = set()
        self._pc = HOME
        self._self_tests = {at for name, at in self.symbols.items() if "_self_test" in name}
        self.write(self.symbols["data_start"], flash[self.symbols["data_load"] :])

    def read(self, address: int, count: int) -> bytes:
        memory, start = (self._ram, address - RAM) if address >= RAM else (self._flash, address)
        return bytes(memory[start : start + count])

    def write(self, address: int, data: bytes) -> None:
        self._ram[address - RAM : address - RAM + len(data)] = data

    @property
    def stack_bytes(self) -> int:
        """The most that has been in use."""
        return self.symbols["stack_top"] - self._windows.lowest

    @property
    def arguments(self) -> list[int]:
        """Those of the function that the program has stopped at."""
        first = self._state["rotation"] + 2
        return self._windows.frames[-1][first : first + 3]

    def call(self, function: str, *arguments: int, until: int = HOME) -> None:
        """Runs a function to its end, or to its first call of the function at `until`."""
        del self._windows.frames[1:]
        caller = self._windows.frames[0]
        caller[ROTATION] = ROTATION // 4 << 30 | HOME
        caller[ROTATION + 2 : ROTATION + 2 + len(arguments)] = arguments
        self._state |= {"a": caller, "rotation": ROTATION}
        self._run(self.symbols[function], until)

    def resume(self, result: int) -> None:
        """Returns from the function that the program has stopped at, and runs to its next call."""
        self._windows.frames[-1][self._state["rotation"] + 2] = result
        self._run(self._return_address, self._pc)

    def _run(self, pc: int, until: int, metered: bool = True) -> None:
        blocks, meter, refill = self._blocks, self.meter, self._timing.refill
        try:
            while pc != until:
                if pc in self._self_tests and metered:
                    pc = self._run_uncounted(pc)
                run, size, cycles, target = blocks.get(pc) or self._translate(pc)
                if pc in self._marks:
                    meter.mark(self._marks[pc])
                meter.executed += cycles
                meter.fetch(pc, size)
                pc = run()
                if pc == target:
                    meter.executed += refill
        except (struct.error, ZeroDivisionError) as error:
            raise Fault(f"a bad address or a division by zero near {pc:#x}") from error
        self._pc = pc

    def _run_uncounted(self, function: int) -> int:
        """A kernel's self-test is no part of a usual run. Returns where its caller goes on."""
        meter, self.meter = self.meter, Meter()
        self._run(function, self._return_address, metered=False)
        self.meter = meter
        return self._pc

    @property
    def _return_address(self) -> int:
        """Of the function that has just been called."""
        return int(self._windows.frames[-1][self._state["rotation"]]) % (1 << 30)

    def _literal(self, address: int) -> int:
        """These lie among the instructions, and come through the same cache."""
        self.meter.fetch(address, 4)
        return int.from_bytes(self._flash[address : address + 4], "little")

    def _from_flash(self, unpacker: struct.Struct, address: int) -> tuple[object, ...]:
        self.meter.read(address, unpacker.size)
        return unpacker.unpack_from(self._flash, address)

    def _translate(self, start: int) -> Block:
        actions: list[str] = []
        issued, pc, target = [], start, None
        while not actions or not ("return" in actions[-1] or pc in self._loop_ends):
            word = int.from_bytes(self._flash[pc : pc + 4], "little")
            if (opcode := decode(word, self._has_pie)) is None:
                raise Fault(f"an unknown instruction, {word:#010x}, at {pc:#x}")
            fields = opcode.fields(word)
            actions.append(opcode.action.format(pc=pc, **fields))
            issued.append((opcode.mnemonic, opcode.registers(fields)))
            if opcode.mnemonic.startswith("loop"):
                self._loop_ends.add(pc + 4 + fields["i"])
            elif opcode.mnemonic.startswith("b"):
                target = pc + 4 + fields["i" if opcode.size == 2 else "I"]
            pc += opcode.size
        if pc in self._loop_ends:
            actions.append(
                f"if loop_count and loop_end == {pc}:\n loop_count -= 1\n return loop_begin"
            )
        body = "\n".join([f"global {', '.join(REGISTERS)}", *actions, f"return {pc}"])
        exec(f"def block():\n{indent(body, ' ')}", self._state)

        pipeline = XtensaPipeline(self._timing)
        # A loop's first instructions may wait for its last, from the turn before.
        for _ in range(
            2 if (start, pc) == (self._state["loop_begin"], self._state["loop_end"]) else 1
        ):
            cycles = sum(pipeline.issue(*instruction) for instruction in issued)
        block = self._blocks[start] = Block(self._state["block"], pc - start, cycles, target)
        return block
