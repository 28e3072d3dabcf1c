"""From recordings to examples: smoothed, split by stretches of road, and balanced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kibinet.datasets.download import Download, fetch
from kibinet.datasets.driving import (
    JUNGLE_DRIVE,
    UDACITY_SAMPLE,
    Frame,
    Recording,
    describe_missing,
    read_recordings,
    segments,
)
from kibinet.datasets.pictures import Example, Pictures
from kibinet.errors import KibinetError
from train.task import Data

CREDITS = {
    UDACITY_SAMPLE: "Udacity's sample recording",
    JUNGLE_DRIVE: "nicholas-necyk's drive of the jungle track",
}
LABELS = ("steering", "throttle", "brake")
SMOOTHING = 0.3  # seconds; keys and mice steer in jerks that no single picture explains
LEAST_SPEED = 2.0  # mph; the wheel of a standing car says nothing
BLOCK = 150  # frames that stay together, about 15 s of road
HELD_EVERY = 7  # blocks
MARGIN = 15  # frames before and after a validation block, which see the same road and go unused
LEAST_FRAMES = 30
LAP_FRAMES = 800
BINS = np.linspace(0, 1, 21)  # of the steering's size; flips make the two sides equal
MOST_WEIGHT = 5.0  # draws of a rare angle for each of the commonest


@dataclass(frozen=True)
class Driving:
    data: Data
    frames: Sequence[Frame]  # one for each example of `data.train`
    held: Sequence[Frame]  # and of `data.validation`


def load(paths: Sequence[Path], pedals: bool, downloads: Sequence[Download] = ()) -> Driving:
    """The recordings at `paths`, or with none, those of the downloads."""
    # A recording that is named twice would be on both sides of the split.
    own = {Path(str(each.log)).resolve(): each for path in paths for each in read_recordings(path)}
    named = [(each.name, each) for each in own.values()] or [
        (CREDITS[download], each)
        for download in downloads
        for each in read_recordings(fetch(download))
        if download.folder in ("", each.name)
    ]
    recordings = [recording for _, recording in named]
    labels = LABELS if pedals else LABELS[:1]
    moving = [pair for recording in recordings for pair in _examples(recording, len(labels))]
    if len(moving) < LEAST_FRAMES:
        raise KibinetError(
            f"{', '.join(map(str, paths))}: the car moves in only {len(moving)} frames. "
            "Record about three laps."
        )
    (frames, train), (held, validation) = (
        ([frame for frame, _ in part], Pictures(labels, [example for _, example in part]))
        for part in _split(moving)
    )
    notes = [
        f"{recording.name}: {describe_missing(*missing)}"
        for recording in recordings
        for missing in recording.missing.items()
    ]
    if len(moving) < LAP_FRAMES:
        notes.append(f"{len(moving)} frames are less than a lap. Record about three.")
    sources = [f"{name}: {len(recording.frames):,} frames" for name, recording in named]
    weights = balance(train.targets[:, 0])
    return Driving(Data(train, validation, {}, weights, sources, notes), frames, held)


def balance(steering: np.ndarray) -> np.ndarray:
    """Weights that flatten the histogram part of the way; all the way would repeat a few jerks."""
    bins = np.digitize(np.abs(steering), BINS[1:-1])
    counts = np.bincount(bins)
    return np.minimum(np.sqrt(counts.max() / counts[bins]), MOST_WEIGHT)


def _examples(recording: Recording, outputs: int) -> Iterator[tuple[Frame, Example]]:
    for run in segments(recording.frames):
        for frame, target in zip(run, _smoothed(run)[:, :outputs].tolist(), strict=True):
            if frame.speed >= LEAST_SPEED:
                picture = frame.pictures["center"]
                yield frame, Example(picture, tuple(target), "", picture.path.name)


def _smoothed(run: Sequence[Frame]) -> np.ndarray:
    """A Gaussian mean over time, since machines record at different rates."""
    times = np.array([frame.time for frame in run])
    controls = np.array([(frame.steering, frame.throttle, frame.brake) for frame in run])
    starts, ends = np.searchsorted(times, [times - 3 * SMOOTHING, times + 3 * SMOOTHING])
    smoothed = np.empty_like(controls)
    for index, near in enumerate(map(slice, starts, ends)):
        weights = np.exp(-0.5 * ((times[near] - times[index]) / SMOOTHING) ** 2)
        smoothed[index] = weights @ controls[near] / weights.sum()
    return smoothed


def _split(
    moving: Sequence[tuple[Frame, Example]],
) -> tuple[list[tuple[Frame, Example]], list[tuple[Frame, Example]]]:
    """Training and validation, in blocks of consecutive frames."""
    block = min(BLOCK, len(moving) // HELD_EVERY)
    margin, first = min(MARGIN, block), block * (HELD_EVERY // 2)
    train, validation = [], []
    for index, (frame, example) in enumerate(moving):
        place = index % (block * HELD_EVERY) - first
        pair = frame, replace(example, group=f"stretch {index // block}")
        if 0 <= place < block:
            validation.append(pair)
        elif not -margin <= place < block + margin:
            train.append(pair)
    return train, validation
