"""What an export of a model of pictures holds, and what it costs."""

import re
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench.avr import run_on_avr
from bench.cores import run_on_core
from bench.frames import ANSWER, Frame, Pixels, run_frames
from convert.compiler import compile_chain
from convert.program import Options
from convert.targets import best_target
from host.inference.runner import HostRunner
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.errors import KibinetError
from kibinet.frontends import Picture
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Classes
from kibinet.model.card import Card
from kibinet.model.file import load_model
from kibinet.model.linear import Linear, scaled
from kibinet.preprocess import Preprocess, preprocess
from kibinet.system.files import write_files
from tests.support.frames import SPY, picture_model, random_frame, run_here
from tests.support.models.toy_models import red_finder, save_with_finder
from tests.support.native import run_native
from tests.support.shared import shared

SOFT = Preprocess(34, 34, "grey", "height", contrast="soft", local_sigma=2, integer=True)
COLOUR = Preprocess(24, 32, "rgb", "pad", contrast="signed", integer=True)
REAL = Preprocess(16, 16, "grey", "height", contrast="local", local_sigma=2)
HERE = Options("c")

MISUSE = r"""
#include <stdio.h>
#include "model.h"
static int fail_late(void *left, uint8_t *to, size_t count)
{
    while (count--)
        *to++ = 7;
    return --*(int *)left > 0 ? 0 : *(int *)left == 0 ? 42 : (puts("read again"), 1);
}
static void attempt(int reads, uint16_t width, uint16_t height, model_pixels pixels)
{
    model_answer answer = {9, 9, true};
    int status = model_classify_stream(fail_late, &reads, width, height, pixels, &answer);
    printf("%d %d %d %d\n", status, answer.index, answer.percent, answer.accepted);
}
int main(void)
{
    attempt(0, 0, 9, 0), attempt(0, 9, 0, 0), attempt(0, 9, 9, 4);
    attempt(0, MODEL_LARGEST_SIDE + 1, 1, 0);
    attempt(1, 50, 50, 0), attempt(30, 50, 50, 0), attempt(50, 50, 50, 0), attempt(45, 40, 50, 0);
    return model_classify(NULL, 0, 0, MODEL_GREY).accepted;
}
"""

NAMES = r"""
#include <stdio.h>
#include "model.h"
int main(void)
{
    char name[MODEL_LABEL_BYTES];
    for (uint16_t index = 0; index < 5; index++)
        printf("%s|", model_label(index, name));
}
"""


def on(board, **options):
    return Options(best_target(BOARDS[board]), BOARDS[board], **options)


@pytest.mark.parametrize("spec", [replace(SOFT, height=4, width=4), REAL], ids=["integer", "real"])
def test_a_bad_frame_or_a_failed_read_is_no_answer(spec):
    program = compile_chain(picture_model(spec, background=2), HERE)
    lines = run_native(program.files, main=MISUSE).decode().splitlines()
    assert lines == ["-1 2 0 0"] * 4 + ["42 2 0 0"] * 4


def test_names_and_terms_stay_text():
    terms = 'CC BY-SA, https://example.org/a */ #error "x" /* ??/\n\\\n\u202e Größe '
    terms += "lengthy " * 60
    model = picture_model(SOFT, labels=('Größe "%d" */', ""), terms=terms)
    program = compile_chain(model, HERE)
    assert run_native(program.files, main=NAMES).decode() == 'Größe "%d" */||2|||'
    header = program.files["model.h"]
    assert "CC BY-SA, https://example.org/a" in header
    assert header.count("lengthy") == 60
    assert "MODEL_INPUT_WIDTH 34" in header
    assert "does NOT take a camera's pixels" in header


def test_each_channels_scaling_is_applied():
    spec, scaling = Preprocess(4, 4), (Linear(2, -1), Linear(-1, 0.5), Linear(0.5, 0))
    model = picture_model(spec, scaling=scaling)
    frame = random_frame(np.random.default_rng(1), 4, 4, Pixels.RGB888)
    (result,) = run_here(compile_chain(model, HERE), [frame], SPY)
    wanted = np.rint(scaled(preprocess(frame.data, spec), scaling) * 128).clip(-128, 127)
    assert result[: -ANSWER.size].view(np.int8).tolist() == wanted.reshape(-1).tolist()


def test_a_model_with_state_starts_each_frame_afresh():
    model = load_model(shared("models/zoo/tflm__trained_lstm_int8.tflite"))
    model = model.with_card(Card("digits", Picture(Preprocess(28, 28, "grey")), Classes()))
    frame = Frame.of(draw_hand(3, 28), Pixels.GREY)
    first, second = run_here(compile_chain(model, HERE), [frame, frame])
    assert first.tolist() == second.tolist()


def test_a_finder_alone_gives_its_box():
    main = """#include <stdio.h>
    #include "model.h"
    int main(void) {
        static uint8_t frame[60][80][3];
        model_box box;
        for (int y = 20; y < 30; y++) for (int x = 50; x < 60; x++) frame[y][x][0] = 255;
        model_find((const uint8_t *)frame, 80, 60, MODEL_RGB888, &box);
        fwrite(&box, sizeof box, 1, stdout);
    }"""
    program = compile_chain(red_finder(), HERE)
    assert struct.unpack("4i", run_native(program.files, main=main)) == (45, 15, 65, 35)


def test_what_has_no_room_is_left_out_and_said(tmp_path):
    large = red_finder(60, 400)
    model = load_model(save_with_finder(picture_model(SOFT), tmp_path, large))
    whole = compile_chain(model, on("pico"))
    assert (whole.frames.finder, whole.notes) == ("red.tflite", ())
    assert "model_finder_arena model_arena" in whole.files["model_finder.c"]
    for each, board, need in (
        (model, "blue-pill", "more bytes of RAM"),
        (model, "uno", "more bytes of RAM"),
        (load_model("asl"), "uno", "a larger board"),
    ):
        program = compile_chain(each, on(board))
        assert program.frames.finder is None
        assert re.fullmatch(f"The finder is left out.*{need}.", *program.notes)
    cramped = compile_chain(picture_model(replace(REAL, height=32, width=32)), on("uno"))
    assert cramped.frames is None
    assert "There is no model_classify: the preprocessing needs" in cramped.files["model.h"]
    assert "MODEL_TAKES_FRAMES 0" in cramped.files["model.h"]

    model = model.with_card(replace(model.card, front_end=Picture(SOFT, "red.tflite")))
    with pytest.raises(KibinetError, match=r"red\.tflite, is not beside it"):
        compile_chain(model, on("pico"))
    assert compile_chain(model, on("pico", find=False)).frames.finder is None


@pytest.mark.parametrize("spec", [SOFT, REAL], ids=["integer", "real"])
def test_it_needs_no_heap_and_no_floating_point(spec, tmp_path):
    write_files(tmp_path, compile_chain(picture_model(spec), on("pico")).files)
    command = "arm-none-eabi-gcc -mcpu=cortex-m0plus -Os -c model_frame.c"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    needed = subprocess.check_output(["arm-none-eabi-nm", "-uj", Path(tmp_path, "model_frame.o")])
    allowed = r"model_run_stream|mem(cpy|set)|__aeabi_(u?[il]div(mod)?|lmul)|__gnu_thumb1_\w+"
    assert [name for name in needed.decode().split() if not re.fullmatch(allowed, name)] == []


@pytest.mark.parametrize("board", ["mega2560", "pico"])
@pytest.mark.parametrize("spec", [SOFT, COLOUR, REAL], ids=["soft", "colour", "real"])
def test_the_figures_cover_what_is_measured_and_a_plain_run_pays_nothing(spec, board):
    program = compile_chain(picture_model(spec), on(board))
    processor, values = BOARDS[board].processor, bytes(program.graph.inputs[0].tensor.size)
    rng = np.random.default_rng(0)
    if board == "pico":
        frame = random_frame(rng, 320, 240, Pixels.RGB565, streamed=False)
        plain = run_on_core(program.files, processor, values)
        plain = replace(plain, static_bytes=plain.static_bytes - len(values))
    else:
        frame = random_frame(rng, 160, 120, Pixels.GREY)
        plain = run_on_avr(program.files, processor.name, values)
    framed, said = run_frames(program, [frame], ANSWER.size), program.frames
    assert plain.static_bytes <= program.ram_bytes
    flash = framed.flash_bytes - plain.flash_bytes
    assert 1000 < flash <= said.flash_bytes - program.flash_bytes < 1.5 * flash
    ram = framed.static_bytes + framed.stack_bytes - plain.static_bytes - plain.stack_bytes
    assert ram <= said.ram_bytes - program.ram_bytes < 1.15 * ram
    assert said.cycles - program.cycles == pytest.approx(framed.cycles - plain.cycles, rel=0.2)


def test_a_regression_gives_real_numbers():
    model, image = load_model("steering"), np.tile(draw_hand(5, 160), (1, 2, 1))
    runner, program = HostRunner(model), compile_chain(model, HERE)
    one = int(re.search(r"MODEL_ONE (\d+)", program.files["model.h"])[1])
    results = run_here(program, [Frame.of(image, Pixels.RGB888, each) for each in (True, False)])
    (wanted,) = runner.dequantise(runner.run(runner.prepare(image)))
    assert abs(wanted) > 0.05
    assert results.view(np.int32)[:, 0] / one == pytest.approx([wanted] * 2, abs=0.02)
