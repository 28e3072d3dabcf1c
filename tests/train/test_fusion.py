"""The faster form of a network learns what Keras's own would."""

import numpy as np
import pytest

from train import pipeline
from train.architecture import Conv, Depthwise, DetectionHead, Mean, Pool, build

SHAPE = 14, 14, 3


def chain():
    return build((Conv(5), Conv(11), Depthwise(), Pool(), Conv(8, 1), Mean()), SHAPE, 3)


def detector():
    return build((Conv(6, stride=2, padding="same"), Conv(9), DetectionHead()), SHAPE, 5)


def branches():
    """With one ReLU for all widths, and no last layer after the padded channels."""
    import keras
    from keras.layers import BatchNormalization, Concatenate, Conv2D, ReLU

    picture, relu = keras.Input(SHAPE), ReLU()

    def block(values, channels):
        return relu(BatchNormalization()(Conv2D(channels, 1, use_bias=False)(values)))

    first = block(picture, 5)
    joined = Concatenate()([first + block(first, 5), block(first, 3)])
    return keras.Model(picture, block(joined, 7))


@pytest.mark.parametrize("make", [chain, detector, branches])
def test_outputs_gradients_and_means_are_those_of_keras(make):
    pipeline.require_tensorflow()
    import keras
    import tensorflow as tf

    from train.loop.fusion import fused
    from train.networks import copy_of

    keras.utils.set_random_seed(0)
    plain, inputs = make(), tf.random.normal((8, *SHAPE))
    copy = copy_of(plain)

    @tf.function
    def step(run, network):
        with tf.GradientTape() as tape:
            outputs = run(inputs, training=True)
            loss = tf.reduce_mean(tf.sin(outputs))
        return [outputs, *tape.gradient(loss, network.trainable_weights)]

    for found, expected in zip(step(fused(copy, SHAPE), copy), step(plain, plain), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)
    for found, expected in zip(copy.get_weights(), plain.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)
