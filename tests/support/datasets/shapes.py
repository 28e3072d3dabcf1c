"""Pictures that any network can tell apart, and files made of them."""

import io

import cv2
import numpy as np
from PIL import Image


def draw_shape(kind, seed, side=48):
    """A disc, a bar or a cross (kind 0, 1 or 2) in a random place, on a random plain colour."""
    rng = np.random.default_rng([kind, seed])
    image = np.full((side, side, 3), rng.integers(0, 110, 3), np.uint8)
    x, y = (rng.uniform(0.4, 0.6, 2) * side).astype(int).tolist()
    reach, ink = side // 4, rng.integers(170, 256, 3).tolist()
    if kind == 0:
        cv2.circle(image, (x, y), reach, ink, -1)
    else:
        cv2.line(image, (x - reach, y), (x + reach, y), ink, side // 12)
    if kind == 2:
        cv2.line(image, (x, y - reach), (x, y + reach), ink, side // 12)
    return image


def png(image):
    content = io.BytesIO()
    Image.fromarray(image).save(content, "png")
    return content.getvalue()


def write_tree(folder, names):
    """Write a different picture under each name, and return the folder."""
    for seed, name in enumerate(names):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png(draw_shape(seed % 3, seed)))
    return folder
