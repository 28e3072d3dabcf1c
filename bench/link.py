"""What a turn through USB costs on a virtual Uno: `python -m bench.link` prints the table."""

import numpy as np

from host.inference.runner import BoardRunner
from host.link import Link
from host.virtual.avr import VirtualBoard
from host.virtual.build import build_firmware
from kibinet.model.file import load_model

MODELS = ("asl", "steering")
TURNS = (0.003, 0.016)  # seconds: an Uno's own bridge, and an FTDI's on Windows


def row(name: str) -> str:
    model, times = load_model(name), []
    for turn in TURNS:
        with VirtualBoard(build_firmware(model), usb_turn=turn) as port:
            link = Link(port, port.clock)
            link.refresh()
            runner = BoardRunner(model, link)
            shape = runner.graph.inputs[0].shape
            runner.run(np.random.default_rng(0).integers(-128, 128, shape, np.int8))
            times.append(runner.seconds)
    computing = port.model_cycles / port.firmware.board.clock
    cells = " | ".join(f"{1000 * seconds:.0f} ms" for seconds in (computing, *times))
    return f"| `{name}` | {link.hello.window} | {cells} |"


if __name__ == "__main__":
    print("\n".join(map(row, MODELS)))
