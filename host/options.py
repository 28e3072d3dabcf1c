"""Arguments that the host's commands share."""

import argparse
import glob
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, find_board
from kibinet.system.arguments import add_number
from kibinet.system.command import say
from kibinet.system.output import check_output, write_output

if TYPE_CHECKING:
    from kibinet.datasets.kinds import FileKind

MOST_DRAWN = 48


def add_port_options(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    parser.add_argument(
        "--port",
        required=required,
        help="a serial port such as COM4 or /dev/ttyACM0, auto, or virtual"
        + ("" if required else " (default: no board, only this computer)"),
    )
    parser.add_argument(
        "--board",
        type=find_board,
        help=f"the board on that port, or to simulate (default: uno), of {', '.join(BOARDS)}",
    )


def add_find_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-find",
        dest="find",
        action="store_false",
        help="read the middle of each picture, and not the box that the model's finder gives",
    )


def add_sensor_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--microphone", metavar="NAME", help="a part of its name (default: the system's)")
    add_number(add, "--baud", 300, 4_000_000, "of the sensor's board", default=115_200)


def check_drawing(target: Path, sources: Sequence[Path], suffixes: Sequence[str]) -> None:
    """Fail now if --picture cannot be drawn for these files."""
    if target.suffix.lower() not in suffixes:
        raise KibinetError(f"{target}: end its name with one of {', '.join(suffixes)}.")
    if target.exists() and any(target.samefile(source) for source in sources):
        raise KibinetError(f"{target}: it is one of the files to be read. Choose another name.")
    if len(sources) > MOST_DRAWN:
        raise KibinetError(f"{target}: at most {MOST_DRAWN} results fit a picture. Give fewer.")
    check_output(target)


def save(path: Path, content: bytes) -> None:
    for note in write_output(path.parent, {path.name: content}):
        say(note, stderr=True)


def find_files(names: Iterable[str], kind: "FileKind") -> list[Path]:
    """Files in the order given. Windows leaves wildcards alone, so they are expanded here."""
    from kibinet.datasets.sources import as_file, is_hidden, list_files

    found = []
    for name in names:
        path = Path(name).expanduser()
        if path.is_file():
            kind.refuse_others([as_file(path)])
            found.append(path)
            continue
        if path.is_dir():
            files = list_files(path)
        else:
            matches = sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
            files = [
                as_file(each) for each in matches if each.is_file() and not is_hidden(each.name)
            ]
        kind.refuse_others(files)
        if not (wanted := [file.source / file.path for file in files if kind.includes(file)]):
            cause = f"holds no {kind.plural}" if path.is_dir() else "no such file"
            raise KibinetError(f"{name}: {cause}. Check the path.")
        found += wanted
    return found
