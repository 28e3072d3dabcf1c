"""Find and name the objects in pictures, in videos or before a camera.

examples:
  kibinet detect traffic street.jpg --picture boxes.jpg
  kibinet detect runs/detector/detector.tflite photos clip.mp4 --json
  kibinet detect traffic --camera
"""

from __future__ import annotations

import argparse
import io
import itertools
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from host.options import add_port_options, check_drawing, find_files, save
from kibinet.errors import KibinetError
from kibinet.system.command import make_parser, print_json, run, say

if TYPE_CHECKING:
    import numpy as np

    from host.inference.detection import Detected, Detector

DRAWN_FORMATS = (".png", ".jpg", ".jpeg")
SHEET_WIDTH = 2400  # pixels
OUTLINE = 255, 60, 200


def draw(pictures: Sequence[tuple[Detected, np.ndarray]], suffix: str) -> bytes:
    """One picture with its boxes, or several side by side."""
    from PIL import Image, ImageDraw, ImageFont

    columns = math.ceil(math.sqrt(len(pictures)))
    width = min(SHEET_WIDTH // columns, max(image.shape[1] for _, image in pictures))
    height = max(width * image.shape[0] // image.shape[1] for _, image in pictures) or 1
    sheet = Image.new(
        "RGB", (columns * width, math.ceil(len(pictures) / columns) * height), "white"
    )
    text_size = max(12, width // 70)
    font = ImageFont.load_default(text_size)
    for at, (result, image) in enumerate(pictures):
        scale = width / image.shape[1]
        tile = Image.fromarray(image).resize((width, max(1, round(image.shape[0] * scale))))
        pen = ImageDraw.Draw(tile)
        for each in result.objects:
            box = [edge * scale for edge in each.box]
            text = " ".join([*each.label.split(), f"{each.confidence:.0%}"])
            pen.rectangle(box, outline=OUTLINE, width=2)
            left = max(min(box[0], width - pen.textlength(text, font)), 0)
            place = left, max(box[1] - 1.3 * text_size, 0)
            pen.text(place, text, "white", font, stroke_width=2, stroke_fill="black")
        sheet.paste(tile, (at % columns * width, at // columns * height))
    drawn = io.BytesIO()
    sheet.save(drawn, Image.registered_extensions()[suffix.lower()])
    return drawn.getvalue()


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("detect", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a detector, or a classifier with a finder, such as traffic")
    add("files", metavar="FILE", nargs="*", help="pictures or videos, or folders of them")
    add("--camera", type=int, nargs="?", const=0, metavar="N", help="watch a camera, until Ctrl+C")
    add_port_options(parser)
    add(
        "--picture",
        type=Path,
        metavar="FILE",
        help="also draw the boxes in this PNG or JPEG; of a video, on the frame that has most",
    )
    add("--json", action="store_true", help="print JSON; with --camera, a line for each frame")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    given = arguments().parse_args(argv)
    if bool(given.files) == (given.camera is not None) or (given.picture and not given.files):
        raise KibinetError("Give either files or --camera. --picture is for files.")

    from convert.containers.opening import open_model
    from host.inference.detection import VIDEOS, Detector
    from host.inference.runner import open_runner
    from kibinet.datasets.kinds import PICTURES

    paths = find_files(given.files, replace(PICTURES, suffixes=PICTURES.suffixes + VIDEOS))
    if given.picture:
        check_drawing(given.picture, paths, DRAWN_FORMATS)
    results = []
    shown: dict[str, tuple[Detected, np.ndarray]] = {}
    with open_runner(open_model(given.model), given.port, given.board) as runner:
        detector = Detector(runner)
        if given.camera is not None:
            _watch(detector, given.camera, given.json)
        for result, image in (pair for path in paths for pair in detector.detect_file(path)):
            results.append(result)
            if not given.json:
                say(result)
            best = shown.get(result.file)
            if given.picture and (best is None or len(result.objects) > len(best[0].objects)):
                shown[result.file] = result, image
    if given.picture:
        save(given.picture, draw(list(shown.values()), given.picture.suffix))
    if given.json:
        print_json([asdict(result) for result in results])


def _watch(detector: Detector, index: int, as_json: bool) -> None:
    """It ends only with an error or Ctrl+C. In words, only a change in what is seen is told."""
    from host.inference.camera import Camera
    from host.inference.detection import Detected

    seen = None
    with Camera(index) as camera:
        for number in itertools.count():
            result = Detected(f"camera {index}", detector.detect(camera.read()), number)
            labels = sorted(each.label for each in result.objects)
            if as_json or labels != seen:
                say(json.dumps(asdict(result)) if as_json else result)
            seen = labels


if __name__ == "__main__":
    sys.exit(run(main))
