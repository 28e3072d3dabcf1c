"""Each board's PlatformIO environment, against what its platform's own files say.

The figures were read from boards/*.json and the Arduino builders of the versions in PINNED.
"""

from pathlib import Path
from typing import NamedTuple

import pytest
from platformio.project.config import ProjectConfig

from convert.__main__ import main as convert
from convert.compiler import compile_model
from convert.firmware import model_files, sources
from convert.output.project import remembered, shipped_settings
from convert.program import Options
from convert.targets import best_target
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, KB, MHZ, Drivers
from kibinet.model.file import load_model
from kibinet.packages import FIRMWARE
from kibinet.system.files import write_files
from tests.support.boards.arduino import STRICT, tool
from tests.support.models.toy_models import mixing_model
from tests.support.releases import unpack
from tests.support.shared import BENCH


class BoardFile(NamedTuple):
    platform: str
    board: str
    flash: int  # upload.maximum_size
    ram: int  # upload.maximum_ram_size
    megahertz: int
    compiler: str = ""  # with the core's flags, where Debian has one


ARM = "arm-none-eabi-gcc -mthumb -mcpu=cortex-"
HARD_M4 = f"{ARM}m4 -Os -mfloat-abi=hard -mfpu=fpv4-sp-d16"
PICO_2 = "https://github.com/maxgerhardt/platform-raspberrypi.git"
VERSIONS = {
    "atmelavr": "5.2.0",
    "atmelmegaavr": "1.9.0",
    "ststm32": "19.6.0",
    "renesas-ra": "1.9.0",
    "nordicnrf52": "10.11.0",
    "raspberrypi": "1.19.0",
    "espressif32": "6.13.0",
    "teensy": "5.2.0",
}
PINNED = {name: f"platformio/{name}@{version}" for name, version in VERSIONS.items()}
PINNED[PICO_2] = f"{PICO_2}#2d445020acf8b792768a5fa5ba1870ac9607c11c"
# fmt: off
FILES = {
    "xplained-mini": BoardFile("atmelavr", "ATmega328P", 32768, 2048, 16),
    "uno": BoardFile("atmelavr", "uno", 32256, 2048, 16),
    "nano": BoardFile("atmelavr", "nanoatmega328new", 30720, 2048, 16),
    "nano-old": BoardFile("atmelavr", "nanoatmega328", 30720, 2048, 16),
    "mega2560": BoardFile("atmelavr", "megaatmega2560", 253952, 8192, 16),
    "atmega1284p": BoardFile("atmelavr", "ATmega1284P", 131072, 16384, 16),
    "leonardo": BoardFile("atmelavr", "leonardo", 28672, 2560, 16,
                          "avr-gcc -mmcu=atmega32u4 -Os -flto"),
    "nano-every": BoardFile("atmelmegaavr", "nano_every", 48640, 6144, 16),
    "blue-pill": BoardFile("ststm32", "bluepill_f103c8", 64 * KB, 20 * KB, 72, f"{ARM}m3 -Os"),
    "uno-r4": BoardFile("renesas-ra", "uno_r4_minima", 256 * KB, 32 * KB, 48,
                        f"{HARD_M4} -fsigned-char -fno-builtin"),
    "uno-r4-wifi": BoardFile("renesas-ra", "uno_r4_wifi", 256 * KB, 32 * KB, 48),
    "nucleo-f401re": BoardFile("ststm32", "nucleo_f401re", 512 * KB, 96 * KB, 84, HARD_M4),
    "nano33ble": BoardFile("nordicnrf52", "nano33ble", 960 * KB, 256 * KB, 64,
                           f"{ARM}m4 -Os -mfloat-abi=softfp -mfpu=fpv4-sp-d16 -funsigned-char"),
    "pico": BoardFile("raspberrypi", "pico", 2048 * KB, 264 * KB, 133,
                      f"{ARM}m0plus -Os -funsigned-char -fomit-frame-pointer"),
    "pico2": BoardFile(PICO_2, "rpipico2", 4096 * KB, 512 * KB, 150,
                       f"{ARM}m33 -Os -march=armv8-m.main+fp+dsp -mfloat-abi=softfp -mcmse"),
    "esp32": BoardFile("espressif32", "esp32dev", 4096 * KB, 320 * KB, 240),
    "esp32-cam": BoardFile("espressif32", "esp32cam", 4096 * KB, 320 * KB, 240),
    "esp32-c3": BoardFile("espressif32", "esp32-c3-devkitm-1", 4096 * KB, 320 * KB, 160,
                          "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -Os -std=gnu99 "
                          "-fno-jump-tables -fno-tree-switch-conversion --specs=picolibc.specs"),
    "esp32-s3": BoardFile("espressif32", "esp32-s3-devkitc-1", 8192 * KB, 320 * KB, 240),
    "teensy41": BoardFile("teensy", "teensy41", 7936 * KB, 512 * KB, 600,
                          f"{ARM}m7 -O2 -mfloat-abi=hard -mfpu=fpv5-d16"),
}
# fmt: on
REAL = [board for board in BOARDS.values() if board.drivers]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings(path, environment):
    """As PlatformIO itself reads them."""
    config = ProjectConfig(str(Path(path).resolve()))
    config.validate([environment])
    return config.items(env=environment, as_dict=True)


def test_every_environment_belongs_to_a_board():
    named = [name for board in REAL for name in board.environments]
    assert ProjectConfig(str(shipped_settings())).envs() == named == list(FILES)


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_the_docs_give_each_board_s_figures(board):
    page = (Path(__file__).parents[2] / "docs/boards.md").read_text("utf-8")
    (row,) = [line for line in page.splitlines() if line.startswith(f"| `{board.name}`")]
    sizes = f"{board.flash:,} | {board.ram:,} | {board.reserve.flash:,}, {board.reserve.ram:,}"
    assert f"| {board.clock // MHZ} | {sizes} |" in row


@pytest.mark.parametrize("board", REAL, ids=lambda board: board.name)
def test_an_environment_agrees_with_its_platform_s_board_file(board):
    for name in board.environments:
        options, file = settings(shipped_settings(), name), FILES[name]
        assert (options["platform"], options["board"]) == (PINNED[file.platform], file.board)
        assert board.flash <= file.flash and board.ram <= file.ram
        # The Pico's file has the most that the chip allows. Its core starts it at 125 MHz.
        assert board.clock == (125 if name == "pico" else file.megahertz) * MHZ
        has_core = board.drivers is Drivers.ARDUINO
        assert options.get("framework") == (["arduino"] if has_core else None)
        # The Nano Every's core has a register named BAUD.
        assert ("-DBAUD=" in " ".join(options["build_flags"])) != has_core
        assert options["monitor_speed"] == board.baud


@pytest.mark.parametrize("name", [name for name, file in FILES.items() if file.compiler])
def test_the_generated_code_and_the_portable_firmware_compile_with_the_core_s_flags(name):
    board, model = BOARDS[name], load_model(BENCH / "cnn.tflite")
    files = model_files(
        model, compile_model(model, Options(best_target(board), board, app="label"))
    )
    write_files(Path(), files)
    paths = [FIRMWARE / path for path in sources("label", board) if path.endswith(".c")]
    paths += [path for path in files if not path.endswith(".h")]
    tool(*FILES[name].compiler.split(), "-DARDUINO=10819", *STRICT, "-I.", "-c", *paths)


def test_a_32_bit_board_gets_a_project_beside_the_same_plain_sources(capsys):
    convert(["asl", "--board", "pico", "--out", "plain"])
    assert not Path("platformio.ini").exists()
    convert(["asl", "--board", "pico"])
    assert "pio run -t upload" in capsys.readouterr().out
    for path in Path("plain").glob("model*"):
        assert Path("kibinet-model", path.name).read_bytes() == path.read_bytes()
    assert ProjectConfig(str(Path("platformio.ini").resolve())).default_envs() == ["pico"]
    for entry in settings("platformio.ini", "pico")["build_src_filter"]:
        assert Path(".kibinet/firmware", entry.strip("+<>")).is_file()


def test_code_that_fits_only_without_the_core_is_still_written(capsys):
    Path("wide.tflite").write_bytes(mixing_model(1000, 50).data)
    convert(["asl", "--board", "blue-pill"])
    convert(["wide.tflite", "--board", "blue-pill"])
    printed = " ".join(capsys.readouterr().out.split("No firmware was written")[1].split())
    assert "The earlier model is still in the project" in printed
    assert "To flash" not in printed
    assert "MODEL_INPUT_BYTES 1000" in Path("kibinet-model/model.h").read_text()
    with pytest.raises(KibinetError, match="does not fit the Blue Pill"):
        convert(["wide.tflite", "--board", "blue-pill", "--format", "project"])


@pytest.mark.parametrize("board", ["leonardo", "blue-pill", "uno-r4"])
def test_simon_fits_the_boards_that_their_cores_leave_least_of(board):
    convert(["asl", "--board", board])
    assert remembered(Path())[1] == BOARDS[board]


def test_a_teensy_s_weights_count_against_its_ram():
    model = mixing_model(4096, 120)
    with pytest.raises(KibinetError, match="bytes of RAM"):
        compile_model(model, Options("c", BOARDS["teensy41"], app="generic"))


@pytest.mark.parametrize("board", ["atmega1284p", "nano-every", "uno-r4"])
def test_a_project_of_the_first_release_gains_what_it_lacks_and_keeps_its_edits(board, tmp_path):
    (old,) = unpack("0.1.0/output", tmp_path / "old").rglob("platformio.ini")
    edited = old.read_text() + "upload_protocol = arduino ; Optiboot\n"
    Path("platformio.ini").write_text(edited)
    convert(["asl", "--board", board])
    assert Path("platformio.ini").read_text() == edited
    assert remembered(Path())[1] == BOARDS[board]
    assert settings("platformio.ini", "atmega1284p")["upload_protocol"] == "arduino"
    for name in BOARDS[board].environments:
        upgraded, shipped = settings("platformio.ini", name), settings(shipped_settings(), name)
        del shipped["build_src_filter"]
        if name == "atmega1284p":  # what the old file says stands
            shipped["platform"] = "atmelavr"
        assert {key: upgraded[key] for key in shipped} == shipped
