"""Building against Debian's Arduino core for the AVR, with the flags of its platform.txt."""

import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from convert.firmware import model_files, sources
from host.virtual.build import Firmware
from kibinet.hardware.boards import BOARDS, Drivers
from kibinet.packages import FIRMWARE
from kibinet.system.files import write_files
from tests.support.boards.bootloader import ARDUINO, require_arduino

LCD_LIBRARY = Path(__file__).with_name("LiquidCrystal")
VARIANTS = {"atmega2560": "mega", "atmega32u4": "leonardo"}
STRICT = ["-Wall", "-Wextra", "-Werror"]
LANGUAGES = {
    ".c": ["-std=gnu11"],
    ".cpp": ["-std=gnu++11", "-fpermissive", "-fno-exceptions", "-fno-threadsafe-statics"],
    ".S": [],
}
# simavr's Uno runs the Arduino port, in place of its own drivers.
UNO = replace(BOARDS["uno"], drivers=Drivers.ARDUINO, reserve=BOARDS["nano-every"].reserve)


def tool(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    assert (done.returncode, done.stderr.decode()) == (0, ""), done.stderr.decode()
    return done.stdout


def build_sketch(board, paths, flags=(), defines=()):
    """`flags` are for `paths` alone, and `defines` for the core too."""
    require_arduino()
    common = core_flags(board.processor.name, tuple(defines))
    core = Path(_core(common).name, "core.a")
    with tempfile.TemporaryDirectory() as folder:
        objects = _compile(folder, paths, [*common, *STRICT, *flags])
        link = *common, "-w", "-Wl,--gc-sections", *objects, core, "-lm", "-o", "sketch.elf"
        tool("avr-gcc", *link, cwd=folder)
        tool("avr-objcopy", "-Obinary", "-R.eeprom", "sketch.elf", "sketch.bin", cwd=folder)
        _, data, bss = tool("avr-size", "sketch.elf", cwd=folder).splitlines()[1].split()[:3]
        return Firmware(board, Path(folder, "sketch.bin").read_bytes(), int(data) + int(bss))


def build_port(model, program, *flags):
    """kibinet's firmware, over firmware/arduino."""
    board, app = program.options.board, program.options.app
    files = model_files(model, program)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        paths = [FIRMWARE / name for name in sources(app, board)]
        paths += [Path(folder, name) for name in files if not name.endswith(".h")]
        paths += LCD_LIBRARY.glob("*.cpp")
        defines = [] if board.native_usb else ["-DSERIAL_RX_BUFFER_SIZE=256"]
        built = build_sketch(board, paths, [f"-I{folder}", f"-I{LCD_LIBRARY}", *flags], defines)
    return replace(built, has_lcd=app != "generic")


def core_flags(processor, defines=()):
    variant = ARDUINO / "variants" / VARIANTS.get(processor, "standard")
    return (
        *(f"-mmcu={processor}", "-Os", "-flto", "-ffunction-sections", "-fdata-sections"),
        *("-DF_CPU=16000000L", "-DARDUINO=10819", "-DUSB_VID=0x2341", "-DUSB_PID=0x8036"),
        "-DDECIMAL_DIG=9",  # which Debian's compiler lacks in C++
        *(f"-I{ARDUINO}/cores/arduino", f"-I{variant}", *defines),
    )


@cache
def _core(flags):
    """A folder with core.a, which lasts as long as it is held."""
    folder = tempfile.TemporaryDirectory()
    paths = [path for path in (ARDUINO / "cores/arduino").iterdir() if path.suffix in LANGUAGES]
    objects = _compile(folder.name, paths, [*flags, "-w"])
    tool("avr-gcc-ar", "rcs", "core.a", *objects, cwd=folder.name)
    return folder


def _compile(folder, paths, flags):
    objects = [f"{path.name}.o" for path in paths]
    for path, name in zip(paths, objects, strict=True):
        command = "avr-gcc", "-c", *flags, *LANGUAGES[path.suffix], path.resolve(), "-o", name
        tool(*command, cwd=folder)
    return objects
