"""The objective of a classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kibinet.chain import FrontEnd
from kibinet.datasets.pictures import Example, Pictures
from kibinet.heads import Classes
from kibinet.system.text import listed
from train import feed
from train.objectives.base import SAMPLES, Objective
from train.objectives.classes import advice
from train.objectives.classes.confidence import (
    calibration_error,
    choose_threshold,
    fit_temperature,
    highest_useful_threshold,
)
from train.sections import Gallery, Mistake, Mistakes, Section, Table, picture_of, sound_of
from train.task import Result, Score, Task

if TYPE_CHECKING:
    import keras
    from tensorflow import Tensor

CHECKED = 1500  # examples whose labels are checked
WORST = 12  # mistakes that the report shows
ANSWERS = 5  # for each of them


class Classification(Objective[Classes]):
    metric = "accuracy"

    def loss_and_metric(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        import tensorflow as tf

        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(targets, outputs)
        right = tf.argmax(outputs, axis=1) == tf.cast(targets, tf.int64)
        return tf.reduce_mean([losses, tf.cast(right, tf.float32)], axis=1)

    def smoothed(self, loss: "Tensor", outputs: "Tensor", share: float) -> "Tensor":
        import tensorflow as tf

        uniform = -tf.reduce_mean(tf.nn.log_softmax(outputs))
        return loss + share * (uniform - loss)

    def distillation_loss(
        self, outputs: "Tensor", taught: "Tensor", temperature: float
    ) -> "Tensor":
        import tensorflow as tf

        wanted = tf.nn.softmax(taught / temperature)
        losses = tf.nn.softmax_cross_entropy_with_logits(wanted, outputs / temperature)
        return tf.reduce_mean(losses) * temperature**2  # keeps the gradient's size

    def calibrate(self, network: "keras.Model", task: Task) -> Classes:
        logits, targets = validation_logits(network, task), task.data.validation.targets
        return replace(self.head, temperature=fit_temperature(logits, targets))

    def fold_calibration(self, network: "keras.Model", task: Task) -> None:
        """The temperature goes into the last layer, so that it costs the chip nothing."""
        last = network.layers[-1]
        weights = [each / self.head.temperature for each in last.get_weights()]
        if task.background_penalty:
            weights[-1][self.head.background] -= task.background_penalty
        last.set_weights(weights)

    def with_activation(self, network: "keras.Model") -> "keras.Model":
        import keras

        softmax = keras.layers.Softmax(name="softmax")
        return keras.Model(network.input, softmax(network.output), name="network")

    def with_threshold(self, validation: Score, task: Task) -> Classes:
        answers, targets = validation.int8, validation.examples.targets
        threshold = choose_threshold(answers, targets, self.head.backgrounds, task.mistake_cost)
        highest = highest_useful_threshold(answers, self.head.backgrounds)
        return replace(self.head, threshold=min(threshold, highest))

    def figures(self, score: Score) -> dict[str, float]:
        targets = score.examples.targets
        right = score.int8.argmax(axis=1) == targets
        accepted = np.array([self.head.decide(row * 256 - 128).accepted for row in score.int8])
        return {
            "float_accuracy": (score.floats.argmax(axis=1) == targets).mean(),
            "int8_accuracy": right.mean(),
            "accepted": accepted.mean(),
            "wrong_accepted": (accepted & ~right).mean(),
            "calibration_error": calibration_error(score.int8, targets),
        }

    def explain_figures(self, task: Task) -> str:
        accepted = f"An answer is accepted from a confidence of {self.head.threshold:.0%}."
        if task.calibrated:
            return f"{accepted} That is the threshold of the model that was adapted."
        return (
            f"{accepted} That threshold and the temperature, {self.head.temperature:.2f}, were "
            "chosen on the validation set."
        )

    def check_labels(self, network: "keras.Model", examples: Pictures, task: Task) -> list[str]:
        from train.networks import feature_extractor, forward

        examples = examples.spread(CHECKED)
        chunks = feed.plain_chunks(examples, task.front_end)
        features = np.concatenate(list(map(forward(feature_extractor(network)), chunks)))
        return advice.about_labels(examples, features.reshape(len(examples), -1))

    def advice(self, scores: Mapping[str, Score], task: Task) -> list[str]:
        return advice.about_mistakes(scores["train"], scores["validation"], self.head, task)

    def gallery(self, pairs: Sequence[tuple[np.ndarray, Any]], front_end: FrontEnd) -> Gallery:
        captions = [self.head.labels[target] for _, target in pairs]
        return Gallery([picture_of(raw, front_end) for raw, _ in pairs], captions)

    def samples(self, train: Pictures) -> list[Example]:
        rng, targets = np.random.default_rng(0), train.targets
        each = max(1, 2 * SAMPLES // len(train.labels))
        return [
            train[index]
            for target in np.unique(targets)
            for index in rng.permutation(np.flatnonzero(targets == target))[:each]
        ]

    def data_summary(self, train: Pictures) -> str:
        counts = zip(train.labels, train.counts, strict=True)
        empty = [f"{index} '{label}'" for index, (label, count) in enumerate(counts) if not count]
        summary = f"There are {len(train.labels)} classes, numbered from 0."
        if not empty:
            return summary
        return f"{summary} No examples to learn from in {len(empty)} of them: {listed(empty)}."

    def data_sections(self, sets: Mapping[str, Pictures]) -> list[Section]:
        from train.objectives.classes import plots

        counts = {name: examples.counts for name, examples in sets.items()}
        rows = [
            [index, label, *(f"{column[index]:,}" for column in counts.values())]
            for index, label in enumerate(self.head.labels)
        ]
        summary, table = self.data_summary(sets["train"]), Table(["index", "class", *counts], rows)
        return [Section("Classes", [summary, plots.class_counts(sets), table])]

    def result_sections(self, result: Result) -> list[Section]:
        from train.objectives.classes import plots

        unseen = {name: score for name, score in result.scores.items() if name != "train"}
        tests = {name: score for name, score in unseen.items() if name != "validation"} or unseen
        where = f"The int8 model on: {', '.join(tests)}."
        first, *others = (score.examples for score in tests.values())
        pooled = Score(
            sum(others, first),
            np.concatenate([score.floats for score in tests.values()]),
            np.concatenate([score.int8 for score in tests.values()]),
        )
        worst = _worst_mistakes(pooled, result.card.front_end)
        legend = (
            "On the diagonal, the model is right as often as it claims. A larger dot holds more "
            "examples."
        )
        return [
            Section("Confusion", [where, plots.confusion(pooled)]),
            Section("Reliability", [legend, plots.reliability_plot(unseen, self.head.threshold)]),
            Section(
                "Worst mistakes",
                [f"{where} The truth is in bold.", worst] if worst.mistakes else [f"{where} None."],
            ),
        ]


def validation_logits(network: "keras.Model", task: Task) -> np.ndarray:
    from train.networks import forward

    chunks = feed.plain_chunks(task.data.validation, task.front_end)
    return np.concatenate(list(map(forward(network), chunks)))


def _worst_mistakes(score: Score, front_end: FrontEnd) -> Mistakes:
    """The surest ones."""
    labels, targets = score.examples.labels, score.examples.targets
    wrong = np.flatnonzero(score.int8.argmax(axis=1) != targets)
    mistakes = []
    for index in sorted(wrong.tolist(), key=lambda index: -score.int8[index].max())[:WORST]:
        example, shares = score.examples[index], score.int8[index]
        top = np.argsort(-shares, kind="stable")[:ANSWERS]
        answers = [(labels[at], float(shares[at])) for at in top if shares[at] > 0]
        image, sound = picture_of(example.image, front_end), sound_of(example.image, front_end)
        mistakes.append(Mistake(image, example.name, labels[targets[index]], answers, sound))
    return Mistakes(mistakes)
