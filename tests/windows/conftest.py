"""One computer for all these tests, on which the README's steps have been followed."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

if not os.environ.get("KIBINET_WINDOWS"):  # scripts/test-windows sets it
    collect_ignore_glob = ["*"]

ROOT = Path(__file__).parents[2]


def readme_steps():
    (block,) = re.findall(r"```powershell\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return [line.partition("#")[0].strip() for line in block.splitlines()]


@dataclass
class Computer:
    wine: object
    folder: Path  # the unpacked repository
    cable: object  # to the Uno on COM4
    shown: dict  # by step, what the console showed

    def program(self, name):
        return self.folder / f".venv/Scripts/{name}.exe"

    def run(self, name, *arguments, cwd=None, status=0):
        return self.wine.run(self.program(name), *arguments, cwd=cwd or self.folder, status=status)


@pytest.fixture(scope="session")
def computer(tmp_path_factory):
    from tests.support.boards.bootloader import blank_arduino
    from tests.support.boards.cable import plugged_in
    from tests.windows.toolchain import serving_toolchain
    from tests.windows.wine import INSIDE, call, running_wine

    home = tmp_path_factory.mktemp("windows")
    folder = home / "Zoë 张 Müller" / "kibinet-main"
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)

    steps = readme_steps()
    lines = [(INSIDE / "offline.ps1").read_text()]
    for step in steps:  # there is no camera, so drawn hands play
        lines += ["Write-Host '<step>'", step.replace("--camera", "--demo")]
    (script := home / "readme.ps1").write_text("\n".join(lines))

    with (
        running_wine(re.search(r"py -(3\.\d+)", "\n".join(steps))[1]) as wine,
        serving_toolchain(home / "platformio", wine),
        plugged_in(blank_arduino()) as cable,
    ):
        wine.plug_in("COM4", cable.device)
        wine.environment["PLATFORMIO_UPLOAD_PORT"] = "COM4"  # Wine's ports have no USB identity
        shown = wine.powershell(script, folder).split("<step>")[1:]
        yield Computer(wine, folder, cable, dict(zip(steps, shown, strict=True)))
