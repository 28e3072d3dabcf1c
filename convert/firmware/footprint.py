"""What the program around a model takes: kibinet's firmware, or a library's example sketch.

An Arduino core's own share is the board's reserve, which comes off the budget.
"""

from dataclasses import dataclass, replace

from convert.firmware import LARGEST_RING, check_app, label_texts, least_ring
from convert.graph import Graph
from convert.program import Options, Program
from kibinet.hardware.boards import Board, Drivers
from kibinet.hardware.processors import Feature
from kibinet.model.card import App
from kibinet.model.file import Model

# Bytes, less vectors and labels: the most that avr-gcc 5.4 and 7.3 take. A test holds them.
FLASH: dict[App, int] = {"simon": 2372, "label": 1632, "generic": 1118}
RAM: dict[App, int] = {"simon": 30, "label": 14, "generic": 12}
VECTORS = {"atmega328p": 104, "atmega1284p": 140, "atmega2560": 228}
# In their place beside an AVR's Arduino core, as measured on a Leonardo.
ARDUINO_FLASH: dict[App, int] = {"simon": 1020, "label": 390, "generic": 0}
ARDUINO_RAM: dict[App, int] = {"simon": 48, "label": 32, "generic": 30}
# Those are by avr-gcc 5.4 and core 1.8.7. PlatformIO has other versions of both.
ARDUINO_MARGIN = 512
LIQUID_CRYSTAL_FLASH, LIQUID_CRYSTAL_RAM = 1320, 80
STATE_FLASH, STATE_RAM = 220, 6  # to serve a model with state, beside a second copy of its output
ARDUCAM_FLASH, ARDUCAM_RAM, ARDUCAM_STACK = 920, 2, 16  # its driver, and the loop that calls it
LABEL_CASE = 12  # the code that prints one label, in the example sketch
RAM_LEFT = 64  # by a wider ring


@dataclass(frozen=True)
class Footprint:
    """In bytes."""

    flash: int  # vectors and start-up code included
    ram: int  # static: the receive ring, the model's output, the application's state
    stack_below_model: int = 0  # in use when model_run_stream is called, less its return address
    stack_in_read: int = 0  # the most that `read` takes, with its return address
    stack_alone: int = 0  # the most that the firmware takes while the model is not running
    stack_in_interrupt: int = 0

    def stack(self, model_peak: int, model_at_read: int) -> int:
        """The whole firmware's peak, given the model's own: at its deepest, and calling `read`."""
        running = self.stack_below_model + max(model_peak, model_at_read + self.stack_in_read)
        return max(running, self.stack_alone) + self.stack_in_interrupt


NOTHING = Footprint(0, 0)


def footprint(model: Model, graph: Graph, options: Options) -> Footprint:
    """Raises KibinetError if the application cannot show the model's answers."""
    if options.board and options.app:
        return _firmware(model, graph, options.app, options.board, options.arducam)
    if options.board and options.library:
        labels = model.card.labels if model.card else ()
        texts = sum(len(label.encode()) + 1 + LABEL_CASE for label in labels)
        return Footprint(texts, graph.output_bytes)
    return NOTHING


def settle_ram(program: Program) -> Program:
    """Add what depends on the whole program's size: its copy in RAM, and the receive ring."""
    options, ram = program.options, program.ram_bytes
    if options.board is None:
        return program
    if options.board.runs_from_ram:
        ram += program.flash_bytes
    if options.app is None:
        return replace(program, ram_bytes=ram)
    ring = least_ring(options.app, options.board, options.arducam)
    if options.board.drivers is Drivers.AVR and not options.arducam:
        # The host sends a ring's worth at each turn through USB, so spare RAM saves turns.
        inputs = sum(port.tensor.size for port in program.graph.inputs)
        limit = (options.budget.ram or 0) - RAM_LEFT
        while ring < min(inputs, LARGEST_RING) and ram + ring <= limit:
            ram, ring = ram + ring, 2 * ring
    return replace(program, ram_bytes=ram, ring_bytes=ring)


def _firmware(model: Model, graph: Graph, app: App, board: Board, arducam: bool) -> Footprint:
    check_app(model, graph, app)
    texts = label_texts(model, graph) if app == "label" else []
    flash = sum(len(text) + 1 for text in texts)
    ram = least_ring(app, board, arducam) + graph.output_bytes
    if graph.states:
        flash, ram = flash + STATE_FLASH, ram + STATE_RAM + graph.output_bytes
    # With a core, the stack of its interrupts is in the reserve.
    if not board.is_avr:
        return Footprint(flash + FLASH[app] + 400, ram + RAM[app] + 28, 40, 120, 176)
    if board.drivers is Drivers.ARDUINO:
        if board.lcd_pins and app != "generic":
            flash, ram = flash + LIQUID_CRYSTAL_FLASH, ram + LIQUID_CRYSTAL_RAM
        flash += ARDUINO_FLASH[app] + ARDUINO_MARGIN
        return Footprint(flash, ram + ARDUINO_RAM[app], 16, 40, 96)
    call = 3 if board.processor.has(Feature.LONG_CALLS) else 2  # bytes in a return address
    return Footprint(
        flash=flash + FLASH[app] + VECTORS[board.processor.name] + ARDUCAM_FLASH * arducam,
        ram=ram + RAM[app] + ARDUCAM_RAM * arducam,
        stack_below_model=call + ARDUCAM_STACK * arducam,
        stack_in_read=4 * call + 8,
        stack_alone=5 * call + (12 if app == "generic" else 40),
        stack_in_interrupt=call + 5,
    )
