"""Open a Keras file, of any version from 1.2, without running anything that it holds."""

import inspect
import json
import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from convert.containers.bundle import other_half
from convert.containers.keras import version_1
from convert.containers.keras.config import MODELS, Layer, layers_of, upgrade
from convert.containers.keras.lambdas import lambda_layer
from convert.containers.keras.wrappers import WRAPPERS, layers_weights
from convert.containers.opening import Exported
from convert.containers.shapes import Open, fixed_shapes
from convert.quantise.float_model.from_keras import export_keras, inner_layers, input_shapes
from convert.quantise.pixels import TEACHABLE_HEAD, TEACHABLE_SHAPES, proven_by
from convert.read import limits
from kibinet.errors import GET_TENSORFLOW, KibinetError
from kibinet.model.linear import Linear
from kibinet.model.overrides import Overrides, Pixels

MAX_CONFIG_BYTES = 16 << 20
MAX_UNPACKED_BYTES = 1 << 30

Weights = dict[str, list[np.ndarray]]  # by the name of each outermost layer


def export(path: Path, overrides: Overrides, data: Sequence[Path]) -> Exported:
    """`path` holds a whole model, or either half of one: its architecture in JSON, or weights."""
    try:
        config, version, weights = _read(path)
        is_h5 = not isinstance(weights, Path)
        upgrade(config, version, overrides.lambdas, is_h5)
    except (OSError, LookupError, ValueError, TypeError, AttributeError, zipfile.BadZipFile):
        raise KibinetError(
            "not a whole Keras model; it may be truncated. Save it again with model.save()."
        ) from None
    if find_spec("tensorflow") is None:
        raise KibinetError(f"a Keras file needs TensorFlow. {GET_TENSORFLOW}")
    if isinstance(weights, dict) and config["class_name"] == "Sequential":
        _give_input(config["config"], weights, overrides, data)
    model = _load(config, version, weights)
    shapes = fixed_shapes(input_shapes(model), overrides, data)
    return Exported(export_keras(model, shapes), _shown_pixels(config, shapes))


def _read(path: Path) -> tuple[Layer, int, Weights | Path]:
    """The architecture, Keras's version, and the weights or a file that Keras loads them from."""
    if zipfile.is_zipfile(path):  # TensorFlow 2.12 wrote HDF5 under either suffix
        return _read_zip(path)
    architecture = path if path.suffix.lower() == ".json" else None
    path = other_half(path) if architecture else path
    with h5py.File(path) as file:
        if "model_config" in file.attrs:
            config, about = json.loads(file.attrs["model_config"]), dict(file.attrs)
        else:
            with (architecture or other_half(path)).open("rb") as text:
                config = json.loads(text.read(MAX_CONFIG_BYTES))
            about = {**file.attrs, **config}
        version = int(_text(about.get("keras_version", "3"))[0])
        if _text(about.get("backend", "")) == "theano":
            raise KibinetError(
                "it was trained with Theano, whose kernels are flipped. "
                "Load the weights into a model of today's Keras, and save that."
            )
        is_wrapped = any(f'"{kind}"' in json.dumps(config) for kind in (*WRAPPERS, "QuantizeLayer"))
        weights = _read_weights(file, is_wrapped)
        return config, version, path if "vars" in file else weights


def _read_zip(path: Path) -> tuple[Layer, int, Path]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise KibinetError("it is over 1 GB when unpacked. Use a smaller model.")
        with archive.open("config.json") as file:
            config = json.loads(file.read(MAX_CONFIG_BYTES))
        has_metadata = "metadata.json" in archive.namelist()
        metadata = json.loads(archive.read("metadata.json")) if has_metadata else {}
    return config, int(metadata.get("keras_version", "3")[0]), path


def _read_weights(file: h5py.File, is_wrapped: bool) -> Weights:
    # Neither visit follows a link to another file.
    stored: dict[str, Any] = {}
    file.visititems(stored.__setitem__)
    if any(
        each.external or each.is_virtual
        for each in stored.values()
        if isinstance(each, h5py.Dataset)
    ):
        raise KibinetError("its weights lie in other files. Save it again with model.save().")
    top, prefix = (
        (stored["model_weights"], "model_weights/") if "model_weights" in stored else (file, "")
    )
    sets = {}
    for layer in _names(top, "layer_names"):
        names = _names(stored[prefix + layer], "weight_names")
        names = layers_weights(names) if is_wrapped else names
        sets[layer] = [stored[f"{prefix}{layer}/{name}"] for name in names]
    limits.WEIGHTS.check(sum(each.size for group in sets.values() for each in group))
    return {layer: [each[()] for each in group] for layer, group in sets.items()}


def _names(group: Any, attribute: str) -> list[str]:
    """A long list is stored in numbered parts."""
    parts = [attribute, *(f"{attribute}{number}" for number in range(len(group.attrs)))]
    return [_text(name) for part in parts for name in group.attrs.get(part, ())]


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def _give_input(
    config: Layer, weights: Weights, overrides: Overrides, data: Sequence[Path]
) -> None:
    """A Sequential of Keras 2 may state its input's shape in any of three places, or in none."""
    layers = config["layers"]
    inside = layers_of({"class_name": MODELS[0], "config": config})
    firsts = [each["config"] for each in inside][1:4]
    places = ("batch_shape", "batch_input_shape")
    stated = [each[name] for each in firsts for name in places if each.get(name)]
    stated += filter(None, [config.pop("build_input_shape", None)])
    lengths = stated[0][1:] if stated else _shape_by_weights(layers, weights)
    (shape,) = fixed_shapes([lengths or [None] * (len(overrides.shape) or 3)], overrides, data)
    layers[:] = [layer for layer in layers if layer["class_name"] != "InputLayer"]
    layers[0]["config"].pop("batch_input_shape", None)
    name = f"{layers[0]['config'].get('name')}_input"
    entry = {"name": name, "batch_input_shape": [None, *shape]}
    layers.insert(0, {"class_name": "InputLayer", "config": entry})


def _shape_by_weights(layers: list[Layer], weights: Weights) -> Open:
    for layer in layers:
        if layer["class_name"] in ("Flatten", "Reshape"):
            break
        if found := weights.get(layer["config"].get("name")):
            kernel = found[0]
            if layer["class_name"] in ("LSTM", "GRU", "SimpleRNN", "Bidirectional"):
                return None, kernel.shape[0]
            if kernel.ndim > 1:
                return *[None] * (kernel.ndim - 2), kernel.shape[-2]
    dense = next((each[0] for each in weights.values() if each and each[0].ndim == 2), None)
    return () if dense is None or layer["class_name"] != "Flatten" else (len(dense),)


def _load(config: Layer, version: int, weights: Weights | Path) -> Any:
    import keras

    for layer in layers_of(config):
        _fit_settings(layer, getattr(keras.layers, layer["class_name"], None))
    own = {"Described": lambda_layer()}
    with _counting_weights(keras.layers.Layer), tempfile.TemporaryDirectory() as folder:
        if isinstance(weights, Path):
            model = keras.saving.deserialize_keras_object(config, own, safe_mode=True)
            if not zipfile.is_zipfile(weights):  # Keras tells the format by the name
                weights = shutil.copyfile(weights, Path(folder, "model.weights.h5"))
            model.load_weights(weights)
        else:
            _write_h5(Path(folder, "upgraded.h5"), config, version, weights)
            model = keras.saving.load_model(Path(folder, "upgraded.h5"), own, compile=False)

    if version >= 3:
        return model

    def hard_sigmoid_of_keras_2(x: Any) -> Any:
        return keras.ops.relu6(x * 1.2 + 3) / 6

    for layer in inner_layers(model):
        for name in {"activation", "recurrent_activation"} & set(vars(layer)):
            if getattr(layer, name) is keras.activations.hard_sigmoid:
                setattr(layer, name, hard_sigmoid_of_keras_2)
    return model


@contextmanager
def _counting_weights(layer_class: Any) -> Iterator[None]:
    """Refuse a damaged size before its weights take memory."""
    add_weight, count = layer_class.add_weight, 0

    def counted(layer: Any, *arguments: Any, **settings: Any) -> Any:
        nonlocal count
        count = limits.WEIGHTS.check(count + math.prod(settings.get("shape") or ()))
        return add_weight(layer, *arguments, **settings)

    layer_class.add_weight = counted
    try:
        yield
    finally:
        layer_class.add_weight = add_weight


def _fit_settings(layer: Layer, kind: type | None) -> None:
    """Leave out those that another version of Keras had, if they were switched off."""
    if kind is None or layer["class_name"] == "InputLayer":
        return
    config = layer["config"]
    taken = {
        name
        for base in kind.__mro__[:-1]
        if "__init__" in vars(base)
        for name in inspect.signature(vars(base)["__init__"]).parameters
    }
    for name in [name for name in config if name not in taken and not config[name]]:
        del config[name]


def _write_h5(path: Path, config: Layer, version: int, weights: Weights) -> None:
    kinds = {each["config"].get("name"): each["class_name"] for each in layers_of(config)}
    with h5py.File(path, "w", libver="latest") as file:  # which allows long attributes
        file.attrs["model_config"] = json.dumps(config)
        top = file.create_group("model_weights")
        top.attrs["layer_names"] = [str(number) for number in range(len(weights))]
        for number, (name, arrays) in enumerate(weights.items()):
            arrays = (
                version_1.upgrade_weights(kinds.get(name, ""), arrays) if version < 2 else arrays
            )
            group = top.create_group(str(number))
            group.attrs["weight_names"] = [str(at) for at in range(len(arrays))]
            group.update({str(at): array for at, array in enumerate(arrays)})


def _shown_pixels(config: Layer, shapes: list[tuple[int, ...]]) -> Pixels | None:
    """TensorFlow's converter may fold a Rescaling into the weights, where it proves nothing."""
    layers = [each for each in layers_of(config) if each["class_name"] not in MODELS]
    names = [str(each["config"].get("name")) for each in layers]
    if (1, *shapes[0]) in TEACHABLE_SHAPES and TEACHABLE_HEAD.fullmatch(names[-1]):
        return "signed"
    first = Linear()
    for layer in layers:
        kind, settings = layer["class_name"], layer["config"]
        if kind == "Rescaling" and all(np.isscalar(settings.get(key, 0)) for key in Linear._fields):
            first = first.then(Linear(settings["scale"], settings.get("offset", 0)))
        elif not kind.startswith(("Input", "Identity", "Random", "Cropping", "Resizing")):
            break
    return proven_by((first,))
