import json
import math

import cv2
import numpy as np
import pytest

from host.drive import show
from host.drive.__main__ import main
from host.drive.pilot import Controls, open_pilot
from host.drive.replay import Replay, ReplayStep, read_route, replay, steers_back
from kibinet.errors import KibinetError
from kibinet.model.file import load_model
from kibinet.system.command import run
from tests.support.datasets.driving import write_recording
from tests.support.models.toy_models import stripe_model
from tests.support.shared import shared

MODELS = ("steering", "steering-pilotnet")


def route(folder, steering, **options):
    return read_route(write_recording(folder, steering, cameras=["center"], **options))[1]


def by_the_formula(recorded, answers, delay):
    """The test as the manual states it, at 20 mph and ten frames a second."""
    y = psi = 0.0
    metres, offsets = 20 * 0.44704 * 0.1, []
    for driver, model in zip(recorded[:-1], [0] * delay + answers, strict=False):
        psi += (
            metres
            / 2.87
            * (math.tan(math.radians(25 * model)) - math.tan(math.radians(25 * driver)))
        )
        y += metres * math.sin(psi)
        offsets.append(y)
        if abs(y) > 2:
            y = psi = 0.0
    return offsets


@pytest.mark.parametrize(("latency", "delay"), [(0, 1), (0.09, 1), (0.3, 3)])
def test_the_car_follows_the_formula(tmp_path, latency, delay):
    recorded, answers = np.random.default_rng(1).uniform(-1, 1, (2, 120)).tolist()
    given = iter(answers)
    result = replay(route(tmp_path, recorded), lambda view: Controls(next(given), None, latency))
    expected = by_the_formula(recorded, answers, delay)
    assert [step.offset for step in result.steps] == pytest.approx(expected, abs=1e-3)
    assert result.interventions == sum(abs(offset) > 2 for offset in expected) > 0


def test_a_late_answer_acts_for_the_rest_of_its_frame(tmp_path):
    frames = route(tmp_path, [0] * 3)
    prompt, late = (
        replay(frames, lambda view, latency=latency: Controls(0.2, None, latency)).steps[1].offset
        for latency in (0, 0.175)
    )
    assert late == pytest.approx(prompt / 4, rel=1e-3)


def test_autonomy_charges_six_seconds_and_stops_at_zero(tmp_path):
    result = replay(route(tmp_path / "a", [0.5] * 5 + [0] * 296), None)
    assert (result.seconds, result.interventions) == (pytest.approx(30), 1)
    assert result.autonomy == pytest.approx(0.8)
    assert replay(route(tmp_path / "b", [1] * 50), None).autonomy == 0


def test_a_gap_starts_afresh_and_is_not_counted(tmp_path):
    result = replay(route(tmp_path, [1, 1, 1, 0, 0], times=[0, 0.1, 0.2, 9, 9.1]), None)
    assert result.seconds == pytest.approx(0.3, abs=1e-5)
    assert result.steps[1].offset < 0 == result.steps[2].offset


def test_rows_pick_a_stretch(tmp_path):
    write_recording(tmp_path, [0] * 10)
    assert [frame.row for frame in read_route(tmp_path, slice(3, 6))[1]] == [3, 4, 5]
    with pytest.raises(KibinetError, match="Choose a longer stretch of 0:10"):
        read_route(tmp_path, slice(9, 50))


def test_a_replay_needs_one_recording_with_its_times(tmp_path):
    for name in "ab":
        write_recording(tmp_path / name, [0] * 3)
    with pytest.raises(KibinetError, match="holds 2 recordings"):
        read_route(tmp_path)
    (tmp_path / "a/IMG/1.jpg").touch()
    (tmp_path / "a/driving_log.csv").write_text("1.jpg,0,0,0,9\n1.jpg,0,0,0,9", encoding="utf-8")
    with pytest.raises(KibinetError, match="needs the times"):
        read_route(tmp_path / "a")


def test_a_classifier_cannot_drive():
    with pytest.raises(KibinetError, match="does not steer"), open_pilot(stripe_model()):
        pass


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("clip", "share"), [("flat-clip", 0), ("mountain-clip", 0.2)])
def test_shipped_models_keep_to_roads_they_never_saw(name, clip, share):
    frames = read_route(shared(f"data/driving/{clip}"))[1]
    never_steering = replay(frames, None).interventions
    assert never_steering >= 10
    with open_pilot(load_model(name)) as pilot:
        assert replay(frames, pilot).interventions <= share * never_steering


@pytest.mark.parametrize("name", MODELS)
def test_shipped_models_steer_back_on_real_side_pictures(name):
    frames = read_route(shared("data/driving/three-cameras"))[1]
    with open_pilot(load_model(name)) as pilot:
        assert np.mean([steers_back(frame, pilot) for frame in frames]) >= 0.95


def test_the_command_prints_plots_and_films(tmp_path, monkeypatch, capsys):
    recording = str(shared("data/driving/three-cameras"))
    monkeypatch.chdir(tmp_path)
    words = ["steering", "--replay", recording, "--rows", "10:31"]
    assert run(main, [*words, "--sides", "--video", "lap.mp4", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["seconds"] == pytest.approx(2, abs=0.1)
    assert (summary["interventions"], summary["autonomy"], summary["side_pairs"]) == (0, 1, 21)
    assert cv2.imread(summary["plot"]).shape[1] > 1000
    video = cv2.VideoCapture("lap.mp4")
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == 20
    assert b"avc1" in (tmp_path / "lap.mp4").read_bytes()  # H.264, which browsers play
    assert video.read()[1][-show.INPUT_HEIGHT :].std() > 10  # the model's input
    assert run(main, words) == 0
    assert "Autonomy:      100.0%" in capsys.readouterr().out


@pytest.mark.parametrize("option", ["--plot lap.png", "--video lap.mp4", "--video lap.avi"])
def test_a_replay_replaces_its_own_files_alone(option, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_recording(tmp_path / "laps", [0, 0.1, 0, 0])
    words, path = ["steering", "--replay", "laps", *option.split()], tmp_path / option.split()[1]
    assert run(main, words) == run(main, [*words, "--rows", "1:"]) == 0
    path.write_bytes(b"a holiday")
    assert run(main, words) == 1
    assert path.read_bytes() == b"a holiday"
    assert f"{path.name} is in the way" in capsys.readouterr().err


def test_the_chart_counts_one_intervention_in_the_singular(tmp_path):
    _, (frame, *_) = read_route(write_recording(tmp_path, [0, 0]))
    lap = Replay([ReplayStep(frame, 60, Controls(0), offset=3)])
    assert b"lap: 1 intervention, autonomy 90%" in show.chart(lap, "lap", "svg")


def test_the_virtual_uno_drives_at_ten_frames_a_second(tmp_path, capsys):
    words = ["steering", "--replay", str(shared("data/driving/flat-clip")), "--rows", ":150"]
    assert run(main, [*words, "--port", "virtual", "--plot", f"{tmp_path}/a.svg", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["interventions"] == 0 < summary["never_steering"]
    assert 0.02 < summary["latency"] <= 0.1  # simulated time, from first byte to answer


@pytest.mark.parametrize(
    "words",
    [
        "--rows 0:5",
        "--replay laps --listen 0",
        "--replay laps --rows 5",
        "--replay laps --video lap.doc",
        "--speed nan",
        "--listen 70000",
    ],
)
def test_options_that_make_no_sense_are_refused(words):
    with pytest.raises(SystemExit, match="2"):
        main(["steering", *words.split()])
