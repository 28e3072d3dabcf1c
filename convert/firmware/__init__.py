"""The firmware around a compiled model: its sources, and the header that configures them."""

import textwrap
import unicodedata
import zlib

from convert.graph import Graph
from convert.program import Options, Program
from kibinet.errors import KibinetError
from kibinet.hardware.boards import MHZ, Board, Drivers
from kibinet.hardware.processors import ATMEGA32U4
from kibinet.hardware.protocol import APPS, LCD_COLUMNS, LCD_ROWS, WIDEST_WINDOW, c_macros
from kibinet.model.card import App, Card
from kibinet.model.file import Model

SIGNS = tuple("012345")
NO_CLASS = 0xFFFF

# Bytes in the receive ring.
LARGEST_RING = 256  # its indices are single bytes
SMALLEST_RING = 16  # leaves the profiler room in a model that fills the chip


def choose_app(model: Model) -> App:
    return model.card.app if model.card else "generic"


def uses_camera(options: Options, card: Card) -> bool:
    """Whether the firmware classifies its own board's frames, while no computer talks to it."""
    board = options.board
    has_camera = board is not None and (
        board.has_camera or (card.camera and board.drivers is Drivers.AVR)
    )
    return has_camera and options.app in ("simon", "label") and card.preprocess is not None


def identity(model: Model) -> bytes:
    """What the handshake carries, to tell one model from another."""
    return zlib.crc32(model.data).to_bytes(4, "big")


def lcd_text(label: str, index: int) -> str:
    """A class's name in ASCII, on at most two rows. One that ASCII cannot spell gets its number."""
    plain = unicodedata.normalize("NFKD", label.replace("ß", "ss"))
    letters = [letter for letter in plain if not unicodedata.combining(letter)]
    # The controller has other glyphs in the places of the backslash and the tilde.
    text = "".join(c if " " <= c <= "}" and c != "\\" else " " if c < " " else "?" for c in letters)
    if not text.strip() or text.count("?") - label.count("?") > len(text) // 3:
        return f"Class {index}"
    rows = textwrap.wrap(text, LCD_COLUMNS)
    if len(rows) > LCD_ROWS:
        text = " ".join(text.split())
        rows = [text[:LCD_COLUMNS], text[LCD_COLUMNS : 2 * LCD_COLUMNS]]
    return "\n".join(rows)


def least_ring(app: App, board: Board, arducam: bool = False) -> int:
    """Beside an Arduino core, it is the core's own buffer that holds the window.

    A board with a camera is seldom sent an input, and needs its RAM for the frame's rows.
    """
    if board.drivers is not Drivers.AVR or arducam:
        return SMALLEST_RING
    return 128 if app == "generic" else 64


def sources(app: App, board: Board, *, virtual: bool = False, arducam: bool = False) -> list[str]:
    """The hand-written files that make up a firmware, as paths within FIRMWARE."""
    names = ["main.c", "link.c", "profile.c"]
    has_lcd = app != "generic"
    if has_lcd:
        names.append(f"apps/{app}.c")
    if virtual and not board.simulated:
        raise KibinetError(
            f"There is no virtual {board.title}. Leave out --board, or leave out --port to run on "
            "this computer."
        )
    if board.drivers is Drivers.AVR:
        names += ["avr/arducam.c", "avr/arducam_read.S"] * arducam
        return [*names, "avr/board.c", "avr/usart.S", *(["avr/lcd.S"] if has_lcd else [])]
    if virtual:
        return [*names, "simulated/board.c"]
    if board.drivers is None:
        raise KibinetError(f"The {board.title} is only simulated. Use --out to get its code.")
    if has_lcd and board.processor == ATMEGA32U4:
        names.append("avr/lcd.S")
    if has_lcd and board.has_camera:
        names += ["arduino/lcd_i2c.cpp", "arduino/esp32_camera.cpp"]
    return [*names, "arduino/board.cpp"]


def model_files(model: Model, program: Program) -> dict[str, str]:
    """The compiled model, and the header that tells the firmware about it."""
    graph, name, app = program.graph, program.options.name, program.options.app or "generic"
    check_app(model, graph, app)
    card = model.card or Card()
    settings: dict[str, object] = {
        **c_macros(),
        "APP": APPS.index(app),
        "APP_HAS_LCD": int(app != "generic"),
        "MODEL_HEADER": f"<{name}.h>",
        "MODEL_RUN_STREAM": f"{name}_run_stream",
        "MODEL_RESET": f"{name}_reset",
        "INPUT_BYTES": f"{name.upper()}_INPUT_BYTES",
        "STATE_BYTES": f"{name.upper()}_STATE_BYTES",  # which a model with none leaves undefined
        "TESTS_PIE": f"{name.upper()}_TESTS_PIE",  # likewise
        "PIE_VERDICTS": f"{name}_pie_passed, {name}_pie_failed",
        "MODEL_IDENTITY": ", ".join(f"0x{byte:02X}" for byte in identity(model)),
        "OUTPUT_BYTES": graph.output_bytes,
        "THRESHOLD_LEVEL": f"({card.classes.threshold_level})",
        "BACKGROUND_CLASS": NO_CLASS if card.background is None else int(card.background),
    }
    if program.frames and program.frames.function == f"{name}_classify":
        arducam = program.options.arducam
        settings["MODEL_CLASSIFY"] = program.frames.function + "_rewindable" * arducam
        settings["MODEL_ANSWER"] = f"{name}_answer"
        settings["CAMERA_PIXELS"] = f"{name.upper()}_{'RGB888' if arducam else 'RGB565'}"
    if app == "label":
        settings["LABEL_TEXTS"] = "".join(
            f"\\\n    {_c_string(text)} " for text in label_texts(model, graph)
        ).rstrip()
    defines = _defines(settings) + _board_settings(program)
    return program.files | {"kibinet_config.h": f"/* Written by kibinet. */\n{defines}"}


def _board_settings(program: Program) -> str:
    board, ring = program.options.board, program.ring_bytes or SMALLEST_RING
    window = min(ring, WIDEST_WINDOW)
    text = _defines({"NATIVE_USB": int(board is not None and board.native_usb)})
    if board and board.drivers is not Drivers.AVR:
        window = board.window
        text += _defines({"BOARD_BAUD": board.baud, "CLOCK_MHZ": board.clock // MHZ})
    if board and board.drivers is Drivers.ARDUINO and board.lcd_pins:
        text += f"#ifndef LCD_PINS\n#define LCD_PINS {board.lcd_pins}\n#endif\n"
    if board and board.has_camera and program.options.app != "generic":
        text += "#define LCD_ON_I2C\n"
    profiled = _defines({"PROFILED": 1, "LINK_RING": SMALLEST_RING, "LINK_WINDOW": SMALLEST_RING})
    plain = _defines({"PROFILED": 0, "LINK_RING": ring, "LINK_WINDOW": window})
    return f"{text}#ifdef MODEL_PROFILE\n{profiled}#else\n{plain}#endif\n"


def _defines(settings: dict[str, object]) -> str:
    return "".join(f"#define {key} {value}\n" for key, value in settings.items())


def check_app(model: Model, graph: Graph, app: App) -> None:
    labels = model.card.labels if model.card else ()
    size = graph.output_bytes
    if app != "generic" and (len(graph.outputs) != 1 or not 2 <= size < NO_CLASS - 2):
        raise KibinetError(
            f"{model.name}: the {app} firmware needs a classifier with one output. "
            "Use --app generic."
        )
    if app == "simon" and (size < len(SIGNS) or labels[: len(SIGNS)] not in ((), SIGNS)):
        raise KibinetError(
            f"{model.name}: SIMON needs a model whose first classes are the signs 0 to 5. "
            "Use --app label."
        )


def label_texts(model: Model, graph: Graph) -> list[str]:
    labels = dict(enumerate(model.card.labels if model.card else ()))
    return [lcd_text(labels.get(index, ""), index) for index in range(graph.output_bytes)]


def _c_string(text: str) -> str:
    """Each is a literal of its own, so that its NUL cannot run into a digit after it."""
    escaped = text.replace('"', '\\"').replace("?", "\\?").replace("\n", "\\n")
    return f'"{escaped}\\0"'
