"""What listening takes on a simulated board, and how well this computer spots events."""

import argparse
from pathlib import Path

import numpy as np

from bench.streams import run_stream
from convert.compiler import compile_chain
from convert.program import Options
from convert.targets import best_target
from host.inference.listener import Listener, stream_of
from kibinet.datasets.labelled import read_labelled
from kibinet.datasets.recordings import kind_for, read_recording
from kibinet.datasets.sources import File
from kibinet.hardware.boards import Board, find_board
from kibinet.model.file import Model, load_model

STRIDES = 6  # that the board is fed, so that it gives two or three answers
NEAR = 0.3  # of a window: how far an event's time may lie outside its clip


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.streams", description=__doc__)
    parser.add_argument("model", help="a model of sound or motion")
    parser.add_argument("data", type=Path, help="labelled recordings")
    parser.add_argument("boards", nargs="*", type=find_board)
    arguments = parser.parse_args()

    model = load_model(arguments.model)
    front_end, labels = stream_of(model), model.card.labels if model.card else ()
    examples = list(read_labelled(arguments.data, labels, kind=kind_for(front_end)))
    order = np.random.default_rng(0).permutation(len(examples))
    files = [examples[at].source for at in order]
    recordings = [read_recording(file, front_end) for file in files if isinstance(file, File)]
    samples = np.concatenate([front_end.excerpts(each)[0] for each in recordings])
    print_events(model, samples, np.array([examples[at].index for at in order]))
    for board in arguments.boards:
        print_cost(model, samples, board)


def print_events(model: Model, samples: np.ndarray, targets: np.ndarray) -> None:
    """The samples are one window of each recording, back to back."""
    assert model.card
    listener = Listener(model)
    is_event = ~np.isin(targets, model.card.classes.backgrounds)
    found: set[int] = set()
    false = np.zeros(len(targets), int)
    for answer in (each for each in listener.feed(samples) if each.accepted):
        place = answer.sample / listener.front_end.window
        near = (int(place + offset) for offset in (0, -NEAR, NEAR))
        right = [at for at in near if targets[at] == answer.index and at not in found]
        found.update(right[:1])
        false[int(place)] += not right
    print(f"Reported rightly  {len(found) / is_event.sum():.1%} of {is_event.sum():,} events")
    for title, where in ("events", is_event), ("clips of no event", ~is_event):
        print(f"False             {false[where].sum()} during {where.sum():,} {title}")


def print_cost(model: Model, samples: np.ndarray, board: Board) -> None:
    front_end = stream_of(model)
    program = compile_chain(model, Options(best_target(board), board, library=True))
    if program.frames is None:
        print(f"{board.title}: {program.notes[0]}")
        return
    measured = run_stream(program, samples[: STRIDES * front_end.stride], front_end.stride)
    seconds = measured.cycles / board.clock
    busy = seconds * front_end.rate / front_end.stride
    share = f", {busy:.1%} of its time" if busy else ""
    print(
        f"{board.title}: {measured.cycles:,} cycles an answer, {1e3 * seconds:.1f} ms{share}; "
        f"{measured.flash_bytes:,} bytes of flash and "
        f"{measured.static_bytes + measured.stack_bytes:,} of RAM"
    )


if __name__ == "__main__":
    main()
