"""Quantisation-aware training of weights of four bits, by the straight-through estimator.

The network always holds rounded weights, so its batch norms and its validation see what the chip
will. The optimiser's steps go to an unrounded copy, in which many small ones can add up.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import keras
import tensorflow as tf

from convert.quantise.int8.four_bit import GREATEST, WORTH_PACKING, whole_steps
from train.networks import all_layers

# Of the RMS of an output channel's weights. For normally distributed ones, it errs least.
STEP = 0.36


class FourBitWeights:
    """Of the layers with these names. They use -7..7, since a batch norm may turn their signs."""

    def __init__(self, network: keras.Model, names: Sequence[str]) -> None:
        self._kernels = [layer.kernel for layer in all_layers(network) if layer.name in names]
        self.variables = [tf.Variable(kernel.numpy()) for kernel in self._kernels]

    @contextmanager
    def unrounded(self, share: tf.Tensor) -> Iterator[None]:
        """For the optimiser's step. After it, the weights go this share of the way to rounded."""
        for kernel, exact in zip(self._kernels, self.variables, strict=True):
            kernel.assign(exact)
        yield
        for kernel, exact in zip(self._kernels, self.variables, strict=True):
            step = _step(kernel.value)
            # A weight far beyond the last level would take too long to come back.
            levels = tf.clip_by_value(kernel / step, -GREATEST - 0.49, GREATEST + 0.49)
            exact.assign(levels * step)
            kernel.assign((levels + share * (tf.round(levels) - levels)) * step)


def round_layers(network: keras.Model, names: Sequence[str]) -> None:
    with FourBitWeights(network, names).unrounded(tf.constant(1.0)):
        pass


def rounded_layers(network: keras.Model) -> tuple[str, ...]:
    """Those that have weights of four bits already."""
    kernels = {layer.name: layer.kernel.numpy() for layer in _packable(network)}
    rows = {name: kernel.reshape(-1, kernel.shape[-1]).T for name, kernel in kernels.items()}
    return tuple(name for name in rows if whole_steps(rows[name]) is not None)


def candidates(network: keras.Model) -> list[str]:
    """The layers that may have four bits, the largest first."""
    layers = sorted(_packable(network), key=lambda layer: -math.prod(layer.kernel.shape))
    return [layer.name for layer in layers]


def _packable(network: keras.Model) -> list[keras.Layer]:
    """Not the first and the last layer, which lose most, nor depthwise ones, which save little."""
    weighted = [layer for layer in all_layers(network) if hasattr(layer, "kernel")]
    return [
        layer
        for layer in weighted[1:-1]
        if isinstance(layer, keras.layers.Conv2D | keras.layers.Dense)
        and layer.trainable
        and math.prod(layer.kernel.shape) >= WORTH_PACKING
    ]


def _step(kernel: tf.Tensor) -> tf.Tensor:
    inputs = list(range(len(kernel.shape) - 1))
    return STEP * tf.sqrt(tf.reduce_mean(tf.square(kernel), inputs, keepdims=True) + 1e-20)
