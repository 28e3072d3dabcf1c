"""The pretrained weights: downloaded once from the model hub, or read from the user's folder."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kibinet.errors import KibinetError

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
FILE = "model.safetensors"
SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"
TERMS = (
    f"Built on the weights of {REPOSITORY} (Ross Wightman; MobileNetV4 by Qin et al., 2024), "
    "under the Apache License 2.0. They were trained on ImageNet-1k, whose own terms allow only "
    "non-commercial research and education."
)
NOT_USED = "The pretrained network is not used"
# The first layers find edges and colours, which suit any pictures, so they are never tuned.
FROZEN = "mobilenet_stem", "mobilenet_0", "mobilenet_1"

Weights = dict[str, np.ndarray]


def add_pretrained_options(add: Callable[..., object]) -> None:
    """`add` is a parser's `add_argument`."""
    add("--from-scratch", action="store_true", help="train a small network, with no download")
    add(
        "--pretrained",
        type=Path,
        metavar="FOLDER",
        help=f"read the pretrained network's {FILE} here, instead of downloading it",
    )


def load_weights(folder: Path | None = None) -> Weights:
    """By their names in timm. `folder` holds FILE, or is that file."""
    from safetensors.numpy import load

    path = _download() if folder is None else folder / FILE if folder.is_dir() else folder
    content = path.read_bytes() if path.is_file() else None
    if content is None or hashlib.sha256(content).hexdigest() != SHA256:
        cause = "no such file" if content is None else "damaged, or the weights of another network"
        raise KibinetError(f"{path}: {cause}. Put the {FILE} of Hugging Face's {REPOSITORY} there.")
    return load(content)


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # the client's errors, and its transports', share no other base
        raise KibinetError(
            f"Cannot download the pretrained network, {REPOSITORY} (15 MB, needed only once). "
            "Connect to the internet and try again, or give --pretrained FOLDER with its "
            f"{FILE}. With --from-scratch, a small network is trained without it, which is "
            "usually much less accurate."
        ) from error
