"""Labelled pictures before the camera of a virtual Uno that plays SIMON by itself."""

import argparse
from pathlib import Path

import numpy as np

from host.simon.camera import CameraSession
from host.virtual.avr import VirtualBoard
from host.virtual.build import build_firmware
from kibinet.datasets.labelled import read_labelled
from kibinet.model.file import load_model


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.camera", description=__doc__)
    parser.add_argument("model", help="one whose card has the camera, such as asl-uno")
    parser.add_argument("data", type=Path, help="a folder of pictures for each sign")
    arguments = parser.parse_args()

    model = load_model(arguments.model)
    assert model.card
    firmware = build_firmware(model)
    pictures = read_labelled(arguments.data, model.card.labels, model.card.background)
    rows = []
    with VirtualBoard(firmware) as board:
        session = CameraSession(model, board, "simon", live=False)
        session.press(0)
        # Mixed, since a 0 that is held for long would lead back to the menu.
        for at in np.random.default_rng(0).permutation(len(pictures)).tolist():
            seen = session.see(pictures[at].image)
            decision, shown = seen.decision, seen.screen[0].strip()
            agrees = shown == f"I see: {decision.label if decision.accepted else '-'}"
            right = decision.index == pictures[at].target
            rows.append((agrees, right, decision.accepted, seen.seconds))
            if not shown.startswith("I see"):
                session.press(0)
        stack = board.stack_bytes

    agreed, correct, accepted, seconds = map(np.array, zip(*rows, strict=True))
    print(f"Pictures            {len(rows)}; the LCD showed the exact answer for {agreed.sum()}")
    print(f"Right               {correct.mean():.1%}")
    print(f"Accepted            {accepted.mean():.1%}")
    print(f"Wrong and accepted  {(accepted & ~correct).mean():.1%}")
    print(f"A frame             {seconds.mean():.3f} s; the slowest {seconds.max():.3f} s")
    print(f"Flash               {len(firmware.image):,} bytes")
    print(f"RAM                 {firmware.static_bytes + stack:,} bytes, with the stack")


if __name__ == "__main__":
    main()
