"""A picture's preprocessing in words, for a header's comment and for `kibinet inspect`."""

from kibinet.preprocess import DEVIATIONS, LEVELS, WHOLE, Preprocess, pixels

FITS = {
    "crop": "Cut the largest middle part that has the input's proportions.",
    "pad": "Extend the picture to the input's proportions, repeating its edges.",
    "height": "Keep the whole height, and cut the sides to the input's proportions, "
    "or repeat them if the picture is too narrow.",
    "stretch": "",
    "squeeze": "Keep the whole height, and cut the sides to a square, or to the input's "
    "proportions if it is wider. Repeat them if the picture is narrower than the input.",
}
COLOURS = {
    "rgb": "red, green and blue",
    "grey": "grey",
    "yuv": "Y, U and V",
    "saturation": "saturation",
}
STANDARDISE = (
    "Subtract the picture's mean, divide by its standard deviation plus {}, "
    f"and clip to -{DEVIATIONS:g} to {DEVIATIONS:g}."
)


def steps(spec: Preprocess, finder: str | None) -> list[str]:
    """The steps from a picture to the real numbers of the input."""
    blur = f"Blur with a Gaussian of {spec.blur} by {spec.blur} pixels." if spec.blur else ""
    size = f"{spec.width} by {spec.height} pixels of {COLOURS[spec.colour]}"
    resize = f"Resize to {size}, by the mean of each area."
    return [step for step in (_crop(spec, finder), blur, resize, *_contrast(spec)) if step]


def _crop(spec: Preprocess, finder: str | None) -> str:
    words = FITS[spec.fit]
    if spec.region != WHOLE:
        region = "Keep {:.1%} to {:.1%} of the height, and {:.1%} to {:.1%} of the width."
        words = f"{region.format(*spec.region)} {words}".strip()
    if finder:
        found = f"Take {spec.margin}% of the box from {finder}, in the input's proportions."
        words = f"{found} With no box: {words[:1].lower()}{words[1:]}" if words else found
    return words


def _contrast(spec: Preprocess) -> list[str]:
    detail = (
        "Take the logarithm of each value plus 4, less a Gaussian blur of those "
        f"(sigma {spec.local_sigma:g})."
    )
    match spec.contrast:
        case "unit":
            return ["Divide each value by 255."]
        case "byte":
            return ["Leave each value as 0 to 255."]
        case "signed" if spec.integer:
            return [f"Subtract {LEVELS} from each value, and divide by {LEVELS}."]
        case "signed":
            return ["Divide each value by 127.5, and subtract 1."]
        case "standard":
            return [STANDARDISE.format(2)]
        case "local":
            return [detail, STANDARDISE.format(0.02)]
        case "even":
            return [
                detail,
                "With s their root mean square under the same blur, multiply by "
                f"1.5 / (s + mean(s) / 2 + 0.01), and clip to -{DEVIATIONS:g} to {DEVIATIONS:g}.",
            ]
        case "soft":
            side = 2 * int(spec.local_sigma) + 1
            return [
                f"With m the mean of the {side} by {side} pixels around a value and d the value "
                f"less m, take d / (|d| + m / {2**pixels.KNEE_SHIFT} + {pixels.NOISE})."
            ]
