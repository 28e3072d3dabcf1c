"""Prints what this system's AVR simulator says of some models, for Windows and Linux to compare."""

import json
from dataclasses import replace

import numpy as np

from host.inference.runner import BoardRunner
from host.virtual import connect_virtual
from host.virtual.avr import VirtualBoard
from host.virtual.avr_tools import find_simulator
from host.virtual.build import build_firmware
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model

CASES = {
    "uno": "asl",
    "xplained-mini": "asl-mlp",
    "nano": "steering",
    "mega2560": "traffic",
}


def measure(board):
    model = load_model(CASES[board])
    with connect_virtual(build_firmware(model, BOARDS[board])) as link:
        runner, chip = BoardRunner(model, link), link.port
        size = runner.graph.inputs[0].tensor.size
        inputs = np.random.default_rng(0).integers(-128, 128, (2, size), np.int8)
        outputs = [runner.run(values).tolist() for values in inputs]
        link.wait(0.1)
        return {
            "outputs": outputs,
            "screen": list(chip.lcd.screen),
            "faults": link.faults,
            "cycles": chip.model_cycles,
            "seconds": runner.seconds,
            "stack": chip.stack_bytes,
        }


def overflow():
    """What the board says when the variables leave the stack too little room."""
    firmware = build_firmware(load_model("asl-mlp"), BOARDS["xplained-mini"])
    crowded = replace(firmware, static_bytes=2040)
    try:
        with VirtualBoard(crowded) as port:
            port.timeout = 0.5
            port.read(1000)
    except KibinetError as error:
        return str(error)


if __name__ == "__main__":
    boards = {board: measure(board) for board in CASES}
    print(json.dumps({"simulator": find_simulator().name, "overflow": overflow(), **boards}))
