"""The real PlatformIO, with a local platform in place of the one from its registry."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from platformio.dependencies import get_core_dependencies

from tests.support.boards.arduino import LCD_LIBRARY, VARIANTS

# PlatformIO's name: processor, flash for the program, RAM, upload protocol and its speed.
BOARDS = {
    "ATmega328P": ("atmega328p", 32768, 2048, "urclock", 115200),
    "uno": ("atmega328p", 32256, 2048, "arduino", 115200),
    "nanoatmega328new": ("atmega328p", 30720, 2048, "arduino", 115200),
    "nanoatmega328": ("atmega328p", 30720, 2048, "arduino", 57600),
    "megaatmega2560": ("atmega2560", 253952, 8192, "wiring", 115200),
    "leonardo": ("atmega32u4", 28672, 2560, "avr109", 57600),
    "ATmega1284P": ("atmega1284p", 131072, 16384, "urclock", 115200),
}


def install_platform(core):
    """Fill `core`, an empty folder. Returns the environment variables that make `pio` use it."""
    platform = core / "platforms" / "atmelavr"
    shutil.copytree(Path(__file__).with_name("atmelavr"), platform)
    for name, (cpu, flash, ram, protocol, speed) in BOARDS.items():
        limits = {"maximum_size": flash, "maximum_ram_size": ram}
        _write_json(
            platform / "boards" / f"{name}.json",
            build={"mcu": cpu, "f_cpu": "16000000L", "variant": VARIANTS.get(cpu, "standard")},
            frameworks=["arduino"],
            upload={**limits, "protocol": protocol, "speed": speed},
            **dict.fromkeys(("name", "url", "vendor"), name),
        )
    mark_installed(platform, "platform", "5.2.0")

    scons = core / "packages" / "tool-scons"
    version = get_core_dependencies()["tool-scons"].lstrip("~")
    _write_json(scons / "package.json", name="tool-scons", version=version)
    (scons / "scons.py").write_text("import SCons.Script\nSCons.Script.main()\n")
    mark_installed(scons, "tool", version)

    # Packages that a project may ask for. The builder runs the system's avrdude all the same.
    avrdude = core / "packages" / "tool-avrdude"
    _write_json(avrdude / "package.json", name="tool-avrdude", version="1.80100.0")
    mark_installed(avrdude, "tool", "1.80100.0")
    library = shutil.copytree(LCD_LIBRARY, core / "libdeps" / "leonardo" / "LiquidCrystal")
    _write_json(library / "library.json", name="LiquidCrystal", version="1.0.7")
    mark_installed(library, "library", "1.0.7", "arduino-libraries")
    return {
        "PLATFORMIO_LIBDEPS_DIR": str(core / "libdeps"),
        "PLATFORMIO_CORE_DIR": str(core),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_SETTING_CHECK_PLATFORMIO_INTERVAL": "1000000",
        "PLATFORMIO_SETTING_CHECK_PRUNE_SYSTEM_THRESHOLD": "0",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    }


def pio(folder, settings, *arguments):
    """Run `pio` in a folder; the result's `stdout` has both of its streams."""
    return subprocess.run(
        [sys.executable, "-m", "platformio", *arguments],
        cwd=folder,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def mark_installed(folder, kind, version, owner="platformio"):
    spec = {"owner": owner, "name": folder.name}
    _write_json(folder / ".piopm", type=kind, name=folder.name, version=version, spec=spec)


def _write_json(path, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(fields))
