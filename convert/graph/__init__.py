"""The compiler's typed graph: int8 tensors of rows, and the layers between them.

A layer holds integers only. Scales are spent when an operator is lowered, so every step after
that, on any target, computes the same bytes.
"""

import typing
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from convert.graph.fixed_point import Scale as Scale
from convert.graph.layers.base import Step as Step
from convert.graph.layers.conv import Conv
from convert.graph.layers.elementwise import Binary, Lookup, MinMax, Prelu, SquaredDifference
from convert.graph.layers.lstm import LstmStep
from convert.graph.layers.matmul import MatMul
from convert.graph.layers.movement import (
    Concatenate,
    Embedding,
    Gather,
    Literal,
    Pad,
    Reshape,
    Transpose,
)
from convert.graph.layers.over_channels import ArgMax, L2Norm, LogSoftmax, Softmax
from convert.graph.layers.pool import Pool
from convert.graph.layers.resize import Bilinear
from convert.graph.layers.window import Window as Window
from convert.graph.tensor import PADDING as PADDING
from convert.graph.tensor import Constant as Constant
from convert.graph.tensor import Pair as Pair
from convert.graph.tensor import Row as Row
from convert.graph.tensor import Shape as Shape
from convert.graph.tensor import Tensor
from kibinet import chain

# A closed list, so that mypy can tell when a `match` leaves one out.
Layer = (
    Conv
    | Pool
    | MatMul
    | LstmStep
    | Lookup
    | Binary
    | MinMax
    | Prelu
    | SquaredDifference
    | Softmax
    | LogSoftmax
    | L2Norm
    | ArgMax
    | Reshape
    | Transpose
    | Pad
    | Concatenate
    | Gather
    | Embedding
    | Literal
    | Bilinear
)


@dataclass(frozen=True)
class Port:
    """An input or output as the file declares it.

    Its tensor is int8 all the same: a uint8 port's bytes are the tensor's plus 128, and a float
    port's values are (tensor - tensor.zero_point) * scale. An int32 input holds tokens, and its
    tensor the four bytes of each.
    """

    name: str
    tensor: Tensor
    shape: tuple[int, ...]
    dtype: typing.Literal["int8", "uint8", "float32", "int32"]
    scale: float

    @property
    def int8(self) -> chain.Port:
        return chain.Port(self.shape, self.scale, self.tensor.zero_point, self.dtype == "int32")


@dataclass(frozen=True, eq=False)
class State:
    """Values that outlive a run. Any other tensor lives only from its writer to its last reader."""

    before: Tensor  # as a run finds them
    after: Tensor  # as it leaves them
    initial: np.ndarray  # int8, as a reset leaves them


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    layers: tuple[Layer, ...]  # each after those that it reads
    states: tuple[State, ...] = ()

    @property
    def sources(self) -> list[Tensor]:
        """The tensors that a run starts from."""
        return [port.tensor for port in self.inputs] + [state.before for state in self.states]

    @property
    def tensors(self) -> list[Tensor]:
        """All but the views."""
        return self.sources + [layer.output for layer in self.layers]

    @property
    def output_bytes(self) -> int:
        return sum(port.tensor.size for port in self.outputs)

    @property
    def state_bytes(self) -> int:
        return sum(state.before.size for state in self.states)

    @cached_property
    def groups(self) -> tuple[tuple[Layer, ...], ...]:
        """The layers, with those together that one kernel serves: the steps of a recurrent one."""
        groups: dict[Hashable, list[Layer]] = defaultdict(list)
        for layer in self.layers:
            # A layer of many rows would have to end before the next could start.
            one_row = all(tensor.shape[0] == 1 for tensor in (*layer.inputs, layer.output))
            groups[layer.signature() if one_row and layer.inputs else layer].append(layer)
        return tuple(map(tuple, groups.values()))

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)
