"""Quantise a user's float model on their data, or say why the result would be wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convert.quantise import channels
from convert.quantise.checks import INSIST, check_data, check_ranges, far_from_float, sign_of_harm
from convert.quantise.classifier import with_own_head
from convert.quantise.error_report import ErrorReport, measure_errors
from convert.quantise.float_accuracy import FloatAccuracy
from convert.quantise.float_model import plain_float
from convert.quantise.float_model.fused_lstm import FUSED
from convert.quantise.float_model.run import Example, FloatModel
from convert.quantise.four_bit_layers import describe_cost, with_four_bits
from convert.quantise.int8.calibrate import calibrate
from convert.quantise.int8.equalise import HEADROOM
from convert.quantise.int8.operators import int8_range
from convert.quantise.job import Job, examples_of, pixel_range
from convert.quantise.pixels import shown_pixels
from convert.quantise.selection import best_int8
from convert.read import read_source
from convert.read.fold import read_operators
from convert.read.source import Source
from convert.samples import Samples, named, read_inputs
from convert.write import write
from kibinet.datasets.tables.columns import NO_SCHEMA, Schema, channels_of
from kibinet.errors import KibinetError
from kibinet.frontends import TensorInput
from kibinet.model.card import MAX_CHANNELS, Card
from kibinet.model.file import Model
from kibinet.model.linear import chain, scaled
from kibinet.model.overrides import PIXEL_RANGES

SAMPLES = 100, 1000  # that are used of a large input and of a small one
INPUT_VALUES = 1 << 24  # over all samples
# A scale for each channel changes what `model_run` takes, so it is tried only where one scale for
# all loses much: past any of these pairs of unevenness and error.
WORTH_BALANCING = ((channels.UNEVEN, 0.05), (32, 0.02))


@dataclass(frozen=True)
class Quantised:
    model: Model
    errors: ErrorReport
    notes: tuple[str, ...]  # how the calibration data was understood
    refusal: str = ""  # why it should not be used


class _Attempt(NamedTuple):
    result: Quantised
    equalised: Source  # the float model that it rounds
    examples: list[Example]


def quantise(
    model: Model,
    paths: Sequence[Path],
    insist: bool = False,
    classifies: bool = False,
    schema: Schema = NO_SCHEMA,
    bytes_over: Callable[[Model], int] | None = None,
) -> Quantised:
    """`model` computes in anything but int8. Its card says what is known of its input.

    `classifies` is the user's word that its labels are classes, and not a regression's outputs.
    `bytes_over` tells how much too much flash a model takes, which four-bit weights then save.
    """
    stated = read_operators(model.data)
    source = plain_float(stated)
    card = model.card or Card()
    shapes = [operand.shape for operand in source.inputs]
    most = int(np.clip(INPUT_VALUES // sum(operand.size for operand in source.inputs), *SAMPLES))
    inputs = _read_calibration(paths, shapes, card, most, schema)
    if any(each.values.min() == each.values.max() for each in inputs):
        raise KibinetError(
            f"{named(paths)}: its values are all the same. Give real, varied inputs."
        )

    job = Job(source, card, inputs, insist, [note for each in inputs for note in each.notes])
    if any(operator.kind == FUSED for operator in stated.operators):
        job.notes.append("Its LSTM now starts afresh in each run, as in Keras.")
    job.settle_pixels(shown := shown_pixels(stated))
    job.apply_scaling()
    job.compare_with_pixels(named(paths))
    accuracy = job.measure_accuracy(job.inputs)
    # Where the file shows how it takes pixels, pictures of other classes calibrate it well enough.
    is_shown = shown and pixel_range(job.card) == PIXEL_RANGES[shown] and job.inputs[0].pictures
    if accuracy.is_near_chance and is_shown and not card.scaling and not job.card.labels:
        accuracy = FloatAccuracy.unknown(len(accuracy.targets))
        job.notes.append("Accuracy was not measured: its outputs do not answer to the folders.")
    if not insist:
        check_data(accuracy, named(paths), job.inputs[0])
    job.settle_classes(accuracy, classifies)
    front_end = TensorInput(inputs[0].headings)
    if len(inputs) == 1 and job.card.front_end == TensorInput() and front_end.is_valid:
        job.card = replace(job.card, front_end=front_end)
    attempt = _with_best_input(job, model.name, accuracy.targets)
    if attempt.result.refusal:
        raise KibinetError(attempt.result.refusal)
    if bytes_over and bytes_over(attempt.result.model) > 0:
        return _with_four_bits(attempt, accuracy.targets, bytes_over, insist)
    return attempt.result


def _read_calibration(
    paths: Sequence[Path], shapes: list[tuple[int, ...]], card: Card, most: int, schema: Schema
) -> list[Samples]:
    """Ranges can be measured even if the inputs' samples do not belong together."""
    if len(shapes) == 1 or len(paths) != len(shapes):
        return read_inputs(paths, shapes, card, most, schema)
    pairs = zip(paths, shapes, strict=True)
    inputs = [read_inputs([path], [shape], card, most, schema)[0] for path, shape in pairs]
    if len({each.total for each in inputs}) == 1:
        return inputs
    count = max(len(each.values) for each in inputs)
    note = "The inputs have different numbers of samples, so they were paired in no special way."
    return [
        replace(
            each,
            values=np.resize(each.values, (count, *each.values.shape[1:])),
            classes=("",) * count,
            notes=each.notes if at else (*each.notes, note),
        )
        for at, each in enumerate(inputs)
    ]


def run_once(model: Model) -> None:
    """Refuse a float model that LiteRT cannot run, or crash with it."""
    source = plain_float(read_operators(model.data))
    FloatModel(source).run([np.zeros(operand.shape) for operand in source.inputs])


def _with_best_input(job: Job, name: str, targets: np.ndarray) -> _Attempt:
    """With one scale for the input or, if that halves the error, with one for each channel."""
    plain, first = _quantise(job, name, targets), job.inputs[0]
    count = channels_of(job.source.inputs[0].shape) or first.columns or first.values[0].size
    if len(job.inputs) > 1 or first.pictures or count > MAX_CHANNELS:
        return plain
    unevenness, error = channels.unevenness(first.values, count), _last_error(plain.result.errors)
    if not any(unevenness >= times and error >= loss for times, loss in WORTH_BALANCING):
        return plain
    scaling, source = channels.balance(job.source, first.values, count)
    card = replace(job.card, scaling=chain(job.card.scaling, scaling))
    if not scaling or len(card.scaling) > MAX_CHANNELS:
        return plain
    inputs = [replace(first, values=scaled(first.values, scaling))]
    note = "The input's channels differ greatly in size, so each has its own scale and offset."
    job = Job(source, card, inputs, job.insist, [*job.notes, note])
    balanced = _quantise(job, name, targets, HEADROOM)
    return balanced if _last_error(balanced.result.errors) <= error / 2 else plain


def _quantise(job: Job, name: str, targets: np.ndarray, headroom: float = 1) -> _Attempt:
    source, card = job.source, job.card
    original, examples = FloatModel(source), examples_of(job.inputs)
    calibration = calibrate(original, examples)
    check_ranges(source, calibration, job.insist)
    least, greatest = calibration.ranges[source.inputs[0]]
    if job.inputs[0].pictures and (ends := pixel_range(card)):
        least, greatest = ends  # a camera will give a black or a white that the samples lack
    calibration.ranges[source.inputs[0]] = headroom * least, headroom * greatest
    int8, equalised = best_int8(original, calibration, examples)
    model = Model(name, write(int8))
    errors = measure_errors(
        original if equalised is source else FloatModel(equalised), model, examples, targets
    )
    if card.preprocess and len(source.inputs) > 1:
        card = card.with_preprocess(None)
    if card.labels or replace(card, head=Card().head) != Card():
        model = model.with_card(with_own_head(card, source))
    refusal = "" if job.insist else far_from_float(errors, equalised, int8, examples)
    return _Attempt(Quantised(model, errors, tuple(job.notes), refusal), equalised, examples)


def _with_four_bits(
    attempt: _Attempt, targets: np.ndarray, bytes_over: Callable[[Model], int], insist: bool
) -> Quantised:
    """Half of the samples fit the rounding, so the other half tell what it costs."""
    eight, examples = attempt.result.model, attempt.examples
    original = FloatModel(attempt.equalised)
    calibration = calibrate(original, examples)
    for real, twin in zip(original.source.inputs, read_source(eight).inputs, strict=True):
        calibration.ranges[real] = tuple(int8_range(twin).tolist())

    def to_model(int8: Source) -> Model:
        model = Model(eight.name, write(int8))
        return model.with_card(eight.card) if eight.card else model

    int8, layers = with_four_bits(
        original, calibration, examples[::2], lambda each: bytes_over(to_model(each))
    )
    if not layers:
        return attempt.result
    four, unseen = to_model(int8), slice(min(1, len(examples) - 1), None, 2)
    before, after = (
        measure_errors(original, each, examples[unseen], targets[unseen]) for each in (eight, four)
    )
    cost = describe_cost(layers, before, after)
    if sign_of_harm(after) and not insist:
        raise KibinetError(
            f"four-bit weights take it too far from float. {cost} Use a larger board or a "
            f"smaller model. {INSIST}"
        )
    return Quantised(four, after, (*attempt.result.notes, cost))


def _last_error(errors: ErrorReport) -> float:
    """Probabilities hide errors once they saturate, so the layer before them counts too."""
    return max((layer.error for layer in errors.layers[-2:]), default=0)
