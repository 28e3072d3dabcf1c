"""A 32-bit processor in Unicorn. Each block of instructions that it runs adds to its cycles."""

import re

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from host.virtual.cores.memory import HOME, MEMORY_BYTES, RAM, Fault
from host.virtual.cores.meter import Meter
from host.virtual.cores.toolchain import Image
from host.virtual.cores.xtensa.machine import XtensaMachine
from kibinet.hardware.caches import FlashCache
from kibinet.hardware.processors import Architecture, Processor
from kibinet.hardware.timing import decode, timing_of

PAINT = b"\xc5"
ARM_MODELS = {
    "cortex-m0plus": arm.UC_CPU_ARM_CORTEX_M0,
    "cortex-m3": arm.UC_CPU_ARM_CORTEX_M3,
    "cortex-m4": arm.UC_CPU_ARM_CORTEX_M4,
    "cortex-m7": arm.UC_CPU_ARM_CORTEX_M7,
    "cortex-m33": arm.UC_CPU_ARM_CORTEX_M33,
}
LISTED = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t([^@;<\n]+)", re.MULTILINE)


def new_machine(
    processor: Processor, image: Image, cache: FlashCache | None = None
) -> "Machine | XtensaMachine":
    if processor.architecture is Architecture.XTENSA:
        return XtensaMachine(processor, image.flash, image.symbols, cache)
    return Machine(processor, image, cache)


class Machine:
    def __init__(self, processor: Processor, image: Image, cache: FlashCache | None = None) -> None:
        self.meter = Meter(cache)
        self.symbols = image.symbols
        self._marks = {
            at & ~1: name for name, at in self.symbols.items() if name.endswith(Meter.MARKS)
        }
        self._timing = timing_of(processor)
        self._code = {
            int(address, 16): (text.strip(), len(encoding.replace(" ", "")) // 2)
            for address, encoding, text in LISTED.findall(image.listing)
        }
        self._prices: dict[tuple[int, int], int] = {}
        self._next: int | None = None  # the address after the last block
        self._thumb = processor.architecture is Architecture.ARM
        if self._thumb:
            self._core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self._core.ctl_set_cpu_model(ARM_MODELS[processor.name])
            self._arguments = arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2
            self._sp, self._link, self._pc = arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC
        else:
            self._core = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self._arguments = riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_A1, riscv.UC_RISCV_REG_A2
            self._sp, self._link = riscv.UC_RISCV_REG_SP, riscv.UC_RISCV_REG_RA
            self._pc = riscv.UC_RISCV_REG_PC
        self._core.mem_map(0, MEMORY_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._core.mem_map(RAM, MEMORY_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        self._core.hook_add(unicorn.UC_HOOK_BLOCK, self._count)
        if cache:
            self._core.hook_add(unicorn.UC_HOOK_MEM_READ, self._read, None, 0, MEMORY_BYTES - 1)
        self.write(0, image.flash)
        self.write(RAM, PAINT * (self.symbols["stack_top"] - RAM))
        self.write(self.symbols["data_start"], image.flash[self.symbols["data_load"] :])

    def read(self, address: int, count: int) -> bytes:
        return bytes(self._core.mem_read(address, count))

    def write(self, address: int, data: bytes) -> None:
        self._core.mem_write(address, data)

    @property
    def stack_bytes(self) -> int:
        """The most that has been in use."""
        used = len(self.read(RAM, self.symbols["stack_top"] - RAM).lstrip(PAINT))
        return used + -used % 4

    @property
    def arguments(self) -> list[int]:
        """Those of the function that the program has stopped at."""
        return [self._core.reg_read(register) for register in self._arguments]

    def call(self, function: str, *arguments: int, until: int = HOME) -> None:
        """Runs a function to its end, or to its first call of the function at `until`."""
        for register, value in zip(self._arguments, arguments, strict=False):
            self._core.reg_write(register, value)
        self._core.reg_write(self._sp, self.symbols["stack_top"])
        self._core.reg_write(self._link, HOME | self._thumb)
        self._next = self.symbols[function]
        self._run(self.symbols[function], until)

    def resume(self, result: int) -> None:
        """Returns from the function that the program has stopped at, and runs to its next call."""
        self._core.reg_write(self._arguments[0], result)
        self._run(self._core.reg_read(self._link), self._core.reg_read(self._pc))

    def _run(self, start: int, until: int) -> None:
        try:
            self._core.emu_start(start | self._thumb, until)
        except unicorn.UcError as error:
            raise Fault(f"{error} near {self._core.reg_read(self._pc):#x}") from None

    def _count(self, _: object, address: int, size: int, __: object) -> None:
        try:
            price = self._prices[address, size]
        except KeyError:
            price = self._prices[address, size] = self._price(address, address + size)
        meter = self.meter
        if address in self._marks:
            meter.mark(self._marks[address])
        meter.executed += price if address == self._next else price + self._timing.refill
        meter.fetch(address, size)
        self._next = address + size

    def _read(self, _: object, __: int, address: int, size: int, *___: object) -> None:
        self.meter.read(address, size)

    def _price(self, address: int, end: int) -> int:
        block = []
        while address < end:
            if address not in self._code:
                raise Fault(f"a jump to the data at {address:#x}")
            text, size = self._code[address]
            block.append(decode(text, narrow=size == 2))
            address += size
        return self._timing.total(block)
