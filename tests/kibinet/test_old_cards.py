"""A card of format 2 does not name its head, so the network's output must show it."""

import json

import pytest

from kibinet.heads import Classes
from kibinet.model.card import Card
from tests.support.models.tflite import Writer


@pytest.mark.parametrize(
    ("operator", "edge"),
    [("QUANTIZE", (1 / 256, 0, "uint8")), ("DEQUANTIZE", (None, 0, "float32"))],
)
def test_a_classifier_with_an_output_that_is_not_int8_keeps_its_classes(
    monkeypatch, operator, edge
):
    writer = Writer()
    logits, shares = writer.input((1, 2), 0.1), writer.tensor((1, 2), 1 / 256, -128)
    writer.operator("SOFTMAX", [logits], shares, beta=1)
    output = writer.operator(operator, [shares], writer.tensor((1, 2), *edge))
    old = {"format": 2, "task": "imported", "preprocess": None, "labels": ["cat", "dog"]}
    monkeypatch.setattr(Card, "to_json", lambda _: json.dumps(old).encode())
    assert writer.finish(output).with_card(Card()).card.head == Classes(("cat", "dog"))
