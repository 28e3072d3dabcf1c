"""Small models of sound and motion, and recordings to give them."""

import numpy as np

from convert.compiler import compile_chain
from convert.program import Options
from convert.targets import best_target
from kibinet.frontends import LogMel, Motion
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Events
from kibinet.model.card import Card
from tests.support.models.tflite import Writer

RATE = 16_000
SMALL_SOUND = LogMel(8000, 7168, 1792, frame=128, hop=128, bands=10, lowest=150, highest=3900)
TILT = Motion(50, 48, 12, ("ax", "ay", "az"), ((-2, 2), (-5, 5), (0.99, 1.01)), averaged=2)


def linear_model(front_end, weights, labels, **head):
    """A dense layer and a softmax. `weights` has a row for each class, of the input's shape."""
    writer, count = Writer(), len(labels)
    weights = np.reshape(weights, (count, -1))
    source = writer.input((1, weights.shape[1]), front_end.unit, front_end.zero)
    scale = 100 / 128 / np.abs(weights).sum(axis=1).max() / front_end.unit
    inputs = [
        source,
        writer.constant(weights, scale),
        writer.constant(np.zeros(count), scale * front_end.unit, dtype="int32"),
    ]
    logits = writer.operator("FULLY_CONNECTED", inputs, writer.tensor((1, count), 0.125, 0))
    output = writer.operator("SOFTMAX", [logits], writer.tensor((1, count), 1 / 256, -128), beta=1)
    card = Card("test", front_end, Events(tuple(labels), **head))
    return writer.finish(output).with_card(card)


def random_model(front_end):
    weights = np.random.default_rng(0).integers(-127, 128, (3, *front_end.shape))
    return linear_model(front_end, weights, ("a", "b", "c"))


def pitch_model(front_end=None):
    """It hears "low" in a beep of 500 Hz and "high" in one of 3 kHz, in the window's middle."""
    front_end = front_end or LogMel()
    weights = np.zeros((3, front_end.frames, front_end.features), int)
    middle = slice(front_end.frames // 4, -front_end.frames // 4)
    for row, hertz in (1, 500), (2, 3000):
        band = front_end.prepare(beep(hertz, rate=front_end.rate)).max(axis=0).argmax()
        weights[row, middle, band] = 100
    return linear_model(front_end, weights, ("quiet", "low", "high"), background=0, threshold=0.8)


def shake_model():
    """It sees "up" and "down" in the mean of the first channel."""
    weights = np.zeros((3, TILT.frames, TILT.features), int)
    weights[1, :, 0], weights[2, :, 0] = 100, -100
    labels = "idle", "up", "down"
    return linear_model(TILT, weights, labels, background=0, threshold=0.8, lasting=(1, 2))


def beep(hertz, seconds=0.3, rate=RATE, loudness=8000):
    count = round(seconds * rate)
    wave = np.sin(2 * np.pi * hertz * np.arange(count) / rate) * np.hanning(count) ** 0.2
    return np.rint(loudness * wave).astype(np.int16)


def timeline(seconds, sounds, rate=RATE):
    """Silence, with each sound from its time on."""
    samples = np.zeros(round(seconds * rate), np.int16)
    for start, sound in sounds.items():
        samples[round(start * rate) :][: len(sound)] = sound
    return samples


def program_for(model, board):
    return compile_chain(model, Options(best_target(BOARDS[board]), BOARDS[board], library=True))
