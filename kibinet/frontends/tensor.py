"""The front end of a network that takes the user's numbers as they are."""

from dataclasses import dataclass

import numpy as np

from kibinet.chain import MAX_LABEL_BYTES, FrontEnd
from kibinet.system.text import listed

MAX_HEADINGS = 1024


@dataclass(frozen=True)
class TensorInput(FrontEnd):
    kind = "tensor"
    headings: tuple[str, ...] = ()  # of the table that it was calibrated on, in the input's order

    def prepare(self, raw: np.ndarray) -> np.ndarray:
        return raw

    def describe(self) -> list[str]:
        return [f"Take the columns {listed(self.headings)}."] if self.headings else []

    @property
    def is_valid(self) -> bool:
        return len(self.headings) <= MAX_HEADINGS and all(
            len(heading.encode()) <= MAX_LABEL_BYTES for heading in self.headings
        )
