"""A stride or a pool that drops an odd last row leaves a network blind to that edge."""

import numpy as np
import pytest

from train import pipeline
from train.architecture import Conv, Mean, Pool, build
from train.tasks import images, traffic


def unseen_rows_and_columns(architecture, height, width):
    """How many of each cannot change the answer."""
    pipeline.require_tensorflow()
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    network = build(architecture, (height, width, 1), 2)
    pictures = tf.random.normal((64, height, width, 1))
    with tf.GradientTape() as tape:
        tape.watch(pictures)
        answers = network(pictures)[:, 0]
    seen = np.any(tape.gradient(answers, pictures), axis=(0, 3))
    return height - seen.any(axis=1).sum(), width - seen.any(axis=0).sum()


@pytest.mark.parametrize(
    ("sizes", "side"),
    [
        (images.QUICK_SIZES, images.SIDE),
        (images.NARROW_SIZES, images.SIDE),
        (images.WIDE_SIZES, images.WIDE_SIDE),
    ],
    ids=["quick", "narrow", "wide"],
)
def test_a_network_for_users_pictures_misses_one_pixel_at_most(sizes, side):
    for architecture in sizes:
        assert max(unseen_rows_and_columns(architecture, side, side)) <= 1


def test_traffic_sees_all_of_its_input():
    assert unseen_rows_and_columns(traffic.SMALL, *traffic.SMALL_VIEW.shape[:2]) == (0, 0)


def test_the_rows_that_a_pool_drops_are_counted():
    assert unseen_rows_and_columns((Conv(4, stride=2), Pool(), Mean()), 8, 9) == (3, 0)
