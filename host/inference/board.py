"""Connecting to a board, real or virtual, and telling which model it holds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from convert.firmware import identity
from convert.output.project import remembered
from host.link import Link
from host.link.ports import find_port, likely_bauds, open_port, reopen_port
from kibinet.hardware.boards import Board
from kibinet.model.card import App
from kibinet.model.file import Model, load_model, shipped_names


def is_virtual(port: str) -> bool:
    return port.lower() == "virtual"


@contextmanager
def connect(
    port: str, model: Model, board: Board | None = None, app: App | None = None
) -> Iterator[Link]:
    """A link that has shaken hands. `model` and `app` are what a virtual board is built with."""
    if is_virtual(port):
        from host.virtual import connect_virtual
        from host.virtual.build import build_firmware

        with connect_virtual(build_firmware(model, board, app)) as link:
            yield link
    else:
        with connect_real(port, board) as link:
            yield link


@contextmanager
def connect_real(port: str, board: Board | None = None) -> Iterator[Link]:
    if board is None and (project := remembered(Path.cwd())):
        board = project[1]
    with open_port(find_port(port, board), board) as line:
        returns = board is not None and board.native_usb
        link = Link(line, reopen=partial(reopen_port, line, port) if returns else None)
        link.connect(likely_bauds(board))
        yield link


def flashed_model(link: Link) -> Model | None:
    """The board's model, if it is a shipped one or the one last converted in this folder."""
    return next((each for each in _known_models() if identity(each) == link.hello.identity), None)


def _known_models() -> Iterable[Model]:
    yield from map(load_model, shipped_names())
    if project := remembered(Path.cwd()):
        yield project[0]
