"""No header or symbol of ours can clash with an Arduino core's.

The rule: the firmware's start with `kibinet_`, and a model's with the model's name, which no
core's header may have.
"""

from pathlib import Path

import pytest

from convert.command.conversion import convert, write
from convert.command.request import Request
from convert.compiler import compile_model
from convert.firmware import model_files, sources
from convert.output.names import check_name
from convert.program import Options
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.packages import FIRMWARE
from kibinet.system.files import write_files
from tests.support.boards.arduino import LCD_LIBRARY, core_flags, tool
from tests.support.boards.bootloader import ARDUINO, require_arduino
from tests.support.models.toy_models import stripe_model

ARM = "arm-none-eabi-gcc -mthumb -mcpu=cortex-"
COMPILERS = (
    "avr-gcc -mmcu=atmega328p",
    f"{ARM}m0plus",
    f"{ARM}m4",
    "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 --specs=picolibc.specs",
    "cc",
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def global_symbols():
    listed = tool("nm", "--quiet", "--extern-only", "--defined-only", "-P", *Path().glob("*.o"))
    return {line.split()[0] for line in listed.decode().splitlines() if not line.endswith(":")}


def test_every_header_on_the_firmware_s_include_path_has_the_prefix():
    model = stripe_model()
    program = compile_model(model, Options("avr", BOARDS["uno"], app="simon"))
    names = {*(path.name for path in FIRMWARE.glob("*.h")), *model_files(model, program)}
    assert {name for name in names if not name.startswith(("kibinet_", "model"))} == set()


@pytest.mark.parametrize("app", ["simon", "label"])
def test_every_symbol_of_the_firmware_has_the_prefix(app):
    require_arduino()
    model, board = stripe_model(), BOARDS["leonardo"]
    files = model_files(model, compile_model(model, Options("avr", board, app=app)))
    write_files(Path(), files)
    paths = [FIRMWARE / name for name in sources(app, board)]
    flags = *core_flags("atmega32u4"), "-fno-lto", "-DMODEL_PROFILE", "-I.", f"-I{LCD_LIBRARY}"
    tool("avr-gcc", *flags, "-w", "-c", "-std=gnu++11", *paths[-1:])
    tool("avr-gcc", *flags, "-c", *paths[:-1])
    others = {name for name in global_symbols() if not name.startswith("kibinet_")}
    assert others == {"setup", "loop", "model_step_begin", "model_step_end", "model_value"}


def test_every_file_and_symbol_of_a_library_starts_with_its_name():
    write(convert(Request("asl", format="platformio", out=Path(), name="hands")))
    paths = list(Path("hands/src").iterdir())
    assert all(path.name.startswith(("hands.", "hands_")) for path in paths)
    for compiler in COMPILERS:
        tool(*compiler.split(), "-c", *(path for path in paths if path.suffix != ".h"))
        symbols = global_symbols()
        assert "hands_run" in symbols
        assert {name for name in symbols if not name.startswith("hands_")} == set()


def test_a_model_cannot_take_the_name_of_a_core_s_header():
    require_arduino()
    installed = [path.stem for path in (ARDUINO / "cores/arduino").glob("*.h")]
    assert len(installed) > 15
    for name in (*installed, "board", "Timer", "variant", "sensor", "stm32_def", "kibinet_link"):
        with pytest.raises(KibinetError, match="has a header of that name"):
            Request("asl", format="arduino", name=name)


@pytest.mark.parametrize("name", ["model", "fruit", "magic_wand", "gestures", "my_board", "asl"])
def test_usual_names_are_free(name):
    assert check_name(name, beside_core=True) is None
