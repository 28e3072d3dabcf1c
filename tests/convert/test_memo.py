"""What one board's plan leaves in a memo must never change another board's."""

from dataclasses import replace

from convert.compiler import compile_model
from convert.memo import Memo
from convert.program import Options
from convert.targets import best_target
from kibinet.hardware.boards import BOARDS
from tests.support.models.networks import Network


def test_a_shared_memo_gives_every_board_the_program_that_it_gets_alone():
    network = Network(6, 16, 8).conv(22, same=True).pool().conv(22, depthwise=True, same=True)
    model, memo = network.dense(3, weights=3).model(), Memo()
    for board in BOARDS.values():
        for asked in {"app": "generic"}, {"library": True, "least_ram": True}:
            options = Options(best_target(board), board, **asked)
            alone = compile_model(model, options)
            shared = compile_model(model, replace(options, memo=memo))
            assert (shared.files, shared.layers) == (alone.files, alone.layers), board.name
