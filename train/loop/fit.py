"""The training loop. Each epoch follows from the seed and the epoch before, and so resumes."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from kibinet.errors import KibinetError
from train import feed
from train.four_bit import FourBitWeights, round_layers, rounded_layers
from train.loop import checkpoint
from train.loop.fusion import fused
from train.loop.optimiser import Optimiser
from train.networks import (
    forward,
    in_bfloat16,
    initial_network,
    load_trained,
)
from train.objectives import objective_for
from train.progress import Listener, Progress
from train.task import Recipe, Request, Task

WARM_UP = 0.04  # of all steps
ROUNDING = 0.4, 0.6  # shares of all steps, between which four-bit weights are eased in
REPORT_EVERY = 20  # batches

History = list[dict[str, float]]
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]  # inputs, targets, the teacher's logits


def fit(task: Task, request: Request, saved: Path, listen: Listener) -> tuple[keras.Model, History]:
    """The trained network, up to its logits, and the figures of each epoch."""
    keras.utils.set_random_seed(request.seed)
    recipe = task.recipe
    network = initial_network(task)
    # Such a network stays rounded, or the rounding would later undo its small steps.
    was_rounded = bool(recipe.four_bit_layers and rounded_layers(network))
    working = in_bfloat16(network) if request.bfloat16 else network
    trainer = _Trainer(task, working)
    batches = _Batches(task, request)
    total = recipe.epochs * batches.per_epoch

    state = checkpoint.load(saved)
    state.settings = checkpoint.settings_of(request, task)
    if state.history:
        trainer.restore(state.variables)
        listen(Progress("training", note=f"Resuming after epoch {len(state.history)}."))
    while len(state.history) < recipe.epochs and not _stalled(state.history, recipe):
        epoch, seen = len(state.history), []
        for step, batch in enumerate(batches.of_epoch(epoch), epoch * batches.per_epoch):
            if step % REPORT_EVERY == 0:
                listen(Progress("training", step, total))
            rate = _rate(recipe, (step + 0.5) / total)
            rounding = np.float32(1) if was_rounded else _rounding((step + 1) / total)
            seen.append(trainer.step(*batch, rate, rounding))
        figures = {"epoch": epoch + 1} | trainer.named(np.mean(seen, axis=0)) | trainer.validate()
        if not math.isfinite(figures["loss"]):
            raise KibinetError("Training diverged. Check the targets, or try another --seed.")
        state.history.append(figures)
        state.variables = trainer.state()
        if recipe.patience is None or _best_epoch(state.history) == epoch:
            state.best = working.get_weights()
        checkpoint.save(saved, state)
        listen(Progress("training", (epoch + 1) * batches.per_epoch, total, figures))
    network.set_weights(state.best)
    if recipe.patience:  # its best epoch may be one before the rounding
        round_layers(network, recipe.four_bit_layers)
    return network, state.history


def _rate(recipe: Recipe, elapsed: float) -> np.float32:
    """The learning rate when this share of the steps has passed."""
    cosine = min(elapsed / WARM_UP, (1 + math.cos(math.pi * elapsed)) / 2)
    return np.float32(recipe.learning_rate * (cosine if recipe.schedule == "cosine" else 1))


def _rounding(elapsed: float) -> np.float32:
    """Until then the weights are left whole, with which a new network learns faster."""
    return np.float32(np.interp(elapsed, ROUNDING, (0, 1)))


def _best_epoch(history: History) -> int:
    return int(np.argmin([figures["validation_loss"] for figures in history]))


def _stalled(history: History, recipe: Recipe) -> bool:
    if recipe.patience is None or not history:
        return False
    return len(history) - 1 - _best_epoch(history) >= recipe.patience


class _Batches:
    """The batches of each epoch, with the teacher's answers if there is a teacher."""

    def __init__(self, task: Task, request: Request) -> None:
        self.task, self.seed, recipe = task, request.seed, task.recipe
        self.fresh = math.ceil((recipe.epoch_size or len(task.data.train)) / recipe.batch)
        self.per_epoch = self.fresh * recipe.echo
        self.front_ends = [task.augmented_front_end]
        self.teacher_forward: Callable[[np.ndarray], np.ndarray] | None = None
        if recipe.teacher:
            teacher = load_trained(recipe.teacher)
            if teacher.labels[: len(task.labels)] != task.labels:
                raise KibinetError(f"{recipe.teacher}: has other classes. Choose another teacher.")
            self.front_ends.append(teacher.front_end)
            network = teacher.network
            self.teacher_forward = forward(in_bfloat16(network) if request.bfloat16 else network)

    def of_epoch(self, epoch: int) -> Iterator[Batch]:
        recipe = self.task.recipe
        augmenting, shuffling = np.random.default_rng([self.seed, epoch]).spawn(2)
        kept: list[Batch] = []
        for chunk in feed.epoch_chunks(self.task, self.fresh, self.front_ends, augmenting):
            count = len(chunk.targets)
            taught = (
                self.teacher_forward(chunk.inputs[1])[:, : len(self.task.labels)]
                if self.teacher_forward
                else np.zeros(count, np.float32)
            )
            prepared = chunk.inputs[0], chunk.targets, taught
            kept += [prepared] * (recipe.echo > 1)
            yield from _shuffled(prepared, recipe.batch, shuffling)
        # Whole passes, since an example that comes again soon is learnt by heart.
        for prepared in kept * (recipe.echo - 1):
            yield from _shuffled(prepared, recipe.batch, shuffling)


def _shuffled(prepared: Batch, size: int, rng: np.random.Generator) -> Iterator[Batch]:
    inputs, targets, taught = prepared
    for rows in rng.permutation(len(targets)).reshape(-1, size):
        yield inputs[rows], targets[rows], taught[rows]


class _Trainer:
    """A network, its optimiser and its compiled step."""

    def __init__(self, task: Task, network: keras.Model) -> None:
        self.recipe, self.objective = task.recipe, objective_for(task.card.head)
        self.network = fused(network, task.patch.shape if task.patch else task.input_shape)
        self.optimiser = Optimiser(network, self.recipe)
        self.four_bit = FourBitWeights(network, self.recipe.four_bit_layers)
        self.variables = [*network.variables, *self.optimiser.variables, *self.four_bit.variables]
        # Not XLA: on a CPU its convolutions take twice as long as oneDNN's.
        self.step = tf.function(self._step, autograph=False, jit_compile=False)
        self.forward = forward(network)
        validation = task.data.validation
        validation = validation.spread(4 * feed.chunk_size(validation, task.front_end))
        self.validation = feed.plain_inputs(validation, task.front_end), validation.targets

    def state(self) -> list[np.ndarray]:
        return [variable.numpy() for variable in self.variables]

    def restore(self, state: list[np.ndarray]) -> None:
        for variable, value in zip(self.variables, state, strict=True):
            variable.assign(value)

    def named(self, figures: np.ndarray, prefix: str = "") -> dict[str, float]:
        names = "loss", self.objective.metric
        return {prefix + name: float(value) for name, value in zip(names, figures, strict=True)}

    def validate(self) -> dict[str, float]:
        inputs, targets = self.validation
        figures = self.objective.loss_and_metric(self.forward(inputs), targets)
        return self.named(figures.numpy(), "validation_")

    def _step(
        self,
        inputs: tf.Tensor,
        targets: tf.Tensor,
        taught: tf.Tensor,
        rate: tf.Tensor,
        rounding: tf.Tensor,
    ) -> tf.Tensor:
        recipe, objective = self.recipe, self.objective
        with tf.GradientTape() as tape:
            outputs = self.network(inputs, training=True)
            figures = objective.loss_and_metric(outputs, targets)
            loss = objective.smoothed(figures[0], outputs, recipe.label_smoothing)
            if recipe.teacher:
                gap = objective.distillation_loss(outputs, taught, recipe.distillation_temperature)
                loss += recipe.distillation_weight * (gap - loss)
        gradients = tape.gradient(loss, self.optimiser.weights)
        with self.four_bit.unrounded(rounding):
            self.optimiser.apply(gradients, rate)
        return figures
