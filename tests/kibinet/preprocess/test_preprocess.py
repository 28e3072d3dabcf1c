from typing import get_args, get_type_hints

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kibinet.preprocess import DEVIATIONS, Preprocess, frame, preprocess, window
from kibinet.preprocess.box import Box


def choices(field):
    return st.sampled_from(get_args(get_type_hints(Preprocess)[field]))


SIDES = st.integers(1, 70)
SPECS = st.builds(
    Preprocess, SIDES, SIDES, choices("colour"), choices("fit"), contrast=choices("contrast")
)


def noise(height, width):
    return np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)


@given(SPECS, SIDES, SIDES)
def test_any_picture_becomes_bounded_floats_of_the_right_shape(spec, height, width):
    values = preprocess(noise(height, width), spec)
    assert (values.shape, values.dtype) == (spec.shape, np.float32)
    assert np.abs(values).max() <= (255 if spec.contrast == "byte" else DEVIATIONS)


@pytest.mark.parametrize("shape", [(120, 60), (60, 120)])
@pytest.mark.parametrize("fit", ["crop", "pad", "height"])
def test_a_square_stays_square(shape, fit):
    image = np.zeros((*shape, 3), np.uint8)
    row, column = shape[0] // 2 - 12, shape[1] // 2 - 12
    image[row : row + 24, column : column + 24] = 255
    white = frame(image, Preprocess(30, 30, fit=fit))[..., 0] > 127
    whole = fit == "pad" or (fit == "height" and shape[0] > shape[1])
    assert white.any(axis=0).sum() == white.any(axis=1).sum() == (6 if whole else 12)


@pytest.mark.parametrize("contrast", ["standard", "local", "even"])
def test_the_grain_of_a_blank_wall_stays_faint(contrast):
    wall = 150 + noise(40, 40) % 2
    assert preprocess(wall, Preprocess(40, 40, "grey", contrast=contrast)).std() < 0.5


def test_even_contrast_lifts_a_faint_edge_beside_a_strong_one():
    image = np.full((40, 40, 3), 100, np.uint8)
    image[:, 8:11], image[:, 29:32] = 250, 120

    def faint_to_strong(contrast):
        row = preprocess(image, Preprocess(40, 40, "grey", contrast=contrast, local_sigma=2.5))[20]
        return row[30, 0] / row[9, 0]

    assert faint_to_strong("even") > 2 * faint_to_strong("local")


@given(SIDES, SIDES, SIDES, SIDES)
def test_an_integer_resize_is_the_rounded_mean_of_whole_pixels(height, width, rows, columns):
    image = noise(height, width)
    small = frame(image, Preprocess(rows, columns, fit="stretch", contrast="signed", integer=True))
    row, column = rows // 2, columns - 1
    top, left = row * height // rows, column * width // columns
    cell = image[top : max((row + 1) * height // rows, top + 1), left:]
    assert small[row, column].tolist() == np.floor(cell.mean(axis=(0, 1)) + 0.5).tolist()


def test_soft_contrast_keeps_a_faint_edge_fainter_and_ignores_the_light():
    image = np.full((40, 40, 3), 100, np.uint8)
    image[:, 9], image[:, 30] = 250, 110
    spec = Preprocess(40, 40, "grey", contrast="soft", local_sigma=2, integer=True)
    bright, dim = (preprocess(image // light, spec)[20, :, 0] * 128 for light in (1, 2))
    assert bright[[9, 20, 30]].tolist() == [111, 0, 45]
    assert np.abs(bright - dim).max() <= 5


def test_the_window_around_a_box_has_the_margin_and_the_inputs_proportions():
    assert window((480, 640), Preprocess(32, 32), Box(10, 100, 50, 180)) == (-20, 90, 80, 190)


@pytest.mark.parametrize(
    ("input_width", "width", "seen"),
    [(30, 200, (40, 160)), (30, 100, (0, 100)), (30, 50, (-20, 70)), (60, 200, (10, 190))],
)
def test_a_squeeze_shows_the_middle_square_or_more(input_width, width, seen):
    part = window((120, width), Preprocess(40, input_width, fit="squeeze"))
    assert (part.left, part.right, part.top, part.bottom) == (*seen, 0, 120)
