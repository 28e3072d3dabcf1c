"""Rewrites change no output, and do remove the work that they are for."""

import numpy as np
import pytest

from convert.graph import reference
from convert.read import read_graph
from convert.rewrite import rewrite
from tests.support.micro import sample_inputs
from tests.support.models.graphs import random_model
from tests.support.models.networks import Network
from tests.support.models.zoo import zoo_model


def rewritten(model, spend_ram=False):
    before = read_graph(model)
    after = rewrite(before, spend_ram)
    for inputs in sample_inputs(before, 5):
        np.testing.assert_equal(reference.run(after, inputs), reference.run(before, inputs))
    return after


def kinds(graph):
    return [layer.title for layer in graph.layers]


@pytest.mark.parametrize("first", range(1000, 1300, 50))
def test_random_graphs_keep_their_outputs(first):
    for seed in range(first, first + 50):
        rewritten(random_model(seed), spend_ram=seed % 4 == 0)


def test_a_pool_is_fused_and_what_it_passes_over_is_never_computed():
    graph = rewritten(Network(16, 16, 1).conv(4).pool().conv(4).pool().dense(3).model())
    assert kinds(graph) == ["conv 3x3 + max-pool", "conv 3x3 + max-pool", "dense"]
    assert graph.layers[0].output.shape == (6, 6, 4)  # of 7 by 7


def test_padding_and_a_transpose_before_a_dense_layer_cost_nothing():
    network = Network(6, 5, 2)
    network.then("PAD", (8, 6, 2), network.indices([[0, 0], [1, 1], [0, 1], [0, 0]])).conv(3)
    network.then("TRANSPOSE", (3, 6, 4), network.indices([0, 3, 1, 2])).dense(2)
    assert kinds(rewritten(network.model())) == ["conv 3x3", "dense"]


def test_a_one_dimensional_network_streams_with_no_copies():
    graph = rewritten(zoo_model("hobby-health__model_int8"))
    assert kinds(graph) == ["conv 5x1 + max-pool"] * 2 + ["dense", "dense", "softmax"]


def test_a_flat_input_takes_the_shape_of_the_convolution_that_reads_it():
    graph = rewritten(Network(60).reshape(10, 6, 1).conv(2).model())
    assert (graph.inputs[0].tensor.shape, kinds(graph)) == ((10, 6, 1), ["conv 3x3"])


@pytest.mark.parametrize(("same", "constant", "kept"), [(False, 9, 2), (True, 0, 2), (True, 9, 3)])
def test_a_constant_channel_is_dropped_unless_padding_would_show_it(same, constant, kept):
    weights = np.array([50, 0, -70]).reshape(3, 1, 1, 1)
    network = Network(6, 6, 1, zero_point=0)
    network.conv(3, (1, 1), weights=weights, bias=[0, 100 * constant, 0], scales=[0.01] * 3)
    assert rewritten(network.conv(2, same=same).model()).layers[0].output.shape[2] == kept


def test_most_of_the_visual_wake_words_model_is_dead():
    model = zoo_model("mlperf__vww_96_int8")
    before, after = (g.macs for g in (read_graph(model), rewritten(model)))
    assert after < 0.5 * before
