import json
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from convert.read import read_graph
from convert.read.manual import manual
from kibinet.errors import KibinetError
from kibinet.frontends import Picture
from kibinet.heads import Classes
from kibinet.model.card import Card
from kibinet.model.file import Model, load_model
from kibinet.preprocess import Preprocess
from tests.support.models.graphs import random_model
from tests.support.models.tflite import Writer
from tests.support.models.zoo import COMPILED, FLOAT, REFUSED, STATEFUL, zoo_model
from tests.support.shared import shared

PAGE = Path(__file__).parents[3] / "docs" / "operators.md"


def refusal(model):
    with pytest.raises(KibinetError) as caught:
        read_graph(model)
    assert str(caught.value).startswith(f"{model.name}: ")
    return str(caught.value)


def test_the_page_is_the_table():
    assert PAGE.read_text("utf-8").endswith(manual()), "run: python -m convert.read.manual"


def test_every_zoo_file_is_accounted_for():
    names = sorted(path.stem for path in shared("models/zoo").glob("*.tflite"))
    assert sorted([*COMPILED, *FLOAT, *STATEFUL, *REFUSED]) == names
    assert len(COMPILED) == 23


@pytest.mark.parametrize("name", REFUSED)
def test_zoo_model_is_refused_with_its_causes(name):
    message = refusal(zoo_model(name))
    assert [cause for cause in REFUSED[name] if cause not in message] == []


@pytest.mark.parametrize("name", FLOAT)
def test_float_model_asks_for_calibration(name):
    assert "--calibration" in refusal(zoo_model(name))


def test_every_problem_is_listed_in_the_words_of_the_page():
    file = Writer()
    inputs = [file.input((2, 4, 4, 1), 0.1), file.constant(np.ones((1, 1, 1, 1)), 0.1, 5)]
    output = file.tensor((2, 4, 4, 1), 0.1, name="net/first/Conv2D")
    conv = file.operator("CONV_2D", inputs, output, strideH=1, strideW=1, fusedActivationFunction=4)
    ceiling = file.operator("CEIL", [conv], file.tensor(conv.shape, 0.1, name="net/wave/Ceil"))
    message = refusal(file.finish(file.operator("TANH", [ceiling], file.tensor(conv.shape, 0.1))))
    assert "CEIL is not supported (in wave)" in message
    rules = [line.split('"')[1] for line in message.splitlines() if "breaks the rule" in line]
    assert len(rules) == 4
    assert message.count("(in first)") == 3
    assert all(f"- {rule}." in manual() for rule in rules)


def test_a_loop_is_named_as_the_layers_that_it_came_from():
    message = refusal(load_model(shared("models/wild/weather__quantized_rnn_model.tflite")))
    assert "an LSTM, GRU or SimpleRNN" in message
    assert "unroll=True" in message
    assert "Flex" not in message
    assert "Quantise it" not in message


def test_what_is_not_a_model():
    for data in (b"", b"TFL3", b"\x89PNG\r\n\x1a\n" * 9):
        assert "not a TFLite model" in refusal(Model("x", data))


def test_every_truncation_is_refused():
    data = zoo_model("tflm__hello_world_int8").data
    for length in range(8, len(data) - 4, 7):
        assert "truncated" in refusal(Model("cut.tflite", data[:length]))


def test_a_model_past_a_limit():
    file = Writer()
    source = file.input((1, 2**15, 2**15), 0.1)
    assert "the limit is 16,777,216" in refusal(file.finish(source))


def test_a_small_file_cannot_reuse_its_weights_without_end():
    file = Writer()
    tensor, weights = file.input((1, 300), 0.1), file.constant(np.ones((300, 300)), 0.1)
    for _ in range(200):
        tensor = file.operator("FULLY_CONNECTED", [tensor, weights], file.tensor((1, 300), 0.1))
    assert "18,000,000 weights" in refusal(file.finish(tensor))


def test_operators_out_of_order():
    file = Writer()
    source, middle, output = file.input([4], 0.1), file.tensor([4], 0.1), file.tensor([4], 0.1)
    file.operator("RELU", [middle], output)
    file.operator("RELU", [source], middle)
    assert "read before it is written" in refusal(file.finish(output))


def test_float_in_the_middle():
    file = Writer()
    real = file.operator("DEQUANTIZE", [file.input([4], 0.1)], file.tensor([4], dtype="float32"))
    slopes = file.constant([1, 2, 3, 4], dtype="float32")
    real = file.operator("MUL", [real, slopes], file.tensor([4], dtype="float32"))
    output = file.operator("QUANTIZE", [real], file.tensor([4], 0.3))
    assert "computes in float32" in refusal(file.finish(output))


def test_weights_stored_after_the_flatbuffer():
    file = Writer()
    inputs = [file.input((1, 2), 0.1), file.constant([[0, 0]], 0.1), None]
    output = file.operator("FULLY_CONNECTED", inputs, file.tensor((1, 1), 0.1))
    file.root.buffers[1] = schema.BufferT(offset=4096, size=2)
    data = file.finish(output).data.ljust(4096) + bytes([7, 9])
    assert read_graph(Model("x", data)).layers[0].weights.ravel().tolist() == [7, 9]
    assert "truncated" in refusal(Model("x", data[:-1]))


CARD = Card(
    "asl", Picture(Preprocess(16, 16)), Classes(("a", "β"), 1, 1.5, 0.7), "label", {"seed": 1}
)


def test_a_card_survives_the_file():
    assert random_model(0).with_card(CARD).card == CARD


@pytest.mark.parametrize(
    "change",
    [
        *({"labels": value} for value in ("abc", [1], [None], ["\ud800"], ["x" * 2000], None)),
        *({"threshold": value} for value in ("high", float("nan"), 2, -1)),
        *({"background": value} for value in ("0); evil(", 1.5, -1, True)),
        *({"app": "../x"}, {"task": 3}, {"temperature": 0}, {"training": []}, {"format": None}),
        *({"preprocess": value} for value in ({}, 0, "x")),
        *(
            {"preprocess": json.loads(CARD.to_json())["preprocess"] | change}
            for change in (
                *({"height": 0}, {"width": 10**9}, {"height": 1.5}, {"colour": "cmyk"}),
                *({"region": [1, 0, 0, 1]}, {"region": [0]}, {"blur": 2}, {"local_sigma": -1}),
            )
        ),
    ],
    ids=lambda change: ascii(change)[:30],
)
def test_a_damaged_card(change):
    with pytest.raises(KibinetError, match="card is damaged"):
        Card.from_json(json.dumps(json.loads(CARD.to_json()) | change).encode())


@pytest.mark.parametrize("text", [b"", b"[]", b"\xff", b"[" * 100_000], ids=len)
def test_a_card_that_is_not_json(text):
    with pytest.raises(KibinetError, match="card is damaged"):
        Card.from_json(text)


def test_a_card_from_a_later_release():
    with pytest.raises(KibinetError, match="newer kibinet"):
        Card.from_json(b'{"format": 4}')
