"""The instruction sets that take one product at a time, as the templates here see them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from convert.targets.assembly import InstructionSet

# What a kernel keeps on the stack, a word for each.
FRAME = {
    "OUT": "the first byte that this tile writes",
    "CORNER": "the tile's first input, less its row's offset",
    "TILES": "how many are left",
    "WEIGHTS": "where this block of outputs starts in the table",
    "SCALES": "its first output's factors",
    "ROWS": "the operand of the first row to read",
    "END": "where the innermost loop ends",
    "BLOCKS": "how many are left, as are the next four",
    "POOL_DOWN": "",
    "POOL_ACROSS": "",
    "DOWN": "",
    "ACROSS": "",
    "SLICE": "its record, in a kernel that does one slice of the outputs",
}
# A slice's record, a word for each.
SLICE_FIELDS = (
    "FIRST_OUTPUT",
    "BLOCK_COUNT",
    "TABLE_AT",
    "SCALES_AT",
    "SCRATCH_AT",
    "LATER_SLICES",
)
FRAME_BYTES = 4 * len(FRAME)  # KEPT comes next: words that a kernel uses as it likes


class Move(NamedTuple):
    """To reach a place: move the pointer by `by`, and then use `offset`."""

    by: int
    offset: int


@dataclass(frozen=True, kw_only=True)
class Core(InstructionSet):
    registers: tuple[str, ...]  # pointers and operands count up from the first, sums from the last
    most_sums: int
    reach: Mapping[int, int]  # the largest offset in a load or a store, by its size
    instruction_bytes: int  # of most of them
    product_cycles: int  # to multiply and add
    load_cycles: tuple[float, float]  # for a group of loads, and for each one in it
    long_products: bool = True  # whether it has the upper half of one
    has_mla: bool = False
    pairs: bool = False  # whether smlad takes two halfwords at a time

    frame = FRAME
    slice_fields = SLICE_FIELDS

    @property
    def free(self) -> int:
        """Registers for sums and operands, beside two pointers and any product."""
        return len(self.registers) - 2 - (not self.has_mla)

    def name_registers(self, operands: Sequence[str], sums: int) -> dict[str, str]:
        """Those of one kernel. `operands` follow the two pointers."""
        names = dict(zip(operands, self.registers[2:], strict=False))
        return names | {f"sum{n}": self.registers[-1 - n] for n in range(sums)}

    def name_operands(self, weights: int, values: int) -> list[str]:
        product = [] if self.has_mla else ["product"]
        return [*product, *numbered("weight", weights), *numbered("value", values)]

    @staticmethod
    def sums(outputs: int, pixels: int) -> list[list[str]]:
        """Their names, as [output][pixel]."""
        names = numbered("sum", outputs * pixels)
        return [names[first : first + pixels] for first in range(0, len(names), pixels)]

    def walk(self, places: Sequence[int], size: int) -> list[Move]:
        """How to reach each of these places from a pointer that starts at 0."""
        moves, base = [], 0
        for place in places:
            by = 0 if 0 <= place - base <= self.reach[size] else place - base
            base += by
            moves.append(Move(by, place - base))
        return moves


def numbered(name: str, count: int) -> list[str]:
    return [f"{name}{number}" for number in range(count)]
