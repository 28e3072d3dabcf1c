"""What the traffic networks see while they learn."""

import numpy as np
import pytest

from kibinet.preprocess import cut_window
from tests.support.shared import shared
from train import pipeline
from train.migration.designs import DESIGNS, released_model
from train.task import Request


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("traffic", "layout-kaggle", {}),
        ("traffic-large", "layout-kaggle", {}),
        ("images", "layout-kaggle/Train", {"start": "traffic"}),
    ],
)
def test_a_view_for_training_is_not_enlarged_after_its_rim_is_cut(name, data, options):
    request = Request(name, [shared(f"data/traffic/{data}")])
    task = pipeline.task_module(name).describe(request, **options)

    view, _ = task.augment(0, np.random.default_rng(0))

    assert cut_window(view, task.preprocess).shape[:2] == task.preprocess.shape[:2]


def test_a_model_that_is_fine_tuned_keeps_its_own_view(tmp_path):
    data, options = shared("data/traffic/layout-kaggle"), {"start": released_model("traffic")}

    result = pipeline.train(Request("traffic", [data], out=tmp_path, steps=1, options=options))

    assert result.card.preprocess == DESIGNS["traffic"][0]
    assert result.card.training["figures"]["test"]["int8_accuracy"] >= 0.9
