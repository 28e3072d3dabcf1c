"""The pipeline, on a task small enough to train in a second."""

import json
from dataclasses import make_dataclass, replace
from importlib import util

import numpy as np
import pytest

from kibinet.datasets.pictures import Example, Pictures
from kibinet.errors import KibinetError
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess
from tests.support.datasets.shapes import draw_shape
from train import feed, pipeline
from train.architecture import Conv, Dense, Dropout, Mean, Pool, build
from train.loop import checkpoint
from train.progress import ignore
from train.sections import Section
from train.task import Data, Recipe, Request, Task, refit_on

LABELS = ("disc", "<script>$bar$", "十字")


def shapes(seeds):
    examples = [
        Example(draw_shape(kind, seed), kind, str(seed), f"{kind}-{seed}")
        for kind in range(3)
        for seed in seeds
    ]
    return Pictures(LABELS, examples)


def small_task(**recipe):
    train = shapes(range(40))

    def augment(index, rng):
        return np.roll(train[index].image, rng.integers(-2, 3), axis=1), train[index].target

    return Task(
        Data(train, shapes(range(40, 50)), {"other": shapes(range(50, 70))}, sources=["Shapes"]),
        Preprocess(12, 12, "grey", contrast="standard"),
        augment,
        (Conv(6), Conv(12, stride=2), Mean(), Dropout(0.1)),
        Recipe(**{"epochs": 4, "batch": 16, "learning_rate": 0.02, "epoch_size": 400} | recipe),
        data_sections=lambda: [Section("Of the data", ["own words"])],
        result_sections=lambda result: [Section("Of the model", [f"{len(result.history)} rows"])],
    )


def fit(task, saved, listen=ignore, **request):
    pipeline.require_tensorflow()
    from train.loop.fit import fit

    return fit(task, Request("shapes", **request), saved, listen)


def same_weights(one, other):
    return all(map(np.array_equal, one.get_weights(), other.get_weights()))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "shapes.tflite").write_bytes(b"the user's own")
    request = Request("shapes", [folder / "my data"], out=folder, options={"max_ms": 5})
    return pipeline.train_task(small_task(), request)


def test_it_learns_and_int8_agrees_with_float(result):
    figures = result.card.training["figures"]["other"]
    assert figures["count"] == 60
    assert figures["int8_accuracy"] >= 0.95
    score = result.scores["other"]
    assert np.abs(score.int8 - score.floats).max() < 0.1


def test_the_card_records_the_run_and_no_path(result):
    card = load_model(result.path).card
    assert (card.labels, card.preprocess) == (LABELS, small_task().preprocess)
    assert card.training["command"] == "kibinet train shapes --data 'my data' --seed 0 --max-ms 5"
    assert card.training["data"] == ["Shapes"]
    assert 0.5 <= card.threshold < 1
    assert str(result.path.parent).encode() not in result.path.read_bytes()
    assert json.loads(json.dumps(result.summary()))["model"] == str(result.path)


def test_the_saved_float_model_is_already_calibrated(result):
    from train.networks import forward, load_trained
    from train.objectives.classes.confidence import fit_temperature

    task = small_task()
    inputs = feed.plain_inputs(task.data.validation, task.front_end)
    logits = forward(load_trained(result.path).network)(inputs)
    assert result.card.temperature != pytest.approx(1, abs=0.1)
    assert fit_temperature(logits, task.data.validation.targets) == pytest.approx(1, abs=0.03)


def test_earlier_output_is_kept_and_the_checkpoint_is_not(result):
    names = sorted(path.name for path in result.path.parent.iterdir())
    assert names == ["earlier-1", "shapes.html", "shapes.keras", "shapes.tflite"]
    assert (result.path.parent / "earlier-1/shapes.tflite").read_bytes() == b"the user's own"


def test_the_report_stands_alone_and_labels_stay_text(result):
    page = result.path.with_suffix(".html").read_text("utf-8")
    titles = ["Results", "Data", "Samples", "Augmentation", "Architecture", "Training"]
    for title in [*titles, "Confusion", "Reliability", "Worst mistakes", "Of the data"]:
        assert f">{title}</h2>" in page
    assert "<p>4 rows</p>" in page
    assert "&lt;script&gt;$bar$" in page
    assert "<script" not in page
    assert page.count("<img") == page.count('src="data:image/') > 50


def test_an_interrupted_run_resumes_to_the_same_weights(result, tmp_path):
    def interrupt(progress):
        if progress.done > 50:  # in the third epoch
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(small_task(), tmp_path / "saved", interrupt)
    news = []
    network, history = fit(small_task(), tmp_path / "saved", news.append)
    assert news[0].note == "Resuming after epoch 2."
    assert [progress.epoch["epoch"] for progress in news if progress.epoch] == [3, 4]
    assert history == result.history
    assert same_weights(network.get_layer("conv2"), result.network.get_layer("conv2"))


def test_another_run_has_another_checkpoint(tmp_path):
    task, request = small_task(), Request("shapes")
    repainted = [replace(one, source=255 - one.image) for one in task.data.train]
    runs = [
        (request, task),
        (replace(request, seed=1), task),
        (request, small_task(epochs=5)),
        (request, replace(task, architecture=())),
        (request, replace(task, data=replace(task.data, train=Pictures(LABELS, repainted)))),
    ]
    paths = [checkpoint.locate(tmp_path, *run) for run in [*runs, (request, small_task())]]
    assert len(set(paths)) == len(runs)
    assert paths[-1] == paths[0]


def test_a_new_setting_with_a_default_orphans_no_checkpoint(tmp_path):
    task, request = small_task(), Request("shapes")
    later = make_dataclass("Recipe", [("mixup", float, 0.0)], bases=(Recipe,), frozen=True)
    paths = [
        checkpoint.locate(tmp_path, request, replace(task, recipe=recipe))
        for recipe in (task.recipe, later(**vars(task.recipe)), later(**vars(task.recipe), mixup=1))
    ]
    assert paths[0] == paths[1] != paths[2]


@pytest.mark.parametrize("steering", [0.0, 0.3, -0.05975719])
def test_a_checkpoint_outlasts_another_processors_rounding(steering, tmp_path):
    def path(error):
        task = small_task()
        examples = [replace(each, target=(steering + error,)) for each in task.data.train]
        data = replace(task.data, train=Pictures(LABELS, examples))
        return checkpoint.locate(tmp_path, Request("shapes"), replace(task, data=data))

    assert path(-1e-16) == path(0) == path(1e-16) != path(1e-6)


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "saved").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(KibinetError, match=r"saved: damaged\. Delete it"):
        fit(small_task(), tmp_path / "saved")


def test_a_student_learns_from_its_teacher_alone(result, tmp_path):
    task = small_task(teacher=result.path, distillation_weight=1.0, echo=2, epochs=3)
    unlabelled = replace(
        task,
        preprocess=Preprocess(10, 10, "grey", contrast="standard"),
        augment=lambda index, rng: (task.augment(index, rng)[0], 0),
    )
    assert fit(unlabelled, tmp_path / "saved")[1][-1]["validation_accuracy"] >= 0.9


def test_a_new_head_keeps_the_classes_that_it_knows(result):
    from train.networks import forward, load_trained, with_labels

    trained = load_trained(result.path)
    inputs = feed.plain_inputs(shapes([0]), trained.front_end)
    changed = forward(with_labels(trained, ["new", LABELS[2], LABELS[0]]))(inputs)
    np.testing.assert_allclose(changed[:, 1:], forward(trained.network)(inputs)[:, [2, 0]], 1e-4)


def test_patience_stops_the_run_and_keeps_the_best_epoch(tmp_path):
    from train.networks import forward

    task = small_task(epochs=30, patience=2, schedule="constant")
    wrong = [replace(one, target=(one.target + 1) % 3) for one in task.data.validation]
    task = replace(task, data=replace(task.data, validation=Pictures(LABELS, wrong)))
    network, history = fit(task, tmp_path / "saved")
    losses = [figures["validation_loss"] for figures in history]
    assert len(losses) == np.argmin(losses) + 3
    logits = forward(network)(feed.plain_inputs(task.data.validation, task.front_end))
    loss = np.log(np.exp(logits).sum(axis=1)) - logits[range(30), task.data.validation.targets]
    assert loss.mean() == pytest.approx(min(losses), rel=1e-3)


def test_a_keras_model_with_branches_and_a_frozen_part_trains(tmp_path):
    pipeline.require_tensorflow()
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    frozen = keras.Sequential(
        [keras.Input((12, 12, 1)), layers.Conv2D(8, 3), layers.BatchNormalization()], name="frozen"
    )
    frozen.trainable = False
    inputs = keras.Input((12, 12, 1))
    trunk = frozen(inputs)
    branch = layers.BatchNormalization(momentum=0.9)(layers.Conv2D(8, 3, padding="same")(trunk))
    joined = layers.ReLU()(trunk + branch)
    deeper = layers.Conv2D(12, 3, 2, activation="relu")(joined)
    means = layers.Concatenate()([layers.GlobalAveragePooling2D()(x) for x in (joined, deeper)])
    model = keras.Model(inputs, layers.Dense(3, activation="softmax")(means))
    task = replace(small_task(muon=True), architecture=model)
    result = pipeline.train_task(task, Request("shapes", out=tmp_path))
    assert result.card.training["figures"]["other"]["int8_accuracy"] >= 0.95
    assert same_weights(result.network.get_layer("frozen"), frozen)
    again = fit(small_task(start=result.path, epochs=1), tmp_path / "saved")[0]
    assert same_weights(again.get_layer("frozen"), frozen)


@pytest.mark.parametrize("scale", [-1.0, 1.0])
def test_a_batch_norm_before_a_pool_keeps_the_sign_of_its_scale(scale, tmp_path):
    pipeline.require_tensorflow()
    from train.loop.fusion import fused

    network = build((Conv(4), Pool(), Mean()), (12, 12, 1), 3)
    network.get_layer("conv1_norm").gamma.assign([scale, 1, 1, 1])
    inputs = np.random.default_rng(0).normal(size=(2, 12, 12, 1))
    np.testing.assert_allclose(fused(network, inputs.shape[1:])(inputs), network(inputs), atol=1e-5)
    task = replace(small_task(epochs=1, epoch_size=16), architecture=network)
    trained = fit(task, tmp_path / "saved")[0].get_layer("conv1_norm")
    assert float(trained.gamma[0]) == pytest.approx(scale, abs=0.05)


def test_a_regression(tmp_path):
    def greys(levels):
        examples = [
            Example(np.full((4, 4, 3), level, np.uint8), (level / 255,), str(level), str(level))
            for level in levels
        ]
        return Pictures(("brightness",), examples)

    train = greys(range(0, 256, 2))
    task = Task(
        Data(train, greys(range(1, 256, 16))),
        Preprocess(2, 2),
        lambda index, rng: (train[index].image, train[index].target),
        (Dense(8),),
        Recipe(3, 16, 0.02, echo=8),
    )
    figures = pipeline.train_task(task, Request("greys", out=tmp_path)).card.training["figures"]
    assert figures["validation"]["int8_error"] < 0.03


def test_pictures_are_drawn_in_their_due_shares():
    task, rng = small_task(), np.random.default_rng(0)
    assert sorted(feed.draw(task, 120, rng)) == list(range(120))
    weighted = replace(task, data=replace(task.data, weights=np.repeat([3.0, 1, 0], 40)))
    assert np.bincount(feed.draw(weighted, 160, rng)).tolist() == [3] * 40 + [1] * 40


def test_a_second_run_in_the_same_folder_stops_at_once(tmp_path):
    def second(progress):
        with pytest.raises(KibinetError, match="another training is writing there"):
            pipeline.train_task(small_task(), Request("other", out=tmp_path))
        raise KeyboardInterrupt

    for _ in range(2):  # an interrupted run frees the folder
        with pytest.raises(KeyboardInterrupt):
            pipeline.train_task(small_task(), Request("shapes", out=tmp_path), second)


def test_a_refit_learns_from_the_validation_set_only_after_that_is_scored(tmp_path):
    task = small_task(epochs=8)
    known = task.data.train.take(np.flatnonzero(task.data.train.targets != 2))

    def learning_from(examples, task):
        return replace(
            task, augment=lambda index, rng: (examples[index].image, examples[index].target)
        )

    def refit(task):
        everything = known + task.data.validation
        return replace(learning_from(everything, refit_on(everything, task)), recipe=task.recipe)

    task = learning_from(known, replace(task, data=replace(task.data, train=known), refit=refit))
    figures = pipeline.train_task(task, Request("shapes", out=tmp_path)).card.training["figures"]
    assert figures["validation"]["int8_accuracy"] < 0.67  # it had seen no cross
    assert figures["other"]["int8_accuracy"] > 0.9


def test_a_missing_tensorflow_is_explained(monkeypatch):
    monkeypatch.setattr(util, "find_spec", lambda name: None)
    with pytest.raises(KibinetError, match=r'kibinet\[train\] adds: pip install .*"keras'):
        pipeline.train(Request("traffic"))
