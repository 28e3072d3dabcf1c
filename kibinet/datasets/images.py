"""Reading pictures as people really have them."""

import warnings
from pathlib import Path
from typing import IO

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from kibinet.errors import KibinetError

FORMATS = {
    "AVIF": ".avif",
    "BMP": ".bmp",
    "GIF": ".gif",
    "HEIF": ".heic .heif .hif",
    "JPEG": ".jfif .jpe .jpeg .jpg",
    "PNG": ".png",
    "PPM": ".pbm .pgm .pnm .ppm",
    "TIFF": ".tif .tiff",
    "WEBP": ".webp",
}
SUFFIXES = {suffix for suffixes in FORMATS.values() for suffix in suffixes.split()}

MOST_PIXELS = 64_000_000  # that are decoded; each takes about 12 bytes on the way
REDUCED_FROM = 25_000_000  # pixels of a JPEG, past which it is decoded at a half, a quarter or less
REDUCED_SIDE = 2000  # the least that then remains of its shorter side
# The white of a picture with more than 8 bits a value. Cameras put 10 or 12 bits into 16, and
# say so nowhere.
WHITES = (255, 1023, 4095, 65535)

pi_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # see MOST_PIXELS


def read_image(source: Path | IO[bytes], name: str = "") -> np.ndarray:
    """An upright RGB uint8 picture; what is transparent becomes white."""
    try:
        with Image.open(source, formats=list(FORMATS)) as image:
            return _decode(image)
    except FileNotFoundError:
        raise KibinetError(f"{name or source}: no such file. Check the path.") from None
    except UnidentifiedImageError:
        raise KibinetError(
            f"{name or source}: not a picture that can be read. Save it as JPEG or PNG."
        ) from None
    except Image.DecompressionBombError:
        raise KibinetError(
            f"{name or source}: too large. The limit is {MOST_PIXELS // 10**6} megapixels, and 178 "
            "for a JPEG. Make it smaller."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise KibinetError(
            f"{name or source}: cannot read this picture ({error}). Replace or remove it."
        ) from error


def _decode(image: Image.Image) -> np.ndarray:
    if image.width * image.height > REDUCED_FROM:
        image.draft(None, (REDUCED_SIDE, REDUCED_SIDE))
    if image.width * image.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    deep_colour = ";16" in str(getattr(image, "tile", "")) and image.mode.startswith("RGB")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # deep grey, which Pillow would clip
        image = Image.fromarray(_in_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    pixels = np.asarray(image.convert("RGB"))
    if deep_colour and 0 < pixels.max() < 16:  # Pillow keeps only the high byte of each value
        raise ValueError("its colours use 12 of their 16 bits or fewer, so it is nearly black")
    return pixels


def _in_eight_bits(values: np.ndarray) -> np.ndarray:
    least, most = values.min(), values.max()
    if values.dtype.kind == "f" and least > -0.5 and most < 1.5:  # 0 to 1, with any overshoot
        return np.rint(values.clip(0, 1) * 255).astype(np.uint8)
    if not 0 <= least <= most <= WHITES[-1]:
        raise ValueError(f"its values run from {least:g} to {most:g}, which are not brightnesses")
    white = next(white for white in WHITES if most <= white)
    return (values // ((white + 1) // 256)).astype(np.uint8)
