"""The commands on models of sound and motion: classify, evaluate, check, listen and record."""

import json
import os
import sys
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from host.inference.listener import Listener
from host.sensors.serial_lines import Sample
from kibinet import api, cli
from kibinet.datasets.recordings.logs import read_log
from kibinet.datasets.recordings.sounds import wav_bytes
from kibinet.datasets.sources import as_file
from kibinet.errors import KibinetError
from kibinet.frontends import MicroSpeech, MlperfKws
from kibinet.model.file import load_model
from tests.support.models.zoo import zoo_path
from tests.support.streams import RATE, beep, pitch_model, shake_model, timeline

BEEPS = {1: 500, 2.5: 3000, 5.6: 500}


@pytest.fixture
def model(tmp_path):
    (tmp_path / "pitch.tflite").write_bytes(pitch_model().data)
    return tmp_path / "pitch.tflite"


def beeps(rate=RATE):
    return timeline(6.2, {at: beep(hertz, rate=rate) for at, hertz in BEEPS.items()}, rate)


def save(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav_bytes(samples, rate))
    return path


def as_json(capsys, *words):
    assert cli.main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_listen_reports_each_event_once_with_its_time(model, tmp_path, capsys):
    events = as_json(capsys, "listen", model, save(tmp_path / "a.wav", beeps(44_100), 44_100))
    assert [event["label"] for event in events] == ["low", "high", "low"]
    assert [event["seconds"] for event in events] == pytest.approx(list(BEEPS), abs=0.3)
    assert as_json(capsys, "listen", model, save(tmp_path / "b.wav", timeline(0.1, {}))) == []
    for clip in beep(500), timeline(3, {2.7: beep(500)}):
        (event,) = as_json(capsys, "listen", model, save(tmp_path / "c.wav", clip))
        assert event["label"] == "low"


def test_a_listener_resamples_pieces_of_any_size(model):
    listener = Listener(load_model(model), rate=48_000)
    pieces = np.array_split(np.pad(beeps(48_000), (0, 24_000)), 301)
    answers = [answer for piece in pieces for answer in listener.feed(piece)]
    assert [answer.label for answer in answers if answer.accepted] == ["low", "high", "low"]
    with pytest.raises(KibinetError, match="int16"):
        listener.feed(np.zeros(10))


def test_classify_and_evaluate_take_clips_of_any_length(model, tmp_path, capsys):
    save(tmp_path / "data/low/short.wav", beep(500))
    save(tmp_path / "data/high/long.wav", timeline(9, {6: beep(3000)}))
    save(tmp_path / "data/quiet/silent.wav", timeline(3, {}))
    picture = tmp_path / "a.png"
    results = as_json(capsys, "classify", model, tmp_path / "data", "--picture", picture)
    assert [(each["label"], each["accepted"]) for each in results] == [
        ("high", True),
        ("low", True),
        ("quiet", False),
    ]
    assert picture.exists()
    assert api.classify(model, beep(3000))[0].label == "high"
    figures = as_json(capsys, "evaluate", model, "--data", tmp_path / "data")
    assert (figures["count"], figures["accuracy"], figures["rejected"]) == (3, 1, 1)
    assert api.evaluate(model, tmp_path / "data/low").count == 1
    assert api.check(model, board="pico", data=tmp_path / "data").exact


def test_evaluate_takes_classes_from_names_or_from_a_column(model, tmp_path):
    save(tmp_path / "data/low_1.wav", beep(500))
    save(tmp_path / "data/high_1.wav", beep(3000))
    assert api.evaluate(model, tmp_path / "data").accuracy == 1
    model.write_bytes(shake_model().data)
    rows = ["1.5,0,1,up"] * 60 + ["-1.5,0,1,down"] * 60
    (tmp_path / "log.csv").write_text("\n".join(["ax,ay,az,label", *rows, *rows]))
    result = api.evaluate(model, tmp_path / "log.csv")
    assert (result.count, result.accuracy) == (4, 1)


def test_inspect_tells_how_it_hears(model, capsys):
    result = as_json(capsys, "inspect", model, "--board", "pico")
    assert "mono sound at 16,000 Hz" in result["expects"][0]
    assert result["boards"]["pico"]["frames"]["function"].endswith("_feed")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("classify asl FOLDER", "holds sound recordings"),
        ("classify asl FOLDER/yes/a.wav", "is a sound recording"),
        ("evaluate asl --data FOLDER", "holds sound recordings"),
        ("check asl --port virtual --data FOLDER", "holds sound recordings"),
        ("listen asl FOLDER/yes/a.wav", "not a model of sound or motion"),
        ("listen MODEL FOLDER/missing.wav", "no such file"),
        ("classify asl FOLDER --front-end mlperf-kws", "49 rows of 10 features"),
    ],
)
def test_the_wrong_kind_of_file_or_model_is_named(model, tmp_path, capsys, words, cause):
    for name in "a", "b":
        save(tmp_path / f"data/yes/{name}.wav", beep(500))
    words = words.replace("FOLDER", str(tmp_path / "data")).replace("MODEL", str(model))
    assert cli.main(words.split()) == 1
    assert cause in capsys.readouterr().err


def speech_like():
    """Harmonics that glide and swell, over a little noise."""
    at = np.arange(RATE) / RATE
    voice = sum(np.sin(2 * np.pi * n * (130 * at + 30 * at**2)) / n for n in range(1, 30))
    noise = np.random.default_rng(0).normal(0, 60, RATE)
    return (4000 * voice * np.hanning(RATE) ** 4 + noise).astype(np.int16)


def test_micro_speechs_features_are_near_those_of_tflite_micro():
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    front_end, expected = MicroSpeech(), []
    original = Interpreter.from_bytes(
        zoo_path("tflm__audio_preprocessor_int8").read_bytes(), arena_size=50_000
    )
    frames = front_end.cut(speech_like())
    for frame in frames:
        original.set_input(frame[np.newaxis].copy(), 0)
        original.invoke()
        expected.append(original.get_output(0).astype(int))
    errors = np.abs(front_end.start()(frames) - expected)
    assert np.mean(errors <= 2) > 0.9
    assert np.std(expected) > 50


def test_mlperfs_features_are_within_a_step_of_those_in_floats():
    samples, front_end = speech_like(), MlperfKws()
    mels = 1127 * np.log1p(np.arange(257)[:, np.newaxis] * RATE / 512 / 700)
    edges = np.linspace(*(1127 * np.log1p(np.array([20, 4000]) / 700)), 42)
    triangles = np.maximum(1 - np.abs(mels - edges[1:-1]) / (edges[1] - edges[0]), 0)
    frames = front_end.cut(samples / samples.max()) * np.hanning(481)[:-1]
    cosines = np.cos(np.pi * np.outer(np.arange(40) + 0.5, np.arange(10)) / 40) * 2 / 80**0.5
    expected = np.log(np.abs(np.fft.rfft(frames, 512)) @ triangles + 1e-6) @ cosines
    assert np.abs(front_end.prepare(samples)[..., 0] - expected).max() < front_end.unit


def test_a_model_from_elsewhere_keeps_the_front_end_that_it_is_given(tmp_path):
    original = tmp_path / "speech.tflite"
    original.write_bytes(zoo_path("tflm__micro_speech_quantized").read_bytes())
    options = {"front_end": "micro-speech", "labels": ["silence", "unknown", "yes", "no"]}
    assert api.convert(original, board="pico", **options).program.frames.function == "model_feed"
    api.convert(original, "tflite", out=tmp_path, **options)
    (result,) = api.classify(tmp_path / "model.tflite", timeline(1, {}))
    assert not result.accepted
    assert load_model(tmp_path / "model.tflite").card.head.backgrounds == (0, 1)


class PortAudioError(Exception):
    pass


@pytest.fixture
def microphone(monkeypatch):
    """A stand-in for sounddevice, which hears the beeps at 48 kHz and then Ctrl+C."""
    waiting = [np.pad(beeps(48_000), (0, 48_000))[:, np.newaxis] / np.float32(32768)]

    def read(count):
        piece, waiting[0] = np.split(waiting[0], [count])
        if not len(piece):
            raise KeyboardInterrupt
        return piece, False

    @contextmanager
    def stream(device, **_):
        if device:
            raise ValueError(f"No input device matching {device!r}")
        yield SimpleNamespace(samplerate=48_000, read=read)

    devices = [{"name": "USB mic", "max_input_channels": 1}]
    module = SimpleNamespace(
        InputStream=stream, PortAudioError=PortAudioError, query_devices=lambda: devices
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)


def test_listen_hears_a_microphone_until_it_is_interrupted(model, microphone, capsys):
    assert [each["label"] for each in as_json(capsys, "listen", model)] == ["low", "high", "low"]
    assert cli.main(["listen", str(model), "--microphone", "other"]) == 1
    assert "Choose one with --microphone: USB mic" in capsys.readouterr().err


def test_record_saves_clips_and_replaces_none(tmp_path, microphone, capsys):
    earlier = save(tmp_path / "yes/anna_001.wav", beep(700))
    words = ["record", str(tmp_path), "yes", "--speaker", "anna", "--seconds", "1"]
    assert cli.main(words) == 130
    clips = [soundfile.read(path, dtype="int16") for path in sorted(earlier.parent.iterdir())]
    assert [(len(samples), rate) for samples, rate in clips] == [(4800, RATE)] + [(RATE, RATE)] * 3
    assert clips[1][0].max() == pytest.approx(8000, rel=0.02)
    assert "anna_003.wav. It is silent" in capsys.readouterr().out


@contextmanager
def printing_board(line, per_second=100):
    """A serial port on which `line(number)` comes at a steady rate, after a greeting."""
    board, port = os.openpty()
    os.set_blocking(board, False)
    stop = threading.Event()

    def print_lines():
        os.write(board, b".3,9.8\r\nReady\r\n")
        start = time.monotonic()
        for number in range(10**6):
            if stop.wait(start + number / per_second - time.monotonic()):
                return
            os.write(board, line(number).encode() + b"\r\n")

    thread = threading.Thread(target=print_lines)
    thread.start()
    try:
        yield os.ttyname(port)
    finally:
        stop.set()
        thread.join()
        os.close(board), os.close(port)


posix = pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")


@posix
def test_record_saves_what_a_board_prints(tmp_path, monkeypatch):
    monkeypatch.setattr("host.record.PAUSE", 0.05)
    with printing_board(lambda number: f"{number}\t-0.5\t1e3") as port:
        words = f"wave --port {port} --count 1 --seconds 1 --columns n y z".split()
        assert cli.main(["record", str(tmp_path), *words]) == 0
    (path,) = (tmp_path / "wave").iterdir()
    log = read_log(as_file(path), ("n", "y", "z"))
    assert (np.diff(log.samples, axis=0) == (1, 0, 0)).all()
    assert log.rate == pytest.approx(len(log.samples), rel=0.01)


@posix
def test_listen_watches_a_board_that_prints_its_sensor(tmp_path, monkeypatch):
    model = tmp_path / "shake.tflite"
    model.write_bytes(shake_model().data)
    with printing_board(lambda _: "-1.5, 0, 1", 500) as port:
        assert next(api.listen(model, sensor=port)).label == "down"
    monkeypatch.setattr("host.sensors.serial_lines.PATIENCE", 0.5)
    with printing_board(lambda _: "X: up") as port, pytest.raises(KibinetError, match="no samples"):
        next(api.listen(model, sensor=port))


@pytest.mark.parametrize("rate", [20, 50, 119])
def test_listen_resamples_a_board_with_another_rate(tmp_path, monkeypatch, capsys, rate):
    def read_samples(*_):
        for at in range(6 * rate):
            yield Sample(at / rate, (-1.5 * (at >= 3 * rate), 0, 1))

    monkeypatch.setattr("host.sensors.serial_lines.read_samples", read_samples)
    model = tmp_path / "shake.tflite"
    model.write_bytes(shake_model().data)
    (event,) = api.listen(model, sensor="any")
    assert (event.label, event.seconds) == ("down", pytest.approx(3, abs=0.3))
    assert (f"prints {rate} samples a second" in capsys.readouterr().err) == (rate != 50)
