"""Channel pruning: the pretrained network without the channels that some pictures need least."""

import keras
import numpy as np

from train.pretrained.mobilenet import BLOCKS, EPSILON, feature_maps
from train.pretrained.weights import Weights

KEPT = 0.75  # of the inner channels of each inverted bottleneck; multiples of 16 remain
PENALTY = 0.3  # of the regression, as a share of each channel's variance


def pruned(weights: Weights, pictures: np.ndarray) -> Weights:
    """`pictures` are typical inputs of the network."""
    picture = keras.Input(pictures.shape[1:])
    maps = feature_maps(picture, weights)
    inner = {
        block: maps.get(f"{block}.dw_mid", maps[f"{block}.pw_exp"])
        for block in BLOCKS
        if f"{block}.pw_exp" in maps
    }
    weights = dict(weights)
    for block, values in keras.Model(picture, inner)(pictures).items():
        rows = np.reshape(values, (-1, values.shape[-1]))
        weights |= _pruned_block(weights, f"blocks.{block}", rows)
    return weights


def _pruned_block(weights: Weights, path: str, values: np.ndarray) -> Weights:
    """`values` are what its last layer reads, a row for each pixel.

    The channels that stay stand in for the others, as far as a linear regression allows.
    """
    last = f"{path}.pw_proj"
    kernel = weights[f"{last}.conv.weight"][..., 0, 0].T
    gains = weights[f"{last}.bn.weight"] / np.sqrt(weights[f"{last}.bn.running_var"] + EPSILON)
    means, covariance = values.mean(axis=0), np.cov(values, rowvar=False)
    effects = np.sqrt(covariance.diagonal()) * np.linalg.norm(kernel * gains, axis=1)
    order, count = np.argsort(-effects, kind="stable"), round(KEPT * len(kernel))
    kept, dropped = np.sort(order[:count]), order[count:]

    among_kept = covariance[np.ix_(kept, kept)]
    among_kept += np.diag(PENALTY * among_kept.diagonal() + 1e-6)
    stand_ins = np.linalg.solve(among_kept, covariance[np.ix_(kept, dropped)])
    narrow = (kernel[kept] + stand_ins @ kernel[dropped]).astype(np.float32)
    lost_mean = means @ kernel - means[kept] @ narrow
    return {
        **{
            name: each[kept]
            for name, each in weights.items()
            if name.startswith((f"{path}.pw_exp", f"{path}.dw_mid")) and each.ndim
        },
        f"{last}.conv.weight": narrow.T[..., np.newaxis, np.newaxis],
        f"{last}.bn.running_mean": weights[f"{last}.bn.running_mean"] - lost_mean,
    }
