"""Fitting each network that a task offers, and letting the validation set choose among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import keras

from kibinet.heads import Classes
from train.loop import checkpoint
from train.loop.fit import History, fit
from train.loop.probe import Probe, Quality, quality
from train.networks import initial_network
from train.progress import Listener, Progress
from train.sizing import best_that_fits
from train.task import Request, Task

# The small network is given up if it trails by so much accuracy after this share of its steps.
HOPELESS_GAP, HOPELESS_FROM = 0.15, 1 / 3


@dataclass(frozen=True)
class Fitted:
    task: Task
    network: keras.Model  # up to its logits
    history: History
    choices: tuple[str, ...] = ()  # what validation decided, in words

    def quality(self) -> Quality:
        return quality(self.network, self.task)


class _Hopeless(Exception):
    pass


class Selection:
    def __init__(self, request: Request, folder: Path, listen: Listener) -> None:
        self._request, self._folder, self._listen = request, folder, listen
        self.checkpoints: list[Path] = []  # to delete, once the model is written

    def best(self, task: Task, as_requested: Callable[[Task], Task]) -> Fitted:
        pretrained = task.pretrained and task.pretrained(task, self._listen)
        if not pretrained:
            self._listen(Progress("choosing"))
            return self.fit(best_that_fits(task), self._listen)
        first = self.fit(as_requested(pretrained), self._listen)
        if not isinstance(task.card.head, Classes):  # only classifiers are compared
            return first
        to_beat = first.quality()
        if to_beat.accuracy == 1:
            return first
        self._listen(Progress("comparing"))
        if second := self._challenge(best_that_fits(task), to_beat.accuracy):
            accuracy, loss = second.quality()
            # A pretrained network copes better with new places and lights, so it keeps a tie.
            if accuracy > to_beat.accuracy and loss < to_beat.loss:
                choice = (
                    f"A small network, trained from scratch, is kept. It has {accuracy:.1%} of the "
                    f"validation pictures right, and the pretrained one {to_beat.accuracy:.1%}."
                )
                return self._chosen(second, choice)
        return self._chosen(first, "A small network, trained from scratch, did no better.")

    def fit(self, task: Task, listen: Listener, network: keras.Model | None = None) -> Fitted:
        """From the task's initial weights, or onwards from those of `network`."""
        saved = checkpoint.locate(self._folder, self._request, task)
        if not (self.checkpoints or saved.exists()) and any(self._folder.glob(checkpoint.PATTERN)):
            cause = f"the checkpoints in {self._folder} are of other data, options or recipes"
            listen(Progress("training", note=f"Starting anew: {cause}."))
        self.checkpoints.append(saved)
        if not (task.recipe.linear_probe or network):
            return Fitted(task, *fit(task, self._request, saved, listen))
        keras.utils.set_random_seed(self._request.seed)
        fitted = Fitted(task, network or initial_network(task), [])
        if task.recipe.linear_probe:
            return self._probe_and_tune(fitted, saved, listen)
        return self._onwards(fitted, saved, listen)

    def _onwards(self, fitted: Fitted, saved: Path, listen: Listener) -> Fitted:
        recipe = replace(fitted.task.recipe, start=None)
        task = replace(fitted.task, architecture=fitted.network, recipe=recipe)
        trained, history = fit(task, self._request, saved, listen)
        fitted.network.set_weights(trained.get_weights())
        return replace(fitted, history=history)

    def _probe_and_tune(self, fitted: Fitted, saved: Path, listen: Listener) -> Fitted:
        """The last layer alone; then the others, under that layer; then the last layer again."""
        network, recipe = fitted.network, fitted.task.recipe
        probe = Probe(network, fitted.task, self._request.seed)
        probe.fit(recipe.linear_probe)
        if not recipe.epochs:
            return fitted
        untuned, weights = fitted.quality(), network.get_weights()
        fitted = self._onwards(fitted, saved, listen)
        probe.fit(recipe.linear_probe)
        if fitted.quality().loss <= untuned.loss:
            return fitted
        network.set_weights(weights)
        choice = "Fine-tuning did not help on the validation set, so only the last layer is new."
        return self._chosen(fitted, choice)

    def _challenge(self, task: Task, to_beat: float) -> Fitted | None:
        accuracies = []

        def listen(progress: Progress) -> None:
            self._listen(replace(progress, stage="comparing"))
            if progress.epoch and progress.total:
                accuracies.append(progress.epoch["validation_accuracy"])
                is_late = progress.done >= HOPELESS_FROM * progress.total
                if is_late and max(accuracies) < to_beat - HOPELESS_GAP:
                    raise _Hopeless

        try:
            return self.fit(task, listen)
        except _Hopeless:
            return None

    def _chosen(self, fitted: Fitted, choice: str) -> Fitted:
        self._listen(Progress("choosing", note=choice))
        return replace(fitted, choices=(*fitted.choices, choice))
