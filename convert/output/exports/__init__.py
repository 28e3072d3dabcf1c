"""A compiled model, packaged for other people's build systems."""

import io
import re
import zipfile
from dataclasses import dataclass

import numpy as np

from convert.graph import reference
from convert.output import Format
from convert.output.exports.architectures import Build, build_all
from convert.output.exports.sensors import from_imu, sensor_sketches
from convert.program import Program
from convert.targets.render import render
from kibinet.frontends.stream import Stream
from kibinet.model.file import Model
from kibinet.packages import FIRMWARE


@dataclass(frozen=True)
class Export:
    files: dict[str, str | bytes]
    notes: tuple[str, ...] = ()


def export(kind: Format, model: Model, program: Program) -> Export:
    """The files of any format but "project", which `write_project` writes."""
    name = program.options.name
    if kind == "source":
        return Export({**program.files})
    if kind == "cmake":
        lists = render("output/exports/CMakeLists.txt.j2", name=name, files=program.files)
        return Export({**program.files, "CMakeLists.txt": lists})

    builds = build_all(model, program)
    manifest = "library.properties" if kind == "arduino" else "library.json"
    files = {
        **{f"src/{file}": text for file, text in _sources(name, builds).items()},
        f"examples/{name}_example/{name}_example.ino": _example(model, program),
        **_front_end_examples(model, name, builds),
        manifest: render(f"output/exports/{manifest}.j2", name=name),
    }
    inside = {f"{name}/{file}": text for file, text in files.items()}
    packed = {f"{name}.zip": _zip(inside)} if kind == "arduino" else inside
    return Export({**packed}, tuple(map(str, builds)))


def _sources(name: str, builds: list[Build]) -> dict[str, str]:
    """Every architecture's files side by side, each empty to the others' compilers."""
    files = {f"{name}.h": render("output/exports/choice.h.j2", name=name, builds=builds)}
    for build in builds:
        if not build.program:
            continue
        for file, text in build.program.files.items():
            renamed = f"{name}_{build.part.stem}{file.removeprefix(name)}"
            files[renamed] = render(
                "output/exports/guarded.j2", name=name, file=file, text=text, build=build
            )
    return files


def _example(model: Model, program: Program) -> str:
    """A sketch that runs a test pattern, and checks the result against the reference's."""
    sizes = [port.tensor.size for port in program.graph.inputs]
    pattern = (np.arange(sum(sizes)) * 37).astype(np.int8)
    outputs = reference.run(program.graph, np.split(pattern, np.cumsum(sizes)[:-1]))
    checksum = 0
    for byte in np.concatenate(outputs, axis=None).tobytes():
        checksum = (checksum * 31 + byte) % 2**16
    return render(
        "output/exports/example.ino.j2",
        name=program.options.name,
        graph=program.graph,
        labels=model.card.labels if model.card else (),
        scaled=bool(model.card and model.card.scaling),
        checksum=checksum,
    )


def _front_end_examples(model: Model, name: str, builds: list[Build]) -> dict[str, str]:
    figures = next(filter(None, (build.program.frames for build in builds if build.program)), None)
    if figures is None:
        return {}
    verb = figures.function.removeprefix(f"{name}_")
    front_end = model.card.front_end if model.card else None
    sketches = ["esp32_cam", "nano33_ov767x"] + ([] if verb in ("find", "detect") else ["stream"])
    if isinstance(front_end, Stream):
        sketches = sensor_sketches(front_end)
    context = {"name": name, "verb": verb, "front_end": front_end, "from_imu": from_imu}
    driver = (FIRMWARE / "arduino" / "esp32_camera.cpp").read_text("utf-8")
    settings = re.findall(r"config\..*", driver)
    return {
        f"examples/{name}_{sketch}/{name}_{sketch}.ino": render(
            f"output/exports/examples/{sketch}.ino.j2", camera_settings=settings, **context
        )
        for sketch in sketches
    }


def _zip(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)  # with no date, so one model always gives the same bytes
            entry.external_attr = 0o644 << 16
            entry.create_system = 3  # Unix, on any computer
            archive.writestr(entry, text)  # not deflated, which each zlib does differently
    return packed.getvalue()
