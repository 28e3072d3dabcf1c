"""A model is a chain of a front end, a network and a head. This is what each kind must supply.

A kind is a frozen dataclass, and its fields are stored in the model's card. It computes in Python,
and `code` gives the C that computes the same bytes. docs/extending.md shows how to add one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from kibinet.hardware.processors import Architecture, Processor
from kibinet.system.text import listed

MAX_LABEL_BYTES = 1024


class Port(NamedTuple):
    """An int8 input or output of a network: real = (level - zero_point) * scale."""

    shape: tuple[int, ...]
    scale: float
    zero_point: int
    tokens: bool = False  # if so it is an int32 for each value, given as its four bytes

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def quantise(self, values: np.ndarray) -> np.ndarray:
        if self.tokens:
            return values.astype("<i4", "C")[..., None].view(np.int8)
        return (np.rint(values / self.scale) + self.zero_point).clip(-128, 127).astype(np.int8)

    def dequantise(self, levels: np.ndarray) -> np.ndarray:
        return (levels.astype(np.float32) - self.zero_point) * self.scale


@dataclass(frozen=True)
class Network:
    """What the C on each side of a compiled network needs to know about it."""

    name: str  # starts the names of its own functions
    api: str  # starts the names that users call; a finder has that of the model it serves
    processor: Processor | None
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    input_rows: int  # it reads its input in this many pieces
    output_rows: int  # and writes its first output in this many
    has_state: bool
    quantise: Callable[[np.ndarray], np.ndarray]  # a front end's values, with the card's scaling
    scaled_channels: int  # that have a scale and an offset of their own in the card
    finder_boxes: int = 0  # the most that its finder gives, if it has one
    lends_arena: bool = False  # the front end's scratch space lies in the network's arena
    only_rgb888: bool = False  # no other kind of pixels will come, so it needs no code for them

    @property
    def has_finder(self) -> bool:
        return self.finder_boxes > 0

    @property
    def is_finder(self) -> bool:
        """Whether it finds boxes for another network to read."""
        return self.name != self.api

    @property
    def is_avr(self) -> bool:
        return self.processor is not None and self.processor.architecture is Architecture.AVR

    @property
    def output_bytes(self) -> int:
        return sum(port.size for port in self.outputs)


@dataclass(frozen=True)
class FrontEndCode:
    """A front end in C, with its cost. The defaults are no code at all."""

    header: str | None = None  # the template of its declarations
    source: str | None = None  # the template of its functions, which call the head's `decide`
    file: str = ""  # the source is NAME_FILE.c
    function: str | None = None  # what users call, after the model's name; None is the head's verb
    flash_bytes: int = 0
    ram_bytes: int = 0  # static and stack, without the scratch space
    scratch_bytes: int = 0  # needed only while it makes a row of the network's input
    reusable_bytes: int = 0  # of those, what may lie where the network takes the finished row
    cycles: int = 0  # for the typical input
    typical_input: str = ""
    most_spare_ram: int | None = None  # that is spent on speed, unless the user gives more
    obstacle: str | None = None  # why it cannot feed this network, on any board
    constants: Any = None  # whatever else its templates need


@dataclass(frozen=True)
class HeadCode:
    """A head in C, with its cost. heads/values.c.j2 shows the macros of a template."""

    template: str
    verb: str  # names the functions, as in model_classify
    result_type: str
    result_name: str
    flash_bytes: int = 0
    ram_bytes: int | None = None  # None is the size of the network's output
    cycles: int = 0
    has_state: bool = False  # it remembers earlier answers until `restart_head` is called
    returns_result: bool = False  # the function returns it, in place of a status
    max_boxes: int = 0  # of a head that says where in a picture things are
    obstacle: str | None = None  # why it cannot follow this network
    labels: tuple[bytes, ...] = ()  # for model_label
    constants: Any = None  # whatever else its template needs


@dataclass(frozen=True)
class FrontEnd(ABC):
    """Turns a raw input, such as a picture, into the real numbers that a network takes."""

    kind: ClassVar[str]

    @abstractmethod
    def prepare(self, raw: np.ndarray) -> np.ndarray: ...

    def code(self, network: Network) -> FrontEndCode:
        return FrontEndCode()

    def describe(self) -> list[str]:
        """The steps of `prepare` in words, for `inspect` and the exported header."""
        return []

    @property
    def is_valid(self) -> bool:
        """Whether its fields are within range. Their types have been checked already."""
        return True


@dataclass(frozen=True)
class Head(ABC):
    """Turns a network's int8 output into an answer."""

    kind: ClassVar[str]
    labels: tuple[str, ...] = ()  # of the outputs

    @abstractmethod
    def code(self, network: Network) -> HeadCode: ...

    def describe(self) -> Iterator[tuple[str, str]]:
        """Titles and sentences for `inspect`."""
        if self.labels:
            yield "Labels", listed(self.labels)

    @property
    def is_valid(self) -> bool:
        return all(len(label.encode()) <= MAX_LABEL_BYTES for label in self.labels)
