"""What a user chooses about a project's training, and the command's options that mean the same."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal

import msgspec

from host.simon.session import DEFAULT_MODEL
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.model.card import Card

HOST = "host"  # in place of a board: a computer or a Raspberry Pi

Subject = Literal["hands", "things", "sounds"]


@dataclass(frozen=True)
class Settings:
    board: str
    subject: Subject
    mirror: bool = False
    pretrained: bool = True  # for things, where the board has room
    max_ms: Annotated[float, msgspec.Meta(gt=0, le=1e6)] | None = None  # for things, on a board

    def arguments(self) -> list[str]:
        """For `kibinet train`, the task first."""
        if self.subject == "sounds":
            return ["sounds", f"--board={self.board}"]
        arguments = ["images", f"--board={self.board}"]
        if self.subject == "hands":
            arguments.append(f"--start={DEFAULT_MODEL}")
        elif not self.pretrained:
            arguments.append("--from-scratch")
        if self.max_ms and self.subject == "things" and self.board != HOST:
            arguments.append(f"--max-ms={self.max_ms:g}")
        return [*arguments, "--mirror"] if self.mirror else arguments


def trained_with(card: Card) -> Settings | None:
    """Read back from the command that the card records."""
    words = shlex.split(card.training.get("command", ""))
    values = dict(pairwise(words))
    if not _is_board(board := values.get("--board", "")):
        return None
    subject: Subject = "hands" if "--start" in words else "things"
    if card.task == "sounds":
        subject = "sounds"
    max_ms = float(values["--max-ms"]) if "--max-ms" in values else None
    return Settings(board, subject, "--mirror" in words, "--from-scratch" not in words, max_ms)


def checked_choices(choices: Mapping[str, Any]) -> dict[str, Any]:
    """Any of the settings, from the page or from a file. Release 0.2.0 stored `hands`."""
    if "hands" in choices:
        choices = {"subject": "hands" if choices["hands"] else "things", **choices}
    try:
        whole = {"board": HOST, "subject": "things", **choices}
        settings = msgspec.convert(whole, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise KibinetError(f"These are not a project's settings: {error}") from error
    if not _is_board(settings.board):
        raise KibinetError(f"There is no board named '{settings.board}'.")
    return {name: value for name, value in vars(settings).items() if name in choices}


def _is_board(name: str) -> bool:
    return name in (*BOARDS, HOST)
