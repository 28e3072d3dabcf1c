"""What the code for frames takes. Tests hold these to what the compilers make."""

from dataclasses import replace

from kibinet.chain import FrontEndCode
from kibinet.frontends.picture.tables import PictureTables
from kibinet.hardware.processors import CORTEX_M0PLUS
from kibinet.preprocess import window

# Bytes of code with its library routines, on 32 bits and on an AVR: a margin over gcc's at -Os.
CODE = {
    "integer": (1550, 1760),
    "real": (1950, 3100),
    "colour": (260, 900),
    "colour, from RGB888 alone": (0, 300),
    "oblong": (120, 260),
    "squeezes": (20, 30),
    "region": (250, 450),
    "blur": (150, 300),
    "repeats rows": (220, 330),
    "finds": (300, 0),
    "detects": (560, 0),
    "other rows": (80, 120),
    "pointwise": (60, 80),
    "soft": (300, 480),
    "standard": (2050, 1550),
    "local": (2050, 1550),
    "even": (1800, 2000),
}
SOFT_ROW = 10, 14  # more code, for each row of soft contrast's square
STATE = 96, 34  # bytes, less the arrays
STACK_A_PLANE = 18
# On an AVR: a box for the reader, and the reader's call for a finder.
READER_STACK, FINDER_STACK = 30, 60
STACK = {True: (200, 58), False: (260, 110)}  # over the network's own; by `integer`
# For each thing of its kind, on a Cortex-M0+ and on an AVR; fitted to the simulators' counts.
CYCLES = {
    "byte": (11, 11),
    "byte over SPI": (0, 17),
    "decode": (48, 22),
    "grey pixel": (12, 7),
    "colour pixel": (24, 15),
    "real pixel": (165, 380),
    "grey cell": (45, 65),
    "colour cell": (80, 125),
    "real cell": (300, 2100),
    "kept line": (28, 45),
    "mean": (90, 120),
    "real mean": (120, 700),
    "pointwise": (10, 65),
    "soft": (130, 230),
    "whole": (400, 1300),
    "local": (50, 100),  # this and the next are for a tap of the blur
    "even": (90, 620),
}
LARGER_CORE = 0.62  # of the M0+'s cycles


def with_costs(code: FrontEndCode, tables: PictureTables) -> FrontEndCode:
    return replace(
        code,
        flash_bytes=_flash_bytes(tables),
        ram_bytes=_ram_bytes(tables),
        scratch_bytes=tables.scratch_bytes,
        reusable_bytes=tables.reusable_bytes,
        cycles=_cycles(tables),
        typical_input=str(tables.frame),
    )


def _flash_bytes(code: PictureTables) -> int:
    spec = code.spec
    colour = "colour, from RGB888 alone" if code.network.only_rgb888 else "colour"
    parts = {
        "integer" if spec.integer else "real": True,
        colour: spec.integer and code.planes > 1,
        "oblong": spec.width != spec.height and spec.fit != "stretch",
        "squeezes": spec.width < spec.height and spec.fit == "squeeze",
        "region": code.has_region,
        "blur": spec.blur > 0,
        "repeats rows": spec.integer and code.repeats_rows,
        "finds": code.network.has_finder,
        "detects": code.network.finder_boxes > 1,
        "other rows": not code.takes_rows,
        spec.contrast if code.contrast == "whole" else code.contrast: True,
    }
    tables = 0 if code.levels is None else code.levels.nbytes
    if spec.contrast in ("local", "even"):
        tables += code.logarithms.nbytes + code.gaussian.nbytes
    unrolled = 2 * code.radius * SOFT_ROW[code.tuning.column] * (code.contrast == "soft")
    return (
        tables
        + unrolled
        + sum(CODE[part][code.tuning.column] for part, used in parts.items() if used)
    )


def _ram_bytes(code: PictureTables) -> int:
    """Static and stack. Scratch space is not counted here."""
    spec, row = code.spec, code.row_values
    sums = spec.width * code.planes
    if spec.integer:
        resizing = sums * code.sum_bytes * code.repeats_rows
    else:
        resizing = 2 * sums * code.shared_pixels + 3 * code.recent_pixels + 48
    if code.contrast != "whole":
        contrast = row * (2 * code.radius if code.contrast == "soft" else 1)
    elif spec.contrast == "standard":
        contrast = 2 * row * spec.height
    else:
        contrast = 4 * row * spec.height + 2 * max(spec.height, spec.width)
    network = code.network
    paired = READER_STACK * network.has_finder + FINDER_STACK * network.is_finder
    return (
        STATE[code.tuning.column]
        + paired * network.is_avr
        + STACK[spec.integer][code.tuning.column]
        + STACK_A_PLANE * (code.planes - 1)
        + resizing
        + contrast
        + (0 if code.takes_rows else row + 4)
    )


def _cycles(code: PictureTables) -> int:
    """For the typical frame, with no box."""
    spec, frame = code.spec, code.frame
    part = window((frame.height, frame.width), spec)
    planes = 1 if code.keeps_grey and frame.depth == 1 else code.planes
    kind = ("colour" if planes > 1 else "grey") if spec.integer else "real"
    cell_rows, pixels = part.height * spec.width, spec.height * spec.width
    values = spec.height * code.row_values
    counts = {
        "byte over SPI" if code.network.only_rgb888 else "byte": frame.width
        * frame.height
        * frame.depth,
        "decode": part.height * frame.width * (frame.depth != planes),
        f"{kind} pixel": part.height * part.width,
        f"{kind} cell": cell_rows,
        "kept line": cell_rows * code.planes * (spec.integer and code.repeats_rows),
        "mean" if spec.integer else "real mean": pixels * planes,
        code.contrast: values,
    }
    if spec.contrast in ("local", "even"):
        counts[spec.contrast] = 4 * code.gaussian.size * values
    total = sum(count * CYCLES[step][code.tuning.column] for step, count in counts.items())
    is_slow = code.network.is_avr or code.network.processor is CORTEX_M0PLUS
    return total if is_slow else round(total * LARGER_CORE)
