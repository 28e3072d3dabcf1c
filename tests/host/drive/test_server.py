"""The server, against a client that behaves as the simulator does, and an independent one."""

import asyncio
import base64
import json
import queue
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest
import socketio
import websocket

from host.drive import server
from host.drive.driver import Driver
from host.drive.pilot import Controls, CruiseControl, open_pilot
from host.drive.recorder import Recorder
from host.drive.replay import read_route
from host.virtual.build import build_firmware
from kibinet.errors import KibinetError
from kibinet.model.file import load_model
from tests.support.datasets.driving import GREY, jpeg
from tests.support.shared import shared

PATIENCE = 60  # seconds; only a failing test waits so long
STOP = {"steering_angle": "0.0000", "throttle": "0.0000"}


def telemetry(picture=GREY, speed="10.0000", **changes):
    zero = re.sub(r"\d+", "0", speed)
    image = base64.b64encode(picture).decode()
    return {"steering_angle": zero, "throttle": zero, "speed": speed, "image": image} | changes


def event(data):
    return "42" + json.dumps(["telemetry", data])


def gently_left(image):
    return Controls(-0.25)


@contextmanager
def serving(pilot=gently_left, **options):
    """The port of a server in another thread."""
    options.setdefault("tell", lambda news: None)
    context = server.serve(Driver(pilot, **options), "127.0.0.1", 0)
    with closing(asyncio.new_event_loop()) as loop:
        port = loop.run_until_complete(context.__aenter__())
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield port
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.run_until_complete(context.__aexit__(None, None, None))


class Simulator:
    """It asks for Engine.IO 4, never sends `40`, and sends no Origin."""

    def __init__(self, port, origin=None):
        url = f"ws://127.0.0.1:{port}/socket.io/?EIO=4&transport=websocket"
        self.socket = websocket.create_connection(
            url, PATIENCE, origin=origin, suppress_origin=not origin, http_no_proxy=["127.0.0.1"]
        )

    def reply(self):
        while not (packet := self.socket.recv()).startswith("42"):
            assert packet[0] == "0" or packet == "40"
        return json.loads(packet[2:])

    def ask(self, message):
        self.socket.send(message)
        return self.reply()

    def drive(self, **options):
        name, controls = self.ask(event(telemetry(**options)))
        assert name == "steer"
        return controls

    def close(self):
        self.socket.close()
        self.socket.shutdown()


@contextmanager
def connected(pilot=gently_left, **options):
    with serving(pilot, **options) as port, closing(Simulator(port)) as simulator:
        yield simulator


def test_the_simulator_gets_a_reply_to_every_frame_and_ping():
    with connected() as simulator:
        simulator.socket.send(event(telemetry()))
        opening = simulator.socket.recv()
        assert opening[0] == "0" and json.loads(opening[1:])["pingInterval"] == 25_000
        for _ in range(5):
            controls = simulator.drive()
            assert controls["steering_angle"] == "-0.2500"
            assert 0 < float(controls["throttle"]) <= 1
        assert simulator.reply()[0] == "steer"
        simulator.socket.send("2")
        assert simulator.socket.recv() == "3"


def test_python_socketio_4_can_drive():
    replies = queue.Queue()
    client = socketio.Client(reconnection=False)
    client.on("steer", replies.put)
    client.on("manual", replies.put)
    with serving() as port:
        client.connect(f"http://127.0.0.1:{port}", transports=["websocket"])
        try:
            client.emit("telemetry", telemetry())
            assert replies.get(timeout=PATIENCE)["steering_angle"] == "-0.2500"
            client.emit("telemetry", {})
            assert replies.get(timeout=PATIENCE) == {}
        finally:
            client.disconnect()


def test_replies_use_the_separator_that_came_in():
    with connected() as simulator:
        assert simulator.drive(speed="12,5000")["steering_angle"] == "-0,2500"
        assert simulator.drive(speed="12")["steering_angle"] == "-0,2500"
        assert re.fullmatch(r"-\d,\d+", simulator.drive(speed="30,1000")["throttle"])
        assert simulator.drive(speed="12.5000")["steering_angle"] == "-0.2500"


@pytest.mark.parametrize("message", [event({}), event(None), '42["telemetry"]'])
def test_manual_control_and_back(message):
    with connected() as simulator:
        assert simulator.ask(message) == ["manual", {}]
        assert simulator.drive()["steering_angle"] == "-0.2500"


BAD_FRAMES = {
    "not JSON": "42[",
    "not an event": "42{}",
    "deeply nested": "42" + "[" * 100_000,
    "a list": event([1]),
    "no image": event({"speed": "1.0"}),
    "not base64": event(telemetry(image="ü")),
    "a number for an image": event(telemetry(image=7)),
    "not a picture": event(telemetry(b"hello")),
    "truncated": event(telemetry(GREY[:-300])),
    "huge picture": event(telemetry(jpeg(np.zeros((2000, 2000), np.uint8)))),
    "no speed": event(telemetry(speed="NaN")),
}


@pytest.mark.parametrize("fault", BAD_FRAMES)
def test_a_bad_frame_cuts_the_throttle_and_the_next_one_drives(fault):
    news = []
    with connected(tell=news.append) as simulator:
        assert float(simulator.drive()["throttle"]) > 0
        assert simulator.ask(BAD_FRAMES[fault]) == ["steer", STOP]
        assert float(simulator.drive()["throttle"]) > 0
    assert sum("bad frame" in line for line in news) == 1


def test_other_messages_are_ignored():
    with connected() as simulator:
        simulator.socket.send_binary(b"\x04")
        for message in ("", "40", "hello", '42["other",{}]'):
            simulator.socket.send(message)
        assert simulator.drive()["steering_angle"] == "-0.2500"


def test_the_server_outlives_oversized_messages_and_lost_connections():
    with serving() as port:
        with closing(Simulator(port)) as simulator:
            simulator.drive()
            with pytest.raises((ConnectionError, websocket.WebSocketConnectionClosedException)):
                simulator.socket.send("42" + " " * server.MAX_MESSAGE_BYTES)
                while True:
                    simulator.socket.recv()
        with closing(Simulator(port)) as simulator:
            simulator.socket.send(event(telemetry()))
            simulator.socket.shutdown()
        with closing(Simulator(port)) as simulator:
            assert simulator.drive()["steering_angle"] == "-0.2500"


def test_a_frame_that_waited_for_a_slow_board_gets_the_last_answer(monkeypatch):
    monkeypatch.setattr(server, "STALE", -1)
    answers = iter([Controls(0.1), Controls(0.2)])
    with connected(lambda image: next(answers)) as simulator:
        assert simulator.drive() == simulator.drive()
        monkeypatch.setattr(server, "STALE", PATIENCE)
        assert simulator.drive()["steering_angle"] == "0.2000"


def test_a_web_page_may_not_connect():
    with serving() as port, pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        Simulator(port, origin="http://example.invalid")


def test_a_port_in_use_gets_advice():
    async def serve_again(port):
        async with server.serve(Driver(gently_left), "127.0.0.1", port):
            pass

    with serving() as port, pytest.raises(KibinetError, match="Stop the other driving script"):
        asyncio.run(serve_again(port))


def test_stopping_the_server_cuts_the_throttle():
    with serving() as port:
        simulator = Simulator(port)
        simulator.drive()
    with closing(simulator):
        assert simulator.reply() == ["steer", STOP]


def test_driving_resumes_when_a_silent_board_is_back():
    answering = iter([True, False, False, True])

    def board(image):
        if not next(answering):
            raise KibinetError("the board stopped answering.")
        return Controls(0.1)

    news = []
    with connected(board, tell=news.append) as simulator:
        assert [simulator.drive() == STOP for _ in range(4)] == [False, True, True, False]
    assert news[1:4] == ["Driving.", "Throttle cut: the board stopped answering.", "Driving."]


def test_an_unplugged_board_cuts_the_throttle():
    from tests.support.boards.cable import plugged_in

    model = load_model("steering")
    with (
        plugged_in(build_firmware(model)) as cable,
        open_pilot(model, cable.device) as pilot,
        connected(pilot) as simulator,
    ):
        assert float(simulator.drive(speed="0.0")["throttle"]) > 0
        cable.unplug()
        assert simulator.drive(speed="0.0") == STOP
        assert simulator.drive(speed="0.0") == STOP


@pytest.mark.parametrize(("steering", "expected"), [(0, 20), (-1, 8)])
def test_cruise_holds_its_speed_uphill_and_slows_for_turns(steering, expected):
    cruise, speed, speeds = CruiseControl(), 0.0, []
    for _ in range(600):
        speed += 0.1 * (10 * cruise.throttle(20, steering, speed, 0.1) - 0.1 * speed - 2)
        speeds.append(speed)
    assert speed == pytest.approx(expected, abs=0.1)
    assert max(speeds) < 1.15 * expected


@pytest.mark.parametrize("pedal", [None, 0.7])
def test_a_slow_board_is_driven_slowly_unless_a_speed_is_given(pedal):
    def throttle(latency, **options):
        with connected(lambda image: Controls(0, pedal, latency), **options) as simulator:
            return float(simulator.drive(speed="13.0")["throttle"])

    assert throttle(0.25) <= 0 < min(throttle(0.1), throttle(0.25, speed=20))


def test_learnt_pedals_are_used_up_to_the_speed_given():
    with connected(lambda image: Controls(0, 0.7), speed=15) as simulator:
        assert simulator.drive(speed="14.0")["throttle"] == "0.7000"
        assert simulator.drive(speed="16.0")["throttle"] == "0.0000"


def test_a_full_disk_ends_the_recording_and_not_the_drive(tmp_path):
    news, recorder = [], Recorder(tmp_path)
    (tmp_path / "IMG").rmdir()
    with connected(recorder=recorder, tell=news.append) as simulator:
        assert simulator.drive()["steering_angle"] == "-0.2500"
    assert any(line.startswith("Recording stopped") for line in news)


def test_the_command_drives_as_files_do_and_records_it(tmp_path):
    frames = read_route(shared("data/driving/flat-clip"))[1][::100]
    pictures = [frame.pictures["center"] for frame in frames]
    command = [sys.executable, "-m", "host.drive", "steering-pilotnet", "--listen", "0"]
    with subprocess.Popen([*command, "--record", tmp_path], stdout=subprocess.PIPE) as process:
        try:
            port = int(re.search(rb"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
            with closing(Simulator(port)) as simulator:
                replies = [simulator.drive(picture=each.read(), speed="9.5") for each in pictures]
        finally:
            process.kill()
    steering = [float(reply["steering_angle"]) for reply in replies]
    with open_pilot(load_model("steering-pilotnet")) as pilot:
        assert steering == [round(pilot(each.image()).steering, 4) for each in pictures]

    recorded = read_route(tmp_path)[1]
    assert [(frame.steering, frame.speed) for frame in recorded] == [(s, 9.5) for s in steering]
    assert recorded[-1].pictures["center"].read() == pictures[-1].read()
    with pytest.raises(KibinetError, match="already holds a recording"):
        Recorder(tmp_path)
