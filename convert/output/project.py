"""The PlatformIO project in which `pio run` builds a model's firmware."""

import configparser
import io
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convert.firmware import identity, model_files, sources
from convert.program import Program
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, Board
from kibinet.model.card import Card
from kibinet.model.file import Model, load_model
from kibinet.packages import FIRMWARE
from kibinet.system.files import write_file
from kibinet.system.output import write_output

STATE = ".kibinet"  # in a project, the one folder that kibinet owns
STATE_FORMAT = 1
SPARE_PROJECT = "kibinet-firmware"  # used where the folder has a platformio.ini of the user's
SOURCE_SUFFIXES = (".c", ".cpp", ".h", ".S", ".inc")


class Project(NamedTuple):
    folder: Path  # to run `pio run` in
    notes: tuple[str, ...]  # for the user


def write_project(model: Model, program: Program, folder: Path) -> Project:
    """Make `pio run` build this model, for this board.

    It goes in `folder`, unless that holds a PlatformIO project of the user's. Outside STATE, the
    only file ever written is a platformio.ini where there was none.
    """
    board, app = program.options.board, program.options.app or "generic"
    if board is None:
        raise KibinetError("A firmware needs a board. Give --board, or --out for the code alone.")
    folder = _project_folder(folder)
    generated = model_files(model, program)
    files: dict[str, str | bytes] = {f"model/{name}": text for name, text in generated.items()}
    in_checkout = (folder / "firmware").resolve() == FIRMWARE
    if not in_checkout:
        files |= {
            f"firmware/{path.relative_to(FIRMWARE).as_posix()}": path.read_bytes()
            for path in FIRMWARE.rglob("*")
            if path.suffix in SOURCE_SUFFIXES
        }
    model_folder = f"../{STATE}/model" if in_checkout else "../model"
    built = sources(app, board, arducam=program.options.arducam) + [
        f"{model_folder}/{name}" for name in generated if name.endswith((".c", ".S"))
    ]
    settings = folder / "platformio.ini"
    files["project.ini"] = (
        # PlatformIO rebuilds everything when an option changes, and so whenever the model does.
        f"; Written by kibinet.\n[platformio]\ndefault_envs = {board.name}\n"
        f"src_dir = {'firmware' if in_checkout else f'{STATE}/firmware'}\n\n"
        f"[env]\ncustom_model = {identity(model).hex()}\nbuild_src_filter =\n"
        + "".join(f"    +<{name}>\n" for name in built)
        + (_missing_settings(settings, board) if settings.exists() else "")
    )
    files["project.json"] = json.dumps({"format": STATE_FORMAT, "board": board.name})
    files["card.json"] = model.card.to_json() if model.card else b""
    files["model.tflite"] = model.data
    files["copy_uf2.py"] = (FIRMWARE / "copy_uf2.py").read_bytes()
    files[".gitignore"] = "*\n"
    notes = write_output(folder / STATE, files, ["model/*", "firmware/**/*.*"])
    if not settings.exists():
        write_file(settings, shipped_settings().read_bytes())
    return Project(folder, notes)


def remembered(folder: Path) -> tuple[Model, Board] | None:
    """The model and the board that `write_project` last wrote for, in this folder."""
    try:
        state = _project_folder(folder) / STATE
        board = BOARDS[json.loads((state / "project.json").read_bytes())["board"]]
        model, card = load_model(state / "model.tflite"), state / "card.json"
        if card.exists() and (text := card.read_bytes()):
            model = replace(model, given_card=Card.from_json(text))
        return model, board
    except (OSError, ValueError, LookupError, TypeError, KibinetError):
        return None


def shipped_settings() -> Path:
    """A wheel carries the checkout's platformio.ini inside the firmware's folder."""
    packaged = FIRMWARE / "platformio.ini"
    return packaged if packaged.exists() else FIRMWARE.parent / "platformio.ini"


def _project_folder(folder: Path) -> Path:
    for candidate in (folder, folder / SPARE_PROJECT):
        settings = candidate / "platformio.ini"
        if not settings.exists() or f"{STATE}/*.ini".encode() in settings.read_bytes():
            return candidate
    raise KibinetError(
        f"{folder} and its {SPARE_PROJECT} both hold other PlatformIO projects. "
        "Convert in another folder, or use --out."
    )


def _missing_settings(settings: Path, board: Board) -> str:
    """What this board needs that an older or an edited platformio.ini does not say."""
    present, shipped, missing = _read_ini(settings), _read_ini(shipped_settings()), _new_ini()
    sections = [f"env:{name}" for name in board.environments]
    sections += shipped[sections[0]].get("extends", "").split()
    for section in sections:
        options = shipped[section].items()
        if lacking := {key: text for key, text in options if not present.has_option(section, key)}:
            missing[section] = lacking
    text = io.StringIO()
    missing.write(text)
    return f"\n{text.getvalue()}"


def _read_ini(path: Path) -> configparser.ConfigParser:
    ini = _new_ini()
    try:
        ini.read(path, "utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise KibinetError(f"{path} cannot be read: {error}\nMend it, or delete it.") from error
    return ini


def _new_ini() -> configparser.ConfigParser:
    return configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
