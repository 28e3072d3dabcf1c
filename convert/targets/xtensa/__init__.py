"""Kernels in assembly for the ESP32 and the ESP32-S3."""

from functools import partial

from convert.targets.target import LibraryPart, Target
from convert.targets.xtensa.mac16 import Mac16
from convert.targets.xtensa.pie import Pie
from convert.targets.xtensa.processors import ESP32, ESP32_S3
from kibinet.hardware.processors import Feature

NAME = "xtensa"

TARGETS = (
    Target(
        NAME,
        "the ESP32-S3",
        (Feature.PIE,),
        partial(Pie, instructions=ESP32_S3),
        library=LibraryPart("esp32_s3", "ESP32-S3", ESP32_S3.condition, ("esp32-s3",)),
    ),
    Target(
        NAME,
        "the ESP32",
        (Feature.MAC16,),
        partial(Mac16, instructions=ESP32),
        default_boards=("esp32",),
        library=LibraryPart("esp32", "ESP32", ESP32.condition, ("esp32", "esp32-cam")),
    ),
)
