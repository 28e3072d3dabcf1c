"""Advice on missing tools, and the fetching of the AVR compiler."""

import json
import os
import re
import shutil
import tarfile
from types import SimpleNamespace

import pytest

from host import doctor
from host.link import ports
from host.virtual import avr_tools
from host.virtual.build import build_firmware
from kibinet.cli import main
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from tests.support.boards.pio import install_platform
from tests.support.models.toy_models import mixing_model
from tests.support.site import serve


def findings(capsys):
    assert main(["doctor", "--json"]) == 0
    return {each["name"]: each for each in json.loads(capsys.readouterr().out)}


def pretend(monkeypatch, system, machine="x86_64"):
    monkeypatch.setattr(doctor.platform, "system", lambda: system)
    monkeypatch.setattr(doctor.platform, "machine", lambda: machine)


@pytest.fixture
def no_tools(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PLATFORMIO_CORE_DIR", str(tmp_path))
    monkeypatch.setattr(avr_tools, "find_simulator", avr_tools.find_simulator.__wrapped__)


def test_the_doctor_finds_the_tools_that_the_tests_use(capsys):
    found = {name: each["found"] for name, each in findings(capsys).items()}
    assert all(found[name] for name in ("LiteRT", "PlatformIO", "avr-gcc", "arm-none-eabi-gcc"))
    assert found["AVR simulator"] == "simavr"


@pytest.mark.parametrize(
    ("system", "advice"),
    [("Linux", "apt install"), ("Darwin", "brew install"), ("Windows", "pip install")],
)
def test_with_no_simulator_no_virtual_board_is_suggested(
    system, advice, no_tools, monkeypatch, capsys
):
    pretend(monkeypatch, system)
    monkeypatch.setattr(ports, "board_ports", list)
    found = findings(capsys)
    assert advice in found["AVR simulator"]["remedy"]
    assert "PlatformIO fetches" in found["avr-gcc"]["remedy"]
    assert "virtual" not in found["Boards"]["remedy"]
    with pytest.raises(KibinetError, match=f"needs a simulator.*{advice}.*leave out --port"):
        avr_tools.find_simulator()


def test_rosetta_is_named_on_apple_silicon_alone(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(doctor, "ROSETTA", tmp_path / "runtime")
    pretend(monkeypatch, "Darwin")
    assert "Rosetta" not in findings(capsys)
    pretend(monkeypatch, "Darwin", "arm64")
    assert not findings(capsys)["Rosetta"]["found"]
    doctor.ROSETTA.touch()
    assert findings(capsys)["Rosetta"]["found"]

    def refuse(*_, **__):
        raise OSError(86, "Bad CPU type in executable")

    monkeypatch.setattr(avr_tools.subprocess, "run", refuse)
    with pytest.raises(KibinetError, match="softwareupdate --install-rosetta"):
        avr_tools.run_tool(tmp_path, "avr-gcc")


def test_an_intel_mac_is_told_how_to_get_litert_s_reader(monkeypatch, capsys):
    pretend(monkeypatch, "Darwin")
    monkeypatch.setattr(doctor, "_version", lambda package: None)
    (litert,) = findings(capsys).values()
    assert re.search("not built for Intel Macs.*pip install --no-deps --platform", litert["remedy"])


@pytest.mark.parametrize(
    ("windows", "git", "found"),
    [("0x1", "true", "enabled"), ("0x0", "true", None), ("0x1", "", None)],
)
def test_windows_needs_long_paths_for_a_pico_2(
    windows, git, found, no_tools, monkeypatch, tmp_path
):
    for name, answer in {"reg": f"LongPathsEnabled REG_DWORD {windows}", "git": git}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho {answer}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    pretend(monkeypatch, "Windows")
    (finding,) = (each for each in doctor._real_boards() if each.name == "Long paths")
    assert (finding.found, "pico2" in finding.needed_for) == (found, True)
    assert "core.longpaths" in finding.remedy


def test_an_xplained_mini_on_linux_needs_its_udev_rule(monkeypatch, tmp_path, capsys):
    pretend(monkeypatch, "Linux")
    monkeypatch.setattr(doctor, "UDEV_RULES", [tmp_path])
    monkeypatch.setattr(ports, "board_ports", lambda: [SimpleNamespace(vid=0x03EB, pid=0x2145)])
    rule = findings(capsys)["udev rule"]
    assert not rule["found"]
    (tmp_path / "70-xplained-mini.rules").write_text(rule["remedy"].split("again: ")[1])
    assert findings(capsys)["udev rule"]["found"]


def test_a_board_with_no_simulator_says_so():
    with pytest.raises(KibinetError, match="no virtual Arduino Leonardo"):
        build_firmware(mixing_model(5, 5), BOARDS["leonardo"])


def test_the_compiler_is_fetched_once_with_progress(tmp_path, monkeypatch, capfd):
    """The real PlatformIO fetches it, from this test's own server."""
    avr_tools.find_simulator()
    (package := tmp_path / "package/bin").mkdir(parents=True)
    for name in ("avr-gcc", "avr-objcopy", "avr-size"):
        script = f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec {shutil.which(name)} "$@"\n'
        (package / name).write_text(script)
        (package / name).chmod(0o755)
    manifest = {"name": "toolchain-atmelavr", "version": "1.70300.0"}
    package.with_name("package.json").write_text(json.dumps(manifest))
    (site := tmp_path / "site").mkdir()
    for name, value in (install_platform(tmp_path / "core") | {"PATH": ""}).items():
        monkeypatch.setenv(name, value)

    with serve(site, monkeypatch) as address:
        monkeypatch.setattr(avr_tools, "TOOLCHAIN", f"{address}toolchain.tar.gz")
        with pytest.raises(KibinetError, match=r"could not be fetched.*leave out --port"):
            build_firmware(mixing_model(5, 5))
        with tarfile.open(site / "toolchain.tar.gz", "w:gz") as archive:
            archive.add(package.parent, ".")
        capfd.readouterr()
        assert build_firmware(mixing_model(5, 5)).image
    shown = capfd.readouterr()
    assert not shown.out
    assert shown.err.count("Fetching") == 1
    assert "Downloading 0%" in shown.err
