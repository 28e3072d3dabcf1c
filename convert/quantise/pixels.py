"""The range of pixels that a model takes, where its own file shows it. It is never guessed."""

import re

import numpy as np

from convert.quantise.channels import leading_scaling
from convert.quantise.int8.operators import int8_range
from convert.read.source import Operand, Source
from kibinet.errors import KibinetError
from kibinet.model.linear import Linear, Scaling
from kibinet.model.overrides import PIXEL_RANGES, Pixels

# Teachable Machine's name for its head. Its picture models all take -1 to 1.
TEACHABLE_HEAD = re.compile(r"\bdense_Dense\d+\b")
TEACHABLE_SHAPES = ((1, 224, 224, 3), (1, 96, 96, 1))
BYTE_GAIN = 1 / 32  # a first layer that shrinks its input so much would leave nothing of 0 to 1
MISMATCH = 16  # times too wide or too narrow for an 8-bit input
USUAL_RANGES = ((0, 1), (-1, 1), (-0.5, 0.5))  # what a first layer turns pixels into


def shown_pixels(source: Source) -> Pixels | None:
    """By the input's own scale, the model's maker, or its first layer."""
    port = source.inputs[0]
    if quantised := _quantised_input(source):
        return _covered(quantised)
    readers = source.readers[port]
    if "uint8" in (port.dtype, *(x.output.dtype for x in readers if x.kind == "CAST")):
        return "byte"
    names = (each.name for operator in source.operators for each in operator.inputs)
    if port.shape in TEACHABLE_SHAPES and any(map(TEACHABLE_HEAD.search, names)):
        return "signed"
    return proven_by(leading_scaling(source)[0])


def check_pixels(source: Source, pixels: Pixels, scaling: Scaling) -> None:
    """Refuse pixels that an 8-bit input was not made for."""
    if not (port := _quantised_input(source)):
        return
    ends = [np.multiply(PIXEL_RANGES[pixels], a) + b for a, b in scaling or [Linear()]]
    if not 1 / MISMATCH < np.ptp(ends) / (255 * port.scale) < MISMATCH:
        least, greatest = int8_range(port)
        raise KibinetError(
            f"its input takes {least:.4g} to {greatest:.4g}, but pixels would run from "
            f"{np.min(ends):.4g} to {np.max(ends):.4g}. Check --pixels and --scale."
        )
    if not scaling and (covered := _covered(port)) not in (None, pixels):
        black, white = PIXEL_RANGES[covered or pixels]
        raise KibinetError(
            f"its input takes pixels from {black} to {white}, which is --pixels {covered}. "
            f"If training really used --pixels {pixels}, add --scale x to say so."
        )


def proven_by(first_layer: Scaling) -> Pixels | None:
    if not first_layer:
        return None
    if all(abs(each.scale) <= BYTE_GAIN for each in first_layer):
        return "byte"
    for name, ends in PIXEL_RANGES.items():
        results = [np.multiply(ends, scale) + offset for scale, offset in first_layer]
        if any(np.allclose(results, usual, atol=0.01) for usual in USUAL_RANGES if usual != ends):
            return name
    return None


def _quantised_input(source: Source) -> Operand | None:
    """The input in 8 bits, which may follow a float one."""
    port = source.inputs[0]
    edges = (each.output for each in source.operators if each.inputs == (port,))
    quantised = port if port.dtype != "float32" else next(edges, port)
    return quantised if quantised.dtype in ("int8", "uint8") and quantised.scales.any() else None


def _covered(port: Operand) -> Pixels | None:
    """The pictures that calibrated it may have lacked the purest black and white."""
    least, greatest = int8_range(port)
    for name, (black, white) in PIXEL_RANGES.items():
        low, high = ((end - black) / (white - black) for end in (least, greatest))
        if -0.01 <= low <= 0.1 and 0.85 <= high <= 1.01:
            return name
    return None
