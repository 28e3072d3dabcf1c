"""A card for a model from elsewhere, from what its file shows and what its user says."""

import logging
import math
from dataclasses import replace

from convert.containers.labels import given_labels, parse_labels
from convert.quantise.classifier import class_count, with_own_head
from convert.quantise.float_model.operators import needs_quantising
from convert.quantise.pixels import check_pixels, shown_pixels
from convert.read.source import Source
from convert.samples.pictures import picture_layout, suggests_picture
from kibinet.errors import KibinetError
from kibinet.frontends import FRONT_ENDS, Motion, TensorInput
from kibinet.frontends.sound.spectrogram import Spectrogram
from kibinet.model.card import MAX_CHANNELS, Card
from kibinet.model.overrides import PIXEL_RANGES, Overrides, Pixels


def make_card(
    source: Source,
    stored: Card | None,
    overrides: Overrides,
    labels_file: bytes = b"",
    found_pixels: Pixels | None = None,
) -> Card | None:
    """Overrides come before a stored card, and that before what was found with the file."""
    if not source.inputs or not source.outputs:
        return stored
    card = stored or Card()
    classes, outputs = class_count(source), source.outputs[0].size
    may_add_class = overrides.pixels or needs_quantising(source)  # to a single sigmoid
    if labels := given_labels(overrides.labels):
        if len(labels) not in (classes, outputs, *source.outputs[0].shape[-1:]):
            raise KibinetError(
                f"it has {outputs:,} outputs, but --labels names {len(labels):,}. "
                "Name each one, in order."
            )
        card = card.with_head(labels=labels)
    elif not card.labels and (found := parse_labels(labels_file)):
        if len(found) == (classes if may_add_class else outputs):
            card = card.with_head(labels=found)
        elif classes:  # it may be another model's, in the same folder
            logging.getLogger("kibinet").warning(
                f"labels.txt was not used: it has {len(found):,} names for {outputs:,} outputs. "
                "Correct it, or give --labels."
            )

    port = source.inputs[0]
    layout = picture_layout(port.shape)
    describable = len(source.inputs) == 1 or (overrides.pixels and needs_quantising(source))
    if overrides.pixels and not (layout and describable):
        raise KibinetError(
            f"its input, of shape {port.shape}, is not one picture. "
            "Leave out --pixels; --scale says what training did to other values."
        )
    if overrides.front_end:
        card = replace(card, front_end=_sound_front_end(source, overrides))
    if overrides.columns and isinstance(card.front_end, Motion):
        card = replace(card, front_end=_with_columns(card.front_end, overrides.columns))
    pixels = overrides.pixels
    if not pixels and isinstance(card.front_end, TensorInput) and suggests_picture(port.shape):
        pixels = found_pixels or shown_pixels(source)
    if pixels and layout and describable:
        if (spec := card.preprocess) is None:
            card = replace(card, front_end=layout.front_end(pixels))
        elif spec.contrast != pixels:
            card = card.with_preprocess(replace(spec, contrast=pixels, integer=False))

    if scaling := overrides.scale:
        if len(source.inputs) > 1 or port.size % len(scaling) or len(scaling) > MAX_CHANNELS:
            raise KibinetError(
                f"--scale has {len(scaling)} expressions, which do not suit its input. It is for a "
                f"model with one input: give one, or one for each of up to {MAX_CHANNELS} columns."
            )
        if card.scaling != card.float_scaling and card.float_scaling != scaling:
            raise KibinetError("its card already scales its input. Leave out --scale.")
        card = replace(card, scaling=card.scaling if card.float_scaling == scaling else scaling)
        card = replace(card, float_scaling=scaling)
    contrast = card.preprocess and card.preprocess.contrast
    if (overrides.pixels or overrides.scale) and contrast in PIXEL_RANGES:
        check_pixels(source, contrast, card.scaling)
    return None if card == Card() else with_own_head(card, source)


def _sound_front_end(source: Source, overrides: Overrides) -> Spectrogram:
    kind = next(each for each in FRONT_ENDS if each.kind == overrides.front_end)
    assert issubclass(kind, Spectrogram)
    front_end, shapes = kind(), [operand.shape for operand in source.inputs]
    if overrides.pixels:
        raise KibinetError("Give only one of --pixels and --front-end.")
    sides = [[side for side in shape if side > 1] for shape in shapes]
    wanted = [front_end.frames, front_end.features]
    if sides not in ([wanted], [[math.prod(wanted)]]):
        raise KibinetError(
            f"its input has the shape {', '.join(map(str, shapes))}, but {kind.kind} gives "
            f"{wanted[0]} rows of {wanted[1]} features. Give the front end that it was trained on."
        )
    return front_end


def _with_columns(front_end: Motion, columns: tuple[str, ...]) -> Motion:
    """For files whose headings are not those of the training files."""
    names = tuple(name.strip() for each in columns for name in each.split(","))
    if len(names) != len(front_end.channels):
        raise KibinetError(
            f"it takes the columns {', '.join(front_end.channels)}, but --columns names "
            f"{len(names)}. Name one for each, in that order."
        )
    return replace(front_end, channels=names)
