"""What the compiler is asked for, and what it gives back."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from convert.graph import Graph, Shape
from convert.memo import Memo
from kibinet.hardware.boards import Board, Drivers, Reserve
from kibinet.hardware.caches import FlashCache
from kibinet.model.card import App


@dataclass(frozen=True)
class Budget:
    """The bytes that a program may take. None is no limit."""

    flash: int | None
    ram: int | None


@dataclass(frozen=True)
class Options:
    target: str  # a name in convert.targets
    board: Board | None = None
    name: str = "model"
    app: App | None = None  # the firmware to leave room for; None is the model alone
    ram: int | None = None  # bytes in place of the board's, which may all be spent on speed
    flash: int | None = None  # None is all that the board has
    library: bool = False  # whether to leave room for the board's Arduino core
    find: bool = True  # whether an export takes its card's finder along, where that fits
    arducam: bool = False  # whether the firmware has that camera's driver; compile_chain decides
    least_ram: bool = False  # whether to spend none on speed
    most_spare_ram: int | None = None  # a front end's limit on what is spent when `ram` is None
    cores: int | None = None  # None is one, or in a firmware all that the board has
    figures_only: bool = False  # whether to leave the files unwritten
    memo: Memo = field(default_factory=Memo, compare=False, repr=False)

    @property
    def cores_used(self) -> int:
        return self.cores or (self.board.cores if self.board and self.app else 1)

    @property
    def flash_cache(self) -> FlashCache | None:
        return self.board.flash_cache if self.board else None

    @property
    def spare_ram(self) -> int | None:
        """The most that a program takes for the sake of speed. None takes the least that it can."""
        if self.least_ram:
            return None
        if self.ram:
            return self.budget.ram
        if self.board is None or self.board.is_avr:
            return None
        quarter = (self.board.ram - self.board.reserve.ram) // 4
        return min(quarter, self.most_spare_ram or quarter)

    @property
    def kernel_choices(self) -> Hashable:
        """All that a target's kernels may depend on."""
        features = self.board.processor.features if self.board else None
        speed = self.flash_cache, self.cores_used, bool(self.spare_ram)
        return self.target, self.name, features, *speed

    @property
    def reserve(self) -> Reserve:
        """What is kept for an Arduino core, where the program is built with one."""
        board = self.board
        if board and (self.library or (self.app and board.drivers is Drivers.ARDUINO)):
            return board.reserve
        return Reserve(0, 0)

    @property
    def budget(self) -> Budget:
        if self.board is None:
            return Budget(self.flash, self.ram)
        return Budget(
            allowance(self.flash, self.board.flash, self.reserve.flash),
            allowance(self.ram, self.board.ram, self.reserve.ram),
        )


def allowance(given: int | None, on_board: int, reserved: int) -> int:
    """What the user gives, short of the reserve. More than the board has means a larger chip."""
    wanted = given or on_board
    return min(wanted, max(wanted, on_board) - reserved)


@dataclass(frozen=True)
class LayerCost:
    name: str
    kind: str
    shape: Shape  # of its output
    macs: int
    flash_bytes: int
    ram_bytes: int  # the most of the arena in use while it runs
    cycles: int | None  # an estimate, where the target has one


@dataclass(frozen=True)
class Block:
    """A part of the arena, held from its first step to its last."""

    layer: int | None  # the one that writes it; None for an input
    offset: int
    size: int
    first_step: int
    last_step: int


@dataclass(frozen=True)
class FrameFigures:
    """All that a program takes which calls `function` on a camera's frame."""

    function: str
    finder: str | None  # the one that runs first
    flash_bytes: int
    ram_bytes: int  # stack included, and the frame not
    frame: str  # the one that `cycles` are for
    cycles: int | None


@dataclass(frozen=True)
class Program:
    options: Options
    graph: Graph  # as compiled: `layers` and the profiling hooks follow its layers
    files: dict[str, str]
    layers: tuple[LayerCost, ...]
    blocks: tuple[Block, ...]
    macs: int  # of the model as its file has it
    arena_bytes: int
    stack_bytes: int  # this and the next three include the firmware, if the options name one
    flash_bytes: int
    ram_bytes: int  # stack included
    cycles: int | None  # on a usual input
    skipped_cycles: int = 0  # what the worst input adds: it has no zeros to skip
    ring_bytes: int | None = None  # of that RAM, the firmware's receive ring
    frames: FrameFigures | None = None
    notes: tuple[str, ...] = ()  # what was left out, and why

    @property
    def whole(self) -> "Program | FrameFigures":
        """The figures with the front end, if that was compiled too."""
        return self.frames or self

    @property
    def worst_cycles(self) -> int | None:
        return self.cycles and self.cycles + self.skipped_cycles
