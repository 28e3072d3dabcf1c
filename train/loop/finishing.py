"""From a fitted network to a tested int8 model: calibrate, quantise, score and advise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import keras
import numpy as np

from convert.quantise import quantise_keras
from kibinet.datasets.pictures import Pictures
from kibinet.frontends.stream import Stream
from kibinet.model.card import Card
from kibinet.preprocess import LEVELS
from train import feed, scoring
from train.networks import forward
from train.objectives import objective_for
from train.progress import Listener, Progress
from train.task import TRIAL_SAMPLES, Request, Score, Task

RANGE_SAMPLES = 256  # plain examples, and as many augmented ones, that set the int8 ranges
FEWEST_SAMPLES = 48  # of those, where inputs are large
TRAIN_SAMPLES = 4000  # of the training set, for its score


@dataclass(frozen=True)
class Finished:
    card: Card  # its `training` has the figures and the advice
    network: keras.Model  # with its softmax
    tflite: bytes
    scores: dict[str, Score]
    advice: list[str]  # with any that names the user's files, which a card must not carry


def finish(
    task: Task,
    request: Request,
    network: keras.Model,
    refit: Callable[[Task], object],
    listen: Listener,
) -> Finished:
    """`refit` trains `network` further on a task. The validation set is scored before that."""
    data, card = task.data, replace(task.card, task=request.task)
    listen(Progress("quantising"))
    if not task.calibrated:
        card = replace(card, head=objective_for(card.head).calibrate(network, task))
    uncalibrated, samples = network.get_weights(), _range_samples(task, request)

    def quantised() -> tuple[keras.Model, bytes, Callable[[Pictures], Score]]:
        objective = objective_for(card.head)
        if not task.calibrated:
            objective.fold_calibration(network, task)
        whole = objective.with_activation(network)
        tflite = quantise_keras(whole, samples)
        runs = forward(whole), scoring.int8_forward(tflite)
        return whole, tflite, lambda examples: scoring.score(examples, card.front_end, *runs)

    whole, tflite, score = quantised()
    listen(Progress("testing"))
    most = min(TRAIN_SAMPLES, 4 * feed.chunk_size(data.train, card.front_end))
    sample = data.train.spread(TRIAL_SAMPLES if request.steps else most)
    scores = {"train": score(sample), "validation": score(data.validation)}
    if not task.calibrated:
        head = objective_for(card.head).with_threshold(scores["validation"], task)
        card = replace(card, head=head)
    if not request.steps:
        objective_for(card.head).check(scores["validation"], task)
    advice = objective_for(card.head).advice(scores, task)
    suspects = objective_for(card.head).check_labels(network, sample + data.validation, task)
    for sentence in suspects:
        listen(Progress("testing", note=sentence))
    if task.refit:
        network.set_weights(uncalibrated)
        refit(task.refit(task))
        whole, tflite, score = quantised()
    scores |= {name: score(examples) for name, examples in data.tests.items()}
    figures = {name: _figures(each, card) for name, each in scores.items()}
    card = replace(card, training={"figures": figures, "advice": advice})
    return Finished(card, whole, tflite, scores, [*data.advice, *suspects, *advice])


def _figures(score: Score, card: Card) -> dict[str, float]:
    figures = objective_for(card.head).figures(score)
    rounded = {name: round(float(value), 5) for name, value in figures.items()}
    return {"count": len(score.examples), **rounded}


def _range_samples(task: Task, request: Request) -> np.ndarray:
    count = TRIAL_SAMPLES // 4 if request.steps else RANGE_SAMPLES
    count = min(count, max(feed.chunk_size(task.data.train, task.front_end) // 2, FEWEST_SAMPLES))
    samples = feed.plain_inputs(task.data.train.spread(count), task.front_end)
    if not task.patch:
        rng = np.random.default_rng(request.seed)
        varied = feed.augmented(task, feed.draw(task, count, rng), [task.front_end], rng)
        samples = np.concatenate([samples, varied.inputs[0]])
    spec = task.card.preprocess
    if (spec and spec.integer) or isinstance(task.front_end, Stream):
        samples.flat[:2] = -1, 1 - 1 / LEVELS  # the whole range, so that its levels are the input
    return samples
