"""Clang's assembler is stricter than GNU's, and Arm's own compilers are built on it."""

from pathlib import Path

import pytest

from convert.compiler import compile_model
from convert.program import Options
from convert.targets import best_target
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from kibinet.system.files import write_files
from tests.support.boards.arduino import tool
from tests.support.models.graphs import random_model
from tests.support.shared import BENCH

FLAGS = {
    "pico": "--target=arm-none-eabi -mcpu=cortex-m0plus",
    "blue-pill": "--target=arm-none-eabi -mcpu=cortex-m3",
    "nucleo-f401re": "--target=arm-none-eabi -mcpu=cortex-m4",
    "esp32-c3": "--target=riscv32-unknown-elf -march=rv32imc",
}


@pytest.mark.parametrize("name", FLAGS)
def test_clang_assembles_the_kernels(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = BOARDS[name]
    models = [*map(load_model, sorted(BENCH.glob("*.tflite"))), *map(random_model, range(4))]
    programs = [compile_model(model, Options(best_target(board), board)) for model in models]
    kernels = [program.files for program in programs if "model_kernels.S" in program.files]
    assert len(kernels) >= 3
    for files in kernels:
        write_files(Path(), files)
        tool("clang", *FLAGS[name].split(), "-Werror", "-c", "model_kernels.S")
