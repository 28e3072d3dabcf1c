"""What differs in the C for pictures between an AVR and a 32-bit processor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    """A camera's picture."""

    width: int
    height: int
    pixels: str
    depth: int  # bytes in a pixel

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {self.pixels}"


@dataclass(frozen=True)
class Tuning:
    frame: Frame  # the one that a time is given for
    chunk_bytes: int  # read at a time: an even number of pixels, of any kind
    coordinate_bits: int
    largest_coordinate: int
    sum_bytes: int  # of a row of one cell's pixels
    largest_cell: int  # pixels a side, so that its whole sum fits 24 bits, or 32
    storage: str  # of large variables. An AVR reaches its stack faster, and has no threads
    column: int  # in the tables of `costs`


AVR = Tuning(Frame(160, 120, "grey", 1), 48, 16, 2**14, 2, 255, "", 1)
AVR_COLOUR_FRAME = Frame(160, 120, "RGB565", 2)  # for a finder
ARDUCAM_FRAME = Frame(160, 120, "RGB888", 3)  # as the firmware's driver gives it
# A coordinate times the 4,096 steps in a cell of a finder's grid must fit 31 bits.
WIDE = Tuning(Frame(320, 240, "RGB565", 2), 240, 32, 2**19 - 1, 4, 4095, "static ", 0)
