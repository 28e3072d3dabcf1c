"""Float weights become four-bit ones, or stay so."""

from dataclasses import replace

import numpy as np
import pytest

from convert.command.conversion import convert
from convert.command.request import Request
from convert.compiler import DoesNotFit
from convert.graph import Conv
from convert.quantise.int8.four_bit import round_weights, whole_steps
from convert.quantise.pipeline import quantise
from convert.read import read_graph
from convert.targets.weights import has_four_bits
from kibinet.errors import KibinetError
from kibinet.model.file import load_model
from tests.support.models.floats import float_chain, float_outputs, int8_outputs

RNG = np.random.default_rng


def four_bit_layers(model):
    return [has_four_bits(each) for each in read_graph(model).layers if isinstance(each, Conv)]


def correlated(count, width, seed=0):
    """As neighbouring pixels are: a few causes, and a little noise."""
    causes = RNG(seed).normal(size=(count, 12)) @ RNG(1).normal(size=(12, width))
    return np.float32(causes + RNG(seed + 2).normal(size=(count, width)) / 2)


def test_weights_that_were_trained_on_four_bit_steps_keep_them(tmp_path):
    levels = RNG(0).integers(-8, 8, (16, 16))
    levels[1], levels[2] = levels[1].clip(-3, 3), 0
    # Hidden channels of very different sizes, which equalisation would otherwise rescale.
    first = RNG(1).normal(size=(16, 8)) * np.geomspace(1, 300, 16)[:, None]
    model = float_chain(first, levels * np.geomspace(0.01, 1, 16)[:, None])
    np.save(tmp_path / "x.npy", samples := RNG(2).normal(size=(200, 8)).astype(np.float32))
    int8 = quantise(model, [tmp_path / "x.npy"], insist=True).model
    assert four_bit_layers(int8) == [False, True]
    wanted = float_outputs(model, samples)
    assert np.std(int8_outputs(int8, samples) - wanted) < 0.05 * wanted.std()


def test_ordinary_weights_are_not_taken_for_four_bit_ones():
    rows = RNG(0).normal(size=(8, 30))
    assert whole_steps(rows) is None
    assert whole_steps(np.array([[8.0, 1, 2, 3]])) is None
    assert whole_steps(np.float32(round_weights(rows))) is not None


def test_typical_inputs_keep_the_outputs_of_other_inputs_nearer():
    rows, unseen = RNG(5).normal(size=(20, 100)), correlated(500, 100, seed=7)

    def error(rounded):
        assert whole_steps(rounded) is not None
        return np.std(unseen @ (rounded - rows).T) / np.std(unseen @ rows.T)

    assert error(round_weights(rows)) == pytest.approx(0.1, abs=0.02)
    assert error(round_weights(rows, correlated(400, 100))) < 0.05


@pytest.fixture
def too_large(tmp_path):
    """37,000 weights for an Uno. Its middle layer saves too little to be worth rounding."""
    sizes = (128, 256), (24, 128), (10, 24)
    weights = [RNG(seed).normal(size=size) / size[1] ** 0.5 for seed, size in enumerate(sizes)]
    (path := tmp_path / "big.tflite").write_bytes(float_chain(*weights).data)
    np.save(tmp_path / "x.npy", correlated(300, 256))
    return Request(path, board="uno", out=tmp_path, calibration=(tmp_path / "x.npy",))


def test_convert_offers_four_bits_with_their_cost_and_takes_as_few_layers_as_fit(too_large):
    with pytest.raises(DoesNotFit, match=r"Or add --bits auto: it then fits.*in layer0, ") as offer:
        convert(too_large)
    conversion = convert(replace(too_large, bits="auto"))
    assert four_bit_layers(conversion.model) == [True, False, False]
    assert conversion.notes[-1] in str(offer.value)
    assert conversion.program.flash_bytes <= 32_256

    unseen = correlated(100, 256, seed=9)
    wanted = float_outputs(load_model(too_large.model), unseen)
    error = np.std(int8_outputs(conversion.model, unseen) - wanted) / wanted.std()
    assert error < 0.06
    assert conversion.errors.distance == pytest.approx(error, rel=0.2)


def test_four_bits_go_to_every_large_layer_if_asked_and_to_none_if_the_model_fits(too_large):
    roomy = replace(too_large, board="mega2560")
    assert four_bit_layers(convert(replace(roomy, bits="4")).model) == [True, True, False]
    assert not any(four_bit_layers(convert(replace(roomy, bits="auto")).model))


def test_nothing_is_offered_where_four_bits_are_too_many(too_large):
    with pytest.raises(DoesNotFit) as refusal:
        convert(replace(too_large, flash=10_000))
    assert "--bits" not in str(refusal.value)
    with pytest.raises(KibinetError, match="Give --calibration"):
        Request("asl", bits="4")
