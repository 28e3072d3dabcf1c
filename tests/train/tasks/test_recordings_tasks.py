"""The tasks for sounds and motion: what they make of the files, and that they learn."""

import numpy as np
import pytest

from kibinet import api
from kibinet.datasets.recordings.sounds import wav_bytes
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from tests.support.streams import RATE, beep, timeline
from train.cost import cost_on
from train.task import Request
from train.tasks.recordings import motion, sounds

PITCHES = {"low": 400, "high": 2500}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def hiss(seconds, rate=RATE, seed=0):
    return np.random.default_rng(seed).normal(0, 40, round(seconds * rate)).astype(np.int16)


def write_beeps(folder, rate=RATE):
    """Five people, each with three clips of each class, in which the beep may be anywhere."""
    rng = np.random.default_rng(0)
    for label, hertz in PITCHES.items():
        for at in range(15):
            sound = {rng.uniform(0, 1.6): beep(hertz * rng.uniform(0.9, 1.1), rate=rate)}
            samples = timeline(2, sound, rate) + hiss(2, rate, at)
            save(folder / label / f"{'abcde'[at % 5]}_{at}.wav", wav_bytes(samples, rate))
    return folder


def save_log(path, rows, header="time_ms,ax,ay,az", step=20):
    rows = np.column_stack([np.arange(len(rows)) * step, rows]) if step else rows
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%.4f", ",", header=header, comments="")
    return path


def gesture(axis, length, rng):
    rows = rng.normal((0, 0, 1), 0.02, (length, 3))
    rows[:, axis] += np.sin(np.linspace(0, 2 * np.pi, length)) * np.hanning(length)
    return rows


def write_gestures(folder):
    rng = np.random.default_rng(0)
    for axis, label in enumerate(("sideways", "forward")):
        for at in range(12):
            save_log(folder / label / f"{at}.csv", gesture(axis, rng.integers(40, 60), rng))
    save_log(folder / "idle/long.csv", rng.normal((0, 0, 1), 0.02, (1500, 3)))
    return folder


def test_a_model_of_sounds_learns_listens_and_fits(tmp_path):
    result = api.train("sounds", write_beeps(tmp_path / "data"), out=tmp_path, steps=80)
    assert result.card.labels == ("high", "low", "background")
    assert result.card.training["figures"]["validation"]["int8_accuracy"] == 1
    assert result.cost.summary()["fits"]
    assert 0.5 <= result.card.threshold <= 0.85
    assert result.cost.summary()["ram_bytes"] < 24 * 1024
    assert result.cost.milliseconds < 0.1 * 240
    on_pico = cost_on(BOARDS["pico"], result.model)
    assert on_pico.summary()["ram_bytes"] < 24 * 1024
    assert on_pico.milliseconds < 0.2 * 240
    samples = timeline(8, {1: beep(400), 3.3: beep(2500), 5: beep(2500)}) + hiss(8)
    events = api.listen(result.path, save(tmp_path / "long.wav", wav_bytes(samples, RATE)))
    assert [(event.label, round(event.seconds)) for event in events] == [
        ("low", 1),
        ("high", 3),
        ("high", 5),
    ]


def test_a_model_of_motion_learns_and_fits_an_uno(tmp_path):
    data = write_gestures(tmp_path / "data")
    result = api.train("motion", data, out=tmp_path, steps=150)
    assert result.cost.summary()["fits"]
    assert result.cost.milliseconds < 60
    assert api.evaluate(result.path, data).accuracy == 1


def test_each_speaker_is_on_one_side_and_each_word_is_found(tmp_path):
    data = sounds.describe(Request("sounds", [write_beeps(tmp_path)])).data
    assert (len(data.train), len(data.validation)) == (24, 6)
    assert not {each.group for each in data.train} & {each.group for each in data.validation}
    assert all(np.sum(np.abs(each.image) > 1000) > 4000 for each in data.train)


def test_a_long_take_gives_a_window_for_each_word_and_a_steady_one_many(tmp_path):
    take = timeline(20, {1 + 1.7 * at: beep(900) for at in range(11)}) + hiss(20)
    save(tmp_path / "knock/take.wav", wav_bytes(take, RATE))
    save(tmp_path / "hum/take.wav", wav_bytes(beep(120, 20) + hiss(20), RATE))
    save(tmp_path / "_noise_/take.wav", wav_bytes(hiss(20), RATE))
    task = sounds.describe(Request("sounds", [tmp_path]))
    assert (task.head.labels, task.head.background, task.head.lasting) == (
        ("_noise_", "hum", "knock"),
        0,
        (1,),
    )
    noise, hum, knock = task.data.train.counts + task.data.validation.counts
    assert knock == 11
    assert noise > 30 < hum
    assert not any(
        np.shares_memory(one.image, other.image)
        for one in task.data.train
        for other in task.data.validation
    )


def test_mixed_rates_are_heard_only_as_high_as_the_lowest_goes(tmp_path):
    save(write_beeps(tmp_path) / "low/phone.wav", wav_bytes(beep(400, rate=8000), 8000))
    task = sounds.describe(Request("sounds", [tmp_path]))
    assert task.front_end.highest == 3800
    assert "low/phone.wav" in " ".join(task.data.notes)


def test_a_silent_recording_is_left_out_and_broken_ones_are_all_named(tmp_path):
    save(write_beeps(tmp_path) / "low/muted.wav", wav_bytes(timeline(1, {}), RATE))
    notes = sounds.describe(Request("sounds", [tmp_path])).data.notes
    assert "Left out 1 silent recordings, such as low/muted.wav." in notes
    save(tmp_path / "low/empty.wav", b"")
    save(tmp_path / "high/text.mp3", b"hello")
    with pytest.raises(KibinetError, match=r"(?s)text\.mp3.*empty\.wav"):
        sounds.describe(Request("sounds", [tmp_path]))


def test_an_uno_gets_a_front_end_that_it_can_run(tmp_path):
    task = sounds.describe(Request("sounds", [write_beeps(tmp_path)], BOARDS["uno"]))
    assert (task.front_end.rate, task.front_end.frame) == (8000, 128)


def test_the_defaults_for_motion_come_from_the_files_and_are_told(tmp_path):
    task = motion.describe(Request("motion", [write_gestures(tmp_path)]))
    front_end = task.front_end
    assert (front_end.channels, front_end.rate) == (("ax", "ay", "az"), 50)
    assert 54 <= front_end.window <= 59
    assert (task.head.labels[task.head.background], task.head.lasting) == ("idle", ())
    assert "The columns are ax, ay, az, at 50 samples a second." in " ".join(task.data.notes)
    assert not any(
        np.shares_memory(one.image, other.image)
        for one in task.data.train
        for other in task.data.validation
    )


def test_columns_and_window_choose(tmp_path):
    request = Request("motion", [write_gestures(tmp_path)])
    front_end = motion.describe(request, columns=["ay", "2"], window="1.5s").front_end
    assert (front_end.channels, front_end.window) == (("ay", "ax"), 75)
    with pytest.raises(KibinetError, match="no column 'gx'"):
        motion.describe(request, columns=["gx"])


@pytest.mark.parametrize("names", [("log.csv",), ("anna.csv", "ben.csv")])
def test_a_long_log_is_split_by_its_column_of_classes(tmp_path, names):
    levels = {"sit": 0, "stand": 1, "": 5}
    classes = np.repeat(["sit", "", "stand"] * 3, 300)
    noise = np.random.default_rng(0).normal(0, 0.02, len(classes))
    lines = [f"{20 * at},{levels[each] + noise[at]},0,1,{each}" for at, each in enumerate(classes)]
    for name in names:
        (tmp_path / name).write_text("\n".join(["time_ms,ax,ay,az,activity", *lines]))
    task = motion.describe(Request("motion", [tmp_path]))
    assert (task.head.labels, task.front_end.rate) == (("sit", "stand"), 50)
    for window in task.data.train + task.data.validation:
        assert window.image[:, 0] == pytest.approx(window.index, abs=0.2)

    lines[999] = "19980,0,oops,1,sit"
    (tmp_path / name).write_text("\n".join(["time_ms,ax,ay,az,activity", *lines]))
    with pytest.raises(KibinetError, match=r"^[^\n]*line 1001, column 3[^\n]*$"):
        motion.describe(Request("motion", [tmp_path]))


def test_a_vibration_is_not_averaged_and_needs_a_rate_for_seconds(tmp_path):
    for label, period in ("fast", 3.1), ("slow", 4.3):
        wave = np.sin(2 * np.pi * np.arange(4000) / period)
        save_log(tmp_path / label / "a.csv", np.outer(wave, (1, 2, 3)), header="", step=0)
    request = Request("motion", [tmp_path])
    with pytest.raises(KibinetError, match="no clock"):
        motion.describe(request, window="2s")
    task = motion.describe(request, rate=800)
    assert (task.front_end.averaged, task.front_end.window, task.head.lasting) == (1, 204, (0, 1))


@pytest.mark.parametrize("task", [sounds, motion])
def test_the_other_tasks_files_are_named_as_such(tmp_path, task):
    other, write = ("motion", write_gestures) if task is sounds else ("sounds", write_beeps)
    with pytest.raises(KibinetError, match=f"`kibinet train {other}`"):
        task.describe(Request("any", [write(tmp_path)]))
