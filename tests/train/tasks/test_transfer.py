"""The user's own classes, on a pretrained network."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from bench.frames import ANSWER, Frame, Pixels, run_frames
from convert.compiler import compile_chain
from convert.graph import reference
from convert.program import Options
from convert.read import read_graph
from kibinet import api
from kibinet.datasets.pictures import Example, Pictures
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.preprocess import Preprocess, frame
from tests.support.datasets.shapes import draw_shape, png
from train import pipeline
from train.architecture import Dense
from train.pretrained import weights
from train.task import HOST, Data, Recipe, Request, Task
from train.tasks import images
from train.tasks.images.crops import Augmenter, Crop, Cropper, LargeCrop
from train.tasks.images.sides import Size, search

LABELS = "disc", "bar", "cross"


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for part, seeds in {"train": range(10), "test": range(100, 110)}.items():
        for kind, label in enumerate(LABELS):
            (folder / part / label).mkdir(parents=True)
            for seed in seeds:
                (folder / part / label / f"{seed}.png").write_bytes(
                    png(draw_shape(kind, seed, 120))
                )
    return folder


@pytest.fixture(scope="module")
def run(pictures, tmp_path_factory):
    events, out = [], tmp_path_factory.mktemp("run")
    request = Request(
        "images", [pictures], BOARDS["nano33ble"], out, steps=2, options={"max_ms": 600}
    )
    return pipeline.train(request, events.append), events


def test_ten_pictures_of_each_class_are_enough(run, pictures):
    result, events = run
    figures = result.summary()["figures"]["test"]
    assert figures["float_accuracy"] == figures["int8_accuracy"] == 1
    assert api.evaluate(result.path, pictures / "test").accuracy == 1
    assert [event.epoch["epoch"] for event in events if event.epoch] == [0, 1]
    assert sorted(path.suffix for path in result.path.parent.iterdir()) == [
        ".html",
        ".keras",
        ".tflite",
    ]


def test_the_size_is_the_largest_within_the_time(run):
    result, events = run
    faster, chosen, better = result.summary()["sizes"]
    assert faster["milliseconds"] < chosen["milliseconds"] <= 600 < better["milliseconds"]
    assert faster["pixels"] + 8 == chosen["pixels"] == better["pixels"] - 8
    assert result.card.preprocess.height == chosen["pixels"]
    assert any(f"--max-ms {better['milliseconds']}." in event.note for event in events)
    assert result.cost.summary()["fits"]


def test_the_rim_is_cut_once_in_training_as_in_use(run, pictures):
    result = run[0]
    assert result.card.preprocess.region == (1 / 16, 15 / 16, 1 / 16, 15 / 16)
    for held in result.scores["test"].examples:
        in_use = result.card.front_end.prepare(held.original.image)
        np.testing.assert_array_equal(result.card.front_end.prepare(held.image), in_use)


def test_a_slow_size_does_not_hide_a_larger_one_that_is_fast():
    slow = {120: 1100, 128: 1400, 144: 1800, 176: 1900}
    times = lambda side: slow.get(side, side**2 // 27) if side < 208 else None  # noqa: E731
    assert search(times, 1000) == [
        Size("faster", 112, 464),
        Size("chosen", 160, 948),
        Size("more accurate", 176, 1900),
    ]
    assert search(times, 1400)[1:] == [Size("chosen", 192, 1365)]
    assert search(times, 100) == search(lambda side: None, 1000) == []


def test_pruning_keeps_the_features_of_new_pictures():
    pipeline.require_tensorflow()
    import keras

    from train.pretrained.mobilenet import feature_maps
    from train.pretrained.pruning import pruned

    shapes = np.array([draw_shape(at % 3, at, 96) for at in range(96)], np.float32) / 128 - 1
    whole, picture, sizes, features = weights.load_weights(), keras.Input((96, 96, 3)), [], []
    for each in whole, pruned(whole, shapes[:84]):
        network = keras.Model(picture, feature_maps(picture, each)["3.5"])
        sizes.append(network.count_params())
        features.append(network.predict_on_batch(shapes[84:]))
    assert sizes[1] < 0.8 * sizes[0]
    assert np.square(features[1] - features[0]).mean() < 0.1 * features[0].var(axis=0).mean()


def test_the_export_carries_the_terms_and_gives_the_hosts_answer(run):
    result, picture = run[0], draw_shape(2, 7, 120)
    program = compile_chain(result.model, Options("cortex-m", BOARDS["nano33ble"], library=True))
    assert "Apache License 2.0" in " ".join(program.files["model.h"].split())
    output = run_frames(program, [Frame.of(picture, Pixels.RGB888)], ANSWER.size).outputs
    graph = read_graph(result.model)
    levels = result.card.quantise(result.card.front_end.prepare(picture), graph.inputs[0].int8)
    wanted = result.card.decide(reference.run(graph, [levels])[0])
    index, percent, accepted = ANSWER.unpack(output)
    assert (index, accepted) == (wanted.index, wanted.accepted)
    assert percent == round(100 * wanted.confidence)


def test_it_can_be_adapted_without_losing_what_it_knows(run, pictures, tmp_path):
    again = api.train("images", pictures, board="host", out=tmp_path, steps=2, start=run[0].path)
    assert again.summary()["figures"]["test"]["int8_accuracy"] == 1
    assert (again.card.terms, again.card.threshold) == (weights.TERMS, run[0].card.threshold)
    assert again.cost is None
    page = (tmp_path / "images.html").read_text("utf-8")
    assert "the threshold of the model that was adapted" in page
    assert "chosen on the validation set" not in page


def test_the_backbone_is_timms():
    """With ImageNet's own last layers, a drawn chessboard is nearest to a crossword puzzle."""
    pipeline.require_tensorflow()
    import keras

    from train.pretrained.mobilenet import feature_maps

    known, picture = weights.load_weights(), keras.Input((224, 224, 3))
    backbone = keras.Model(picture, feature_maps(picture, known)["4.0"])
    board = np.kron(np.indices((8, 8)).sum(axis=0) % 2 * 2.0 - 1, np.ones((28, 28)))
    means = backbone(np.dstack([board] * 3)[None]).numpy().mean(axis=(0, 1, 2))
    values = known["conv_head.weight"][..., 0, 0] @ means - known["norm_head.running_mean"]
    values *= known["norm_head.weight"] / np.sqrt(known["norm_head.running_var"] + 1e-5)
    logits = known["classifier.weight"] @ (values + known["norm_head.bias"]).clip(0)
    assert logits.argmax() == 918


@pytest.mark.parametrize(("blind", "kept"), [("pretrained", "is kept"), ("small", "did no better")])
def test_validation_chooses_between_the_two_networks(blind, kept, tmp_path):
    """One of them sees grey, in which the classes are nearly always alike."""
    pipeline.require_tensorflow()
    from train.loop.selection import Selection

    colours = (130, 0, 0), (0, 66, 0)
    examples = [
        Example(np.full((2, 2, 3), colours[at % 2], np.uint8), at % 2, str(at), str(at))
        for at in range(20)
    ]
    examples.append(replace(examples[0], target=1))  # so that neither is perfect
    both = Pictures(("red", "green"), examples)

    def task(name):
        spec = Preprocess(2, 2, "grey" if name == blind else "rgb")
        augment = lambda at, rng: (both[at].image, both[at].target)  # noqa: E731
        return Task(
            Data(both, both), spec, augment, (Dense(8),), Recipe(3, 16, 0.05, epoch_size=320)
        )

    offered = replace(task("small"), pretrained=lambda *_: task("pretrained"))
    fitted = Selection(Request("colours"), tmp_path, lambda _: None).best(
        offered, lambda task: task
    )
    assert fitted.task.preprocess.colour == "rgb"
    assert kept in fitted.choices[-1]


def test_with_no_connection_it_names_the_ways_out(pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    program = "from train.pretrained.weights import load_weights; load_weights()"
    complaint = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stderr
    assert "KibinetError: Cannot download" in complaint
    assert "--pretrained FOLDER" in complaint and "--from-scratch" in complaint


def test_a_folder_of_weights_is_checked(tmp_path):
    with pytest.raises(KibinetError, match=r"model\.safetensors: no such file"):
        weights.load_weights(tmp_path)
    (tmp_path / weights.FILE).write_bytes(b"something else")
    with pytest.raises(KibinetError, match="the weights of another network"):
        weights.load_weights(tmp_path)
    (tmp_path / weights.FILE).write_bytes(weights._download().read_bytes())
    assert weights.load_weights(tmp_path)["conv_stem.weight"].shape == (32, 3, 3, 3)


@pytest.mark.parametrize(
    ("board", "options", "offered"),
    [
        (HOST, {}, True),
        (BOARDS["pico"], {}, True),
        (BOARDS["pico"], {"from_scratch": True}, False),
        (BOARDS["mega2560"], {}, False),
        (BOARDS["blue-pill"], {}, False),
    ],
)
def test_only_a_board_with_room_needs_the_download(board, options, offered, pictures):
    task = images.describe(Request("images", [pictures], board), **options)
    assert bool(task.pretrained) == offered


def test_a_box_is_not_squeezed_for_training():
    spec, square = Preprocess(40, 30, fit="squeeze"), np.zeros((80, 60, 3), np.uint8)
    square[20:60, 10:50] = 255
    pictures = Pictures(("square",), [Crop(square, 0, "group", "square.png")])
    unchanged = Augmenter(pictures, 40, False, None, strength=0, aspect=30 / 40)

    white = frame(unchanged(0, np.random.default_rng(0))[0], spec)[..., 0] > 127

    assert white.any(axis=0).sum() == white.any(axis=1).sum() == 20


def test_a_small_picture_is_enlarged_for_training_as_the_board_enlarges_it():
    picture = np.random.default_rng(0).integers(60, 200, (24, 24, 1), np.uint8).repeat(3, axis=2)
    cropper = Cropper(Preprocess(48, 48), finder=None, background=None, keep_large=True)
    crop = cropper.crop(Example(picture, 0, "group", "speckles.png"))
    pictures = Pictures(("speckles",), [LargeCrop(**vars(crop))])
    unchanged = Augmenter(pictures, 120, mirror=False, unseen_background=None, strength=0)

    seen, _ = unchanged(0, np.random.default_rng(0))

    on_board = frame(picture, Preprocess(120, 120, integer=True))
    assert np.abs(seen.astype(int) - on_board).mean() < 3  # grey levels: the loss of JPEG
