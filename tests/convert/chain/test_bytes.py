"""The generated preprocessing against the Python."""

from dataclasses import replace

import numpy as np
import pytest

from bench.frames import ANSWER, REWIND, Frame, Pixels, run_frames
from convert.compiler import compile_chain
from convert.program import Options
from host.inference.runner import HostRunner
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess
from tests.support.frames import BOX, SPY, as_rgb, picture_model, random_frame, run_here
from tests.support.models.toy_models import red_finder, save_with_finder

FITS = ("crop", "pad", "height", "stretch")
REGIONS = (0, 1, 0, 1), (1 / 16, 15 / 16, 1 / 16, 15 / 16), (0.25, 0.7, 0.1, 0.5)
HERE = Options("c")


def integer_model(seed, **card):
    """Sixteen seeds in a row have every fit, colour and contrast together."""
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 25, 2).tolist()
    spec = Preprocess(
        height,
        height if seed % 3 == 0 else width,
        colour=("grey", "rgb")[seed // 4 % 2],
        fit=FITS[seed % 4],
        contrast=("soft", "signed")[seed // 8 % 2],
        local_sigma=1 + seed % 7,
        integer=True,
        region=REGIONS[seed // 2 % 3],
        margin=int(rng.integers(50, 250)),
    )
    scale, zero_point = (0.011, -9) if seed % 5 == 4 else (1 / 128, 0)
    return picture_model(spec, scale, zero_point, flat=seed % 6 == 5, threshold=0.45, **card)


def frames_for(spec, seed, count, longest, streamed=None):
    """From one pixel up, with the input's own size and its neighbours among them."""
    rng = np.random.default_rng(seed)
    sizes = [(1, 1), (spec.width, spec.height), (spec.width + 1, 2 * spec.height), (longest, 1)]
    sizes += [(2, longest), (longest, longest)]
    sizes += np.exp(rng.uniform(0, np.log(longest), (count, 2))).astype(int).tolist()
    return [
        random_frame(rng, *size, Pixels(rng.integers(4)), streamed or bool(rng.integers(2)))
        for size in sizes
    ]


def with_red_patches(frames, seed):
    for frame in frames[::2]:  # a patch that is red in every kind of pixels
        height, width = frame.data.shape[:2]
        top, left = seed * 7 % height, seed * 11 % width
        patch = frame.data[top : top + height // 2 + 1, left : left + width // 2 + 1]
        patch[:] = Frame.of(
            np.full((*patch.shape[:2], 3), (255, 0, 0), np.uint8), frame.pixels
        ).data
    return frames


def expected(runner, frame):
    """The network's input, the answer, and the box where there is a finder."""
    spec = runner.preprocess
    box = None if frame.streamed and frame.copies == 1 else runner.find(as_rgb(frame))
    values = runner.prepare_box(as_rgb(frame, grey=spec.colour == "grey"), box)
    decision = runner.card.decide(runner.run(values))
    answer = ANSWER.pack(decision.index, int(decision.confidence * 100 + 0.5), decision.accepted)
    return values.tobytes() + answer + (BOX.pack(*box or (0, 0, 0, 0)) if runner.finder else b"")


def assert_equal(model, frames, results):
    runner = HostRunner(model)
    for frame, result in zip(frames, results, strict=True):
        assert bytes(result) == expected(runner, frame), (frame.data.shape, frame.pixels)


@pytest.mark.parametrize("seed", range(16))
def test_equal_under_the_sanitisers(seed):
    model = integer_model(seed, background=seed % 3 or None)
    frames = frames_for(model.card.preprocess, seed, 40, 400)
    assert_equal(model, frames, run_here(compile_chain(model, HERE), frames, SPY))


@pytest.mark.parametrize("size", [(19, 15), (9, 2), (8, 8), (5, 12)])
def test_a_squeezed_picture_is_equal(size):
    spec = Preprocess(*size, "grey", "squeeze", contrast="signed", integer=True)
    model, frames = picture_model(spec, threshold=0.45), frames_for(spec, 0, 40, 400)
    assert_equal(model, frames, run_here(compile_chain(model, HERE), frames, SPY))


@pytest.mark.parametrize(
    ("seed", "board"),
    [(seed, "mega2560") for seed in (0, 1, 2, 4, 5, 7, 9, 14)] + [(6, "pico"), (3, "esp32-c3")],
)
def test_equal_on_a_chip(seed, board):
    model = integer_model(seed)
    program = compile_chain(model, Options("avr" if "mega" in board else "c", BOARDS[board]))
    frames = frames_for(model.card.preprocess, seed, 8, 110, streamed=True)
    size = program.graph.inputs[0].tensor.size + ANSWER.size
    results = np.frombuffer(run_frames(program, frames, size, SPY).outputs, np.uint8)
    assert_equal(model, frames, results.reshape(-1, size))


@pytest.mark.parametrize("target", ["avr", "c"])
@pytest.mark.parametrize("seed", [0, 13])
def test_equal_where_it_borrows_the_networks_arena(seed, target):
    model = integer_model(seed)
    program = compile_chain(model, Options(target, BOARDS["uno"]))
    while "model_arena" not in program.files["model_frame.c"]:
        program = compile_chain(model, replace(program.options, ram=program.frames.ram_bytes - 1))
    frames = frames_for(model.card.preprocess, seed, 3, 60, streamed=True)
    size = program.graph.inputs[0].tensor.size + ANSWER.size
    results = np.frombuffer(run_frames(program, frames, size, SPY).outputs, np.uint8)
    assert_equal(model, frames, results.reshape(-1, size))


def test_an_avr_holds_the_sums_of_its_largest_frame():
    model = picture_model(Preprocess(1, 1, "grey", contrast="signed", integer=True))
    program = compile_chain(model, Options("avr", BOARDS["uno"]))
    assert "MODEL_LARGEST_SIDE 253u" in program.files["model.h"]
    sides = 16, 17, 253  # 16 squared is the last cell that a reciprocal divides
    frames = [Frame(np.full((side, side, 1), 255, np.uint8), Pixels.GREY) for side in sides]
    results = np.frombuffer(run_frames(program, frames, 5, SPY).outputs, np.uint8)
    assert_equal(model, frames, results.reshape(-1, 5))


@pytest.mark.parametrize("seed", [0, 3, 5, 14])
def test_the_finders_box_and_its_crop_are_equal(seed, tmp_path):
    finder = red_finder(4 + seed % 3, 7, reach=0.3 + seed % 4 / 2)
    model = load_model(save_with_finder(integer_model(seed), tmp_path, finder))
    frames = with_red_patches(frames_for(model.card.preprocess, seed, 60, 200), seed)
    results = run_here(compile_chain(model, HERE), frames, SPY)
    assert_equal(model, frames, results)
    assert results[:, -BOX.size :].any(axis=1).sum() > 5


@pytest.mark.parametrize(
    ("seed", "board"), [(0, "uno"), (3, "uno"), (14, "mega2560"), (5, None), (14, None)]
)
def test_a_frame_that_is_read_twice_gives_the_finders_crop(seed, board, tmp_path):
    finder = red_finder(4 + seed % 3, 7, reach=0.3 + seed % 4 / 2)
    model = load_model(save_with_finder(integer_model(seed), tmp_path, finder))
    frames = with_red_patches(frames_for(model.card.preprocess, seed, 10, 70, streamed=True), seed)
    frames, runner = [replace(frame, copies=2) for frame in frames], HostRunner(model, exact=True)
    if board:
        program = compile_chain(model, Options("avr", BOARDS[board]))
        measured = run_frames(program, frames, 0, [REWIND, *SPY])
        results = np.frombuffer(measured.outputs, np.uint8).reshape(len(frames), -1)
    else:
        results = run_here(compile_chain(model, HERE), frames, [REWIND, *SPY])
    wanted = [expected(runner, frame) for frame in frames]
    assert sum(any(each[-BOX.size :]) for each in wanted) > 2
    assert [bytes(each[: -BOX.size]) for each in results] == [each[: -BOX.size] for each in wanted]


def test_a_finder_and_its_reader_are_equal_on_an_esp32_s3(tmp_path):
    model = load_model(save_with_finder(integer_model(0), tmp_path, red_finder(4, 7)))
    image = np.zeros((30, 40, 3), np.uint8)
    image[5:20, 10:30, 0] = 255
    frame = Frame.of(image, Pixels.RGB888, streamed=False)
    program = compile_chain(model, Options("xtensa", BOARDS["esp32-s3"]))
    wanted = expected(HostRunner(model), frame)
    assert any(wanted[-BOX.size :])
    assert run_frames(program, [frame], len(wanted), SPY).outputs == wanted


REAL_CARDS = [
    Preprocess(12, 12, contrast="unit"),
    Preprocess(9, 14, "rgb", "pad", contrast="signed"),
    Preprocess(10, 8, "saturation", "stretch", contrast="unit"),
    Preprocess(16, 16, "rgb", "crop", contrast="standard"),
    Preprocess(12, 20, "grey", "pad", (0.3, 0.9, 0.2, 0.7), contrast="local", local_sigma=3),
    Preprocess(11, 25, "yuv", "stretch", (0.4, 0.825, 0, 1), blur=3, contrast="local"),
    Preprocess(17, 17, "grey", "height", contrast="even", local_sigma=2.5),
    Preprocess(14, 14, "grey", "crop", contrast="soft", local_sigma=2),
    Preprocess(15, 11, "grey", "squeeze", contrast="signed"),
]


@pytest.mark.parametrize("spec", REAL_CARDS, ids=lambda spec: f"{spec.colour}-{spec.contrast}")
def test_a_card_in_real_numbers_comes_close(spec):
    scale = 6 / 255 if spec.contrast in ("standard", "local", "even") else 1 / 127
    model = picture_model(spec, scale, -1)
    runner, program, hand = HostRunner(model), compile_chain(model, HERE), draw_hand(3, 128)
    sizes = (128, 128), (128, 91), (64, 120), (50, 50), (7, 9)
    frames = [Frame.of(hand[-h:, -w:].copy(), Pixels.RGB888) for h, w in sizes]
    odd = frames_for(spec, 0, 20, 300)  # these must only keep within their memory
    for frame, result in zip(frames, run_here(program, frames + odd, SPY), strict=False):
        wanted = runner.prepare(frame.data).reshape(-1).astype(int)
        errors = np.abs(result[: -ANSWER.size].view(np.int8) - wanted)
        assert errors.mean() < 1, (frame.data.shape, errors.max())
