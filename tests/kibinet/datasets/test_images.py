import io
from pathlib import Path

import numpy as np
import pytest
from cv2 import imencode
from PIL import Image

from kibinet.datasets import images
from kibinet.datasets.images import read_image
from kibinet.datasets.sources import as_file
from kibinet.errors import KibinetError

RAMP = np.tile(np.arange(0, 256, 4), (32, 1))


def saved(values, kind, **options):
    file = io.BytesIO()
    Image.fromarray(values).save(file, kind, **options)
    return file


def test_newer_formats_are_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    sideways = Image.fromarray(np.rot90(RAMP).astype(np.uint8)).convert("RGB")
    sideways.save(tmp_path / "web.avif", exif=exif.tobytes())
    # The same picture, saved once by pillow-heif: pi-heif has no encoder.
    for path in (tmp_path / "web.avif", Path(__file__).with_name("sideways.HEIC")):
        assert as_file(path).is_picture
        assert np.abs(read_image(path)[..., 1] - RAMP).mean() < 3


@pytest.mark.parametrize(
    ("factor", "dtype", "kind"),
    [
        (1 / 255, np.float32, "tiff"),
        (1, np.float32, "tiff"),
        (1, np.int32, "tiff"),
        (4, np.uint16, "png"),
        (16, np.uint16, "png"),
        (257, np.uint16, "png"),
    ],
)
def test_deep_grey_is_read_by_its_range(factor, dtype, kind):
    assert np.array_equal(read_image(saved((RAMP * factor).astype(dtype), kind))[..., 0], RAMP)


@pytest.mark.parametrize("value", [-40, 1e6, np.nan])
def test_values_that_are_no_brightness_are_named(value):
    with pytest.raises(KibinetError, match=r"depth\.tif: .*not brightnesses"):
        read_image(saved(np.full((2, 2), value, np.float32), "tiff"), "depth.tif")


def test_deep_colour_that_would_be_black_is_named():
    def deep(factor):
        return io.BytesIO(imencode(".png", np.dstack([RAMP * factor] * 3).astype(np.uint16))[1])

    assert np.array_equal(read_image(deep(257))[..., 0], RAMP)
    with pytest.raises(KibinetError, match="nearly black"):
        read_image(deep(16))


def test_a_large_jpeg_is_decoded_small_and_a_large_png_refused(monkeypatch):
    for name, value in {"REDUCED_FROM": 1000, "REDUCED_SIDE": 20, "MOST_PIXELS": 2000}.items():
        monkeypatch.setattr(images, name, value)
    large = np.zeros((90, 120, 3), np.uint8)
    assert read_image(saved(large, "jpeg")).shape == (23, 30, 3)
    with pytest.raises(KibinetError, match="too large"):
        read_image(saved(large, "png"))
