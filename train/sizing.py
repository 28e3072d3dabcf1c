"""The best of several architectures that fits a board, found before any of them is trained."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

from convert.quantise import quantise_keras
from kibinet.errors import KibinetError
from kibinet.model.file import Model
from train.cost import Cost, cost_on, library_cost
from train.objectives import objective_for
from train.task import Task

# Trained weights compile to a little more or less than the random ones that stand in for them.
FLASH_MARGIN = 1.03
TIME_MARGIN = 1.08


def untrained(task: Task) -> Model:
    from keras.utils import set_random_seed

    from train.four_bit import round_layers
    from train.networks import initial_network

    set_random_seed(0)
    network = initial_network(task)
    round_layers(network, task.recipe.four_bit_layers)
    network = objective_for(task.card.head).with_activation(network)
    samples = np.random.default_rng(0).normal(size=(2, *task.input_shape))
    return Model("untrained", quantise_keras(network, samples)).with_card(task.card)


def best_that_fits(task: Task) -> Task:
    """The task with the first of its architectures that fits. Each must cost less than the last.

    Where any can, it leaves room for the front end on the chip. If the task allows four-bit
    weights, they go to the fewest layers that make it fit, the largest first.
    """
    board, max_ms = task.board, task.max_ms
    if not (board and (task.smaller or task.four_bits)):
        return task
    sizes = [replace(task, architecture=each) for each in (task.architecture, *task.smaller)]

    @cache
    def variants(size: int) -> list[Task]:
        return _with_ever_fewer_bits(sizes[size])

    @cache
    def model(size: int, variant: int) -> Model:
        return untrained(variants(size)[variant])

    @cache
    def cost(size: int, variant: int) -> Cost:
        return cost_on(board, model(size, variant))

    def fits(size: int, variant: int = -1) -> bool:
        needs = cost(size, variant)
        return (
            not needs.refusal
            and needs.program.whole.flash_bytes * FLASH_MARGIN <= board.flash
            and (max_ms is None or needs.worst_milliseconds * TIME_MARGIN <= max_ms)
        )

    def has_room(size: int, variant: int = -1) -> bool:
        return not library_cost(board, model(size, variant), FLASH_MARGIN, find=False).refusal

    first = 0 if fits(0) else bisect_left(range(len(sizes)), True, lo=1, key=fits)
    if first == len(sizes):
        raise KibinetError(
            f"No network fits: the smallest needs {cost(first - 1, -1)}. "
            "Allow more with --max-ms, use fewer classes, or choose a larger --board."
        )
    roomy = next(filter(has_room, range(first, len(sizes))), None)
    size = first if roomy is None else roomy

    def suffices(variant: int) -> bool:
        return fits(size, variant) and (roomy is None or has_room(size, variant))

    return variants(size)[bisect_left(range(len(variants(size)) - 1), True, key=suffices)]


def _with_ever_fewer_bits(task: Task) -> list[Task]:
    """With no layer of four bits, then one, and so on."""
    from train.four_bit import candidates
    from train.networks import initial_network

    if not task.four_bits:
        return [task]
    names = candidates(initial_network(task))
    return [
        replace(task, recipe=replace(task.recipe, four_bit_layers=tuple(names[:count])))
        for count in range(len(names) + 1)
    ]
