"""Running a model, the same way on this computer and on a real or virtual board."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial

import numpy as np

from convert.firmware import identity
from convert.graph import Conv, Graph, Softmax, Tensor, reference
from convert.read import read_graph, read_source
from host.inference.board import connect, flashed_model
from host.link import RECOVERY, Link
from kibinet.errors import KibinetError
from kibinet.finder import Finder, Runtime, is_finder, open_finder, open_litert
from kibinet.finder.objects import choose_box
from kibinet.frontends import Picture
from kibinet.hardware.boards import Board
from kibinet.hardware.protocol import Kind
from kibinet.heads.classes import Classes, Decision, are_probabilities
from kibinet.model.card import Card
from kibinet.model.file import Model
from kibinet.model.litert import LiteRT, can_run
from kibinet.model.overrides import ASK_FOR_PIXELS
from kibinet.preprocess import Preprocess
from kibinet.preprocess.box import Box

# Several times what the slowest code takes on the slowest board.
SECONDS_PER_MAC = 1e-5
SECONDS_PER_VALUE = 5e-4


def no_preprocessing(model: Model) -> KibinetError:
    return KibinetError(
        f"{model.name} has no card that says how to prepare a picture for it. {ASK_FOR_PIXELS}"
    )


def no_classifier(model: Model) -> KibinetError:
    if is_finder(model.card):
        return KibinetError(
            f"{model.name} is a finder, not a classifier. Use `kibinet detect`, or give a model "
            f"that reads its box, such as one from `kibinet train images --finder {model.name}`."
        )
    return KibinetError(
        f"{model.name} is not a classifier: it does not end in probabilities. If it gives logits "
        "or one sigmoid, name its classes with --labels. A steering model runs with "
        "`kibinet drive`, and any with `kibinet check`."
    )


class Runner(ABC):
    """`seconds` is how long the last run took: on a board, from first byte to answer."""

    def __init__(self, model: Model, graph: Graph, exact: bool = False) -> None:
        self.model = model
        self._uses_litert = not exact and can_run()
        self.graph = graph
        self.card = model.card or Card()
        self.seconds = 0.0

    @abstractmethod
    def run(self, values: np.ndarray) -> np.ndarray:
        """From int8 of any shape to flat int8. Several inputs or outputs lie back to back."""

    @abstractmethod
    def reset(self) -> None:
        """Return a model that keeps state to its start."""

    @property
    def preprocess(self) -> Preprocess:
        if self.card.preprocess is None:
            raise no_preprocessing(self.model)
        return self.card.preprocess

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """One for each output; those that the card does not name get their number."""
        return self.card.classes.names(self.graph.outputs[0].tensor.size)

    def verdict(self, decision: Decision) -> str:
        sure = decision.accepted or decision.index == self.card.background
        return decision.label if sure else f"unsure, nearest to {decision.label}"

    def require_classifier(self) -> None:
        outputs = [port.int8 for port in self.graph.outputs]
        if not are_probabilities(outputs) or (
            self.model.card and not isinstance(self.card.head, Classes)
        ):
            raise no_classifier(self.model)

    @cached_property
    def finder(self) -> Finder | None:
        """The card's. Set it to None to read the middle of each picture."""
        return open_finder(self.model, open_litert if self._uses_litert else _Reference)

    def find(self, image: np.ndarray) -> Box | None:
        return choose_box(self.finder, image, partial(self.read, image), self.card)

    def read(self, image: np.ndarray, box: Box | None) -> Decision:
        """A classifier's answer for one part of a picture."""
        if self.graph.states:
            self.reset()
        return self.card.decide(self.run(self.prepare_box(image, box)))

    def prepare(self, image: np.ndarray) -> np.ndarray:
        """The int8 input for an RGB uint8 picture, cropped where the finder says."""
        return self.prepare_box(image, self.find(image))

    def prepare_box(self, image: np.ndarray, box: Box | None) -> np.ndarray:
        """The same from a box that is known already. None is the middle of the picture."""
        if not isinstance(self.card.front_end, Picture):
            raise no_preprocessing(self.model)
        return self.quantise(self.card.front_end.prepare(image, box))

    def quantise(self, values: np.ndarray) -> np.ndarray:
        return self.card.quantise(values, self.graph.inputs[0].int8)

    def dequantise(self, output: np.ndarray) -> np.ndarray:
        return self.graph.outputs[0].int8.dequantise(output)

    def logits(self, values: np.ndarray) -> np.ndarray | None:
        """What a last softmax took in the last run, which was on these values."""
        tensor = _logits_of(self.graph)
        return reference.evaluate(self.graph, [values])[tensor] if tensor else None

    def _flatten(self, values: np.ndarray) -> np.ndarray:
        size = sum(port.tensor.size for port in self.graph.inputs)
        if values.dtype != np.int8 or values.size != size:
            raise KibinetError(
                f"{self.model.name} takes {size} int8 values, not {values.size} of {values.dtype}."
            )
        return values.reshape(-1)


class HostRunner(Runner):
    """LiteRT runs the models that kibinet trained; its rounding can differ from a chip's by a step.

    It crashes the process on some valid files, so any other runs in the reference interpreter.
    With `exact`, every model and its finder do.
    """

    def __init__(self, model: Model, *, exact: bool = False) -> None:
        super().__init__(model, read_graph(model), exact)
        edges = [port.dtype for port in (*self.graph.inputs, *self.graph.outputs)]
        trained_here = self.card.training and edges == ["int8", "int8"] and self._uses_litert
        self._litert = LiteRT(model.data, keep_tensors=True) if trained_here else None
        self._ends = np.cumsum([port.tensor.size for port in self.graph.inputs])[:-1]
        self.reset()

    def run(self, values: np.ndarray) -> np.ndarray:
        start = time.perf_counter()
        outputs = self._runtime.run(*np.split(self._flatten(values), self._ends))
        self.seconds = time.perf_counter() - start
        return np.concatenate(outputs, axis=None)

    def reset(self) -> None:
        self._runtime: Runtime = self._litert or _Reference(self.model)

    def logits(self, values: np.ndarray) -> np.ndarray | None:
        if (tensor := _logits_of(self.graph)) is None:
            return None
        if isinstance(self._runtime, _Reference):
            return self._runtime.values[tensor]
        assert self._litert
        return self._litert.tensor_named(read_source(self.model).operators[-1].input.name)


class BoardRunner(Runner):
    def __init__(self, model: Model, link: Link, recovery: float = RECOVERY) -> None:
        super().__init__(model, read_graph(model))
        if link.hello.identity != identity(model):
            flashed = flashed_model(link)
            held = flashed.name if flashed else "another model"
            raise KibinetError(
                f"{link.port.name}: the board holds {held}, not {model.name}. Run `kibinet convert "
                f"{model.name} --board BOARD`, then `pio run -t upload`."
            )
        self.link = link
        self._recovery = recovery
        self._patience = 1.0 + _longest_run(self.graph)
        self.reset()

    def reset(self) -> None:
        self.link.reset_model(self._recovery)

    def run(self, values: np.ndarray, kind: Kind = Kind.RUN) -> np.ndarray:
        start = self.link.clock()
        answer = self.link.request(
            kind,
            self._flatten(values).tobytes(),
            self.graph.output_bytes,
            patience=self._patience,
            recovery=self._recovery,
        )
        self.seconds = self.link.clock() - start
        return np.frombuffer(answer, np.int8).copy()


@contextmanager
def open_runner(
    model: Model,
    port: str | None = None,
    board: Board | None = None,
    *,
    recovery: float = RECOVERY,
    find: bool = True,
) -> Iterator[Runner]:
    """`port` is a serial port, "auto", "virtual", or None for this computer.

    `board` is the one to simulate, or the one whose baud rate is tried first. After a fault on the
    link, `run` tries again for `recovery` seconds and then raises KibinetError; a later `run`
    starts afresh. Without `find`, the card's finder is not used.
    """
    with nullcontext() if port is None else connect(port, model, board) as link:
        runner = BoardRunner(model, link, recovery) if link else HostRunner(model)
        if not find:
            runner.finder = None
        yield runner


class _Reference:
    """kibinet's own interpreter: slower than LiteRT, but exact, and on every computer."""

    def __init__(self, model: Model) -> None:
        graph = read_graph(model)
        self.inputs = [port.int8 for port in graph.inputs]
        self.outputs = [port.int8 for port in graph.outputs]
        self._interpreter = reference.Interpreter(graph)

    def run(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        self.values = self._interpreter.evaluate(inputs)  # of every tensor
        ports = self._interpreter.graph.outputs
        return [self.values[port.tensor].reshape(port.shape) for port in ports]


def _logits_of(graph: Graph) -> Tensor | None:
    last = (layer for layer in graph.layers if layer.output == graph.outputs[0].tensor)
    return next((layer.inputs[0] for layer in last if isinstance(layer, Softmax)), None)


def _longest_run(graph: Graph) -> float:
    seconds = 0.0
    for layer in graph.layers:
        seconds += SECONDS_PER_VALUE * sum(each.size for each in (*layer.inputs, layer.output))
        if isinstance(layer, Conv):
            seconds += SECONDS_PER_MAC * layer.output.size * layer.weights[0].size
    return seconds
