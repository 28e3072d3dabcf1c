"""What the user asks for, how a task describes itself to the pipeline, and what comes back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from kibinet.chain import FrontEnd, Head
from kibinet.datasets.pictures import Pictures
from kibinet.errors import KibinetError
from kibinet.frontends import Picture
from kibinet.hardware.boards import Board
from kibinet.hardware.processors import CORTEX_M7
from kibinet.heads import Classes, Values
from kibinet.model.card import App, Card
from kibinet.model.file import SHIPPED, Model, load_model, shipped_names, with_finder
from kibinet.preprocess import Preprocess
from train.architecture import Architecture
from train.augment.batches import BatchAugment
from train.progress import Listener
from train.sections import Section

if TYPE_CHECKING:
    import keras

    from train.cost import Cost

TRIAL_SAMPLES = 100  # of each set, in a trial of a few steps
# `--board host`. Only its sizes are used, so that tasks offer their largest networks.
HOST = Board("host", "computer", CORTEX_M7, flash=2**31, ram=2**31, clock=10**9, drivers=None)

# From an index into `Data.train` to a new raw input, such as an RGB uint8 picture of any size, and
# its target. The front end then prepares it. All chance must come from the generator.
Augment = Callable[[int, np.random.Generator], tuple[np.ndarray, Any]]


@dataclass(frozen=True)
class Request:
    task: str
    data: Sequence[Path] = ()  # none means the task's public data, downloaded
    board: Board | None = None  # None means the task's own
    out: Path | None = None  # None means runs/NAME
    name: str | None = None  # of the files; None means the task's
    seed: int = 0
    epochs: int | None = None  # None means the recipe's
    steps: int | None = None  # a trial: so many batches, and a sample of each test set
    bfloat16: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)  # keywords of the task's `describe`


@dataclass(frozen=True)
class Data:
    train: Pictures
    validation: Pictures  # shares no group with `train`; sets the temperature and the threshold
    tests: Mapping[str, Pictures] = field(default_factory=dict)  # only ever reported
    weights: np.ndarray | None = None  # how often to draw each of `train`; None is once an epoch
    sources: Sequence[str] = ()  # names and credits for the card and the report; never paths
    notes: Sequence[str] = ()  # for the user: what was skipped or assumed
    advice: Sequence[str] = ()  # faults in the data, which the summary repeats


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int = 64
    learning_rate: float = 3e-3  # at its peak
    schedule: Literal["cosine", "constant"] = "cosine"
    weight_decay: float = 0.0  # AdamW's, on kernels alone
    label_smoothing: float = 0.0
    epoch_size: int | None = None  # examples drawn in an epoch; None is the training set's size
    echo: int = 1  # passes over each augmented example: saves augmenting and the teacher's time
    patience: int | None = None  # stop after so many epochs with no gain, and keep the best one
    teacher: str | Path | None = None  # a model to distil from; its .keras lies beside it
    distillation_weight: float = 0.8  # the teacher's share of the loss
    distillation_temperature: float = 3.0
    start: str | Path | None = None  # a model to fine-tune, in place of the task's architecture
    freeze_batch_norm: bool = False  # keep it as `start` has it
    muon: bool = False  # for convolutions, in place of Adam; it likes a rate of about 0.02
    # Fit the last layer by ridge regression, to so many augmented examples, before and after.
    linear_probe: int = 0
    four_bit_layers: tuple[str, ...] = ()  # by name; they are trained to weights of four bits


def float_model_path(name: str | Path) -> Path:
    """Of a recipe's teacher or start: a shipped name, or the path of a .tflite."""
    is_shipped = name in shipped_names()
    path = SHIPPED / f"{name}.keras" if is_shipped else Path(name).with_suffix(".keras")
    if load_model(name).card is None or not path.is_file():
        raise KibinetError(
            f"{name}: its card or its float model, {path.name}, is missing. "
            "Give a model that kibinet trained, with that file beside it."
        )
    return path


def starting_point(start: str | Path) -> tuple[Card, Preprocess]:
    """The card of a classifier of pictures that is to be fine-tuned, and how it sees them."""
    card = load_model(start).card
    if card is None or card.preprocess is None or card.preprocess.height < card.preprocess.width:
        raise KibinetError(f"{start}: cannot be adapted. Give a classifier that kibinet trained.")
    return card, card.preprocess


@dataclass(frozen=True)
class Score:
    """The answers on one set: probabilities, or a regression's values, a row for each example."""

    examples: Pictures
    floats: np.ndarray
    int8: np.ndarray  # dequantised


@dataclass(frozen=True)
class Result:
    path: Path  # of the .tflite; the .keras and the .html lie beside it
    model: Model
    network: "keras.Model"  # the float model, with its softmax
    history: Sequence[Mapping[str, float]]  # a row for each epoch
    scores: Mapping[str, Score]  # "train" (a sample), "validation", then each test set
    cost: "Cost | None"  # on the board, if there is one
    advice: Sequence[str] = ()

    @property
    def card(self) -> Card:
        assert self.model.card
        return self.model.card

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "model": str(self.path),
            "float_model": str(self.path.with_suffix(".keras")),
            "report": str(self.path.with_suffix(".html")),
            "labels": self.card.labels,
            "threshold": self.card.threshold,
            **self.card.training,
            "advice": list(self.advice),
            "cost": self.cost and self.cost.summary(),
        }


@dataclass(frozen=True)
class Task:
    data: Data
    preprocess: Preprocess | FrontEnd  # of pictures, or the front end of any other input
    augment: Augment | BatchAugment
    architecture: "Architecture | keras.Model"
    recipe: Recipe
    app: App = "generic"
    board: Board | None = None  # where the report counts the cost, unless the user names one
    head: Head | None = None  # None means classes, or values if the targets are tuples
    mistake_cost: float = 4.0  # right answers given up to avoid a wrong one; sets the threshold
    background_penalty: float = 0.0  # taken from the logit of the class that means "nothing"
    calibrated: bool = False  # the head's temperature and threshold are to be kept
    smaller: Sequence[Architecture] = ()  # to fall back on, in order, until one fits the board
    four_bits: bool = False  # give as many layers weights of four bits as the board needs
    max_ms: float | None = None  # the longest that the board may compute
    finder: Model | None = None  # says where to crop
    terms: str = ""  # of the data, for the card
    camera: bool = False  # whether its firmware for an AVR board reads a camera module
    # For a network of convolutions alone: `augment` gives parts of pictures, of this size.
    patch: Preprocess | None = None
    # The same task for a pretrained network, if one suits the board. Validation chooses.
    pretrained: "Callable[[Task, Listener], Task | None] | None" = None
    # The task for a last, short fit that also learns from the validation set, once that is scored.
    refit: "Callable[[Task], Task] | None" = None
    record: Mapping[str, Any] = field(default_factory=dict)  # more for the card's `training`
    upgrade: str = ""  # advice about the board, for a model that makes many mistakes
    data_sections: Callable[[], Sequence[Section]] = list
    result_sections: Callable[[Result], Sequence[Section]] = lambda result: ()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.data.train.labels

    @property
    def front_end(self) -> FrontEnd:
        if isinstance(self.preprocess, FrontEnd):
            return self.preprocess
        return with_finder(Picture(self.preprocess), self.finder)

    @property
    def augmented_front_end(self) -> FrontEnd:
        """The one for what `augment` gives."""
        return Picture(self.patch) if self.patch else self.front_end

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.front_end.prepare(self.data.train[0].image).shape

    @property
    def card(self) -> Card:
        """The model's, as far as it is known before training."""
        kind = Values if isinstance(self.data.train[0].target, tuple) else Classes
        head = self.head or kind(self.labels)
        return Card("", self.front_end, head, self.app, terms=self.terms, camera=self.camera)


def balanced(train: Pictures) -> np.ndarray:
    """Weights that draw each class equally often."""
    return 1 / train.counts[train.targets]


def refit_on(examples: Pictures, task: Task) -> Task:
    """A classifier's `refit`: the last layer alone if it has a probe, or else a few more epochs."""
    recipe = task.recipe
    epochs = 0 if recipe.linear_probe else math.ceil(recipe.epochs / 4)
    return replace(
        task,
        data=replace(task.data, train=examples, weights=balanced(examples)),
        recipe=replace(recipe, epochs=epochs, learning_rate=recipe.learning_rate / 3),
    )
