"""Cutting hands out, and placing them as a finder would."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from kibinet.datasets import hands
from kibinet.datasets.hands.labels import hand_joints
from kibinet.datasets.pictures import Example
from kibinet.datasets.sources import list_files
from kibinet.preprocess import window
from kibinet.preprocess.box import Box
from tests.support.shared import shared
from train.augment.geometry import warp_box
from train.tasks.hands import placement
from train.tasks.hands.asl import VIEW
from train.tasks.hands.cutouts import SPAN, cut_close_up, cut_crop
from train.tasks.hands.outline import around_joints

PALM = "palm/00146fd7"  # a crop whose joints are known
SIZE = 70, 90
SKIN = 200, 150, 120


def painted_hand(wall):
    """A picture of thick strokes between the joints, the joints, and where the strokes are."""
    joints = hand_joints(PALM) * SIZE
    hand = np.zeros(SIZE[::-1], np.uint8)
    points = np.rint(joints - 0.5).astype(np.int32)
    cv2.polylines(hand, list(points[1:].reshape(5, 4, 2)), False, 1, 6)
    palm = cv2.convexHull(points[[0, 1, 2, 5, 9, 13, 17]])
    cv2.polylines(cv2.fillConvexPoly(hand, palm, 1), [palm], True, 1, 8)
    grain = np.random.default_rng(0).integers(-6, 7, (*hand.shape, 3))
    return (np.where(hand[..., None], SKIN, wall) + grain).astype(np.uint8), joints, hand > 0


@pytest.mark.parametrize(("wall", "least"), [((60, 90, 140), 0.85), (SKIN, 0.6)])
def test_a_hand_is_outlined_and_keeps_its_shape_before_a_wall_of_its_colour(wall, least):
    image, joints, hand = painted_hand(wall)
    cover = around_joints(image, joints)
    assert ((cover > 0.5) & hand).sum() / ((cover > 0.5) | hand).sum() > least
    assert np.array_equal(cover, around_joints(image, joints))


def test_a_crop_is_cut_out_only_if_its_joints_are_known():
    gesture, start = PALM.split("/")
    crop = Example(painted_hand((60, 90, 140))[0], 5, f"{start}-0000", f"{gesture}/any.jpg")
    layers, (left, top, right, bottom) = cut_crop(crop)
    assert SPAN < max(right - left, bottom - top) < SPAN + 4
    assert 0.3 < layers[round(top) : round(bottom), round(left) : round(right), 1].mean() < 0.7
    assert not layers[: round(top) - 2, :, 1].any()
    assert cut_crop(replace(crop, name="none/any.jpg")) is None  # the same picture's idle hand


def test_a_wall_with_no_hand_gives_no_cutout():
    assert cut_close_up(np.full((100, 100, 3), 200, np.uint8)) is None
    photo = hands.read_digits(list_files(shared("data/hands/digits")))[0].image
    assert 0.03 < cut_close_up(photo).layers[..., 1].mean() < 0.4


@pytest.mark.parametrize("error", [(0, 0, 0, 0), (0.1, 0.05, 0.1, 0.2)])
def test_a_hand_is_placed_where_preprocessing_puts_it(error):
    hand = Box(300, 100, 380, 300)
    found = Box(*(np.array(hand) + np.multiply(error, hand.height)).astype(int).tolist())
    part = window((480, 640), VIEW, found)
    wanted = np.subtract(hand, part[:2] * 2) * VIEW.height / part.height
    errors, rng = placement.FinderErrors(np.array([error]), 0), np.random.default_rng(0)
    placed = [warp_box(hand, errors.view_matrix(hand, VIEW, 0, rng)) for _ in range(200)]
    assert np.median(placed, axis=0) == pytest.approx(wanted, abs=0.3)
