"""The processors that one library serves, and the model compiled for each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from convert.compiler import DoesNotFit, compile_chain
from convert.program import Options, Program
from convert.targets import TARGETS, find_target
from convert.targets.target import LibraryPart
from kibinet.hardware.boards import BOARDS, Board
from kibinet.hardware.processors import Architecture, Feature
from kibinet.model.file import Model


@dataclass(frozen=True)
class Build:
    part: LibraryPart
    program: Program | None  # None if it fits none of the boards

    def __str__(self) -> str:
        if self.program is None:
            return f"For {self.part.title}: too large, and left out."
        board = self.program.options.board
        sized = f", sized for the {board.title}" if board and board.is_avr else ""
        sizes = f"{self.program.flash_bytes:,} bytes of flash and {self.program.ram_bytes:,} of RAM"
        if frames := self.program.frames:
            sizes += f"; {frames.flash_bytes:,} and {frames.ram_bytes:,} with {frames.function}"
        return " ".join([f"For {self.part.title}{sized}: {sizes}.", *self.program.notes])

    @property
    def arm_symbols(self) -> list[str]:
        """What its assembly defines, if that is for an Arm."""
        program = self.program
        if program is None or _architecture(self.part) is not Architecture.ARM:
            return []
        return re.findall(r"^\s*\.weak (\w+)", "\n".join(program.files.values()), re.MULTILINE)

    def refusals(self) -> Iterator[tuple[str, str]]:
        """For the preprocessor: when an AVR cannot run this code, and what to say then.

        Its linker would name a stray opcode or a region, or leave the stack to overflow.
        """
        program = self.program
        if program is None or not (board := program.options.board) or not board.is_avr:
            return
        yield (
            "!defined(__AVR_HAVE_MUL__) || !defined(__AVR_HAVE_JMP_CALL__)",
            "needs an AVR with a multiplier and over 8 KB of flash: not an ATtiny or an ATmega8",
        )
        remedy = f"was sized for the {board.title}. Convert it again with"
        for other in BOARDS.values():
            # Processors with a board of their own, whose bootloader and core are known.
            alike = [each for each in BOARDS.values() if each.processor == other.processor]
            if other.is_avr and alike == [other] and not _fits(program, other):
                chip = other.processor.name.upper().replace("ATMEGA", "ATmega")
                yield f"defined(__AVR_{chip}__)", f"{remedy} --board {other.name}"
        reserve = program.options.reserve
        flash, ram = program.flash_bytes + reserve.flash, program.ram_bytes + reserve.ram
        too_small = f"FLASHEND + 1L < {flash} || RAMEND - RAMSTART + 1 < {ram}"
        if board.processor.has(Feature.FAR_FLASH):
            too_small += " || !defined(__AVR_HAVE_ELPM__)"
        yield too_small, f"{remedy} this board's --board, or its --ram and --flash"


def build_all(model: Model, asked: Program) -> list[Build]:
    """`asked` serves its own processors, so that the user's board and budget hold there."""
    parts = {target.library: target.name for target in TARGETS if target.library}
    own = find_target(asked.options.target, asked.options.board).library or [*parts][-1]
    builds = [
        Build(part, asked if part is own else _compile(model, asked.options, target, part))
        for part, target in parts.items()
    ]
    # Portable C stands in for any other part, but on an AVR it would keep its weights in RAM.
    return [each for each in builds if each.program or _architecture(each.part) is Architecture.AVR]


def _compile(model: Model, asked: Options, target: str, part: LibraryPart) -> Program | None:
    boards: list[Board | None] = [BOARDS[board] for board in part.boards]
    if _architecture(part) is not Architecture.XTENSA:  # other chips' caches differ, or are absent
        boards = [board and replace(board, flash_cache=None) for board in boards]
    for board in boards or [None]:
        try:
            # The board only stands for its kind of processor, so its RAM is not there to spend.
            options = Options(
                target, board, asked.name, library=True, find=asked.find, least_ram=True
            )
            return compile_chain(model, options)
        except DoesNotFit:
            continue
    return None


def _architecture(part: LibraryPart) -> Architecture | None:
    return BOARDS[part.boards[0]].processor.architecture if part.boards else None


def _fits(program: Program, board: Board) -> bool:
    return (
        program.flash_bytes + board.reserve.flash <= board.flash
        and program.ram_bytes + board.reserve.ram <= board.ram
    )
