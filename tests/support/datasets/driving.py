"""Small recordings whose contents a test chooses."""

import io
from datetime import datetime, timedelta

import numpy as np
from PIL import Image

START = datetime(2024, 12, 31, 23, 59, 59)


def jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=95)
    return file.getvalue()


GREY = jpeg(np.full((160, 320, 3), 128, np.uint8))


def picture_name(seconds, camera="center"):
    moment = START + timedelta(seconds=seconds)
    return f"{camera}_{moment:%Y_%m_%d_%H_%M_%S}_{moment.microsecond // 1000:03}.jpg"


def write_recording(folder, steering, times=None, speed=20, cameras=("center", "left", "right")):
    """A row for each steering value, ten a second unless `times` says otherwise."""
    (folder / "IMG").mkdir(parents=True)
    lines = []
    for row, value in enumerate(steering):
        names = [picture_name(times[row] if times else row / 10, camera) for camera in cameras]
        for name in names:
            (folder / "IMG" / name).write_bytes(GREY)
        paths = ",".join(f"C:\\laps\\IMG\\{name}" for name in names)
        lines.append(f"{paths},{value},0.5,0,{speed}\n")
    (folder / "driving_log.csv").write_text("".join(lines), encoding="utf-8")
    return folder
