"""Building the real firmware for a virtual board, as `pio run` would for a real one."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from convert.firmware import choose_app, model_files, sources
from convert.program import Options, Program
from convert.targets import best_target
from host.virtual.avr_tools import check_simulator, run_tool
from host.virtual.cores.toolchain import Image, build_image
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, Board, Drivers
from kibinet.model.card import App
from kibinet.model.file import Model
from kibinet.packages import FIRMWARE
from kibinet.system.files import write_files

DEFAULT_BOARD = BOARDS["uno"]
FLAGS = ["-Os", "-std=gnu11", "-Wall", "-ffunction-sections", "-fdata-sections"]


class NoRoom(KibinetError):
    """The firmware, as built, overruns the board's flash or RAM."""


@dataclass(frozen=True)
class Firmware:
    board: Board
    image: bytes  # the flash, from address 0
    static_bytes: int = 0  # of RAM
    has_lcd: bool = False
    start: int = 0  # where a reset leads: 0, or a bootloader
    linked: Image | None = None  # for a 32-bit processor
    has_camera: bool = False  # an ArduCAM
    has_finder: bool = False


@lru_cache(maxsize=8)
def build_firmware(model: Model, board: Board | None = None, app: App | None = None) -> Firmware:
    """Compile a model, and build the firmware around it. Only an AVR board gets a camera."""
    from convert.compiler import compile_chain, compile_model

    board = board or DEFAULT_BOARD
    options = Options(best_target(board), board, app=app or choose_app(model))
    compiler = compile_chain if board.drivers is Drivers.AVR else compile_model
    return build_program(model, compiler(model, options))


def build_program(
    model: Model, program: Program, *, profile: bool = False, worst_case: bool = False
) -> Firmware:
    """In the `worst_case` the kernels skip no input, whatever its value."""
    board, app = program.options.board or DEFAULT_BOARD, program.options.app or "generic"
    files, arducam = model_files(model, program), program.options.arducam
    built = [str(FIRMWARE / name) for name in sources(app, board, virtual=True, arducam=arducam)]
    built += [name for name in files if name.endswith((".c", ".S"))]
    defines = [f"-DF_CPU={board.clock}L", f"-DBAUD={board.baud}"] + ["-DMODEL_PROFILE"] * profile
    if worst_case:
        defines.append(f"-D{program.options.name.upper()}_WORST_CASE")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_files(folder, files)
        arguments, linked = [*FLAGS, *defines, *built], None
        if board.is_avr:
            image, static = _build_for_avr(folder, board.processor.name, arguments)
        else:
            linked = build_image(folder, board.processor, arguments)
            image, static = linked.flash, linked.static_bytes
    if len(image) > board.flash or static > board.ram:
        raise NoRoom(
            f"{model.name}: its firmware takes {len(image):,} bytes of flash and {static:,} of "
            f"RAM, too much for the {board.title}. Choose a larger --board."
        )
    return Firmware(
        board,
        image,
        static,
        has_lcd=app != "generic",
        linked=linked,
        has_camera=arducam,
        has_finder=bool(program.frames and program.frames.finder),
    )


def _build_for_avr(folder: Path, cpu: str, arguments: Sequence[str]) -> tuple[bytes, int]:
    """Returns the flash's contents, and the bytes of static RAM."""
    check_simulator(cpu)  # without one, fetching the compiler would be in vain

    def run(name: str, *words: str) -> str:
        done = run_tool(folder, name, *words)
        if done.returncode:
            overrun = "region `" in done.stderr  # the linker's word for a memory
            raise (NoRoom if overrun else KibinetError)(
                f"{name} could not build the firmware:\n{done.stderr[-2000:].strip()}"
            )
        return done.stdout

    run("avr-gcc", f"-mmcu={cpu}", "-I.", "-Wl,--gc-sections", *arguments, "-o", "firmware.elf")
    run("avr-objcopy", "-Obinary", "-R.eeprom", "firmware.elf", "firmware.bin")
    _, data, bss = run("avr-size", "firmware.elf").splitlines()[1].split()[:3]
    return (folder / "firmware.bin").read_bytes(), int(data) + int(bss)
