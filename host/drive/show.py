"""A replay as a chart and as a video."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from host.drive.replay import MAX_OFFSET, Replay, ReplayStep
from host.options import save
from kibinet.datasets.driving import Frame, segments
from kibinet.errors import GET_MEDIA, KibinetError
from kibinet.system.text import printable

WIDTH, HEIGHT, PANEL = 640, 320, 80  # pixels: the view, and the gauges below it
INPUT_HEIGHT = 176  # the model's input, below the gauges
WHITE, GREY, BLUE, RED = (255, 255, 255), (120, 120, 120), (80, 170, 255), (255, 70, 70)


def chart(result: Replay, title: str, kind: str = "png") -> bytes:
    """The offset over the lap, and below it the model's steering beside the driver's."""
    from matplotlib.figure import Figure

    steps = result.steps
    times = np.cumsum([step.seconds for step in steps])
    offsets = np.array([step.offset for step in steps])
    taken = np.array([step.intervened for step in steps])
    figure = Figure((10, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    count = f"{result.interventions} intervention{'' if result.interventions == 1 else 's'}"
    heading = f"{printable(title)}: {count}, autonomy {result.autonomy:.0%}"
    above.set_title(heading, parse_math=False)
    above.axhspan(-MAX_OFFSET, MAX_OFFSET, color="0.94")
    above.plot(times, offsets, linewidth=1)
    above.plot(times[taken], offsets[taken], "x", color="tab:red")
    above.set(ylabel="metres right of the driver", ylim=(-1.3 * MAX_OFFSET, 1.3 * MAX_OFFSET))
    below.plot(times, [step.frame.steering for step in steps], "0.7", linewidth=1, label="driver")
    below.plot(times, [step.answer.steering for step in steps], linewidth=1, label="model")
    below.set(xlabel="seconds", ylabel="steering", xlim=(0, times[-1]))
    figure.legend(frameon=False, ncols=2, loc="outside lower right")
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=110)
    return file.getvalue()


@contextmanager
def film(
    path: Path, frames: Sequence[Frame], preprocess: Callable[[np.ndarray], np.ndarray]
) -> Iterator[Callable[[ReplayStep, np.ndarray], None]]:
    """Gives a `watch` for the replay of these frames. The video appears when it has ended."""
    try:
        import av
    except ImportError:
        raise KibinetError(f"--video needs PyAV. {GET_MEDIA}") from None

    gaps = [b.time - a.time for run in segments(frames) for a, b in pairwise(run)]
    rate = Fraction(len(gaps) / sum(gaps)).limit_denominator(10)
    content, interventions = io.BytesIO(), 0
    with av.open(content, "w", path.suffix[1:].lower()) as video:
        # H.264, since every browser plays it. OpenCV has only VP9 for that, at 2 frames a second.
        stream = video.add_stream("libx264", rate, {"preset": "veryfast"})
        stream.width, stream.height = WIDTH, HEIGHT + PANEL + INPUT_HEIGHT

        def watch(step: ReplayStep, view: np.ndarray) -> None:
            nonlocal interventions
            interventions += step.intervened
            picture = np.vstack([_annotate(step, view, interventions), _enlarge(preprocess(view))])
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))

        yield watch
        video.mux(stream.encode())
    save(path, content.getvalue())


def _enlarge(levels: np.ndarray) -> np.ndarray:
    """The model's input, pixel for pixel, with its channels as they are."""
    strip = np.zeros((INPUT_HEIGHT, WIDTH, 3), np.uint8)
    zoom = min(INPUT_HEIGHT / levels.shape[0], WIDTH / levels.shape[1])
    pixels = (levels.astype(int) + 128).astype(np.uint8)
    large = np.atleast_3d(cv2.resize(pixels, None, None, zoom, zoom, cv2.INTER_NEAREST))
    left = (WIDTH - large.shape[1]) // 2
    strip[: large.shape[0], left : left + large.shape[1]] = large
    return strip


def _annotate(step: ReplayStep, view: np.ndarray, interventions: int) -> np.ndarray:
    picture = np.zeros((HEIGHT + PANEL, WIDTH, 3), np.uint8)
    picture[:HEIGHT] = cv2.resize(view, (WIDTH, HEIGHT))

    def write(text: str, left: int, line: int) -> None:
        place = left, HEIGHT + 22 + 23 * line
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA)

    gauges = (
        (f"model {step.answer.steering:+.2f}", step.answer.steering, BLUE),
        (f"driver {step.frame.steering:+.2f}", step.frame.steering, GREY),
        (f"offset {step.offset:+.1f} m", step.offset / MAX_OFFSET, RED),
    )
    middle, reach = WIDTH // 2, WIDTH // 4
    for line, (text, share, colour) in enumerate(gauges):
        top, end = HEIGHT + 10 + 23 * line, middle + round(reach * min(max(share, -1), 1))
        write(text, 10, line)
        cv2.rectangle(picture, (middle - reach, top), (middle + reach, top + 14), GREY)
        cv2.rectangle(picture, (middle, top), (end, top + 14), colour, cv2.FILLED)
    write(f"row {step.frame.row}", middle + reach + 15, 0)
    write(f"{step.frame.speed:.0f} mph", middle + reach + 15, 1)
    write(f"interventions {interventions}", middle + reach + 15, 2)
    if step.intervened:
        cv2.rectangle(picture, (0, 0), (WIDTH, HEIGHT), RED, 12)
    return picture
