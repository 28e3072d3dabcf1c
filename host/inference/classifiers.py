"""Classifying raw samples: one in full detail, or many with a float or an int8 model."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from convert.quantise.classifier import class_count, gives_probabilities
from convert.quantise.float_model import plain_float
from convert.quantise.float_model.operators import needs_quantising
from convert.quantise.float_model.run import FloatModel
from convert.read import read_source
from host.inference.runner import Runner, no_classifier, no_preprocessing, open_runner
from kibinet.chain import FrontEnd, Port
from kibinet.datasets.images import read_image
from kibinet.datasets.recordings import read_recording
from kibinet.datasets.sources import as_file
from kibinet.errors import naming
from kibinet.finder import open_finder
from kibinet.finder.objects import choose_box
from kibinet.frontends import Picture, TensorInput
from kibinet.frontends.stream import Stream
from kibinet.hardware.boards import Board
from kibinet.heads import Classes
from kibinet.heads.classes import Decision
from kibinet.model.card import IMPORTED, Card
from kibinet.model.file import Model
from kibinet.model.linear import scaled
from kibinet.preprocess.box import Box
from kibinet.system.isolated import call_isolated

TOP = 5  # classes in an answer
PROBABILITY = Port((), 1 / 256, -128)  # as an int8 softmax gives it


class Classifier(ABC):
    kind: str  # of its numbers
    seconds = 0.0  # that the last sample took

    def __init__(self, model: Model, find: bool) -> None:
        self.model, self.card = model, model.card or Card()
        source = read_source(model)
        classes, self._probabilities = class_count(source), gives_probabilities(source)
        if not classes or not (isinstance(self.card.head, Classes) or self.card.task == IMPORTED):
            raise no_classifier(model)
        self.shapes = [operand.shape for operand in source.inputs]
        named = self.card.labels if len(self.card.labels) <= classes else ()
        self.labels = (*named, *map(str, range(len(named), classes)))
        self._finder = open_finder(model) if find else None

    @abstractmethod
    def outputs(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """Real numbers at both ends. The card's scaling is still to be applied."""

    def prepare(self, image: np.ndarray) -> np.ndarray:
        picture = self.card.front_end
        if not isinstance(picture, Picture):
            raise no_preprocessing(self.model)

        def read(box: Box | None) -> Decision:
            probabilities = self.outputs([picture.prepare(image, box)])
            return self.card.decide(PROBABILITY.quantise(probabilities))

        return picture.prepare(image, choose_box(self._finder, image, read, self.card))

    def answer(self, *cases: Sequence[np.ndarray]) -> tuple[int, bool]:
        """The top class, and whether it is accepted. A recording has a case for each window."""
        outputs = np.mean(list(map(self.outputs, cases)), axis=0)
        scores = outputs if outputs.size > 1 else np.array([1 - outputs[0], outputs[0]])
        index = int(scores.argmax())
        least = (self.card.classes.threshold_level + 128) / 256 if self._probabilities else -np.inf
        return index, bool(scores[index] >= least) and index not in self.card.classes.backgrounds


class Int8Classifier(Classifier):
    kind = "int8"

    def __init__(self, runner: Runner, find: bool) -> None:
        super().__init__(runner.model, find)
        self._runner = runner

    def outputs(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        runner = self._runner
        values = [
            self.card.quantise(each, port.int8)
            for each, port in zip(inputs, runner.graph.inputs, strict=True)
        ]
        if runner.graph.states:
            runner.reset()
        output = runner.run(np.concatenate(values, axis=None))
        self.seconds = runner.seconds
        return runner.dequantise(output)


class FloatClassifier(Classifier):
    kind = "float"

    def __init__(self, model: Model, find: bool) -> None:
        super().__init__(model, find)
        with naming(model.name):  # first where a crash does no harm
            call_isolated("convert.quantise.pipeline:run_once", model)
        self._network = FloatModel(plain_float(read_source(model)))

    def outputs(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        start = time.perf_counter()
        outputs = self._network.run([scaled(each, self.card.scaling) for each in inputs])
        self.seconds = time.perf_counter() - start
        return outputs


def is_float(model: Model) -> bool:
    return needs_quantising(read_source(model))


@contextmanager
def open_classifier(
    model: Model, port: str | None, board: Board | None, find: bool
) -> Iterator[Classifier]:
    """A float model runs on this computer, whatever the port."""
    if is_float(model):
        yield FloatClassifier(model, find)
        return
    with open_runner(model, port, board, find=False) as runner:
        yield Int8Classifier(runner, find)


def sharing_cards(models: Sequence[Model]) -> list[Model]:
    """Of a float model and its int8 form, each learns what only the other's card says."""
    if sorted(map(is_float, models)) != [False, True]:
        return list(models)
    shared = []
    for model, other in zip(models, reversed(models), strict=True):
        own, known = model.card or Card(), other.card or Card()
        if is_float(model):
            scaling = own.scaling or known.float_scaling
            own = replace(known if known.task != IMPORTED else own, scaling=scaling)
        front_end = known.front_end if own.front_end == TensorInput() else own.front_end
        card = replace(own, front_end=front_end, head=own.head if own.labels else known.head)
        shared.append(replace(model, given_card=card))
    return shared


@dataclass(frozen=True)
class Prediction:
    index: int
    label: str
    probability: float


@dataclass(frozen=True)
class Classified:
    file: str
    index: int
    label: str
    confidence: float
    accepted: bool  # false when unsure, and for the class that means "nothing here"
    verdict: str
    top: tuple[Prediction, ...]
    seconds: float  # on a board, from first byte to answer
    box: Box | None  # the finder's, in the picture's pixels; None if the middle was read


def read_input(path: Path, front_end: FrontEnd) -> np.ndarray:
    """A picture, or a recording's samples."""
    if isinstance(front_end, Stream):
        return read_recording(as_file(path), front_end)
    return read_image(path)


def classify(runner: Runner, raw: np.ndarray, name: str = "") -> Classified:
    """`raw` is an RGB uint8 picture of any size, or samples: then it is the mean of its windows."""
    runner.require_classifier()
    if isinstance(front_end := runner.card.front_end, Stream):
        box = None
        inputs = [runner.quantise(front_end.prepare(each)) for each in front_end.excerpts(raw)]
    else:
        box = runner.find(raw)
        inputs = [runner.prepare_box(raw, box)]
    if runner.graph.states:
        runner.reset()
    output = np.mean(list(map(runner.run, inputs)), axis=0).round().astype(np.int8)
    probabilities = runner.dequantise(output)
    top = tuple(
        Prediction(index, runner.labels[index], float(probabilities[index]))
        for index in _ranking(runner, inputs[0], output)[:TOP]
    )
    decision = runner.card.decide(output)
    verdict = runner.verdict(decision)
    return Classified(
        name, **asdict(decision), verdict=verdict, top=top, seconds=runner.seconds, box=box
    )


def _ranking(runner: Runner, values: np.ndarray, output: np.ndarray) -> list[int]:
    """The answer first. Most probabilities round to nothing, so their logits break the ties."""
    logits = runner.logits(values)
    logits = output if logits is None else logits.reshape(-1)
    is_answer = np.arange(output.size) == output.argmax()
    return np.lexsort((-logits.astype(int), -output.astype(int), ~is_answer)).tolist()
