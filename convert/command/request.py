"""What a conversion is asked for. It imports little, so that `--help` answers at once."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Final, Literal

from convert.output import Format
from convert.output.names import check_name
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, Board, find_board
from kibinet.model.overrides import NO_OVERRIDES, Overrides
from kibinet.system.arguments import byte_size

if TYPE_CHECKING:
    from convert.program import Options
    from kibinet.model.card import App


LIBRARIES = ("arduino", "platformio")  # these hold code for every architecture
FIRMWARE_BOARD = BOARDS["xplained-mini"]  # where neither a board nor the target names one
LEAST: Final = "least"

Bits = Literal["8", "4", "auto"]
Ram = int | Literal["least"] | None


def add_budget_options(parser: argparse.ArgumentParser) -> None:
    """What the code may take of a board, for `convert` and `check` alike."""

    def ram(text: str) -> Ram:
        return LEAST if text.strip().lower() == LEAST else byte_size(text)

    add = parser.add_argument
    add(
        "--ram",
        type=ram,
        metavar="BYTES",
        help="the RAM that may be spent on speed, such as 8k; or 'least' (default: on a 32-bit "
        "--board, a quarter of its free RAM; otherwise the least)",
    )
    add("--flash", type=byte_size, metavar="BYTES", help="with --ram, describes any other board")
    add(
        "--cores",
        type=int,
        choices=(1, 2),
        help="2 shares the work between the cores of a Pico or an ESP32 "
        "(default: 1, or in kibinet's firmware all that the board has)",
    )


@dataclass(frozen=True)
class Request:
    model: str | Path  # a shipped name, or a file or folder that holds a model
    target: str | None = None  # or "tflite"; None is the board's best
    board: str | None = None
    out: Path | None = None  # None is where `pio run` finds the model, if it has a firmware
    name: str = "model"
    format: Format = "source"
    app: "App | None" = None  # None is the card's
    ram: Ram = None  # bytes in place of the board's, or LEAST
    flash: int | None = None
    cores: int | None = None  # None is one, or in a firmware all that the board has
    calibration: tuple[Path, ...] = ()
    overrides: Overrides = NO_OVERRIDES
    report: Path | None = None  # an HTML file to write
    insist: bool = False  # on quantising, where the result would be far from the float model
    bits: Bits = "8"  # of the weights; "auto" is 4 in as few layers as make the model fit
    find: bool = True  # whether the card's finder is compiled too, where it fits
    camera: bool = False  # whether an AVR board's firmware reads a camera, whatever the card says

    def __post_init__(self) -> None:
        is_bare = self.format in ("source", "cmake") and (self.out or self.target == "tflite")
        check_name(self.name, beside_core=not is_bare)
        if self.bits != "8" and not self.calibration:
            raise KibinetError(f"--bits {self.bits} needs typical inputs. Give --calibration.")
        if self.target == "tflite" and self.format != "source":
            raise KibinetError("--target tflite writes no code. Leave out --format.")

    @property
    def processor(self) -> str:
        """The target. A .tflite file is compiled too, as a check and for its figures."""
        from convert import targets

        if self.target not in (None, "tflite"):
            return self.target
        if self.board:
            return targets.best_target(find_board(self.board))
        return targets.PORTABLE if self.target or self.format in LIBRARIES else targets.DEFAULT

    @property
    def has_firmware(self) -> bool:
        """Whether the result is a whole program, and not the model's code alone."""
        if self.format != "source" or self.target == "tflite":
            return self.format == "project"
        board = self._named_board() or FIRMWARE_BOARD
        return self.out is None and board.is_avr

    @property
    def adds_firmware(self) -> bool:
        """Whether a whole program goes with the code alone, as for a 32-bit board with no --out."""
        wants_code = self.format == "source" and self.target != "tflite" and not self.has_firmware
        board = self._named_board()
        return wants_code and self.out is None and bool(board and board.drivers)

    def options(self, app: "App | None" = None) -> "Options":
        """Raises KibinetError if the target, the board and the format do not go together."""
        from convert.program import Options
        from convert.targets import find_target

        board = self._named_board()
        if board is None and (self.has_firmware or self.app):
            board = FIRMWARE_BOARD
        find_target(self.processor, board)
        if self.format == "project" and board and not board.drivers:
            raise KibinetError(
                f"--format project needs a real board, and the {board.title} is only simulated. "
                "Give --board, or use --format platformio."
            )
        if self.cores and self.cores > (board.cores if board else 1):
            boards = ", ".join(name for name, each in BOARDS.items() if each.cores >= self.cores)
            raise KibinetError(f"--cores {self.cores} needs one of these as --board: {boards}.")
        return Options(
            self.processor,
            board,
            self.name,
            app,
            ram=None if self.ram == LEAST else self.ram,
            flash=self.flash,
            library=self.format in LIBRARIES,
            find=self.find,
            # A board that only stands for a target says nothing of the user's RAM.
            least_ram=self.ram == LEAST or not (self.board or self.ram),
            cores=self.cores,
        )

    def _named_board(self) -> Board | None:
        """The one that was given, or that stands for the target."""
        from convert.targets import default_board, find_target

        if self.board:
            return find_board(self.board)
        part = find_target(self.processor, None).library
        if self.format in LIBRARIES and part and part.boards and not self.flash:
            return BOARDS[part.boards[0]]
        return default_board(self.processor, self.flash)
