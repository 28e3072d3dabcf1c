"""MobileNetV4-Conv-Small (Qin et al., 2024) in Keras, with its batch norms folded in."""

import keras
import numpy as np

from kibinet.preprocess import LEVELS
from train.pretrained.weights import Weights

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # of ImageNet
EPSILON = 1e-5
PARTS = "dw_start", "pw_exp", "dw_mid", "pw_proj"  # of an inverted bottleneck; some are absent
LINEAR = "dw_start", "pw_proj"
# The blocks are named stage.number, as in timm. Stages 0 to 3 each halve the picture's sides.
BLOCKS = ("0.0", "0.1", "1.0", "1.1", *(f"{s}.{n}" for s in (2, 3) for n in range(6)), "4.0")


def feature_maps(picture: keras.KerasTensor, weights: Weights) -> dict[str, keras.KerasTensor]:
    """Every layer's output by its name, such as "3.0.dw_mid", and each block's, such as "3.0".

    `picture` is RGB or grey, as signed integer preprocessing gives it. The maps of stage N have a
    stride of 4 * 2**N, and stage 4 keeps 32. A model holds only the layers that lead to the maps
    that it uses.
    """
    kernel, bias = _folded(weights, "conv_stem", "bn1")
    gain, offset = LEVELS / 255 / DEVIATION, (LEVELS / 255 - MEAN) / DEVIATION
    bias = bias + np.einsum("hwio,i->o", kernel, offset)
    kernel = kernel * gain[:, None]
    if picture.shape[-1] == 1:
        kernel = kernel.sum(axis=2, keepdims=True)
    values = _convolve(picture, "stem", kernel, bias, stride=2)
    maps = {"stem": values}
    for block in BLOCKS:
        path, halves = f"blocks.{block}", block.endswith(".0") and block != "4.0"
        if f"{path}.conv.weight" in weights:
            kernel, bias = _folded(weights, f"{path}.conv", f"{path}.bn1")
            values = _convolve(values, block, kernel, bias, stride=1 + halves)
        else:
            shortcut = values
            for part in (each for each in PARTS if f"{path}.{each}.conv.weight" in weights):
                kernel, bias = _folded(weights, f"{path}.{part}.conv", f"{path}.{part}.bn")
                name, stride = f"{block}.{part}", 1 + (halves and part == "dw_mid")
                values = maps[name] = _convolve(values, name, kernel, bias, stride)
            if not halves:
                values = keras.layers.Add(name=_layer_name(f"{block}.add"))([shortcut, values])
        maps[block] = values
    return maps


def _folded(weights: Weights, conv: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
    """The kernel, as height, width, inputs and outputs, and the bias."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + EPSILON)
    bias = weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]
    return weights[f"{conv}.weight"].transpose(2, 3, 1, 0) * scale, bias


def _convolve(
    values: keras.KerasTensor, name: str, kernel: np.ndarray, bias: np.ndarray, stride: int
) -> keras.KerasTensor:
    size, padding = len(kernel), "same"
    if stride > 1:  # PyTorch pads both sides, where "same" would pad only the second
        values = keras.layers.ZeroPadding2D(size // 2, name=_layer_name(f"{name}.pad"))(values)
        padding = "valid"
    options = {
        "activation": None if name.endswith(LINEAR) else "relu",
        "name": _layer_name(name),
    }
    if kernel.shape[2] < values.shape[-1]:
        layer = keras.layers.DepthwiseConv2D(size, stride, padding, **options)
        kernel = kernel.swapaxes(2, 3)
    else:
        layer = keras.layers.Conv2D(len(bias), size, stride, padding, **options)
    values = layer(values)
    layer.set_weights([kernel, bias])
    return values


def _layer_name(name: str) -> str:
    return "mobilenet_" + name.replace(".", "_")
