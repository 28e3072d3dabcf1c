"""The largest picture that a pretrained network can take on a board, in the time allowed."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kibinet.hardware.boards import Board
from train.cost import library_cost
from train.sizing import untrained
from train.task import Task

SIDES = (*range(256, 128, -16), *range(128, 63, -8))  # pixels; it was pretrained at 224
FIRST_TRY = 96
OPTIMISM = 0.85  # an untried side may take this share of the best time for a pixel


class Size(NamedTuple):
    choice: str  # "faster", "chosen" or "more accurate"
    pixels: int
    milliseconds: int  # from a camera's frame to the answer, rounded up


def choose_side(board: Board, sized: Callable[[int], Task], max_ms: float) -> list[Size]:
    """The choice, and those of its two neighbours that fit the board. Empty if there is none."""
    return search(lambda side: milliseconds(board, sized(side)), max_ms)


def milliseconds(board: Board, task: Task) -> int | None:
    """None if it does not fit."""
    cost = library_cost(board, untrained(task))
    return None if cost.refusal else math.ceil(cost.milliseconds)


def search(measure: Callable[[int], int | None], max_ms: float) -> list[Size]:
    """`measure` takes seconds. It gives a side's time, or None if that does not fit the board.

    Behind a flash cache, one side may take twice as long as the next larger. So a slow side rules
    out no other: only the best time for a pixel so far does.
    """
    times: dict[int, int] = {}
    too_large, chosen = math.inf, 0

    def try_side(side: int) -> None:
        nonlocal too_large, chosen
        if side in times or side >= too_large:
            return
        if (time := measure(side)) is None:
            too_large = side
        else:
            times[side] = time
            chosen = max(chosen, side) if time <= max_ms else chosen

    try_side(FIRST_TRY)
    while True:
        least = OPTIMISM * min((time / side**2 for side, time in times.items()), default=0)
        untried = (side for side in SIDES if chosen < side < too_large and side not in times)
        above = min((side for side in SIDES if side > chosen), default=0)  # is always tried
        hopeful = [side for side in untried if least * side**2 <= max_ms or side == above]
        if not hopeful:
            break
        try_side(hopeful[0 if too_large == math.inf else len(hopeful) // 2])
    if not chosen:
        return []

    sizes = [Size("chosen", chosen, times[chosen])]
    for side in (side for side in SIDES if side < chosen):
        try_side(side)
        if times.get(side, math.inf) < times[chosen]:
            sizes.insert(0, Size("faster", side, times[side]))
            break
    if larger := [side for side in times if side > chosen]:
        side = min(larger, key=times.__getitem__)
        sizes.append(Size("more accurate", side, times[side]))
    return sizes


def in_words(sizes: Sequence[Size], board: Board) -> str:
    chosen = next(size for size in sizes if size.choice == "chosen")
    others = (
        f" The next {size.choice} size is {size.pixels} pixels, with --max-ms {size.milliseconds}."
        for size in sizes
        if size is not chosen
    )
    return (
        f"The pretrained network will see {chosen.pixels} x {chosen.pixels} pixels, and answer in "
        f"about {chosen.milliseconds:,} ms on the {board.title}.{''.join(others)}"
    )
