"""The front end for pictures. `kibinet.preprocess` has its arithmetic, the templates its C."""

from dataclasses import dataclass, field

import numpy as np

from kibinet.chain import FrontEnd, FrontEndCode, Network
from kibinet.frontends.picture import costs
from kibinet.frontends.picture.tables import PictureTables
from kibinet.frontends.picture.words import steps
from kibinet.preprocess import Preprocess, preprocess
from kibinet.preprocess.box import Box

HEADER, SOURCE = "frontends/picture/api.h.j2", "frontends/picture/frame.c.j2"
MAX_SIDE = 4096  # pixels of a network's input
MAX_RADIUS = 7  # of soft contrast: the sum of its square fits 16 bits


@dataclass(frozen=True)
class Picture(FrontEnd):
    kind = "picture"
    preprocess: Preprocess
    finder: str | None = None  # the name of the model that says where to crop
    finder_file: bytes | None = field(default=None, repr=False)  # its bytes, unless it is shipped
    channels_first: bool = False  # as PyTorch lays a picture out

    def prepare(self, raw: np.ndarray, box: Box | None = None) -> np.ndarray:
        values = preprocess(raw, self.preprocess, box)
        return values.transpose(2, 0, 1) if self.channels_first else values

    def code(self, network: Network) -> FrontEndCode:
        tables = PictureTables(self.preprocess, network)
        obstacle = "its input has its channels first" if self.channels_first else tables.obstacle
        code = FrontEndCode(HEADER, SOURCE, "frame", obstacle=obstacle, constants=tables)
        return code if code.obstacle else costs.with_costs(code, tables)

    def describe(self) -> list[str]:
        order = ["Put the channels first, one after another."] if self.channels_first else []
        return [*steps(self.preprocess, self.finder), *order]

    @property
    def is_valid(self) -> bool:
        spec = self.preprocess
        top, bottom, left, right = spec.region
        return (
            all(1 <= side <= MAX_SIDE for side in (spec.height, spec.width))
            and 0 <= top < bottom <= 1
            and 0 <= left < right <= 1
            and spec.blur in (0, *range(1, 256, 2))
            and 0 < spec.local_sigma <= 255
            and (spec.contrast != "soft" or spec.local_sigma in range(1, MAX_RADIUS + 1))
            and 50 <= spec.margin <= 400
            and (not spec.integer or _has_integer_steps(spec))
            and (self.finder is None or _is_file_name(self.finder))
        )


def _has_integer_steps(spec: Preprocess) -> bool:
    return spec.colour in ("rgb", "grey") and spec.contrast in ("signed", "soft") and not spec.blur


def _is_file_name(name: str) -> bool:
    """With no folder, so that a card cannot lead to a file elsewhere."""
    return 0 < len(name.encode()) <= 255 and not set(name) & set("/\\:\0")
