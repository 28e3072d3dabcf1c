"""Figures that this command does not measure. docs/benchmarks.md says how they were taken."""

from bench.suite import COMPARED

CMSIS_NN, TINYMAIX, ONNX2C = "CMSIS-NN 99f736a", "TinyMaix 0532ece, not exact", "onnx2c, not exact"


def _thousands(*counts: float) -> dict[str, int]:
    return {model: round(1000 * count) for model, count in zip(COMPARED, counts, strict=True)}


# By processor, then tool: cycles, or instructions on the RISC-V. On 32 bits they were rounded.
COUNTS = {
    "AVR": {
        TINYMAIX: {"mlp": 499_270, "strided": 854_530},
        ONNX2C: {"mlp": 1_861_521, "cnn": 6_935_251},
        "bakenn 1.0.0": {"mlp": 1_600_554, "cnn": 18_739_210, "strided": 5_611_421},
    },
    "M0+": {CMSIS_NN: _thousands(154, 1014, 40_000, 137_300, 119_800)},
    "M3": {CMSIS_NN: _thousands(131, 538, 17_700, 77_200, 53_300)},
    "M4": {CMSIS_NN: _thousands(50.7, 407, 8970, 36_900, 28_600)},
    "RV32": {
        CMSIS_NN: _thousands(109, 408, 16_200, 65_300, 48_600),
        "ESP-NN": _thousands(179, 821, 25_000, 94_600, 64_100),
    },
}

RAM_TOOL = "X-CUBE-AI 9.0, all RAM (recorded)"
RAM = {"KWS": 22_272, "ResNet-8": 56_672, "VWW": 58_624}

# From real boards, as their makers publish them: person_detect in ms, by processor and cores.
PERSON_DETECT = {
    ("M0+", 1): ("pico-tflmicro", 823),
    ("M0+", 2): ("pico-tflmicro", 587),
    ("LX6", 1): ("ESP-NN", 380),
    ("LX7", 1): ("ESP-NN", 47),
    ("RV32", 1): ("ESP-NN", 426),
}
# ST's times in MLPerf Tiny, as cycles of its own boards.
ST_TOOL = "ST X-CUBE-AI"
ST_CYCLES = {
    "M4": {"KWS": 5_210_000, "ResNet-8": 19_900_000, "VWW": 10_700_000},
    "M7": {"KWS": 3_210_000, "ResNet-8": 11_700_000, "VWW": 6_840_000},
}
