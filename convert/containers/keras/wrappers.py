"""TensorFlow Model Optimization's wrappers, for pruning and for quantisation-aware training.

The layers inside hold the trained weights, so the wrappers can go.
"""

import re
from typing import Any

WRAPPERS = ("PruneLowMagnitude", "QuantizeWrapper", "QuantizeWrapperV2", "QuantizeAnnotate")
OWN_WEIGHT = re.compile(
    r"(mask|threshold|pruning_step|optimizer_step|\w+_min|\w+_max)(_\d+)?(:\d+)?"
)


def unwrap(layer: dict[str, Any]) -> None:
    """In place. It keeps the wrapper's name, by which other layers and its weights are found."""
    outer = layer["config"]
    kept = {name: outer[name] for name in ("name", "batch_input_shape") if name in outer}
    if layer["class_name"] == "QuantizeLayer":
        layer.update(class_name="Identity", config=kept)
    elif layer["class_name"] in WRAPPERS:
        layer.update(
            class_name=outer["layer"]["class_name"], config=outer["layer"]["config"] | kept
        )
        for name in {"activation", "recurrent_activation"} & layer["config"].keys():
            layer["config"][name] = _activation(layer["config"][name])
        unwrap(layer)  # a pruned layer may be wrapped again
    else:
        return
    for name in "module", "registered_name", "build_config":
        layer.pop(name, None)


def _activation(stored: Any) -> Any:
    kind = stored.get("class_name") if isinstance(stored, dict) else None
    if kind == "QuantizeAwareActivation":
        return _activation(stored["config"]["activation"])
    return "linear" if kind == "NoOpActivation" else stored


def layers_weights(names: list[str]) -> list[str]:
    """Of the names of a wrapped layer's weights, those of the layer inside, in its own order."""
    names = [name for name in names if not OWN_WEIGHT.fullmatch(name.rpartition("/")[2])]
    bias_first = len(names) == 2 and "bias" in names[0].rpartition("/")[2]  # by QuantizeWrapper
    return names[::-1] if bias_first else names
