"""Tiny models whose answers a test can choose."""

from dataclasses import replace
from functools import cache

import numpy as np

from kibinet.frontends import Picture
from kibinet.heads import Boxes, Classes
from kibinet.heads.grid import OUTPUTS
from kibinet.model.card import Card
from kibinet.model.file import with_finder
from kibinet.preprocess import Preprocess
from tests.support.models.tflite import Writer

SIGN_LABELS = (*"012345", "none")


@cache
def stripe_model(labels=SIGN_LABELS, app="simon", background=6, threshold=0.6):
    """Takes a picture with a stripe for each class, and favours the brightest."""
    count = len(labels)
    writer = Writer()
    picture = writer.input((1, 1, count, 1), 1 / 255, -128)
    weights = writer.constant(np.eye(count) * 127, 8 / 127)
    logits = writer.tensor((1, count), 8 / 255, -128)
    writer.operator("FULLY_CONNECTED", [picture, weights, None], logits)
    output = writer.operator("SOFTMAX", [logits], writer.tensor((1, count), 1 / 256, -128), beta=1)
    spec = Preprocess(1, count, "grey", "stretch")
    card = Card("stripes", Picture(spec), Classes(labels, background, threshold=threshold), app)
    return writer.finish(output, name="stripes.tflite").with_card(card)


def stripes(*bright, count=7):
    """A picture for `stripe_model`. With several bright stripes, or none, it is unsure."""
    picture = np.zeros((8, count * 4, 3), np.uint8)
    for index in bright:
        picture[:, index * 4 : index * 4 + 4] = 255
    return picture


@cache
def red_finder(rows=6, columns=8, reach=1.0):
    """Its heat is a cell's red less its blue, and its boxes reach that many cells each way."""
    writer = Writer()
    picture = writer.input((1, rows, columns, 3), 1 / 128)
    weights = np.zeros((len(OUTPUTS), 1, 1, 3))
    weights[0] = 64, 0, -64
    biases = np.array([-0.5, *[reach] * 4]) * 128 * 64
    constants = writer.constant(weights, 1 / 64), writer.constant(biases, 2**-13, dtype="int32")
    output = writer.tensor((1, rows, columns, len(OUTPUTS)), 1 / 32, -20)
    writer.operator("CONV_2D", [picture, *constants], output, strideW=1, strideH=1)
    spec = Preprocess(rows, columns, "rgb", "pad", contrast="signed", integer=True)
    card = Card("finder", Picture(spec), Boxes(threshold=0.5))
    return writer.finish(output, name="red.tflite").with_card(card)


@cache
def colour_detector(rows=12, columns=16, labels=("green", "blue"), max_boxes=6):
    """A cell's confidence is its red. Green or blue names the class, and green widens the box."""
    writer, head = Writer(), Boxes(labels, 0.6, max_boxes)
    picture = writer.input((1, rows, columns, 3), 1 / 128)
    edges = [[0, 32, 0], [0, 0, 0]] * 2
    weights = np.array([[64, 0, 0], *edges, [0, 64, 0], [0, 0, 64]])[: len(head.cell_values)]
    biases = np.array([0, 1.5, 1, 1.5, 1, 0, 0])[: len(weights)] * 128 * 64
    constants = (
        writer.constant(weights.reshape(-1, 1, 1, 3), 1 / 64),
        writer.constant(biases, 2**-13, dtype="int32"),
    )
    output = writer.tensor((1, rows, columns, len(weights)), 1 / 32, -20)
    writer.operator("CONV_2D", [picture, *constants], output, strideW=1, strideH=1)
    spec = Preprocess(rows, columns, "rgb", "pad", contrast="signed", integer=True)
    card = Card("detector", Picture(spec), head)
    return writer.finish(output, name="colours.tflite").with_card(card)


def save_with_finder(model, folder, finder=None):
    """Write the model with a finder inside, and return its path."""
    picture = with_finder(model.card.front_end, finder or red_finder())
    path = folder / model.name
    path.write_bytes(model.with_card(replace(model.card, front_end=picture)).data)
    return path


@cache
def mixing_model(inputs=300, outputs=16):
    """One dense layer with no softmax, so that a damaged input shows in the output."""
    writer = Writer()
    source = writer.input((1, inputs), 1.0)
    # Past four bits, so that each takes a byte.
    weights = writer.constant(4 * np.random.default_rng(0).integers(-3, 4, (outputs, inputs)), 0.25)
    output = writer.tensor((1, outputs), 3.0 * inputs**0.5)
    return writer.finish(writer.operator("FULLY_CONNECTED", [source, weights, None], output))
