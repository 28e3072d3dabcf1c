"""Portable C against TFLite Micro, under the sanitisers."""

import pytest

from convert.compiler import compile_model
from convert.program import Options
from convert.read import read_graph
from tests.support.models.graphs import random_model
from tests.support.models.zoo import COMPILED, zoo_model
from tests.support.native import cases, run_native


def assert_exact(model, ram=None):
    inputs, expected = cases(model, read_graph(model))
    assert run_native(compile_model(model, Options("c", ram=ram)).files, inputs) == expected


@pytest.mark.parametrize("name", COMPILED)
def test_other_people_s_models_are_exact(name):
    assert_exact(zoo_model(name))


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_are_exact(seed):
    assert_exact(random_model(seed), ram=1 << 20 if seed % 4 == 0 else None)
