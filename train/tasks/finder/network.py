"""What every finder shares: its preprocessing and its networks."""

from kibinet.preprocess import Preprocess
from train.architecture import Architecture, Conv, DetectionHead

MISTAKE_COST = 0.1  # of a wrong box, against a right one: a classifier can still reject it


def view(height: int, width: int) -> Preprocess:
    """The whole picture, in colour. Both sides are multiples of a cell, which is 16 pixels."""
    return Preprocess(height, width, "rgb", fit="pad", contrast="signed", integer=True)


def halving(channels: int, depth: int) -> Architecture:
    """A layer that halves the grid, and `depth` more on the new grid."""
    return Conv(channels, stride=2, padding="same"), *[Conv(channels, padding="same")] * depth


def network(first: int, second: int, third: int, last: int, depth: int) -> Architecture:
    """Four halvings; then `depth` layers, each of which sees a cell further around."""
    start = *halving(first, 0), *halving(second, 0), *halving(third, 1 if depth > 1 else 0)
    return *start, *halving(last, depth), DetectionHead()
