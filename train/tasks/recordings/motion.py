"""The user's own gestures or vibrations, from a folder of CSV files for each."""

import argparse
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import mode

import numpy as np

from kibinet.datasets.kinds import LOGS
from kibinet.datasets.pictures import Pictures
from kibinet.datasets.recordings.classes import QUIET_NAMES, classes_named, events_for
from kibinet.datasets.recordings.logs import Log, channels_in, read_log
from kibinet.datasets.tables.headings import words
from kibinet.errors import KibinetError
from kibinet.frontends import Motion
from kibinet.frontends.motion import MAX_AVERAGED, MAX_CHANNELS, NARROWEST
from kibinet.frontends.stream import MAX_RATE
from kibinet.hardware.boards import BOARDS, Board
from kibinet.system.arguments import add_number
from train.architecture import Architecture, Conv, Dropout, Mean
from train.augment.motion import MotionAugment
from train.task import Recipe, Request, Task, refit_on
from train.tasks.recordings import data
from train.tasks.recordings.data import Recording
from train.tasks.recordings.window import add_window, window_samples
from train.tasks.time_limit import add_max_ms

# An accelerometer's or a gyroscope's heading: ax, gZ, accX, accel_ms2_x, "Gyroscope y (rad/s)".
INERTIAL = re.compile(r"([ag] ?|(acc(?!ur)|gyr).*)[xyz]( .*)?")
LOOKED_AT = 12  # files whose columns are compared
SHORTEST, LONGEST = 8, 16_384  # samples of a window
USUAL_SECONDS, USUAL_SAMPLES = 2, 128  # the window for long recordings, with a clock and without
ONE_WINDOW_SECONDS, ONE_WINDOW_SAMPLES = 4.5, 450  # files up to this length are one window each
FEWEST_ROWS, MOST_ROWS = 48, 512  # that averaging leaves in a window
SMOOTH = 0.85  # the share of the variance that averaging must keep
UNLIKE = 32  # columns whose ranges differ by this factor are of different sensors
STILL = 0.15  # a class that moves less than this share of the liveliest is a posture
EPOCHS = 20
USUAL_MS = 60


def _network(*channels: int) -> Architecture:
    first, *others = channels
    later = (Conv(count, (5, 1), (2, 1), "same") for count in others)
    return Conv(first, (7, 1), (2, 1), "same"), *later, Mean(), Dropout(0.1)


# The best first. Each has fewer weights and takes less RAM and time than the one before.
SIZES = (
    _network(24, 32, 48, 48),
    _network(16, 24, 32, 32),
    _network(12, 16, 24, 24),
    _network(8, 12, 16, 24),
    _network(8, 8, 12, 16),
    _network(4, 8, 8, 12),
    _network(4, 4, 8),
)


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    add = parser.add_argument
    add(
        "--columns",
        nargs="+",
        metavar="NAME",
        help="headings, or numbers from 1 (default: the accelerometer and the gyroscope, or else "
        "all but clocks)",
    )
    add_window(parser, "the length of the files, or 2s of long ones")
    meaning = "samples a second (default: by the files' clock)"
    add_number(add, "--rate", 1, MAX_RATE, meaning, type=float, metavar="HZ")
    add_max_ms(parser)


def describe(
    request: Request,
    columns: Sequence[str] = (),
    window: str | None = None,
    rate: float | None = None,
    max_ms: float | None = None,
) -> Task:
    board = request.board or BOARDS["uno"]
    parts = data.find_classes(request.data, LOGS)
    labels, notes = parts["train"].labels, list(parts["train"].notes)
    channels = _channels(parts["train"], columns)
    if len(channels) > MAX_CHANNELS:
        raise KibinetError(
            f"The files have {len(channels)} columns, and a model takes up to {MAX_CHANNELS}. Each "
            "row must be one sample in time. Choose some with --columns."
        )
    loaded = data.read_files(parts, partial(read_log, channels=channels))
    rate = rate or _usual_rate([log for _, _, log in loaded])
    recordings = [
        Recording(example, part, samples)
        for example, part, log in loaded
        for samples in log.repetitions(rate)
    ]
    seen = [each for each in recordings if each.part == "train"]
    length = (
        window_samples(window, rate, SHORTEST, LONGEST) if window else _usual_window(seen, rate)
    )
    front_end, vibrates = _front_end(seen, channels, rate, length, board, may_shorten=not window)
    recordings = _long_enough(recordings, front_end, notes)

    brief = set() if vibrates else _brief_classes(seen, len(labels), front_end)
    brief -= set(classes_named(labels, QUIET_NAMES))
    head = events_for(labels, set(range(len(labels))) - brief, len(brief) == len(labels))
    at_rate = f", at {rate:.4g} samples a second" if rate else ", and there is no clock"
    notes += [
        f"The columns are {', '.join(channels)}{at_rate}. The window is "
        f"{front_end.duration(front_end.window)}. --columns and --window choose others.",
        data.summary(head, brief, "gestures", "states"),
    ]
    windows = data.windows_of(recordings, front_end, head.labels, brief, notes)
    epoch_size = int(np.clip(8 * len(windows.train), 3000, max(8000, len(windows.train))))
    recipe = Recipe(EPOCHS, 64, 0.015, weight_decay=0.05, label_smoothing=0.05, muon=True)
    return Task(
        windows,
        front_end,
        MotionAugment(front_end, head, brief, vibrates),
        SIZES[0],
        replace(recipe, epoch_size=epoch_size),
        board=board,
        head=head,
        refit=partial(refit_on, windows.train + windows.validation),
        smaller=SIZES[1:],
        max_ms=max_ms or USUAL_MS,
    )


def _channels(examples: Pictures, named: Sequence[str]) -> tuple[str, ...]:
    some = {"train": examples.spread(LOOKED_AT)}
    loaded = data.read_files(some, partial(channels_in, named=named))
    channels = mode(channels for _, _, channels in loaded)
    inertial = tuple(name for name in channels if INERTIAL.fullmatch(words(name)))
    return inertial if len(inertial) >= 3 and not named else channels


def _usual_rate(logs: Sequence[Log]) -> float:
    rates = [log.rate for log in logs if log.rate]
    return float(f"{np.percentile(rates, 50, method='lower'):.3g}") if rates else 0.0


def _usual_window(recordings: Sequence[Recording], rate: float) -> int:
    """As long as nearly all of the short files, if some class has mostly such."""
    longest = min(ONE_WINDOW_SECONDS * rate, LONGEST) if rate >= 10 else ONE_WINDOW_SAMPLES
    by_class = defaultdict(list)
    for each in recordings:
        by_class[each.example.index].append(len(each.samples))
    short = [lengths for lengths in by_class.values() if np.median(lengths) <= longest]
    if short:
        lengths = [length for each in short for length in each if length <= longest]
        return max(round(np.percentile(lengths, 90)), SHORTEST)
    return min(round(USUAL_SECONDS * rate), LONGEST) if rate >= 10 else USUAL_SAMPLES


def _front_end(
    recordings: Sequence[Recording],
    channels: tuple[str, ...],
    rate: float,
    window: int,
    board: Board,
    may_shorten: bool,
) -> tuple[Motion, bool]:
    """And whether the signal is a vibration, which changes too fast to be averaged."""
    ranges = _ranges(np.concatenate([each.samples for each in recordings]))
    widths = np.diff(ranges)[:, 0]
    scaled = [
        (each.samples - each.samples.mean(axis=0)) / widths
        for each in recordings[:: len(recordings) // 500 + 1]
    ]
    joined = np.concatenate(scaled)

    def is_smooth(count: int) -> bool:
        means = (
            joined[: len(joined) // count * count].reshape(-1, count, len(channels)).mean(axis=1)
        )
        return bool(np.square(means).mean() >= SMOOTH * np.square(joined).mean())

    vibrates = not is_smooth(2)
    rows = max(min(board.ram * 3 // 10 // len(channels), MOST_ROWS), SHORTEST)
    if vibrates and may_shorten:
        window = min(window, rows)
    needed = math.ceil(window / rows)
    harmless = next(filter(is_smooth, range(min(window // FEWEST_ROWS, MAX_AVERAGED), 0, -1)), 1)
    averaged = max(needed, harmless)
    if averaged > MAX_AVERAGED:
        raise KibinetError(
            f"A window of {window:,} samples does not fit the {board.title}. Give a shorter "
            "--window, fewer --columns or a larger --board."
        )
    stride = max(window // 4 // averaged, 1) * averaged
    return Motion(rate, window, stride, channels, ranges, averaged), vibrates


def _ranges(samples: np.ndarray) -> tuple[tuple[float, float], ...]:
    """All but the rarest values, with room for a stronger movement."""
    low, high = np.percentile(samples, [0.1, 99.9], axis=0).astype(float)
    middle = (low + high) / 2
    reach = np.maximum(0.6 * (high - low), NARROWEST * np.maximum(np.abs(middle), 1e-6))
    if len(reach) % 3 == 0:
        # Three of like range are one sensor's axes, and a quiet axis should not be all noise.
        widest = reach.reshape(-1, 3).max(axis=1).repeat(3)
        reach = np.where(UNLIKE * reach > widest, np.maximum(reach, widest / 2), reach)
    return tuple(zip((middle - reach).tolist(), (middle + reach).tolist(), strict=True))


def _long_enough(
    recordings: Sequence[Recording], front_end: Motion, notes: list[str]
) -> list[Recording]:
    """A file that holds next to nothing was cut short."""
    usual = np.median([len(each.samples) for each in recordings])
    least = min(front_end.window, usual) / 8
    if short := [each.example.name for each in recordings if len(each.samples) < least]:
        notes.append(f"Left out {len(short)} files that are far too short, such as {short[0]}.")
    kept = [each for each in recordings if len(each.samples) >= least]
    learnt = {each.example.index for each in kept}
    if lost := [each.example.name for each in recordings if each.example.index not in learnt]:
        raise KibinetError(f"{lost[0]}: like all of its class, it is too short. Record them again.")
    return kept


def _brief_classes(recordings: Sequence[Recording], count: int, front_end: Motion) -> set[int]:
    """Those that move, and come as a file for each gesture or with pauses between them."""
    votes, movement = np.zeros(count), defaultdict(list)
    widths = np.diff(front_end.ranges)[:, 0]
    for each in recordings:
        is_short = len(each.samples) < 1.5 * front_end.window
        votes[each.example.index] += (
            1 if is_short or len(front_end.bursts(each.samples)) > 1 else -1
        )
        movement[each.example.index].append((each.samples.std(axis=0) / widths).max())
    typical = {index: np.median(values) for index, values in movement.items()}
    moving = {index for index, value in typical.items() if value > STILL * max(typical.values())}
    return {index for index in moving if votes[index] > 0 and typical[index] > 0.02}
