"""The head of a detector: bounding boxes, from the grid that `grid` decodes.

A finder is a detector with one class. It tells another model where to look.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kibinet.chain import Head, HeadCode, Network, Port
from kibinet.heads import grid
from kibinet.heads.classes import encode_labels, label_flash_bytes
from kibinet.preprocess.box import Box

MAX_BOXES = 1000
MAX_CLASSES = 250
CODE, AVR_CODE = 1400, 2000  # bytes, to find one box
AVR_SHARED_CODE = 480  # of that and of its front end, what a reader has already
DETECTING_CODE, AVR_DETECTING_CODE = 700, 1500  # more, to find several
CANDIDATE_BYTES = 26
CYCLES_A_CELL = 12


@dataclass(frozen=True)
class Boxes(Head):
    kind = "boxes"
    labels: tuple[str, ...] = ("object",)  # the classes
    threshold: float = 0.5  # the least confidence of a box
    max_boxes: int = 1  # that are taken from one picture, the surest first

    @property
    def cell_values(self) -> tuple[str, ...]:
        """The names of what each cell of the grid predicts."""
        return grid.OUTPUTS + (self.labels if len(self.labels) > 1 else ())

    def fits(self, outputs: Sequence[Port]) -> bool:
        return [port.shape[3:] for port in outputs] == [(len(self.cell_values),)]

    def decide(
        self,
        levels: np.ndarray,
        decoder: grid.Grid,
        window: Box,
        shape: Sequence[int],
        least: float | None = None,
    ) -> list[grid.Found]:
        """The objects with a confidence of `least` or more, which is the threshold by default.

        `window` is the part that the network saw of a picture of this shape.
        """
        peaks = decoder.peaks(levels, window, least or self.threshold, self.max_boxes)
        if self.max_boxes == 1:  # a thing that is partly out of view is read best around its middle
            return peaks
        inside = (found._replace(box=found.box.within(shape[1], shape[0])) for found in peaks)
        return grid.suppress_overlaps([one for one in inside if one.box.width and one.box.height])

    def code(self, network: Network) -> HeadCode:
        if not self.fits(network.outputs):
            return HeadCode(
                "heads/boxes.c.j2", "find", "", "", obstacle="it gives no grid of boxes"
            )
        (port,), detects = network.outputs, self.max_boxes > 1
        _, rows, columns, values = port.shape
        decoder = grid.Grid(port.scale, port.zero_point)
        least = min(max(decoder.level(self.threshold), -128), 128)
        percents = [int(100 * decoder.confidence(level) + 0.5) for level in range(least, 129)]
        # A finder that serves another model gives it boxes, and that model has the public ones.
        is_public = detects and not network.is_finder
        labels = encode_labels(self.labels) if is_public else ()
        flash = (AVR_CODE if network.is_avr else CODE) + detects * (
            AVR_DETECTING_CODE if network.is_avr else DETECTING_CODE
        )
        flash -= AVR_SHARED_CODE * (network.is_avr and network.is_finder)
        if is_public:
            flash += len(percents) + label_flash_bytes(labels)
        held_rows = min(rows, 3) if network.output_rows % rows == 0 else rows
        # The largest that a place and nine weights can be, which decide the types in C.
        place, weights = max(rows, columns) * grid.UNIT, len(grid.NEIGHBOURS) * decoder.blend_levels
        return HeadCode(
            "heads/boxes.c.j2",
            "detect" if detects else "find",
            f"{network.api}_{'object' if detects else 'box'}",
            "objects" if detects else "box",
            flash_bytes=flash,
            ram_bytes=held_rows * columns * values + CANDIDATE_BYTES * self.max_boxes + 16,
            cycles=CYCLES_A_CELL * rows * columns,
            max_boxes=self.max_boxes,
            labels=labels,
            constants={
                "module": grid,
                "grid": decoder,
                "least": least,
                "held_rows": held_rows,
                "place_bits": 16 if network.is_avr and max(place, weights) < 2**16 else 32,
                "sum_bits": 32 if place * weights < 2**32 else 64,
                "percents": np.array(percents, np.uint8),
            },
        )

    def describe(self) -> Iterator[tuple[str, str]]:
        if self.max_boxes > 1:
            yield from super().describe()
        boxes = f"Up to {self.max_boxes} bounding boxes" if self.max_boxes > 1 else "A bounding box"
        yield "Finds", f"{boxes}, with a confidence of {self.threshold:.0%} or more"

    @property
    def is_valid(self) -> bool:
        return (
            super().is_valid
            and 0 < self.threshold < 1
            and 1 <= self.max_boxes <= MAX_BOXES
            and 1 <= len(self.labels) <= MAX_CLASSES
        )
