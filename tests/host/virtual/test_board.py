"""The firmware and its link on a virtual Cortex-M or RISC-V."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from bench.cores import run_on_core
from convert.compiler import compile_model
from convert.program import Options
from convert.targets import best_target
from host import check
from host.inference.verify import check_virtual
from host.virtual.build import build_program
from kibinet import api
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.hardware.protocol import APPS
from kibinet.system.command import run
from tests.support.models.networks import Network
from tests.support.models.toy_models import stripe_model

M4 = BOARDS["mps2-an386"]


CNN = Path(__file__).parents[3] / "bench/models/cnn.tflite"

# Priced by hand from Arm's manuals.
LOOP = """
    .syntax unified
    .global model_run
    .thumb_func
model_run:              @ M0+       M3        M4
    push {r4, r5, lr}   @ 4         4         4
    movs r4, #TURNS     @ 1         1         1
1:  mov r5, sp          @ 1         1         1
    ldr r0, [r5]        @ 2         2, and 1 as r5 is new
    ldr r1, [r5, #4]    @ 2         1         1
#ifdef __thumb2__
    mla r0, r1, r1, r0  @           2         1
#endif
    subs r4, #1         @ 1         1         1
    bne 1b              @ 2         3         3
    pop {r4, r5, pc}
"""
HEADER = """
#include <stddef.h>
#include <stdint.h>
#define MODEL_INPUT_BYTES 1
#define MODEL_OUTPUT_BYTES 1
void model_run(const int8_t *input, int8_t *output);
"""


@pytest.mark.parametrize(("board", "turn"), [("pico", 8), ("blue-pill", 11), ("mps2-an386", 10)])
def test_a_loop_takes_the_cycles_that_the_manual_gives(board, turn):
    files, processor = {"model.h": HEADER, "loop.S": LOOP}, BOARDS[board].processor
    short, long = (
        run_on_core(files, processor, b"x", ["-DWHOLE_INPUT", f"-DTURNS={turns}"]).cycles
        for turns in (10, 110)
    )
    assert long - short == 100 * turn


@pytest.mark.parametrize("board", ["pico", "esp32-c3"])
def test_check_counts_by_layer_and_repeats_exactly(board, capsys):
    arguments = [str(CNN), "--port", "virtual", "--board", board]
    assert run(check.main, [*arguments, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    counts, by_layer = result["counts"], sum(layer["cycles"] for layer in result["layers"])
    assert result["exact"]
    assert counts["first_core"] + counts["misses"] + counts["waits"] == result["cycles"]
    assert counts["misses"] > 0 and bool(counts["second_core"]) == (board == "pico")
    assert 0.8 * result["cycles"] < by_layer < result["cycles"] < 190_000
    assert run(check.main, arguments) == 0
    printed = capsys.readouterr().out
    assert f"{result['cycles']:,}" in printed and "each miss of the flash cache" in printed


def test_check_runs_the_code_that_convert_writes_with_the_same_options(tmp_path):
    path = tmp_path / "wide.tflite"
    path.write_bytes(Network(8, 24, 16).conv(16, same=True).model().data)
    found = []
    for options in ({"ram": "least", "cores": 1}, {"ram": "64k", "cores": 1}, {"ram": "64k"}):
        written = api.convert(path, board="pico", format="project", **options).program
        result = api.check(path, board="pico", **options)
        assert result.exact and written.cycles == pytest.approx(result.cycles, rel=0.15)
        found.append(result.cycles)
    assert found[0] > 1.2 * found[1] > 1.2 * 1.3 * found[2]
    with pytest.raises(KibinetError, match="--cores 2 needs one of these as --board: pico"):
        api.check(path, board="blue-pill", cores=2)


@pytest.mark.parametrize(
    ("board", "app"),
    [*zip(["mps2-an386", "blue-pill", "pico"], APPS, strict=True), ("esp32-c3", "generic")],
)
def test_reported_memory_is_never_less_than_the_firmware_takes(board, app):
    model, board = stripe_model(), BOARDS[board]
    program = compile_model(model, Options(best_target(board), board, app=app, cores=1))
    result = check_virtual(model, program)
    assert result.exact
    assert 0 <= program.ram_bytes - result.ram_bytes <= 256
    # Each instruction is counted at its longest.
    assert 0 <= program.flash_bytes - result.flash_bytes <= 2500


def test_a_wrong_kernel_is_named():
    model = Network(6, 6, 4).conv(4).pool(2, "AVERAGE_POOL_2D").model()
    program = compile_model(model, Options("cortex-m", M4, app="generic"))
    broken = {name: text.replace("sdiv", "udiv") for name, text in program.files.items()}
    result = check_virtual(model, replace(program, files=broken))
    assert not result.exact
    assert result.first_difference == program.layers[1].name


def test_a_fault_is_a_message_and_the_m0_traps_unaligned_access():
    model = stripe_model()
    program = compile_model(model, Options("cortex-m", BOARDS["pico"], app="generic"))
    unaligned = (
        '{\n    __asm__ volatile("ldr r0, [%0]" :: "l"(0x20001001) : "r0");\n    return run('
    )
    files = {
        name: text.replace("{\n    return run(", unaligned) for name, text in program.files.items()
    }
    assert files != program.files
    with pytest.raises(KibinetError, match="crashed"):
        check_virtual(model, replace(program, files=files))


@pytest.mark.parametrize("board", [M4, BOARDS["esp32-c3"]], ids=lambda board: board.name)
def test_a_missing_compiler_is_named_with_its_package(board, monkeypatch, tmp_path):
    model = stripe_model()
    program = compile_model(model, Options(best_target(board), board, app="generic"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KibinetError, match=r"needs \S+-gcc.*apt install"):
        build_program(model, program)
