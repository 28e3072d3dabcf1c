"""kibinet as users install it: into a new environment, and used from a folder of their own."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from uv import find_uv_bin

from kibinet.model.file import shipped_names
from tests.support.boards.pio import install_platform, pio
from tests.support.shared import shared

ROOT = Path(__file__).parents[2]
LOCK = ROOT / "requirements.lock"
FINDERS = {"hand-finder", "hand-finder-uno", "sign-finder"}  # which other models run
OWN_FILES = dict.fromkeys(("train.py", "convert.py", "host.py"), "raise SystemExit('mine')\n")


def call(*command, cwd=None, check=True):
    settings = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=settings, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def install(source, folder):
    """The base dependencies come from the lock file, and so from uv's cache."""
    uv, python = find_uv_bin(), folder / "env/bin/python"
    call(uv, "venv", "--python", sys.executable, folder / "env")
    call(uv, "pip", "install", "--python", python, "--constraint", LOCK, source)
    return python.with_name("kibinet")


def wheel(folder):
    call(find_uv_bin(), "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def repository(folder):
    """A repository of the working tree, so that what is not yet committed is tested too."""
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "clone" / name)
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        call("git", "-c", "user.name=test", "-c", "user.email=", *step, cwd=folder / "clone")
    return f"git+{(folder / 'clone').as_uri()}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_an_install_works_from_a_folder_outside_the_checkout(source, tmp_path):
    kibinet = install(source(tmp_path), tmp_path)
    home = tmp_path / "my project"
    home.mkdir()
    for name, text in OWN_FILES.items():
        (home / name).write_text(text)

    call(kibinet, "convert", "asl", "--target", "avr", cwd=home)
    built = pio(home, install_platform(tmp_path / "pio"), "run")
    assert built.returncode == 0, built.stdout
    assert "Correct" in call(kibinet, "simon", "--port", "virtual", "--demo", cwd=home).stdout
    assert {name: (home / name).read_text() for name in OWN_FILES} == OWN_FILES

    refusal = call(kibinet, "train", "asl-mlp", cwd=home, check=False)
    assert refusal.returncode == 1
    assert "[train]" in refusal.stderr
    assert "Traceback" not in refusal.stderr

    if source is wheel:
        photo = shared("data/hands/signs/test_signs/0_IMG_5942.jpg")
        road = "--replay", shared("data/driving/flat-clip"), "--rows", "0:20"
        for name in set(shipped_names()) - FINDERS:
            use = ("drive", name, *road) if "steering" in name else ("classify", name, photo)
            assert json.loads(call(kibinet, *use, "--json", cwd=home).stdout)


def test_an_intel_mac_gets_a_wheel_for_everything(monkeypatch):
    """pip takes the newest version even if it must be compiled, so both choices must agree."""
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "13.0")
    mac = "--python-platform", "x86_64-apple-darwin", "--no-header"
    resolve = find_uv_bin(), "pip", "compile", "pyproject.toml", "--constraint", LOCK, *mac
    wheels = call(*resolve, "--only-binary", ":all:", cwd=ROOT).stdout
    assert wheels == call(*resolve, cwd=ROOT).stdout


def test_with_only_litert_s_python_files_a_model_is_converted_and_checked(tmp_path):
    """As on an Intel Mac, after the doctor's advice."""
    shutil.copytree(
        Path(find_spec("ai_edge_litert").origin).parent,
        tmp_path / "ai_edge_litert",
        ignore=shutil.ignore_patterns("*.so", "*.dylib"),
    )
    program = (
        f"import sys; sys.path[:0] = {[str(tmp_path), str(ROOT)]}\n"
        "from kibinet import cli\n"
        "from kibinet.model import litert\n"
        "assert not litert.can_run()\n"
        "assert not cli.main(['convert', 'asl-mlp', '--board', 'uno'])\n"
        "assert not cli.main(['check', 'asl-mlp', '--port', 'virtual'])"
    )
    assert "Exact" in call(sys.executable, "-c", program, cwd=tmp_path).stdout


def test_the_base_install_has_wheels_for_a_64_bit_raspberry_pi_and_no_tensorflow():
    pi = "--python-platform", "aarch64-manylinux_2_36", "--only-binary", ":all:"
    resolve = find_uv_bin(), "pip", "compile", "pyproject.toml", "--constraint", LOCK
    chosen = call(*resolve, *pi, cwd=ROOT).stdout
    assert "ai-edge-litert==" in chosen
    assert "tensorflow" not in chosen
