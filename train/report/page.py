"""From sections to HTML, with every picture inside the file."""

import base64
import io
import warnings
from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from train.report.data import data_sections
from train.report.results import model_sections, summary_section
from train.sections import Section
from train.task import Result, Task

LONGEST_SIDE = 320  # pixels of an embedded picture
SMALL = 96  # up to this side, a picture is kept and shown pixel for pixel


def data_report(name: str, task: Task) -> str:
    return _render(f"{name}: the data", data_sections(task))


def full_report(name: str, task: Task, result: Result) -> str:
    sections = [summary_section(task, result), *data_sections(task), *model_sections(task, result)]
    return _render(f"{name}: training report", sections)


def _render(title: str, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("train.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"address": _address, "picture": _picture, "plot": _plot}
    return environment.get_template("page.html.j2").render(title=title, sections=sections)


def _address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _picture(pixels: np.ndarray) -> str:
    if pixels.dtype != np.uint8:  # a network's input, of any range
        pixels = ((pixels - pixels.min()) * 255 / (np.ptp(pixels) or 1)).astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    kind, content = "png" if max(image.size) <= SMALL else "jpeg", io.BytesIO()
    image.save(content, kind)
    return _address(content.getvalue(), f"image/{kind}")


def _plot(figure: Figure) -> str:
    content = io.BytesIO()
    # Text stays text, so the browser's fonts show labels in scripts that Matplotlib's lack.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format="svg", bbox_inches="tight", metadata={"Date": None})
    return _address(content.getvalue(), "image/svg+xml")
