"""Cycles on real pictures, beside the worst case: python -m bench.avr MODEL PICTURE..."""

import argparse

from bench.avr import run_on_avr
from convert.compiler import compile_model
from convert.program import Options
from host.inference.runner import HostRunner
from host.options import find_files
from kibinet.datasets.images import read_image
from kibinet.datasets.kinds import PICTURES
from kibinet.hardware.boards import find_board
from kibinet.model.file import load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=load_model)
    parser.add_argument("pictures", nargs="+", help="files, folders or wildcards")
    parser.add_argument("--board", type=find_board, default="nano")
    parser.add_argument("--most", type=int, default=20, help="pictures, evenly spread")
    arguments = parser.parse_args()
    model, board, paths = arguments.model, arguments.board, find_files(arguments.pictures, PICTURES)

    paths = paths[:: max(1, len(paths) // arguments.most)][: arguments.most]
    runner = HostRunner(model)
    inputs = [runner.prepare(read_image(path)).tobytes() for path in paths]
    files = compile_model(model, Options("avr", board, app=runner.card.app)).files
    real = run_on_avr(files, board.processor.name, b"".join(inputs))
    worst = run_on_avr(files, board.processor.name, inputs[0], ["-Os", "-DMODEL_WORST_CASE"])
    print(f"{len(paths)} pictures: mean {real.mean_cycles:,}, slowest {real.cycles:,} cycles")
    print(f"Worst case: {worst.cycles:,} cycles")


if __name__ == "__main__":
    main()
