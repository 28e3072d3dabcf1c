"""Each format is built by the tools that it is for."""

import subprocess
import zipfile
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from bench.cores import run_on_core
from convert.command.conversion import compile_request, convert, write
from convert.command.request import Request
from convert.compiler import DoesNotFit
from convert.read import read_graph
from host.virtual.avr import VirtualBoard
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Values
from kibinet.model.card import Card
from kibinet.model.file import load_model
from tests.support.boards.arduino import STRICT, build_sketch, tool
from tests.support.boards.pio import install_platform, pio
from tests.support.models.toy_models import mixing_model
from tests.support.models.zoo import zoo_path
from tests.support.native import STREAM, cases
from tests.support.shared import BENCH

ARM = "arm-none-eabi-gcc -mthumb --specs=nosys.specs -Wl,--no-warn-rwx-segments,--gc-sections"
LABEL = 'Größe "%d" */'

TWO_MODELS = """
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define abs(x) ((x) > 0 ? (x) : -(x))
#include "first.h"
#include "second.h"
static int8_t input[FIRST_INPUT_BYTES + SECOND_INPUT_BYTES];
static int8_t output[FIRST_OUTPUT_BYTES + SECOND_OUTPUT_BYTES];
int main(void)
{
    first_run(input, output);
    second_run(input, output);
    return output[0];
}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cnn():
    return load_model(BENCH / "cnn.tflite")


def export(model, kind, out="out", **options):
    Path("given.tflite").write_bytes(model.data)
    return write(convert(Request("given.tflite", format=kind, out=Path(out), **options)))


def sources(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.suffix in (".c", ".cpp", ".S"))


def build_example(model, board, /, **options):
    """The library's own sketch, and the program that was said to fit."""
    Path("given.tflite").write_bytes(model.data)
    conversion = convert(Request("given.tflite", format="arduino", out=Path("out"), **options))
    write(conversion)
    zipfile.ZipFile("out/model.zip").extractall()
    assert "includes=model.h" in Path("model/library.properties").read_text()
    sketch = Path("model/examples/model_example/model_example.ino").resolve()
    Path("sketch.cpp").write_text(f'#include <Arduino.h>\n#include "{sketch}"\n')
    paths = [Path("sketch.cpp"), *sources("model/src")]
    built = build_sketch(BOARDS[board], paths, [f"-I{Path('model/src').resolve()}"])
    return built, conversion.program


def run_example(firmware):
    """The simulator stops if the stack reaches the variables."""
    with VirtualBoard(replace(firmware, board=replace(firmware.board, baud=115_200))) as port:
        port.timeout = 0.3
        return port.read(1000).decode().splitlines()


@pytest.mark.parametrize("board", ["uno", "mega2560"])
def test_arduino_example_runs_exactly(cnn, board):
    """On the Mega, the weights run past the 64 KB that the core's own tables must lie in."""
    model = cnn if board == "uno" else mixing_model(2400, 32)
    firmware, _ = build_example(model.with_card(Card("", head=Values((LABEL,) * 32))), board)
    assert len(firmware.image) <= BOARDS[board].flash
    lines = run_example(firmware)
    assert (lines[0], lines[2]) == (f"Greatest output: {LABEL}", "Test pattern: exact")


def test_the_most_classes_that_are_said_to_fit_an_uno_run_in_the_example():
    def fits(classes):
        with suppress(DoesNotFit):
            return bool(compile_request(request, mixing_model(4, classes)))

    request = Request("", board="uno", format="arduino")
    most = bisect_left(range(2048), True, lo=2, key=lambda classes: not fits(classes)) - 1
    assert most > 500
    firmware, _ = build_example(mixing_model(4, most), "uno", board="uno")
    assert run_example(firmware)[2] == "Test pattern: exact"


@pytest.mark.parametrize("board", ["uno", "leonardo"])
def test_the_reserve_holds_the_core_and_the_example(board):
    labels = tuple(f"the class numbered {index}" for index in range(200))
    model = mixing_model(16, 200).with_card(Card("", head=Values(labels)))
    firmware, program = build_example(model, board, board=board)
    reserve = BOARDS[board].reserve
    assert len(firmware.image) <= program.flash_bytes + reserve.flash
    assert firmware.static_bytes + program.stack_bytes + 40 <= program.ram_bytes + reserve.ram


@pytest.mark.parametrize(
    ("chip", "reason"),
    [
        ("atmega32u4", "sized for the Arduino Uno. Convert it again with --board leonardo"),
        ("atmega168", "sized for the Arduino Uno. Convert it again with this board's"),
        ("attiny85", "needs an AVR with a multiplier"),
        ("atmega8", "needs an AVR with a multiplier"),
    ],
)
def test_a_library_says_why_an_avr_cannot_run_it(chip, reason):
    export(mixing_model(400, 62), "platformio")
    for source in Path("out/model/src").glob("model_avr*.[cS]"):
        command = ["avr-gcc", f"-mmcu={chip}", "-c", source]
        errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        assert reason in errors
        assert "opcode" not in errors


def test_library_picks_portable_code_on_this_machine(cnn):
    export(cnn, "platformio")
    Path("main.c").write_text(STREAM)
    tool("cc", "-std=c99", "-pedantic", *STRICT, "-Iout/model/src", "main.c", *sources("out"))
    inputs, outputs = cases(cnn, read_graph(cnn))
    assert tool("./a.out", input=inputs) == outputs


def test_library_picks_the_kernels_for_each_32_bit_processor(cnn):
    export(cnn, "platformio")
    files = {path.name: path.read_text() for path in Path("out/model/src").iterdir()}
    inputs, outputs = cases(cnn, read_graph(cnn), 1)
    # The portable C takes a fifth more than each of these, or over.
    most = {"pico": 165_000, "blue-pill": 122_000, "nucleo-f401re": 55_000, "esp32-c3": 101_000}
    for board, cycles in most.items():
        measured = run_on_core(files, BOARDS[board].processor, inputs, ["-Os", "-DWHOLE_INPUT"])
        assert measured.outputs == outputs and measured.cycles <= cycles


@pytest.mark.parametrize(
    "compiler",
    [
        "cc",
        "avr-gcc -mmcu=atmega1284p",
        f"{ARM} -mcpu=cortex-m4",
        f"{ARM} -mcpu=cortex-m0plus",
    ],
    ids=["native", "avr", "cortex-m4", "cortex-m0plus"],
)
def test_two_models_link_into_one_program_from_c99_and_cxx11(cnn, compiler):
    export(cnn, "platformio", name="first")
    export(load_model(zoo_path("tinymaix__mnist_arduino_q")), "platformio", name="second")
    command = [*compiler.split(), "-Os", *STRICT, "-Iout/first/src", "-Iout/second/src"]
    tool(*command, "-std=c99", "-c", *sources("out"))
    objects = sorted(Path().glob("*.o"))
    for main, standard in (("main.c", "-std=c99"), ("main.cpp", "-std=c++11")):
        Path(main).write_text(TWO_MODELS)
        tool(*command, standard, "-fno-exceptions", main, *objects)


@pytest.mark.parametrize(
    ("processor", "extra", "architecture"),
    [
        ("cortex-m4", "-mfloat-abi=hard -mfpu=fpv4-sp-d16", b"v7E-M"),
        ("cortex-m0plus", "", b"v6S-M"),
    ],
    ids=["SAMD51", "SAMD21"],
)
def test_a_library_links_where_the_core_assembles_with_no_mcpu(cnn, processor, extra, architecture):
    """The recipes are those of the SAMD cores' platform.txt."""
    export(cnn, "platformio")
    Path("main.c").write_text(STREAM)
    named = [*ARM.split(), f"-mcpu={processor}", *extra.split(), "-Os", "-ffunction-sections"]
    c_files, assembly = ([*Path("out").rglob(pattern)] for pattern in ("*.c", "*.S"))
    tool(*named, "-c", "-Iout/model/src", "main.c", *c_files)
    images = []
    for assembler in (["arm-none-eabi-gcc", *extra.split()], named):
        tool(*assembler, "-c", "-x", "assembler-with-cpp", *assembly)
        link = [*named, *sorted(Path().glob("*.o")), "-o", "sketch.elf"]
        assert subprocess.run(link, capture_output=True, check=False).returncode == 0
        assert b"Tag_CPU_arch: " + architecture in tool("readelf", "-A", "sketch.elf")
        tool("arm-none-eabi-objcopy", "-Obinary", "sketch.elf", "sketch.bin")
        images.append(Path("sketch.bin").read_bytes())
    assert images[0] == images[1]


def test_a_library_says_where_the_model_is_too_large():
    written = export(mixing_model(4096, 80), "platformio")
    assert "For AVR: too large, and left out." in written.notes
    command = ["avr-gcc", "-mmcu=atmega2560", "-E", "out/model/src/model.h"]
    assert b"too large for AVR" in subprocess.run(command, capture_output=True, check=False).stderr


@pytest.mark.parametrize("target", ["c", "avr"])
def test_cmake_target(cnn, target):
    export(cnn, "cmake", "net", target=target)
    Path("main.c").write_text(STREAM)
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_subdirectory(net)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app PRIVATE kibinet::model)\n"
    )
    cross = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_C_COMPILER=avr-gcc"]
    cross += [f"-DCMAKE_{language}_FLAGS=-mmcu=atmega328p -Os" for language in ("C", "ASM")]
    tool("cmake", "-B", "build", *(cross if target == "avr" else []))
    tool("cmake", "--build", "build")
    if target == "c":
        inputs, outputs = cases(cnn, read_graph(cnn))
        assert tool("build/app", input=inputs) == outputs


def test_platformio_builds_the_library_and_the_project(cnn, tmp_path):
    settings = install_platform(tmp_path / "core")
    export(cnn, "platformio", "own/lib")
    Path("own/src").mkdir()
    Path("own/src/main.c").write_text(STREAM)
    Path("own/platformio.ini").write_text("[env:uno]\nplatform = atmelavr\nboard = uno\n")
    export(cnn, "project", "whole", board="uno")
    for project in ("own", "whole"):
        done = pio(project, settings, "run")
        assert done.returncode == 0, done.stdout
        assert b"model_run_stream" in tool(
            "avr-strings", *Path(project).glob(".pio/build/uno/**/model*.o")
        )
