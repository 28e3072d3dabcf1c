"""Keras files of every age, and SavedModels: the same function, and no code run."""

import json
import zipfile
from collections import Counter
from functools import partial

import h5py
import numpy as np
import pytest

from convert.compiler import compile_model
from convert.containers import saved_model
from convert.containers.keras import keras_file
from convert.program import Options
from convert.quantise import quantise_keras
from convert.quantise.pipeline import quantise
from kibinet.errors import KibinetError
from kibinet.model.file import Model
from kibinet.model.overrides import NO_OVERRIDES, Overrides
from kibinet.system.isolated import answer_to
from tests.support.models.floats import float_outputs, int8_outputs
from tests.support.models.mutations import damage_bytes, damage_settings

keras = pytest.importorskip("keras")
layers = keras.layers


def opened(path, *data, **overrides):
    return Model(path.name, keras_file.export(path, Overrides.parse(**overrides), data).data)


def noise(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def layer(kind, name, *inbound, **settings):
    nodes = {"name": name, "inbound_nodes": list(inbound)}
    return {"class_name": kind, "config": {"name": name, **settings}, **nodes}


def sequential(*parts, name="net"):
    return {
        "class_name": "Sequential",
        "name": name,
        "config": {"name": name, "layers": list(parts)},
    }


def write_h5(path, version, config, **weights):
    """As Keras 1 and 2 lay a file out."""
    with h5py.File(path, "w") as file:
        file.attrs.update(keras_version=version.encode(), model_config=json.dumps(config).encode())
        top = file.create_group("model_weights")
        top.attrs["layer_names"] = np.array(list(weights), "S")
        for name, arrays in weights.items():
            named = {f"{name}/w{at}:0": array for at, array in enumerate(arrays)}
            top.create_group(name).update(named)
            top[name].attrs["weight_names"] = np.array(list(named), "S")
    return path


KERNEL, BIAS, HEAD = noise(3, 3, 1, 2), noise(2), noise(8, 3)
PICTURES = noise(5, 4, 4, 1)


def small_cnn(pictures):
    windows = np.lib.stride_tricks.sliding_window_view(pictures[..., 0], (3, 3), axis=(1, 2))
    return np.maximum(np.tensordot(windows, KERNEL[:, :, 0]) + BIAS, 0).reshape(-1, 8) @ HEAD


def keras_2_parts(**first):
    old = {"class_name": "GlorotUniform", "config": {"seed": None, "dtype": "float32"}}
    settings = {
        "filters": 2,
        "kernel_size": [3, 3],
        "activation": "relu",
        "kernel_initializer": old,
    }
    return (
        layer("Conv2D", "conv", **settings, **first),
        layer("Flatten", "flat"),
        layer("Dense", "dense", units=3, use_bias=False),
    )


def keras_2_file(folder, **first):
    config = sequential(*keras_2_parts(**first))
    return write_h5(folder / "m.h5", "2.2.4", config, conv=[KERNEL, BIAS], dense=[HEAD])


def assert_same(model, inputs, wanted):
    np.testing.assert_allclose(float_outputs(model, inputs), wanted, atol=1e-4)


def test_keras_2_with_no_input_layer(tmp_path):
    path = keras_2_file(tmp_path, batch_input_shape=[None, 4, 4, 1])
    assert_same(opened(path), PICTURES, small_cnn(PICTURES))


def test_an_open_shape_comes_from_the_data_or_the_user(tmp_path):
    path = keras_2_file(tmp_path)
    np.save(tmp_path / "x.npy", PICTURES[..., 0])
    for model in (opened(path, tmp_path / "x.npy"), opened(path, shape="4x4x1")):
        assert_same(model, PICTURES, small_cnn(PICTURES))
    with pytest.raises(KibinetError, match="--shape"):
        opened(path)


def test_a_dense_layers_weights_give_the_shape(tmp_path):
    config = sequential(layer("Dense", "dense", units=3, use_bias=False))
    path = write_h5(tmp_path / "m.h5", "2.2.4-tf", config, dense=[HEAD])
    assert_same(opened(path), noise(2, 8), noise(2, 8) @ HEAD)


def test_nested_models_with_arithmetic_as_transfer_learning_has(tmp_path):
    conv, flat, dense = keras_2_parts()
    entry = partial(layer, "InputLayer", batch_input_shape=[None, 4, 4, 1])

    def functional(name, parts, *inbound, last=0):
        ends = {
            "input_layers": [[parts[0]["name"], 0, 0]],
            "output_layers": [[parts[-1]["name"], last, 0]],
        }
        return layer("Functional", name, *inbound, layers=parts, **ends)

    conv["inbound_nodes"] = [[["inner", 0, 0, {}]]]
    head = sequential(flat, dense, name="head") | {"inbound_nodes": [[["base", 1, 0, {}]]]}
    parts = [
        entry("outer"),
        layer(
            "TFOpLambda",
            "div",
            ["outer", 0, 0, {"y": 127.5, "name": None}],
            function="math.truediv",
        ),
        functional("base", [entry("inner"), conv], [["div", 0, 0, {"training": False}]]),
        head,
    ]
    config = functional("net", parts, last=1)
    path = write_h5(tmp_path / "m.h5", "2.4.0", config, base=[KERNEL, BIAS], head=[HEAD])
    exported = keras_file.export(path, NO_OVERRIDES, ())
    assert exported.pixels == "byte"
    assert_same(Model("", exported.data), PICTURES * 127.5, small_cnn(PICTURES))


def test_keras_1_with_a_lambda_that_the_user_describes(tmp_path):
    conv = {"nb_filter": 2, "nb_row": 3, "nb_col": 3, "subsample": [1, 1], "border_mode": "valid"}
    parts = [
        layer("Lambda", "scale", function=["\xe3", None, None], batch_input_shape=[None, 4, 4, 1]),
        layer("Convolution2D", "conv", **conv, activation="relu", dim_ordering="tf", init="normal"),
        layer("Dropout", "drop", p=0.5),
        layer("Flatten", "flat"),
        layer("Dense", "dense", output_dim=3, input_dim=8, bias=False, W_regularizer=None),
    ]
    config = {"class_name": "Sequential", "config": parts}
    path = write_h5(tmp_path / "m.h5", "1.2.1", config, conv=[KERNEL, BIAS], dense=[HEAD])
    with pytest.raises(KibinetError, match=r"Lambda layers \('scale'\).*--lambda"):
        opened(path)
    assert_same(opened(path, lambdas="x / 2 - 1"), PICTURES, small_cnn(PICTURES / 2 - 1))


def test_keras_1s_lstm_keeps_its_order_of_gates_and_its_hard_sigmoid(tmp_path):
    gates = {
        name: (noise(2, 3) + at, noise(3, 3) - at, noise(3) * at) for at, name in enumerate("icfo")
    }
    settings = {"output_dim": 3, "inner_activation": "hard_sigmoid", "consume_less": "cpu"}
    parts = [layer("LSTM", "lstm", **settings, batch_input_shape=[None, 4, 2])]
    arrays = [array for gate in gates.values() for array in gate]
    path = write_h5(
        tmp_path / "m.h5", "1.2.2", {"class_name": "Sequential", "config": parts}, lstm=arrays
    )
    series, h, c = noise(5, 4, 2), np.zeros((5, 3)), 0
    for x in series.swapaxes(0, 1):
        sums = {name: x @ w + h @ u + b for name, (w, u, b) in gates.items()}
        i, f, o = (np.clip(0.2 * sums[name] + 0.5, 0, 1) for name in "ifo")
        c = f * c + i * np.tanh(sums["c"])
        h = o * np.tanh(c)
    assert_same(opened(path), series, h)


@pytest.fixture(scope="module")
def network():
    keras.utils.set_random_seed(0)
    source = keras.Input((12, 3))
    hidden = layers.Conv1D(4, 3, padding="same", dilation_rate=2, name="first")(source / 2 - 1)
    hidden = layers.ReLU(6.0)(layers.MaxPooling1D()(layers.BatchNormalization()(hidden)))
    hidden = hidden + layers.SeparableConv1D(4, 3, padding="same", activation="softplus")(hidden)
    both = [layers.GlobalAveragePooling1D()(hidden), layers.GlobalMaxPooling1D()(hidden)]
    hidden = layers.Concatenate()([*both, layers.Flatten()(hidden)])
    model = keras.Model(source, layers.Dense(3, activation="softmax")(layers.Dropout(0.5)(hidden)))
    model.compile("adam", "mse")
    return model


@pytest.mark.parametrize("route", [".keras", ".h5", "SavedModel", "in memory"])
def test_keras_3_in_int8_is_near_float(network, route, tmp_path):
    samples = noise(20, 12, 3)
    np.save(tmp_path / "x.npy", samples)
    if route == "in memory":
        model = Model("", quantise_keras(network, samples))
    elif route == "SavedModel":
        network.export(tmp_path / "saved", verbose=False)
        exported = saved_model.export(tmp_path / "saved", NO_OVERRIDES, ())
        model = quantise(Model("", exported.data), [tmp_path / "x.npy"]).model
    else:
        network.save(tmp_path / f"net{route}")
        model = quantise(opened(tmp_path / f"net{route}"), [tmp_path / "x.npy"]).model
    np.testing.assert_allclose(int8_outputs(model, samples), network(samples), atol=0.03)


def test_a_grid_of_outputs_is_near_float():
    keras.utils.set_random_seed(0)
    parts = [layers.Conv2D(4, 3, 2, "same", activation="relu"), layers.Conv2D(5, 1)]
    grid, samples = keras.Sequential([keras.Input((8, 8, 1)), *parts]), noise(20, 8, 8, 1)
    model = Model("", quantise_keras(grid, samples))
    assert compile_model(model, Options("c")).graph.outputs[0].shape == (1, 4, 4, 5)
    wanted = np.reshape(grid(samples), (20, -1))
    np.testing.assert_allclose(int8_outputs(model, samples), wanted, atol=0.03)


RECURRENT = {
    "LSTM": lambda: [layers.LSTM(5, unroll=True)],
    "GRU": lambda: [layers.GRU(5, bias_initializer="uniform")],
    "SimpleRNN": lambda: [layers.SimpleRNN(5)],
    "stacked": lambda: [
        layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
        layers.GRU(4, reset_after=False, go_backwards=True),
    ],
}


def recurrent(kind, steps):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input((steps, 3)), *RECURRENT[kind](), layers.Dense(2)])


@pytest.mark.parametrize("kind", RECURRENT)
def test_recurrent_layers_convert_as_they_are(kind, tmp_path):
    original, series = recurrent(kind, 8), noise(20, 8, 3)
    original.save(tmp_path / "m.keras")
    np.save(tmp_path / "x.npy", series)
    model, wanted = opened(tmp_path / "m.keras"), np.array(original(series))
    assert_same(model, series, wanted)
    quantised = quantise(model, [tmp_path / "x.npy"]).model
    assert np.std(int8_outputs(quantised, series) - wanted) < 0.06 * wanted.std()


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "SimpleRNN"])
def test_flash_does_not_grow_with_the_steps(kind):
    models = (quantise_keras(recurrent(kind, steps), noise(4, steps, 3)) for steps in (8, 40))
    short, long = (compile_model(Model("", data), Options("c")).flash_bytes for data in models)
    assert long < 1.05 * short


def test_a_stateful_layer_is_refused_in_words():
    model = keras.Sequential([keras.Input(batch_shape=(1, 4, 2)), layers.GRU(2, stateful=True)])
    with pytest.raises(KibinetError, match="stateful=False"):
        quantise_keras(model, noise(2, 4, 2))


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize(
    "part",
    [
        {"class_name": "Lambda", "config": {"function": ["4wEAAAA=", None, None]}},
        {"class_name": "TFOpLambda", "config": {"function": "io.write_file"}},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {"filepath": "x"}},
        {"module": "subprocess", "class_name": "run", "config": {}},
        {
            "class_name": "Dense",
            "config": {
                "activation": {
                    "module": "keras.utils",
                    "class_name": "function",
                    "config": "get_file",
                }
            },
        },
    ],
    ids=lambda part: part["class_name"],
)
def test_keras_files_that_could_run_code_are_never_loaded(tmp_path, suffix, part):
    path = tmp_path / f"model{suffix}"
    if suffix == ".keras":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("config.json", json.dumps(sequential(part)))
    else:
        write_h5(path, "2.4.0", sequential(part))
    with pytest.raises(KibinetError, match="could run code"):
        opened(path)


def test_an_expression_for_no_lambda_layer_is_refused(tmp_path):
    path = write_h5(tmp_path / "a.h5", "2.4.0", sequential(layer("Dense", "head", units=3)))
    with pytest.raises(KibinetError, match=r"no Lambda layer.*--scale"):
        opened(path, lambdas="x / 255")


def test_a_file_of_weights_alone(tmp_path):
    h5py.File(tmp_path / "a.weights.h5", "w").close()
    with pytest.raises(KibinetError, match="weights alone"):
        opened(tmp_path / "a.weights.h5")


def test_a_huge_layer_is_refused_before_it_takes_memory(tmp_path):
    config = sequential(layer("Dense", "dense", units=2**31, batch_input_shape=[None, 8]))
    path = write_h5(tmp_path / "m.h5", "2.4.0", config, dense=[HEAD])
    assert "the limit is" in str(answer_to(keras_file.export, (path, NO_OVERRIDES, ())))


def test_a_saved_model_that_writes_files_is_never_loaded(tmp_path):
    import tensorflow as tf

    @tf.function(input_signature=[tf.TensorSpec((1, 2))], autograph=False)
    def serve(x):
        tf.io.write_file(str(tmp_path / "written"), "text")
        return x * 2

    tf.saved_model.save(tf.Module(), str(tmp_path / "saved"), signatures=serve)
    with pytest.raises(KibinetError, match="WriteFile"):
        saved_model.export(tmp_path / "saved", NO_OVERRIDES, ())
    assert not (tmp_path / "written").exists()


def outcome(reader, path):
    """As the worker answers. What it exports must also open."""
    answer = answer_to(lambda: reader.export(path, NO_OVERRIDES, ()), ())
    return "refused" if isinstance(answer, KibinetError) else answer.data[4:8].decode()


def test_mutations_of_a_keras_files_settings(tmp_path):
    config = sequential(*keras_2_parts(batch_input_shape=[None, 4, 4, 1]))
    rng, outcomes = np.random.default_rng(0), Counter()
    for _ in range(60):
        damaged = damage_settings(config, rng)
        path = write_h5(tmp_path / "m.h5", "2.2.4", damaged, conv=[KERNEL, BIAS], dense=[HEAD])
        outcomes[outcome(keras_file, path)] += 1
    assert set(outcomes) == {"refused", "TFL3"}


def test_mutations_of_a_saved_model(tmp_path):
    keras.Sequential([keras.Input((2,)), layers.Dense(2)]).export(tmp_path, verbose=False)
    data, rng = (tmp_path / "saved_model.pb").read_bytes(), np.random.default_rng(0)
    outcomes = set()
    for _ in range(20):
        (tmp_path / "saved_model.pb").write_bytes(damage_bytes(data, rng))
        outcomes.add(outcome(saved_model, tmp_path))
    assert "refused" in outcomes <= {"refused", "TFL3"}


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("lambda t: K.mean(t[:, 1:], axis=1) * 2", lambda x: x[:, 1:].mean(1) * 2),
        ("tf.image.resize(x, [2, 2], method='nearest')", lambda x: x[:, 1::2, 1::2]),
        ("ops.squeeze(abs(x - 1), -1)", lambda x: abs(x - 1)),
    ],
)
def test_a_lambda_may_do_more_than_scale(tmp_path, text, function):
    config = sequential(
        layer("Lambda", "own", function=["\xe3"], batch_input_shape=[None, 4, 4, 1])
    )
    model = opened(write_h5(tmp_path / "m.h5", "2.4.0", config), lambdas=text)
    assert_same(model, PICTURES, function(PICTURES).reshape(5, -1))


@pytest.mark.parametrize("text", ["open('file')", "x.shape", "x / mean", "x ** 2", "x /"])
def test_a_lambdas_description_is_never_run(tmp_path, text):
    path = write_h5(tmp_path / "m.h5", "2.4.0", sequential(layer("Lambda", "own")))
    with pytest.raises(KibinetError, match="is not understood"):
        opened(path, lambdas=text)


def test_keras_2s_architecture_beside_its_weights(tmp_path):
    config = sequential(*keras_2_parts(batch_input_shape=[None, 4, 4, 1]))
    (tmp_path / "m_architecture.json").write_text(json.dumps(config | {"keras_version": "2.2.4"}))
    with h5py.File(keras_2_file(tmp_path), "a") as file:  # as save_weights lays it out
        top = file.pop("model_weights")
        file.update(top)
        file.attrs.update(top.attrs)
        del file.attrs["model_config"]
    (tmp_path / "m_larger_weights.h5").touch()
    assert_same(opened(tmp_path / "m_architecture.json"), PICTURES, small_cnn(PICTURES))


def test_wrappers_for_pruning_and_quantisation_go(tmp_path):
    conv, flat, dense = keras_2_parts()
    activation = {"activation": conv["config"]["activation"]}
    conv["config"]["activation"] = {"class_name": "QuantizeAwareActivation", "config": activation}
    config = sequential(
        layer("QuantizeLayer", "first", batch_input_shape=[None, 4, 4, 1]),
        layer("QuantizeWrapper", "quant", layer=conv),
        flat,
        layer("PruneLowMagnitude", "prune", layer=dense),
    )
    path = write_h5(tmp_path / "m.h5", "2.4.0", config, quant=[BIAS, KERNEL, 0], prune=[HEAD, 0])
    names = {"quant": ["bias", "kernel", "kernel_min"], "prune": ["kernel", "threshold"]}
    with h5py.File(path, "a") as file:
        for name, group in file["model_weights"].items():
            for at, new in enumerate(names[name]):
                group.move(f"{name}/w{at}:0", f"{name}/{new}:0")
            group.attrs["weight_names"] = [f"{name}/{new}:0" for new in names[name]]
    assert_same(opened(path), PICTURES, small_cnn(PICTURES))
