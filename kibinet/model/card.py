"""A model's card: what a host or a firmware needs to know beyond the weights.

It is stored as one JSON object. `front_end` and `head` name a kind each, and the fields of those
two stand beside the card's own.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import msgspec
import numpy as np

from kibinet.chain import MAX_LABEL_BYTES, FrontEnd, Head, Port
from kibinet.errors import KibinetError
from kibinet.frontends import FRONT_ENDS, Picture, TensorInput
from kibinet.hardware.protocol import App
from kibinet.heads import HEADS, Boxes, Classes, TensorOutput, Values, grid
from kibinet.heads.classes import Decision, are_probabilities
from kibinet.model.linear import Scaling, scaled
from kibinet.preprocess import Preprocess
from kibinet.system.text import LISTED

FORMAT_VERSION = 3
MAX_TERMS_BYTES = 4096
MAX_CHANNELS = 1024  # that have a scale and an offset each
IMPORTED = "imported"  # the task of a model that kibinet did not train
NEWER = "its card is from a newer kibinet. Upgrade kibinet."

Part = TypeVar("Part", FrontEnd, Head)


@dataclass(frozen=True)
class Card:
    task: str = IMPORTED
    front_end: FrontEnd = field(default_factory=TensorInput)
    head: Head = field(default_factory=TensorOutput)
    app: App = "generic"
    training: dict[str, Any] = field(default_factory=dict)  # command, data, seed, figures
    terms: str = ""  # of the training data
    scaling: Scaling = ()  # from the front end's values to this model's input
    float_scaling: Scaling = ()  # the same for the float model that it was quantised from
    camera: bool = False  # whether its firmware for an AVR board reads a camera module

    @property
    def preprocess(self) -> Preprocess | None:
        return self.front_end.preprocess if isinstance(self.front_end, Picture) else None

    @property
    def finder(self) -> str | None:
        return self.front_end.finder if isinstance(self.front_end, Picture) else None

    @property
    def labels(self) -> tuple[str, ...]:
        return self.head.labels

    @property
    def threshold(self) -> float:
        return self.head.threshold if isinstance(self.head, Classes | Boxes) else 0.0

    @property
    def classes(self) -> Classes:
        """The head, for code that takes any model's outputs as classes."""
        return self.head if isinstance(self.head, Classes) else Classes(self.labels)

    @property
    def background(self) -> int | None:
        return self.classes.background

    @property
    def temperature(self) -> float:
        return self.classes.temperature

    def decide(self, output: np.ndarray) -> Decision:
        return self.classes.decide(output)

    def quantise(self, values: np.ndarray, port: Port) -> np.ndarray:
        """From the front end's values to the network's int8 input."""
        return port.quantise(scaled(values, self.scaling))

    def with_head(self, **changes: Any) -> "Card":
        return replace(self, head=replace(self.head, **changes))

    def with_preprocess(self, spec: Preprocess | None) -> "Card":
        if spec and isinstance(self.front_end, Picture):
            return replace(self, front_end=replace(self.front_end, preprocess=spec))
        return replace(self, front_end=Picture(spec) if spec else TensorInput())

    def describe_input(self) -> list[str]:
        """The steps from a raw input to the real numbers that the network takes."""
        steps, scales = self.front_end.describe(), ", ".join(map(str, self.scaling[:LISTED]))
        return [*steps, f"Scale the channels in turn: {scales}."] if scales else steps

    def as_data(self) -> dict[str, Any]:
        own = msgspec.to_builtins(replace(self, training={})) | {"training": self.training}
        kinds = {"front_end": self.front_end.kind, "head": self.head.kind}
        return own | own["front_end"] | own["head"] | kinds

    def to_json(self) -> bytes:
        return json.dumps({"format": FORMAT_VERSION, **self.as_data()}).encode()

    @staticmethod
    def from_json(text: bytes, outputs: Callable[[], list[Port]] = list) -> "Card":
        """`outputs` gives the network's, which tell the head of a card that does not name it."""
        try:
            data = json.loads(text)
            if data["format"] > FORMAT_VERSION:
                raise KibinetError(NEWER)
            if data["format"] < 3:
                data |= _kinds_before_format_3(data, outputs())
            own = {name: value for name, value in data.items() if name not in ("front_end", "head")}
            card = replace(
                msgspec.convert(own, Card),
                front_end=msgspec.convert(own, _named(data["front_end"], FRONT_ENDS)),
                head=msgspec.convert(own, _named(data["head"], HEADS)),
            )
            pairs = [*own.get("scaling", ()), *own.get("float_scaling", ())]
            if not card.is_valid or any(len(pair) != 2 for pair in pairs):
                raise ValueError("a field is out of range")
            return card
        except (ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError) as error:
            raise KibinetError("its card is damaged. Train or copy the model again.") from error

    @property
    def is_valid(self) -> bool:
        """Encoding raises on text that JSON can spell and UTF-8 cannot."""
        return (
            self.front_end.is_valid
            and self.head.is_valid
            and len(self.task.encode()) <= MAX_LABEL_BYTES
            and len(self.terms.encode()) <= MAX_TERMS_BYTES
            and max(len(self.scaling), len(self.float_scaling)) <= MAX_CHANNELS
            and all(each.is_sound for each in self.scaling + self.float_scaling)
        )


def _named(kind: str, kinds: Sequence[type[Part]]) -> type[Part]:
    for each in kinds:
        if each.kind == kind:
            return each
    raise KibinetError(NEWER)


def _kinds_before_format_3(data: dict[str, Any], outputs: list[Port]) -> dict[str, Any]:
    head: type[Head] = Values if data["labels"] else TensorOutput
    if data["labels"] == list(grid.OUTPUTS):
        return {"front_end": Picture.kind, "head": Boxes.kind, "labels": Boxes.labels}
    if are_probabilities(outputs):
        head = Classes
    front_end = TensorInput if data["preprocess"] is None else Picture
    return {"front_end": front_end.kind, "head": head.kind}
