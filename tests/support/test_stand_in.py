"""What the other tests compare with on a system that has no TFLite Micro."""

import numpy as np
import pytest

from convert.read import read_graph
from tests.support import micro
from tests.support.models.zoo import zoo_model


def test_ci_cannot_do_without_tflite_micro(monkeypatch):
    monkeypatch.setattr(micro, "find_spec", lambda name: None)
    monkeypatch.setenv("CI", "true")
    with pytest.raises(pytest.fail.Exception, match="TFLite Micro is missing"):
        micro.Micro(b"")


@pytest.mark.parametrize("name", ["microflow__sine", "hobby-mnist__model_int8"])
def test_the_reference_stands_in_with_the_same_bytes(name, monkeypatch):
    model = zoo_model(name)
    (port,) = read_graph(model).inputs
    values = np.random.default_rng(0).uniform(0, 1 if port.dtype == "float32" else 99, port.shape)
    wanted = micro.Micro(model.data).run_native([values.astype(port.dtype)])
    monkeypatch.setattr(micro, "find_spec", lambda name: None)
    monkeypatch.delenv("CI", raising=False)
    found = micro.Micro(model.data).run_native([values.astype(port.dtype)])
    np.testing.assert_array_equal(found, wanted, strict=True)
