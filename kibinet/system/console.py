"""Tables and progress bars in which users' text is only text: no markup, emoji codes or ESC."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.table import Table

from kibinet.system.text import printable


class Terminal(Console):
    def __init__(self, *, stderr: bool = False, **options: Any) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False, **options)

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=printable(segment.text))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], text_columns: int = 1) -> Table:
    """The columns after those hold numbers."""
    drawn = Table(box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in header[:text_columns]:
        drawn.add_column(title, overflow="fold")
    for title in header[text_columns:]:
        drawn.add_column(title, justify="right", no_wrap=True)
    for row in rows:
        drawn.add_row(*row)
    return drawn
