"""model_detect against the host, for a detector and for a classifier behind one."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from bench.frames import Pixels
from convert.compiler import compile_chain
from convert.program import Options
from host.inference.detection import Detector
from host.inference.runner import HostRunner
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import with_finder
from kibinet.preprocess import Preprocess
from tests.support.frames import as_rgb, picture_model, random_frame
from tests.support.models.toy_models import colour_detector
from tests.support.native import run_native

MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include "model.h"
int main(void)
{
    uint16_t head[4]; /* width, height, pixels, room */
    while (fread(head, sizeof head, 1, stdin)) {
        size_t size = (size_t)head[0] * head[1] * (head[2] == MODEL_RGB888 ? 3 : 2);
        uint8_t *frame = (uint8_t *)malloc(size);
        model_object *objects = (model_object *)malloc(head[3] * sizeof *objects);
        if (!fread(frame, size, 1, stdin))
            return 1;
        model_pixels pixels = (model_pixels)head[2];
        size_t count = model_detect(frame, head[0], head[1], pixels, objects, head[3]);
        for (model_object *at = objects; at != objects + count; at++)
            printf("%u %u %u %u %u %u,",
                at->left, at->top, at->right, at->bottom, at->index, at->percent);
#if MODEL_FINDS
        model_box box;
        model_answer answer = model_classify_box(frame, head[0], head[1], pixels, &box);
        printf("%d %d %d %d %u %u,",
            box.left, box.top, box.right, box.bottom, answer.index, answer.accepted);
#endif
        puts("");
        free(frame);
        free(objects);
    }
    return 0;
}
"""


def reader(background=2):
    spec = Preprocess(3, 4, contrast="signed", integer=True)
    model = picture_model(spec, flat=True, threshold=0.45, background=background)
    picture = with_finder(model.card.front_end, colour_detector(labels=("thing",)))
    return model.with_card(replace(model.card, front_end=picture))


MODELS = {
    "classes": colour_detector,
    "one class": lambda: colour_detector(labels=("thing",), max_boxes=40),
    "two rows": lambda: colour_detector(rows=2),
    "reader": reader,
    "reader with no background": lambda: reader(None),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_c_finds_what_the_host_finds(name, monkeypatch):
    # LiteRT may round a level differently, and kibinet's own interpreter never does.
    monkeypatch.setattr("host.inference.runner.can_run", lambda: False)
    model, rng = MODELS[name](), np.random.default_rng(0)
    kinds = [Pixels.RGB888, Pixels.RGB565] * 20
    frames = [random_frame(rng, *rng.integers(1, 60, 2).tolist(), kind) for kind in kinds]
    rooms = rng.choice([0, 2, 50, 50], len(frames)).tolist()
    given = b"".join(
        struct.pack("<4H", *frame.data.shape[1::-1], frame.pixels, room) + frame.data.tobytes()
        for frame, room in zip(frames, rooms, strict=True)
    )
    lines = run_native(compile_chain(model, Options("c")).files, given, MAIN).decode().splitlines()

    runner, total = HostRunner(model), 0
    for frame, room, line in zip(frames, rooms, lines, strict=True):
        image = as_rgb(frame)
        objects = Detector(runner).detect(image)[:room]
        wanted = [[*each.box, each.index, int(100 * each.confidence + 0.5)] for each in objects]
        if name.startswith("reader"):
            decision = runner.read(image, box := runner.find(image))
            wanted.append([*(box or (0, 0, 0, 0)), decision.index, decision.accepted])
        assert [list(map(int, part.split())) for part in line.split(",")[:-1]] == wanted
        total += len(objects)
    assert total > 10


def test_the_grid_is_never_whole_in_ram():
    model = colour_detector(rows=200, columns=100)
    program = compile_chain(model, Options("cortex-m", BOARDS["pico"], ram=30_000))
    assert program.frames.function == "model_detect"
    assert program.frames.ram_bytes < 200 * 100
