"""A damaged file gives a result or a clear refusal: never a crash, a warning or runaway memory."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.graph import reference
from convert.program import Options
from convert.read import read_graph
from kibinet.errors import KibinetError
from kibinet.frontends import Picture
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Classes
from kibinet.model.card import Card
from kibinet.model.file import Model
from kibinet.preprocess import Preprocess
from tests.support.micro import sample_inputs
from tests.support.models.graphs import random_model
from tests.support.models.mutations import damage_bytes, damage_fields
from tests.support.models.recurrent import lstm_model, streaming_model, unrolled_model
from tests.support.models.zoo import zoo_model

pytestmark = pytest.mark.filterwarnings("error")

CARD = Card("test", Picture(Preprocess(4, 4)), Classes(("a", "b")), "label")
TARGETS = (Options("c"), Options("avr", BOARDS["atmega1284p"], app="generic"))
ZOO = (
    "tflm__hello_world_int8",
    "tinymaix__mnist_arduino_q",
    "hobby-ee446__distilled_stripped_sparse_int8",
)


def outcome(data, options=None):
    model = Model("damaged.tflite", data)
    try:
        graph = read_graph(model)
        reference.run(graph, sample_inputs(graph, 1)[0])
        return "compiled" if options and compile_model(model, options).files else "read"
    except KibinetError as error:
        assert str(error).startswith("damaged.tflite")
        return "refused"


def test_three_thousand_mutations_of_random_graphs():
    outcomes = Counter()
    for seed in range(100):
        data, rng = random_model(seed).with_card(CARD).data, np.random.default_rng(seed)
        for turn in range(30):
            damaged = (damage_bytes, damage_fields)[turn % 2](data, rng)
            outcomes[outcome(damaged, TARGETS[seed % 2] if turn < 8 else None)] += 1
    assert min(outcomes[each] for each in ("compiled", "read", "refused")) > 100


@pytest.mark.parametrize("make", [streaming_model, lstm_model, lambda seed: unrolled_model(2)])
def test_mutations_of_models_with_state(make):
    outcomes = Counter()
    for seed in range(10):
        data, rng = make(seed).data, np.random.default_rng(seed)
        for turn in range(30):
            damaged = (damage_bytes, damage_fields)[turn % 2](data, rng)
            outcomes[outcome(damaged, TARGETS[0] if turn < 8 else None)] += 1
    assert len(outcomes) == 3


@pytest.mark.parametrize("name", ZOO)
def test_mutations_of_real_files_take_little_memory(name):
    data, rng = zoo_model(name).data, np.random.default_rng(0)
    tracemalloc.start()
    try:
        outcomes = {outcome(damage_bytes(data, rng)) for _ in range(80)}
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert outcomes == {"read", "refused"}
    assert peak < 200e6
