"""How a row of a tensor lies in the arena.

Every value is stored as an unsigned byte, the int8 plus 128, which lets kernels multiply without
sign extension. A row has margins where a convolution reads past its ends; they hold the zero
point, so that no kernel tests for padding.
"""

from collections import Counter
from dataclasses import dataclass

from convert.graph import Conv, Graph, Tensor
from convert.graph.layers.window import Window


@dataclass(frozen=True)
class Layout:
    """Channel c of pixel x is at origin + x * pixel + c * channel."""

    width: int
    channels: int
    origin: int
    pixel: int
    channel: int
    size: int  # bytes, margins included

    @property
    def values(self) -> int:
        return self.width * self.channels

    def corner(self, window: Window) -> int:
        """Where the first window starts, which may be in the margin."""
        return self.origin - window.padding[1] * self.pixel

    @property
    def in_order(self) -> bool:
        """Whether the values follow each other as they do in the model's own tensors."""
        return (self.width == 1 or self.pixel == self.channels) and (
            self.channels == 1 or self.channel == 1
        )

    @property
    def margins(self) -> tuple[tuple[int, int], ...]:
        """Runs of bytes, as offset and size, that cover every margin."""
        if self.size == self.values:
            return ()
        if not self.in_order:
            return ((0, self.size),)
        end = self.origin + self.values
        return tuple(run for run in ((0, self.origin), (end, self.size - end)) if run[1])


def lay_out(graph: Graph, planar: bool) -> dict[Tensor, Layout]:
    """A planar row holds one channel after another; any other holds one pixel after another."""
    families = _families(graph)
    left: Counter[Tensor] = Counter()
    right: Counter[Tensor] = Counter()
    for layer in graph.layers:
        if isinstance(layer, Conv):
            head = families[layer.inputs[0]][0]
            left[head] = max(left[head], layer.window.padding[1])
            right[head] = max(right[head], layer.reach[1] - head.shape[1])
    arrange = _planar if planar else _interleaved
    return {
        tensor: arrange(*tensor.shape[1:], left[family[0]], right[family[0]])
        for tensor, family in families.items()
    }


def _families(graph: Graph) -> dict[Tensor, list[Tensor]]:
    """For each tensor, all that must lie as it does: one kernel takes their rows in one role."""
    read = [tensor for layer in graph.layers for tensor in layer.inputs]
    read += [port.tensor for port in graph.outputs] + [state.after for state in graph.states]
    families = {tensor: [tensor] for tensor in graph.tensors + read}
    pairs = [(view, row.tensor) for view in dict.fromkeys(read) for row in view.borrowed]
    for first, *others in graph.groups:
        for other in others:
            pairs += zip((*first.inputs, first.output), (*other.inputs, other.output), strict=True)
    for one, another in pairs:
        smaller, larger = sorted((families[one], families[another]), key=len)
        if smaller is not larger:
            larger += smaller
            families.update(dict.fromkeys(smaller, larger))
    return families


def _interleaved(width: int, channels: int, left: int, right: int) -> Layout:
    return Layout(width, channels, left * channels, channels, 1, (left + width + right) * channels)


def _planar(width: int, channels: int, left: int, right: int) -> Layout:
    pitch = width + max(left, right)  # neighbouring channels share the margin between them
    return Layout(width, channels, left, 1, pitch, left + (channels - 1) * pitch + width + right)
