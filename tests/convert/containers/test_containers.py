"""A model in whatever holds it, and a card for any model."""

import io
import json
import zipfile
from collections import Counter

import numpy as np
import pytest

from convert.__main__ import main
from convert.containers import bundle, opening
from convert.containers.labels import parse_labels
from convert.containers.opening import open_model
from convert.quantise.pipeline import quantise
from convert.read import read_graph
from convert.samples import read_samples
from kibinet.errors import KibinetError
from kibinet.heads import Classes
from kibinet.model.card import IMPORTED, Card
from kibinet.model.file import load_model
from kibinet.model.linear import Linear
from kibinet.model.overrides import Overrides
from kibinet.preprocess import Preprocess
from tests.support.models.floats import float_chain, int8_outputs
from tests.support.models.mutations import damage_bytes, damage_fields
from tests.support.models.tflite import Writer
from tests.support.shared import shared


def classifier(scale=1 / 255, zero_point=-128, classes=3, last="SOFTMAX"):
    """int8, of 8 by 8 grey pictures."""
    file = Writer()
    source = file.input((1, 8, 8, 1), scale, zero_point)
    weights = file.constant(np.random.default_rng(0).integers(-99, 99, (classes, 64)), 1e-3)
    output = file.operator(
        "FULLY_CONNECTED", [source, weights], file.tensor((1, classes), 3 * scale)
    )
    if last:
        options = {"beta": 1.0} if last == "SOFTMAX" else {}
        output = file.operator(last, [output], file.tensor(output.shape, 1 / 256, -128), **options)
    return file.finish(output)


DATA = classifier().data


def listed(form):
    lines = (DATA[at : at + 12] for at in range(0, len(DATA), 12))
    return ",\n".join("  " + ", ".join(map(form, line)) for line in lines)


HEX = listed("0x{:02x}".format)
SOURCES = {
    "xxd.h": f"unsigned char m_tflite[] = {{\n{HEX}\n}};\nunsigned int m_tflite_len = {len(DATA)};",
    "bare.inc": HEX,
    "sketch.CPP": '// {1, 2}\r\n#include "m.h" // don\'t\r\n'
    "namespace m {\r\nconst int shape[] = {1, 8};"
    f"\r\nalignas(16) const unsigned char g[] DATA_ALIGN_ATTRIBUTE"
    f" = {{ /* start */\r\n{HEX}, // end\r\n}};\r\n}}",
    "decimal.c": f"const uint8_t m[{len(DATA)}] PROGMEM = {{{listed(str)}}};",
    "signed.cc": f"const int8_t m[] = {{{listed(lambda byte: str((byte + 128) % 256 - 128))}}};",
    "text.cc": 'const char m[] =\n"'
    + listed("\\x{:02x}".format).replace(",\n", '"\n"').replace(",", "").replace(" ", "")
    + '";',
}


@pytest.mark.parametrize("name", SOURCES)
def test_c_arrays(tmp_path, name):
    (tmp_path / name).write_text(SOURCES[name], newline="")
    assert open_model(tmp_path / name).data == DATA


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("extern const unsigned char g_model[];", "not the header that declares it"),
        (SOURCES["xxd.h"].replace("0x00,\n", "0x00\n", 1), "is not a byte"),
        (SOURCES["xxd.h"] + SOURCES["xxd.h"].replace("0x00,\n", "0x01,\n", 1), "2 models"),
        (SOURCES["xxd.h"][:603].rpartition(",")[0], "truncated or damaged"),
    ],
    ids=["declaration", "comma", "two", "cut"],
)
def test_bad_c_arrays(tmp_path, text, words):
    (tmp_path / "m.h").write_text(text)
    with pytest.raises(KibinetError, match=rf"m\.h: .*{words}"):
        open_model(tmp_path / "m.h")


BUNDLES = {
    "Teachable Machine": {"model.tflite": DATA, "labels.txt": "0 Class 1\n1 b\n2 c\n"},
    "its Arduino sketch": {
        "s/person_detect_model_data.cpp": SOURCES["xxd.h"],
        "s/person_detect_model_data.h": "extern const unsigned char m[];",
        "model_settings.cpp": 'const char* kCategoryLabels[kCategoryCount] = {"Class 1","b","c",};',
    },
    "Edge Impulse": {
        "src/tflite-model/tflite_learn_5.h": SOURCES["xxd.h"],
        "src/model-parameters/model_variables.h": "const char* "
        'ei_classifier_inferencing_categories[] = { "Class 1", "b", "c" };',
    },
}


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


@pytest.mark.parametrize("kind", BUNDLES)
def test_exports_as_a_zip_or_a_folder(tmp_path, kind):
    (tmp_path / "export.zip").write_bytes(zipped(BUNDLES[kind]))
    with zipfile.ZipFile(tmp_path / "export.zip") as archive:
        archive.extractall(tmp_path / "export")
    for name in ("export.zip", "export"):
        model = open_model(tmp_path / name)
        assert (model.data, model.card.labels) == (DATA, ("Class 1", "b", "c"))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.tflite": DATA, "b.h5": ""}, "several models"),
        ({"model.json": "{}", "weights.bin": ""}, "TensorFlow.js"),
        ({"notes.txt": ""}, "holds no"),
    ],
)
def test_bad_exports(tmp_path, files, words):
    (tmp_path / "export.zip").write_bytes(zipped(files))
    with pytest.raises(KibinetError, match=rf"export\.zip: .*{words}"):
        open_model(tmp_path / "export.zip")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("\ufeff0 up\r\n\r\n1 Café au lait\r\n", ("up", "Café au lait")),
        ("1: b\n0: a", ("a", "b")),
        ("30 km/h\n50 km/h\n", ("30 km/h", "50 km/h")),
        ("0\n1\n", ("0", "1")),
        ("a, b", ("a", "b")),
    ],
)
def test_files_of_labels(text, labels):
    assert parse_labels(text.encode()) == labels


def saved(folder, model):
    (folder / "m.tflite").write_bytes(model.data)
    return folder / "m.tflite"


@pytest.mark.parametrize(
    ("scale", "zero_point", "pixels"),
    [(1 / 255, -128, "unit"), (1 / 127.5, -1, "signed"), (1, -128, "byte"), (0.02, 3, None)],
)
def test_an_int8_inputs_range_shows_its_pixels(tmp_path, scale, zero_point, pixels):
    card = open_model(saved(tmp_path, classifier(scale, zero_point))).card
    assert (card and card.preprocess) == (pixels and Preprocess(8, 8, "grey", contrast=pixels))


@pytest.mark.parametrize(
    ("scale", "wrong", "right"),
    [
        (1, {"pixels": "unit"}, {"pixels": "unit", "scale": "x * 255"}),
        (1, {"scale": "x / 255"}, {"pixels": "byte"}),
        (1 / 255, {"pixels": "byte"}, {"pixels": "byte", "scale": "x / 255"}),
    ],
)
def test_pixels_must_suit_an_int8_inputs_range(tmp_path, scale, wrong, right):
    path = saved(tmp_path, classifier(scale))
    with pytest.raises(KibinetError, match=r"its input takes 0 to \d+, but pixels would run"):
        open_model(path, Overrides.parse(**wrong))
    assert open_model(path, Overrides.parse(**right)).card.preprocess.contrast == right["pixels"]


def test_labels_must_be_as_many_as_the_outputs(tmp_path):
    path = saved(tmp_path, classifier())
    (tmp_path / "labels.txt").write_text("another\nmodel\n")
    assert open_model(path).card.labels == ()
    with pytest.raises(KibinetError, match="3 outputs, but --labels names 2"):
        open_model(path, Overrides.parse(labels=tmp_path / "labels.txt"))


def test_convert_stores_the_card(tmp_path, capsys):
    path = saved(tmp_path, classifier(0.02, 3))
    overrides = ["--labels", "a,b,c", "--pixels", "signed"]
    main([str(path), "--target", "tflite", "--out", str(tmp_path / "out"), *overrides])
    card = load_model(tmp_path / "out/model.tflite").card
    assert (card.labels, card.preprocess.contrast) == (("a", "b", "c"), "signed")


@pytest.mark.parametrize(("classes", "last"), [(2, None), (1, "LOGISTIC")])
@pytest.mark.parametrize("kind", ["int8", "float"])
def test_labels_make_logits_and_a_sigmoid_into_probabilities(tmp_path, classes, last, kind):
    samples = np.random.default_rng(0).uniform(0, 1, (20, 64))
    np.save(tmp_path / "x.npy", samples)
    weights = np.random.default_rng(0).normal(0, 0.3, (classes, 64))
    original = (
        classifier(classes=classes, last=last)
        if kind == "int8"
        else float_chain(weights, activation=last)
    )
    model = open_model(saved(tmp_path, original), Overrides.parse(labels=["no", "yes"]))
    if kind == "float":
        original, model = (
            quantise(each, [tmp_path / "x.npy"], classifies=True).model
            for each in (original, model)
        )
    plain = int8_outputs(original, samples)
    second = plain[:, 0] if last else 1 / (1 + np.exp(plain[:, 0] - plain[:, 1]))
    np.testing.assert_allclose(int8_outputs(model, samples), np.c_[1 - second, second], atol=0.02)


@pytest.mark.parametrize("scaling", [[[0, 1]], [[1]], [["1", 2]], 3, [[1, 0]] * 2000])
def test_a_damaged_scaling_in_a_card(scaling):
    card = Card("", scaling=(Linear(2, 1),))
    assert Card.from_json(card.to_json()) == card
    with pytest.raises(KibinetError, match="damaged"):
        Card.from_json(json.dumps(json.loads(card.to_json()) | {"scaling": scaling}))


def test_teachable_machines_own_export():
    model = open_model(shared("models/wild/teachable"))
    assert model.card.labels == ("background", "paper", "plastic", "trash")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "overrides", [Overrides(), Overrides(("a", "b", "c"), "unit", (Linear(2),))]
)
def test_making_a_card_for_a_damaged_model(tmp_path, overrides):
    first = ("MUL", [1 / 255]), ("ADD", [-0.5])
    floating = float_chain(np.ones((3, 64)), shape=(1, 8, 8, 1), first=first)
    rng, outcomes = np.random.default_rng(0), set()
    for data in [classifier(last=None).data, floating.data] * 200:
        (tmp_path / "m.tflite").write_bytes(damage_fields(data, rng))
        try:
            outcomes.add(bool(open_model(tmp_path / "m.tflite", overrides).card))
        except KibinetError:
            outcomes.add("refused")
    assert {True, "refused"} <= outcomes


def arrays(save, *unnamed, **named):
    packed = io.BytesIO()
    save(packed, *unnamed, **named)
    return packed.getvalue()


ROWS = np.arange(30.0).reshape(10, 3) % 7
READABLE = {
    "m.h": SOURCES["sketch.CPP"].encode(),
    "m.cc": SOURCES["text.cc"].encode(),
    "m.zip": zipped(BUNDLES["its Arduino sketch"]),
    "labels.txt": b"0 first\n1 second\n2 third\n",
    "x.csv": b"time,a,b,c,label\n"
    + b"".join(b"%d,0.5,%d,-3e1,up\n" % (at, at % 3) for at in range(20)),
    "x.npy": arrays(np.save, ROWS),
    "x.npz": arrays(np.savez, x=ROWS, y=np.arange(10)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", READABLE)
def test_mutations_give_a_result_or_a_refusal(tmp_path, name):
    rng, outcomes = np.random.default_rng(0), Counter()
    model = saved(tmp_path, classifier()) if name == "labels.txt" else tmp_path / name
    for turn in range(150):
        damaged = damage_bytes(READABLE[name], rng) if turn else READABLE[name]
        (tmp_path / name).write_bytes(
            damaged[: len(damaged) if turn % 9 < 8 else rng.integers(len(damaged))]
        )
        try:
            if name.startswith("x."):
                read_samples([tmp_path / name], (1, 3), None, 100)
            else:
                read_graph(open_model(model))
            outcomes["read"] += 1
        except KibinetError as error:
            assert str(error).startswith(str(tmp_path))
            outcomes["refused"] += 1
    assert set(outcomes) == {"read", "refused"}


@pytest.mark.parametrize(("task", "labels"), [("images", ("a", "b", "c")), (IMPORTED, None)])
def test_a_keras_file_takes_the_card_of_its_training_alone(tmp_path, monkeypatch, task, labels):
    monkeypatch.setattr(opening, "call_isolated", lambda *_: opening.Exported(classifier(0.5).data))
    (tmp_path / "mine.keras").touch()
    twin = classifier().with_card(Card(task, head=Classes(("a", "b", "c"))))
    (tmp_path / "mine.tflite").write_bytes(twin.data)
    card = open_model(tmp_path / "mine.keras").card
    assert (card and card.labels) == labels


def test_an_onnx_file_is_unpacked_with_its_weights(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.zip", "w") as archive:
        for name in ("net.onnx", "net.onnx.data", "notes.txt"):
            archive.writestr(f"export/{name}", name)
    model, _ = bundle.unpack(tmp_path / "net.zip", tmp_path)
    assert model.read_text() == "net.onnx"
    assert model.with_name("net.onnx.data").read_text() == "net.onnx.data"
