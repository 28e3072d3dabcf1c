"""Layer normalisation without its variance, which spans far more than int8 holds.

With d = x - mean(x) over n channels, d / sqrt(mean(d^2) + epsilon) is sqrt(n) times the L2
normalisation of d with one more channel, sqrt(n * epsilon). TFLite does that in 32 bits.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.quantise.float_model.operators import Appender
from convert.read.source import Operand, Operator, Source, constant

MOST_CHANNELS = 512  # past this the L2 normalisation's fixed scale leaves too few steps


def with_l2_layer_norms(source: Source) -> Source:
    source = _without_mean_of_centred(source)
    finder = _Finder(source)
    operators: list[Operator] = []
    for operator in source.operators:
        try:
            norm = finder.layer_norm(operator)
        except LookupError:
            operators.append(operator)
        else:
            _append(norm, operator, Appender(operators, operator.output))
    return replace(source, operators=tuple(operators)).pruned()


@dataclass(frozen=True)
class _Norm:
    x: Operand
    mean: Operand | None  # None if x is already centred, or is not to be
    epsilon: float
    gain: np.ndarray
    offset: Operand | None = None


class _Finder:
    """Each method follows one step back from a tensor, or raises LookupError."""

    def __init__(self, source: Source) -> None:
        self.writers = {output: each for each in source.operators for output in each.outputs}

    def inputs(self, operand: Operand, kind: str) -> tuple[Operand, ...]:
        writer = self.writers[operand]
        if writer.kind != kind or writer.activation:
            raise LookupError(kind)
        return writer.inputs

    def kind(self, operand: Operand) -> str:
        return self.writers[operand].kind if operand in self.writers else ""

    def layer_norm(self, last: Operator) -> _Norm:
        """As (x - mean) * factor, or as Keras long had it: x * factor + (beta - mean * factor)."""
        if last.kind == "MUL":
            centred, factor = last.inputs
            norm = self.factor(factor)
            if self._split(centred) == self._split(norm.x, norm.mean):
                return replace(norm, x=centred, mean=None)
        elif last.kind == "ADD":
            for product, rest in last.inputs, last.inputs[::-1]:
                with suppress(LookupError):
                    x, factor = self.inputs(product, "MUL")
                    norm, offset = self.factor(factor), self.offset(rest, factor)
                    if (x, offset[0]) == self._split(norm.x, norm.mean):
                        return replace(norm, offset=offset[1])
        raise LookupError(last.kind)

    def _split(self, x: Operand, mean: Operand | None = None) -> tuple[Operand | None, ...]:
        return self.writers[x].inputs if not mean and self.kind(x) == "SUB" else (x, mean)

    def offset(self, rest: Operand, factor: Operand) -> tuple[Operand, Operand]:
        """The mean and beta."""
        is_difference = self.kind(rest) == "SUB"
        beta, product = (
            self.inputs(rest, "SUB") if is_difference else self.inputs(rest, "ADD")[::-1]
        )
        mean, same = self.inputs(product, "MUL")
        if not is_difference:
            mean, sign = self.inputs(mean, "MUL")
            same = same if _number(sign) == -1 else sign
        if same is not factor or not beta.constant:
            raise LookupError("no offset")
        return mean, beta

    def factor(self, factor: Operand) -> _Norm:
        """gain / sqrt(variance + epsilon)"""
        gain = np.ones(1)
        if self.kind(factor) == "MUL" and self.inputs(factor, "MUL")[1].constant:
            factor, gamma = self.inputs(factor, "MUL")
            gain = gamma.values
        if self.kind(factor) == "DIV":
            numerator, root = self.inputs(factor, "DIV")
            (total,), gain = self.inputs(root, "SQRT"), gain * _number(numerator)
        else:
            (total,) = self.inputs(factor, "RSQRT")
        variance, epsilon = self.inputs(total, "ADD")
        squares, _ = self.inputs(variance, "MEAN")
        if variance.shape != (*squares.shape[:-1], 1) or squares.shape[-1] > MOST_CHANNELS:
            raise LookupError("over other axes")
        kind = self.kind(squares)
        x, other = self.inputs(squares, kind if kind in ("MUL", "POW") else "SQUARED_DIFFERENCE")
        if (kind == "MUL" and other is not x) or (kind == "POW" and _number(other) != 2):
            raise LookupError("no square")
        return _Norm(x, other if kind == "SQUARED_DIFFERENCE" else None, _number(epsilon), gain)


def _number(operand: Operand) -> float:
    if not operand.constant or np.ptp(operand.values):
        raise LookupError("not one number")
    return float(operand.values.flat[0])


def _append(norm: _Norm, last: Operator, add: Appender) -> None:
    centred = add("SUB", norm.x, norm.mean) if norm.mean else norm.x
    *rows, channels = centred.shape
    extra = constant(np.full((*rows, 1), np.sqrt(channels * max(norm.epsilon, 0))))
    options = schema.ConcatenationOptionsT(axis=len(rows))
    longer = add("CONCATENATION", centred, extra, shape=(*rows, channels + 1), options=options)
    bounds = (constant(each, "int32") for each in (np.zeros(len(rows) + 1), centred.shape))
    unit = add("SLICE", add("L2_NORMALIZATION", longer), *bounds, shape=centred.shape)
    gain = constant(norm.gain * np.sqrt(channels))
    inputs = (add("MUL", unit, gain), norm.offset) if norm.offset else (unit, gain)
    add.operators.append(replace(last, inputs=inputs))


def _without_mean_of_centred(source: Source) -> Source:
    """Keras takes mean(x - mean(x))^2 from the variance. That is 0, but for float's rounding."""
    finder, same = _Finder(source), {}
    differences = [each for each in source.operators if each.kind == "SUB"]  # perhaps with a ReLU
    for operator in differences:
        with suppress(LookupError):
            variance, square = operator.inputs
            small, again = finder.inputs(square, "MUL")
            x, mean = finder.inputs(finder.inputs(small, "MEAN")[0], "SUB")
            if small is again and finder.inputs(mean, "MEAN")[0] is x and mean.shape == small.shape:
                same[operator.output] = variance
    kept = tuple(each for each in source.operators if same.keys().isdisjoint(each.outputs))
    return replace(source, operators=kept).swap(same)
