"""Training to weights of four bits."""

from dataclasses import replace

import pytest

from convert.targets.weights import has_four_bits
from kibinet.hardware.boards import BOARDS
from tests.train.test_pipeline import fit, same_weights, small_task
from train import pipeline
from train.architecture import Conv, Dense, Mean
from train.task import Request

NETWORK = Conv(8), Conv(12, stride=2), Mean(), Dense(32)


def four_bit_task(**recipe):
    task = small_task(four_bit_layers=("conv2", "dense4"), muon=True, **recipe)
    return replace(task, architecture=NETWORK, board=BOARDS["uno"])


def packed(result):
    layers = result.cost.program.graph.layers
    return [has_four_bits(layer) for layer in layers if hasattr(layer, "weights")]


@pytest.mark.parametrize("recipe", [{}, {"patience": 1, "learning_rate": 0.3, "epochs": 12}])
def test_the_named_layers_reach_the_compiler_with_four_bits(tmp_path, recipe):
    result = pipeline.train_task(four_bit_task(**recipe), Request("shapes", out=tmp_path))
    assert packed(result) == [False, True, True, False]
    figures = result.card.training["figures"]["other"]
    assert abs(figures["int8_accuracy"] - figures["float_accuracy"]) < 0.04
    assert recipe or figures["int8_accuracy"] > 0.9


def test_a_model_that_is_fine_tuned_keeps_its_four_bits(tmp_path):
    first = pipeline.train_task(four_bit_task(), Request("shapes", out=tmp_path))
    task = replace(small_task(start=first.path, epochs=1), board=BOARDS["uno"])
    second = pipeline.train_task(task, Request("shapes", out=tmp_path / "tuned"))
    assert packed(second) == [False, True, True, False]
    assert not same_weights(first.network, second.network)


def test_an_interrupted_run_keeps_its_unrounded_weights(tmp_path):
    def stop(progress):
        if progress.epoch and progress.epoch["epoch"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(four_bit_task(), tmp_path / "stopped.npz", stop)
    resumed, _ = fit(four_bit_task(), tmp_path / "stopped.npz")
    assert same_weights(resumed, fit(four_bit_task(), tmp_path / "whole.npz")[0])


@pytest.mark.parametrize(
    ("widths", "chosen"),
    [((32, 32), ()), ((160, 48), ("dense3",)), ((140, 170), ("dense4", "dense3"))],
)
def test_only_as_many_layers_get_four_bits_as_the_board_needs(widths, chosen):
    pipeline.require_tensorflow()
    from train.sizing import best_that_fits

    layers = Conv(4), Conv(5, stride=2), *map(Dense, widths)
    task = replace(small_task(), architecture=layers, board=BOARDS["uno"], four_bits=True)
    assert best_that_fits(task).recipe.four_bit_layers == chosen
