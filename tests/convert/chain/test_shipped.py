"""The shipped models from a frame, with real pictures."""

from dataclasses import replace

import numpy as np
import pytest

from bench.frames import ANSWER, Frame, Pixels, run_frames
from convert.compiler import compile_chain
from convert.program import Options
from convert.targets import best_target
from host.inference.runner import HostRunner
from kibinet.datasets.images import SUFFIXES, read_image
from kibinet.finder import is_finder
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model, shipped_names
from tests.support.frames import BOX, as_rgb, run_here
from tests.support.shared import shared

CLASSIFIERS = [
    name
    for name in shipped_names()
    if (card := load_model(name).card).task != "steering" and not is_finder(card)
    if len(card.labels) > 1
]
QUICK = ("-O1", "-fno-sanitize=all")


def pictures(folder, count):
    paths = sorted(x for x in shared(folder).rglob("[!.]*") if x.suffix.lower() in SUFFIXES)
    return [read_image(path) for path in paths[:: max(1, len(paths) // count)]]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_model_classify_agrees_with_the_computer(name):
    if name.startswith("traffic"):
        images = pictures("data/traffic/test-fifth", 200)
    else:
        images = pictures("data/hands/strangers", 150) + pictures("data/hands/rooms", 40)
    runner = HostRunner(load_model(name))
    frames = [Frame.of(image, Pixels.RGB888, streamed=False) for image in images]
    results = run_here(compile_chain(runner.model, Options("c")), frames, QUICK)
    agreed = []
    for image, result in zip(images, results, strict=True):
        index, _, accepted = ANSWER.unpack(result[: ANSWER.size])
        decision = runner.card.decide(runner.run(runner.prepare(image)))
        agreed.append((index, accepted) == (decision.index, decision.accepted))
    assert np.mean(agreed) >= 0.98


def test_the_finder_and_asl_run_on_a_pico_in_one_arena():
    pico, runner = BOARDS["pico"], HostRunner(load_model("asl"))
    options = Options(best_target(pico), pico, library=True)
    smallest = replace(options, least_ram=True)
    program, least = (compile_chain(runner.model, each) for each in (options, smallest))
    image = pictures("data/hands/rooms/5", 1)[0]
    frame = Frame.of(image[:480:2, :640:2].copy(), Pixels.RGB565, streamed=False)
    measured = run_frames(program, [frame], ANSWER.size + BOX.size)
    assert BOX.unpack(measured.outputs[ANSWER.size :]) == pytest.approx(
        runner.find(as_rgb(frame)), abs=2
    )
    assert measured.static_bytes + measured.stack_bytes <= program.frames.ram_bytes
    assert program.frames.ram_bytes <= options.spare_ram and least.frames.ram_bytes < 20_000
    assert measured.flash_bytes <= program.frames.flash_bytes
