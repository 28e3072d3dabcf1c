"""Running a finder on this computer: from a whole picture to the box that a classifier reads."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from kibinet.chain import Port
from kibinet.errors import KibinetError
from kibinet.heads.boxes import Boxes
from kibinet.heads.grid import Found, Grid
from kibinet.model.card import Card
from kibinet.model.file import Model, load_finder
from kibinet.model.litert import LiteRT
from kibinet.preprocess import preprocess, window
from kibinet.preprocess.box import Box


def is_finder(card: Card | None) -> bool:
    return card is not None and isinstance(card.head, Boxes)


def finder_card(model: Model) -> Card:
    """Raises KibinetError unless the card is a finder's."""
    card = model.card
    if not (card and is_finder(card) and card.preprocess and card.preprocess.integer):
        raise not_a_finder(model)
    return card


def not_a_finder(model: Model) -> KibinetError:
    return KibinetError(
        f"{model.name} is not a finder. Use hand-finder, or a model from `kibinet train finder`."
    )


class Runtime(Protocol):
    """An int8 network, however it is run."""

    inputs: list[Port]
    outputs: list[Port]

    def run(self, *inputs: np.ndarray) -> Sequence[np.ndarray]: ...


def open_litert(model: Model) -> Runtime:
    try:
        runtime = LiteRT(model.data)
    except (ValueError, RuntimeError) as error:
        raise not_a_finder(model) from error
    if not runtime.is_int8:
        raise not_a_finder(model)
    return runtime


class Finder:
    """One thread at a time may use it."""

    def __init__(self, model: Model, opener: Callable[[Model], Runtime] = open_litert) -> None:
        self.model, self.card = model, finder_card(model)
        assert self.card.preprocess and isinstance(self.card.head, Boxes)
        self.spec, self.head, self._runtime = self.card.preprocess, self.card.head, opener(model)
        shapes, outputs = [port.shape for port in self._runtime.inputs], self._runtime.outputs
        if shapes != [(1, *self.spec.shape)] or not self.head.fits(outputs):
            raise not_a_finder(model)
        self.grid = Grid(outputs[0].scale, outputs[0].zero_point)

    def find(self, image: np.ndarray) -> Box | None:
        """The surest box in an RGB uint8 picture, if the finder is sure enough of any."""
        found = self.detect(image)
        return found[0].box if found else None

    def detect(self, image: np.ndarray, least: float | None = None) -> list[Found]:
        """Each object once, the surest first. `least` takes the place of the threshold."""
        seen = window(image.shape, self.spec)
        return self.head.decide(self.levels(image), self.grid, seen, image.shape, least)

    def candidates(self, image: np.ndarray, least: float) -> list[Found]:
        """All with at least this confidence, the surest first, however they overlap."""
        return self.grid.peaks(self.levels(image), window(image.shape, self.spec), least)

    def levels(self, image: np.ndarray) -> np.ndarray:
        """The network's int8 output: rows, columns and a cell's values."""
        values = self.card.quantise(preprocess(image, self.spec), self._runtime.inputs[0])
        return self._runtime.run(values[np.newaxis])[0][0]


def open_finder(model: Model, opener: Callable[[Model], Runtime] = open_litert) -> Finder | None:
    """The one that the model's card names, if any."""
    finder = load_finder(model)
    return Finder(finder, opener) if finder else None
