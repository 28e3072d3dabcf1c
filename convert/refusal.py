"""Why a model does not fit, and where it would."""

from dataclasses import replace

from convert.program import Program
from convert.targets import best_target
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, Board
from kibinet.model.file import Model

OTHER_CPU_MARGIN = 1.1  # a model's size is a little different on another processor


class DoesNotFit(KibinetError):
    def __init__(self, message: str, program: Program, problems: list[str]) -> None:
        super().__init__(message)
        self.program = program  # the smallest that could be made: its figures, and no files
        self.problems = problems  # the causes alone, with no remedy

    @property
    def shortage(self) -> str:
        """The same in a few words."""
        budget, program = self.program.options.budget, self.program
        needs = ("flash", program.flash_bytes, budget.flash), ("RAM", program.ram_bytes, budget.ram)
        overs = [
            f"{needed - limit:,} more bytes of {memory}"
            for memory, needed, limit in needs
            if limit is not None and needed > limit
        ]
        return " and ".join(overs) or "another processor"


def check_fit(model: Model, program: Program, limits_passed: list[str]) -> None:
    """`limits_passed` are those of every processor like the board's."""
    problems = _overruns(program) + limits_passed
    if not problems:
        return
    options = program.options
    board = options.board
    if board and not limits_passed and _would_fit(program, board):
        place, remedy = "the budget", f", or allow it more: the {board.title} has the room"
    else:
        place, remedy = f"the {board.title}" if board else "the limits", ""
        if other := _roomier_board(program, another_kind=bool(limits_passed)):
            remedy = f", or the {other.title}: --target {best_target(other)} --board {other.name}"
    if (reserve := options.reserve).flash:
        place += f", less {reserve.flash:,} bytes of flash and {reserve.ram:,} of RAM for its core"
    listed = "".join(f"  - {problem}\n" for problem in problems)
    message = f"{model.name} does not fit {place}:\n{listed}Use a smaller model{remedy}."
    raise DoesNotFit(message, program, problems)


def _overruns(program: Program) -> list[str]:
    budget, problems = program.options.budget, []
    if budget.flash is not None and program.flash_bytes > budget.flash:
        largest = max(program.layers, key=lambda layer: layer.flash_bytes, default=None)
        problems.append(
            _over("flash", program.flash_bytes, budget.flash)
            + (f" The largest layer is {largest.name}, {largest.flash_bytes:,}." if largest else "")
        )
    if budget.ram is not None and program.ram_bytes > budget.ram:
        peak = max(program.layers, key=lambda layer: layer.ram_bytes, default=None)
        problems.append(
            _over("RAM", program.ram_bytes, budget.ram)
            + (f" It peaks in layer {peak.name}, with {peak.ram_bytes:,}." if peak else "")
        )
    return problems


def _over(memory: str, needed: int, limit: int) -> str:
    return f"It needs {needed:,} bytes of {memory}: {needed - limit:,} over the limit of {limit:,}."


def _roomier_board(program: Program, another_kind: bool) -> Board | None:
    board = program.options.board
    kind = best_target(board) if board else program.options.target
    for other in BOARDS.values():
        alike = best_target(other) == kind
        if not (alike and another_kind) and _would_fit(program, other):
            return other
    return None


def _would_fit(program: Program, other: Board) -> bool:
    """With all of that board to use."""
    board = program.options.board
    margin = 1 if board and board.processor == other.processor else OTHER_CPU_MARGIN
    whole = replace(program.options, board=other, flash=None, ram=None).budget
    needs = (program.flash_bytes, whole.flash), (program.ram_bytes, whole.ram)
    return all(limit is None or margin * needed <= limit for needed, limit in needs)
