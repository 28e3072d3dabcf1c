"""A rectangle in a picture."""

from typing import NamedTuple


class Box(NamedTuple):
    """In pixels, with `right` and `bottom` just outside it. It may reach past the picture."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def resized(self, width: int, height: int) -> "Box":
        """About the same middle."""
        left, top = self.left + (self.width - width) // 2, self.top + (self.height - height) // 2
        return Box(left, top, left + width, top + height)

    def moved(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def intersection_and_union(self, other: "Box") -> tuple[int, int]:
        """Their areas."""
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        shared = max(across, 0) * max(down, 0)
        return shared, self.width * self.height + other.width * other.height - shared

    def iou(self, other: "Box") -> float:
        intersection, union = self.intersection_and_union(other)
        return intersection / max(union, 1)

    def within(self, width: int, height: int) -> "Box":
        """The part that lies in a picture of this size, which may be empty."""
        limits = width, height, width, height
        return Box(*(min(max(edge, 0), limit) for edge, limit in zip(self, limits, strict=True)))
