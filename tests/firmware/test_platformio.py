"""The real `pio run`, on the projects that `convert` writes."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from convert.command import conversion
from convert.command.request import Request
from convert.compiler import compile_model
from convert.output import project
from convert.output.project import remembered, write_project
from convert.program import Options
from convert.targets import best_target
from host import check
from host.inference.runner import BoardRunner
from host.simon.camera import CameraSession
from host.simon.session import open_session
from host.virtual import connect_virtual
from host.virtual.avr import VirtualBoard
from host.virtual.build import build_program
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.hardware.boards import BOARDS
from kibinet.hardware.protocol import Kind
from kibinet.packages import FIRMWARE
from tests.support.boards.bootloader import blank_arduino, from_hex
from tests.support.boards.cable import plugged_in
from tests.support.boards.pio import install_platform, mark_installed, pio
from tests.support.models.toy_models import stripe_model, stripes

INI = FIRMWARE.parent / "platformio.ini"
ENVIRONMENTS = ["xplained-mini", "uno", "nano", "nano-old", "mega2560", "atmega1284p"]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return install_platform(tmp_path_factory.mktemp("platformio"))


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """As much of a fresh clone as `pio run` sees."""
    shutil.copy(INI, tmp_path)
    monkeypatch.setattr(project, "FIRMWARE", shutil.copytree(FIRMWARE, tmp_path / "firmware"))
    return tmp_path


def convert(folder, board, model=None, name="model"):
    model = model or stripe_model()
    program = compile_model(
        model, Options(best_target(BOARDS[board]), BOARDS[board], name, model.card.app)
    )
    write_project(model, program, folder)
    return program


def assert_works(path, model, program, text):
    """PlatformIO links in another order than the virtual board's build, but to the same size."""
    image, twin = from_hex(path), build_program(model, program)
    assert len(image) == pytest.approx(len(twin.image), abs=2)
    with connect_virtual(replace(twin, image=image)) as link:
        runner = BoardRunner(model, link)
        runner.run(runner.prepare(stripes(1)), Kind.PHOTO)
        assert link.port.lcd.screen[0].startswith(text)


def test_a_fresh_clone_says_what_to_run(clone, settings):
    built = pio(clone, settings, "run")
    assert built.returncode
    assert "Run: python -m convert asl --target avr" in built.stdout
    assert built.stdout.count("error:") == 1


def test_a_leonardo_builds_with_the_arduino_core_within_what_was_said(clone, settings):
    program = convert(clone, "leonardo")
    built = pio(clone, settings, "run")
    assert built.returncode == 0, built.stdout
    image = from_hex(clone / ".pio/build/leonardo/firmware.hex")
    assert b"Simon says" in image
    assert len(image) <= program.flash_bytes + BOARDS["leonardo"].reserve.flash


def test_an_atmega1284p_asks_for_an_avrdude_that_knows_its_bootloader(clone, settings):
    convert(clone, "atmega1284p")
    tried = pio(clone, settings, "run", "-t", "upload", "--upload-port", str(clone / "no-port"))
    assert "avrdude -p atmega1284p -c urclock" in tried.stdout


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_pio_builds_a_firmware_that_works(environment, clone, settings):
    board = environment.removesuffix("-old")
    program = convert(clone, board)
    built = pio(clone, settings, "run", *([] if board == environment else ["-e", environment]))
    assert built.returncode == 0, built.stdout
    assert "warning" not in built.stdout.lower()
    (image,) = clone.glob(".pio/build/*/firmware.hex")
    assert image.parent.name == environment
    assert_works(image, stripe_model(), program, "Simon says")
    assert (clone / "platformio.ini").read_bytes() == INI.read_bytes()


def test_pio_builds_asl_uno_with_its_camera(clone, settings, monkeypatch):
    monkeypatch.chdir(clone)
    converted = conversion.convert(Request("asl-uno", board="uno"))
    conversion.write(converted)
    built = pio(clone, settings, "run")
    assert built.returncode == 0, built.stdout
    assert "warning" not in built.stdout.lower()
    image = from_hex(clone / ".pio/build/uno/firmware.hex")
    assert len(image) <= converted.program.flash_bytes
    with VirtualBoard(
        replace(build_program(converted.model, converted.program), image=image)
    ) as uno:
        session = CameraSession(converted.model, uno, "simon", live=False)
        assert session.see(draw_hand(1), still=True).screen[0].startswith("Simon says")


def test_upload_through_a_bootloader_then_play(tmp_path, settings, monkeypatch):
    folder = tmp_path / "mein Prüfstand"
    folder.mkdir()
    convert(folder, "uno", name="link")  # the firmware has a link.c too
    monkeypatch.chdir(folder)
    with plugged_in(blank_arduino()) as cable:
        uploaded = pio(folder, settings, "run", "-t", "upload", "--upload-port", cable.device)
        assert uploaded.returncode == 0, uploaded.stdout
        with open_session(stripe_model(), cable.device, live=False) as session:
            assert session.see(stripes(0), still=True).screen[0] == "I see: 0        "
            assert cable.board.lcd.screen == session.screen


def test_check_uploads_a_profiler_when_asked(tmp_path, settings, monkeypatch, capsys):
    (path := tmp_path / "stripes.tflite").write_bytes(stripe_model().data)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with plugged_in(blank_arduino()) as cable:
        arguments = [str(path), "--port", cable.device, "--board", "uno", "--upload", "--json"]
        assert check.main(arguments) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["cycles"] == sum(layer["cycles"] for layer in result["layers"]) > 0
    assert 20 < result["stack_bytes"] < 250


def test_a_pico_in_bootsel_mode_gets_its_uf2_file_copied(tmp_path, settings):
    core, drive = Path(settings["PLATFORMIO_CORE_DIR"]), tmp_path / "RPI-RP2"
    stand_in = Path(__file__).parents[1] / "support/boards/raspberrypi"
    mark_installed(shutil.copytree(stand_in, core / "platforms/raspberrypi"), "platform", "1.19.0")
    shutil.copytree(core / "libdeps/leonardo", core / "libdeps/pico")
    drive.mkdir()
    # PlatformIO lists the drives with `df`.
    (tmp_path / "df").write_text(f"#!/bin/sh\necho '/dev/sdz1 1 1 1 1% {drive}'\n")
    (tmp_path / "df").chmod(0o755)
    settings = settings | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    convert(tmp_path, "pico")

    (drive / "INFO_UF2.TXT").write_text("UF2 Bootloader\nBoard-ID: SAMD21G18A-Feather-v0\n")
    assert "Hold its BOOTSEL button" in pio(tmp_path, settings, "run", "-t", "upload").stdout
    assert not (drive / "firmware.uf2").exists()

    (drive / "INFO_UF2.TXT").write_text("UF2 Bootloader v3.0\nBoard-ID: RPI-RP2\n")
    done = pio(tmp_path, settings, "run", "-t", "upload")
    assert done.returncode == 0, done.stdout
    assert (drive / "firmware.uf2").read_bytes() == b"UF2\n"


def test_a_user_s_own_project_is_left_alone(tmp_path, settings):
    own = {"platformio.ini": "[env:mine]\n", "firmware/main.c": "mine", "src/main.cpp": "mine"}
    for name, text in own.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    convert(tmp_path, "nano")
    assert {name: (tmp_path / name).read_text() for name in own} == own
    assert remembered(tmp_path)[1] == BOARDS["nano"]
    built = pio(tmp_path, settings, "run", "-d", "kibinet-firmware")
    assert built.returncode == 0, built.stdout


def test_a_second_conversion_replaces_the_first(clone, settings):
    convert(clone, "uno", name="first")
    assert pio(clone, settings, "run").returncode == 0
    model = stripe_model(tuple("abcdefg"), "label")
    program = convert(clone, "uno", model)
    assert pio(clone, settings, "run").returncode == 0
    assert_works(clone / ".pio/build/uno/firmware.hex", model, program, "b ")
