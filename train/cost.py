"""What a network costs on a board, by the compiler's own figures."""

from dataclasses import dataclass

from convert.compiler import DoesNotFit, compile_chain, compile_model
from convert.program import Options, Program
from convert.targets import best_target
from kibinet.frontends.stream import Stream
from kibinet.hardware.boards import Board
from kibinet.model.file import Model


@dataclass(frozen=True)
class Cost:
    board: Board
    program: Program
    refusal: str = ""  # why it does not fit, if it does not

    @property
    def milliseconds(self) -> float:
        assert self.program.whole.cycles is not None, "every kernel has an estimate on a board"
        return 1000 * self.program.whole.cycles / self.board.clock

    @property
    def worst_milliseconds(self) -> float:
        return self.milliseconds + 1000 * self.program.skipped_cycles / self.board.clock

    def summary(self) -> dict[str, object]:
        return {
            "board": self.board.name,
            "fits": not self.refusal,
            "flash_bytes": self.program.whole.flash_bytes,
            "ram_bytes": self.program.whole.ram_bytes,
            "macs": self.program.macs,
            "milliseconds": round(self.milliseconds, 1),
        }

    def __str__(self) -> str:
        program, board = self.program.whole, self.board
        return (
            f"{program.flash_bytes:,} of {board.flash:,} bytes of flash, {program.ram_bytes:,} of "
            f"{board.ram:,} bytes of RAM and about {self.milliseconds:,.0f} ms on the {board.title}"
            + (", with both cores" if self.program.options.cores_used > 1 else "")
        )


def cost_on(board: Board, model: Model) -> Cost:
    """With the firmware that its card names, on the boards that kibinet has firmware for.

    A model of sound or motion is of no use without its front end, so it is costed as a library.
    """
    if model.card and isinstance(model.card.front_end, Stream):
        return library_cost(board, model)
    app = model.card.app if model.card and board.drivers else None
    compiler = compile_chain if app and model.card and model.card.camera else compile_model
    try:
        return Cost(board, compiler(model, Options(best_target(board), board, app=app)))
    except DoesNotFit as refusal:
        return Cost(board, refusal.program, str(refusal))


def library_cost(board: Board, model: Model, flash_margin: float = 1.0, find: bool = True) -> Cost:
    """As an Arduino library, with the card's front end and head."""
    flash = round((board.flash - board.reserve.flash) / flash_margin)
    options = Options(best_target(board), board, flash=flash, library=True, find=find)
    try:
        program = compile_chain(model, options)
    except DoesNotFit as refusal:
        return Cost(board, refusal.program, str(refusal))
    return Cost(board, program, "" if program.frames else " ".join(program.notes))
