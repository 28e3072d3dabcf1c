"""Frames for the generated preprocessing, and what the Python makes of them."""

import struct

import numpy as np

from bench.frames import MAIN, Frame, Pixels
from kibinet.frontends import Picture
from kibinet.heads import Classes
from kibinet.model.card import Card
from tests.support.models.tflite import Writer
from tests.support.native import run_native

SPY = ("-DSPY", "-Wl,--wrap=model_run_stream")
DEPTHS = {Pixels.GREY: 1, Pixels.RGB888: 3, Pixels.RGB565: 2, Pixels.YUYV: 2}
BOX = struct.Struct("<4i")


def picture_model(
    spec, scale=1 / 128, zero_point=0, *, flat=False, finder=None, scaling=(), terms="", **head
):
    """A classifier of each channel's greatest value or, if `flat`, of one row of all values."""
    writer = Writer()
    shape = (1, int(np.prod(spec.shape))) if flat else (1, *spec.shape)
    values = writer.input(shape, scale, zero_point)
    if not flat:
        pooled = writer.tensor((1, 1, 1, shape[-1]), scale, zero_point)
        size = {"filterHeight": spec.height, "filterWidth": spec.width, "strideH": 1, "strideW": 1}
        values = writer.operator("MAX_POOL_2D", [values], pooled, padding=1, **size)
    weights = writer.constant(np.random.default_rng(0).integers(-9, 10, (3, values.size)), 0.05)
    logits = writer.operator(
        "FULLY_CONNECTED", [values, weights, None], writer.tensor((1, 3), 0.05)
    )
    output = writer.operator("SOFTMAX", [logits], writer.tensor((1, 3), 1 / 256, -128), beta=1)
    return writer.finish(output).with_card(
        Card("test", Picture(spec, finder), Classes(**head), terms=terms, scaling=scaling)
    )


def random_frame(rng, width, height, pixels, streamed=True):
    """Noise, or blots of black and white, which reach the ends of every range."""
    data = rng.integers(0, 256, (height, width, DEPTHS[pixels]), np.uint8)
    if rng.random() < 0.3:
        side = int(rng.integers(1, max(width, height) + 1))
        blots = rng.choice(np.uint8([0, 255]), (height // side + 1, width // side + 1, 1))
        data[:] = blots[np.arange(height) // side][:, np.arange(width) // side]
    return Frame(data, pixels, streamed)


def as_rgb(frame, grey=False):
    """What each kind of pixels means. An integer card of `grey` takes YUYV's Y as it is."""
    data = frame.data.astype(int)
    if frame.pixels is Pixels.GREY or (frame.pixels is Pixels.YUYV and grey):
        data = data[..., [0, 0, 0]]
    elif frame.pixels is Pixels.RGB565:
        word = data[..., 0] << 8 | data[..., 1]
        red, green, blue = word >> 11, word >> 5 & 63, word & 31
        data = np.dstack([red << 3 | red >> 2, green << 2 | green >> 4, blue << 3 | blue >> 2])
    elif frame.pixels is Pixels.YUYV:
        paired = data.shape[1] // 2 * 2
        u, v = np.zeros((2, *data.shape[:2]), int)
        u[:, :paired], v[:, :paired] = (data[:, at:paired:2, 1].repeat(2, 1) - 128 for at in (0, 1))
        data = data[..., :1] + (np.dstack([179 * v, -44 * u - 91 * v, 227 * u]) + 64 >> 7)
    return data.clip(0, 255).astype(np.uint8)


def run_here(program, frames, flags=()):
    """Under the sanitisers. Returns each frame's bytes of results."""
    results = run_native(program.files, b"".join(map(bytes, frames)), MAIN.read_text(), flags)
    return np.frombuffer(results, np.uint8).reshape(len(frames), -1)
