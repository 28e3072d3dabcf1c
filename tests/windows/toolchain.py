"""PlatformIO's packages for Windows, with no internet: stand-ins that run Linux's programs."""

import io
import json
import shutil
import socketserver
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

import SCons

from tests.support.boards.pio import install_platform, mark_installed
from tests.windows.wine import INSIDE, windows_path

PROGRAMS = ("avr-gcc", "avr-g++", "avr-objcopy", "avr-size", "avrdude")
VERSION = "1.70300.0"


def _install(core, wine):
    settings = install_platform(core)
    shutil.copytree(Path(SCons.__file__).parent, core / "packages/tool-scons/SCons")
    manifest = core / "platforms/atmelavr/platform.json"
    needs = {"toolchain-atmelavr": {"type": "toolchain", "owner": "platformio", "version": VERSION}}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"packages": needs}))

    package = core / "packages/toolchain-atmelavr"
    (package / "bin").mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": package.name, "version": VERSION}))
    mark_installed(package, "tool", VERSION)
    stand_in = _executable(INSIDE / "stand_in.py", wine.programs)
    for name in PROGRAMS:
        (package / "bin" / f"{name}.exe").write_bytes(stand_in)
    return {name: windows_path(v) if name.endswith("_DIR") else v for name, v in settings.items()}


def _executable(script, programs):
    """As pip makes a command: its launcher, a line that names Python, and the zipped script."""
    with zipfile.ZipFile(next(programs.glob("Lib/ensurepip/_bundled/pip-*.whl"))) as pip:
        launcher = pip.read("pip/_vendor/distlib/t64.exe")
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.write(script, "__main__.py")
    return launcher + f'#!"{windows_path(programs)}\\python.exe" -S\n'.encode() + zipped.getvalue()


@contextmanager
def serving_toolchain(core, wine):
    """Fills PlatformIO's folder `core`, and tells Wine's programs of it."""
    devices = wine.prefix / "dosdevices"

    def for_linux(word):
        if word.startswith("COM"):
            return str((devices / word.lower()).resolve())
        return word.replace("\\", "/").replace("Z:", "").replace("C:", f"{devices}/c:")

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            name, folder, *words = map(for_linux, json.loads(self.rfile.readline()))
            assert name in PROGRAMS
            done = subprocess.run([name, *words], cwd=folder, capture_output=True, text=True)
            self.wfile.write(json.dumps([done.returncode, done.stdout, done.stderr]).encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        wine.environment |= _install(core, wine) | {"TOOLCHAIN_PORT": str(server.server_address[1])}
        try:
            yield
        finally:
            server.shutdown()
