"""The graph under construction, and how the file's tensors appear in it."""

from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation

from convert.graph import Layer, Literal, Pair, Reshape, Shape, State, Tensor
from convert.graph.fixed_point import round_half_away
from convert.read import limits
from convert.read.source import Loop, Operand, Operator

INT8: Pair = (-128, 127)
EVERY_BYTE = np.arange(-128, 128)

ACTIVATIONS = {
    Activation.NONE: (-np.inf, np.inf),
    Activation.RELU: (0.0, np.inf),
    Activation.RELU_N1_TO_1: (-1.0, 1.0),
    Activation.RELU6: (0.0, 6.0),
}


def as_rows(shape: tuple[int, ...]) -> Shape:
    """Height, width and channels: the last two axes stay, and all before them are the height."""
    *leading, width, channels = (1, 1, *shape)
    return prod(leading), width, channels


def level(value: float, operand: Operand) -> int:
    """The int8 value that stands for a real one. Only here does TFLite Micro divide in float32."""
    steps = np.clip(np.float32(value) / np.float32(operand.scale), -256, 256)
    return int(np.clip(round_half_away(float(steps)) + operand.zero_point, *INT8))


def fused_limits(operator: Operator) -> Pair:
    least, greatest = ACTIVATIONS[operator.activation]
    return level(least, operator.output), level(greatest, operator.output)


@dataclass
class Variable:
    """A resource variable, as far as the run has come."""

    initial: np.ndarray | None = None
    before: Tensor | None = None  # made when it is read before it is assigned
    value: Tensor | None = None


@dataclass
class Builder:
    name: str = ""  # of the operator that is being lowered
    layers: list[Layer] = field(default_factory=list)
    states: list[State] = field(default_factory=list)
    tensors: dict[Operand, Tensor] = field(default_factory=dict)
    # An operand's value for each byte of the tensor that it is a function of.
    tables: dict[Operand, np.ndarray] = field(default_factory=dict)
    variables: dict[object, Variable] = field(default_factory=dict)  # by name, and by handle
    loops: dict[Loop, Operator] = field(default_factory=dict)  # the start of each that is open

    def view(self, operand: Operand, shape: Shape | None = None) -> Tensor:
        """An operand's tensor, in its own shape or in another."""
        shape = shape or as_rows(operand.shape)
        if operand.constant:
            values = operand.values.reshape(shape)
            return self.append(Literal, [], shape, operand.zero_point, values=values)
        tensor = self.tensors[operand]
        return tensor if tensor.shape == shape else self.reshape(tensor, shape)

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        output = Tensor(tensor.name, shape, tensor.zero_point)
        self.layers.append(Reshape(name=f"{self.name}_view", inputs=(tensor,), output=output))
        return output

    def add(
        self,
        layer: type[Layer],
        inputs: list[Tensor],
        result: Operand,
        shape: Shape | None = None,
        **fields: Any,
    ) -> None:
        """Append the layer that computes `result`."""
        shape = shape or as_rows(result.shape)
        self.tensors[result] = self.append(layer, inputs, shape, result.zero_point, **fields)

    def add_unary(self, layer: type[Layer], operator: Operator, **fields: Any) -> None:
        """Append the layer from an operator's first input to its output, in their own shapes."""
        self.add(layer, [self.view(operator.input)], operator.output, **fields)

    def append(
        self,
        layer: type[Layer],
        inputs: list[Tensor],
        shape: Shape,
        zero_point: int,
        suffix: str = "",
        /,
        **fields: Any,
    ) -> Tensor:
        """Append a layer whose output the file does not name."""
        limits.LAYERS.check(len(self.layers) + 1)
        output = Tensor(self.name, shape, zero_point)
        self.layers.append(
            layer(name=self.name + suffix, inputs=tuple(inputs), output=output, **fields)
        )
        return output
