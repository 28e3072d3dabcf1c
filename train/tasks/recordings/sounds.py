"""The user's own words or sounds, from a folder of recordings for each."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kibinet.datasets.kinds import SOUNDS
from kibinet.datasets.recordings.classes import OTHER_NAMES, QUIET_NAMES, classes_named, events_for
from kibinet.datasets.recordings.sounds import read_sound
from kibinet.errors import KibinetError
from kibinet.frontends import LogMel
from kibinet.hardware.boards import BOARDS, Board
from train.architecture import Architecture as Layers
from train.architecture import Conv, Dropout, JoinColumns, Mean
from train.augment.spectrograms import SpectrogramAugment
from train.task import Recipe, Request, Task, refit_on
from train.tasks.recordings import data
from train.tasks.recordings.data import Recording
from train.tasks.recordings.window import add_window, window_samples
from train.tasks.time_limit import add_max_ms

# What an AVR has the time and the RAM for.
EIGHT_BIT = LogMel(8000, 7168, 1792, frame=128, hop=128, bands=10, lowest=150, highest=3900)
SHORTEST, LONGEST = 0.25, 4  # seconds of a window
FAINTEST = 3  # steps of a 16-bit sample: a recording that never moves further is silent
EPOCHS = 20
BUSIEST = 0.8  # of its time, that a board may take to listen


def _along_time(*layers: tuple[int, int]) -> Layers:
    """Convolutions of five rows, each with its channels and its stride."""
    convolutions = (Conv(channels, (5, 1), (stride, 1), "same") for channels, stride in layers)
    return *convolutions, Mean(), Dropout(0.1)


def _network(first: int, squeezed: int, middle: int, last: int) -> Layers:
    """The first layer slides over the bands too, and so copes better with a new voice."""
    start = Conv(first, (3, 5), 2, "same"), JoinColumns(), Conv(squeezed, 1)
    return *start, *_along_time((middle, 2), (middle, 1), (last, 2), (last, 1))


def _small_network(first: int, middle: int, last: int) -> Layers:
    return JoinColumns(), *_along_time((first, 2), (middle, 2), (last, 2), (last, 2))


# The best first. Each has fewer weights and takes less RAM and time than the one before.
SIZES = _network(8, 32, 48, 60), _network(6, 24, 32, 40), _network(4, 16, 24, 24)
SMALL_SIZES = _small_network(16, 24, 32), _small_network(12, 16, 24), _small_network(8, 12, 16)


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    add_window(parser, "1s")
    add_max_ms(parser)


def describe(request: Request, window: str | None = None, max_ms: float | None = None) -> Task:
    board = request.board or BOARDS["nano33ble"]
    front_end = _front_end(board, window)
    parts = data.find_classes(request.data, SOUNDS)
    labels, notes = parts["train"].labels, list(parts["train"].notes)
    loaded = data.read_files(parts, partial(read_sound, rate=front_end.rate))
    recordings = [Recording(example, part, sound.samples) for example, part, sound in loaded]
    recordings = _audible(recordings, labels, notes)

    # Bands that only some recordings have would give their class away, or mislead a microphone.
    rate = min(sound.recorded_rate for _, _, sound in loaded)
    if 0.475 * rate < front_end.highest and rate < front_end.rate:
        front_end = replace(front_end, highest=max(0.475 * rate, front_end.rate / 16))
        slow = [example.name for example, _, sound in loaded if sound.recorded_rate == rate]
        notes.append(
            f"The model hears up to {front_end.highest:,.0f} Hz, since {len(slow):,} of the "
            f"recordings, such as {slow[0]}, have only {rate:,} samples a second."
        )
    brief = _brief_classes(recordings, labels, front_end)
    head = events_for(labels, set(range(len(labels))) - brief, add_background=True)
    notes.append(data.summary(head, brief, "words or short sounds", "steady sounds"))
    windows = data.windows_of(recordings, front_end, head.labels, brief, notes)
    other = next(iter(classes_named(labels, OTHER_NAMES)), None)
    # A few recordings need many passes, and many recordings few.
    epoch_size = int(np.clip(8 * len(windows.train), 3000, max(20_000, len(windows.train))))
    recipe = Recipe(EPOCHS, 128, 0.02, weight_decay=0.1, label_smoothing=0.1, muon=True)
    sizes = SMALL_SIZES if front_end.frame == EIGHT_BIT.frame else SIZES + SMALL_SIZES[1:]
    return Task(
        windows,
        front_end,
        SpectrogramAugment(front_end, head, brief, other),
        sizes[0],
        replace(recipe, epoch_size=epoch_size),
        board=board,
        head=head,
        mistake_cost=5,
        refit=partial(refit_on, windows.train + windows.validation),
        smaller=sizes[1:],
        max_ms=max_ms or BUSIEST * 1000 * front_end.stride / front_end.rate,
    )


def _front_end(board: Board, window: str | None) -> LogMel:
    usual = EIGHT_BIT if board.is_avr else LogMel()
    if window is None:
        return usual
    least, most = round(SHORTEST * usual.rate), round(LONGEST * usual.rate)
    samples = window_samples(window, usual.rate, least, most)
    return replace(usual, window=samples, stride=samples // 4 // usual.hop * usual.hop)


def _audible(
    recordings: Sequence[Recording], labels: Sequence[str], notes: list[str]
) -> list[Recording]:
    """A silent recording of a word comes from a muted microphone."""
    quiet = classes_named(labels, (*QUIET_NAMES, *OTHER_NAMES))
    kept: list[Recording] = []
    silent: list[Recording] = []
    for each in recordings:
        is_silent = int(each.samples.max()) - int(each.samples.min()) < FAINTEST
        (silent if is_silent and each.example.index not in quiet else kept).append(each)
    if muted := {each.example.index for each in silent} - {each.example.index for each in kept}:
        raise KibinetError(
            f"Every recording of '{labels[min(muted)]}' is silent. Check the microphone and record "
            "them again, or name the class 'silence'."
        )
    if silent:
        notes.append(f"Left out {len(silent)} silent recordings, such as {silent[0].example.name}.")
    return kept


def _brief_classes(
    recordings: Sequence[Recording], labels: Sequence[str], front_end: LogMel
) -> set[int]:
    """Those whose recordings are mostly of separate words or knocks, and not of a steady sound."""
    votes = np.zeros(len(labels))
    for each in recordings:
        is_short = len(each.samples) < 0.8 * front_end.window
        votes[each.example.index] += 1 if is_short or front_end.bursts(each.samples) else -1
    return set(np.flatnonzero(votes > 0).tolist()) - set(classes_named(labels, QUIET_NAMES))
