"""A form of a network that trains faster, and shares its weights with the network."""

from collections import Counter
from typing import Any

import keras
import tensorflow as tf
from keras.layers import BatchNormalization, Conv2D, MaxPooling2D, ReLU

LANES = 8  # batch norm is five times slower if its channels are no multiple of this


class _FusedBatchNorm(keras.Layer):
    """Keras spells out each step; TensorFlow's one kernel saves a quarter of a small CNN's time."""

    def __init__(self, norm: BatchNormalization) -> None:
        super().__init__(autocast=False)
        self.norm = norm

    def compute_output_spec(self, inputs: keras.KerasTensor, **_: Any) -> keras.KerasTensor:
        return keras.KerasTensor(inputs.shape, inputs.dtype)

    def call(self, inputs: tf.Tensor, training: bool | None = None, **_: Any) -> tf.Tensor:
        norm, channels = self.norm, self.norm.gamma.shape[0]
        padding = [(0, inputs.shape[-1] - channels)]
        gamma, beta, mean, variance = (tf.pad(weights, padding) for weights in norm.weights)
        outputs, *moments = tf.compat.v1.nn.fused_batch_norm(
            inputs, gamma, beta, mean, variance, norm.epsilon, is_training=bool(training)
        )
        if training:
            for moving, moment in zip(norm.non_trainable_weights, moments, strict=True):
                moving.assign_add((1 - norm.momentum) * (moment[:channels] - moving))
        return outputs


class _PaddedConv(keras.Layer):
    """With filters of zeros that fill the last lanes. Such channels in its input are ignored."""

    def __init__(self, conv: Conv2D) -> None:
        super().__init__(dtype=conv.dtype_policy)
        self.conv = conv

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        *_, depth, filters = self.conv.kernel.shape
        padding = (0, 0), (0, 0), (0, inputs.shape[-1] - depth), (0, -filters % LANES)
        # With no tensor for the zero, oneDNN takes this for padding of the input, and crashes.
        kernel = tf.pad(self.conv.kernel, padding, constant_values=tf.zeros((), inputs.dtype))
        return self.conv.convolution_op(inputs, kernel)


def fused(network: keras.Model, shape: tuple[int, ...]) -> keras.Model:
    """For inputs of this shape. A network of convolutions alone can take any size."""
    early_pools = _pools_that_can_go_first(network)
    delayed = {layer for layers in early_pools.values() for layer in layers}
    true_channels: dict[int, int] = {}  # of each padded tensor, by its id

    def unpadded(value: Any) -> Any:
        return value[..., : true_channels[id(value)]] if id(value) in true_channels else value

    def call(layer: keras.Layer, *inputs: Any, **options: Any) -> Any:
        if layer in delayed:
            return inputs[0]
        if _can_pad(layer):
            outputs = _PaddedConv(layer)(*inputs)
            true_channels[id(outputs)] = layer.filters
            return outputs
        if layer in early_pools:
            norm, relu = early_pools[layer]
            norm.gamma.constraint = keras.constraints.NonNeg()
            outputs = relu(_FusedBatchNorm(norm)(layer(*inputs)))
        elif _can_fuse(layer):
            outputs = _FusedBatchNorm(layer)(*inputs, **options)
        elif type(layer) in (ReLU, MaxPooling2D):
            outputs = layer(*inputs)
        else:
            inputs, options = keras.tree.map_structure(unpadded, (inputs, options))
            return layer(*inputs, **options)
        if id(inputs[0]) in true_channels:
            true_channels[id(outputs)] = true_channels[id(inputs[0])]
        return outputs

    clone = keras.models.clone_model(
        network, keras.Input(shape), clone_function=lambda layer: layer, call_function=call
    )
    return keras.Model(clone.input, unpadded(clone.output))


def _can_pad(layer: keras.Layer) -> bool:
    """Whether it is a plain convolution, as before a batch norm."""
    return (
        type(layer) is Conv2D
        and layer.groups == 1
        and layer.activation is keras.activations.linear
        and not layer.use_bias
    )


def _can_fuse(layer: keras.Layer) -> bool:
    return (
        type(layer) is BatchNormalization
        and layer.trainable
        and layer.scale
        and layer.center
        and (layer.input.ndim, layer.axis) in ((4, -1), (4, 3))
    )


def _pools_that_can_go_first(network: keras.Model) -> dict[keras.Layer, tuple[keras.Layer, ...]]:
    """Each with the batch norm and the ReLU before it, which are then left a quarter of the work.

    Both keep the order of their values, as long as no scale is negative.
    """
    operations = network.operations
    producers = {id(out): each for each in operations for out in keras.tree.flatten(each.output)}
    uses = Counter(id(tensor) for each in operations for tensor in keras.tree.flatten(each.input))

    def sole_source(layer: keras.Layer) -> keras.Layer | None:
        return producers.get(id(layer.input)) if uses[id(layer.input)] == 1 else None

    pools = {}
    for pool in network.layers:
        if isinstance(pool, MaxPooling2D) and isinstance(relu := sole_source(pool), ReLU):
            norm = sole_source(relu)
            if norm and _can_fuse(norm) and norm.gamma.numpy().min() >= 0:
                pools[pool] = norm, relu
    return pools
