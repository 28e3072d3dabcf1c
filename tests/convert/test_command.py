import json
import subprocess
import sys
from html.parser import HTMLParser
from itertools import permutations
from pathlib import Path

import pytest

from convert.__main__ import main
from convert.command.conversion import convert, write
from convert.command.request import Request
from convert.output.project import remembered
from convert.read import read_graph
from kibinet.heads import Values
from kibinet.model.card import Card
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess
from kibinet.system.command import run
from tests.support.frames import picture_model
from tests.support.models.tflite import Writer
from tests.support.models.zoo import zoo_path
from tests.support.native import STREAM, cases, run_native
from tests.support.shared import BENCH
from tests.support.streams import shake_model

HOSTILE = '*/ #error "x" \\\n??/\n</title><script>alert(1)</script>[/bold]\x1b[2J{{7*7}}%n ünï'


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cnn():
    return BENCH / "cnn.tflite"


def command(*arguments):
    return run(main, list(map(str, arguments)))


def tree(folder="."):
    return {
        path.as_posix(): path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()
    }


def test_code_in_the_out_folder_is_exact(cnn, capsys):
    assert command(cnn, "--target", "c", "--out", "out", "--json") == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["macs"] == 43_552
    assert 0 < figures["arena_bytes"] < figures["ram_bytes"] < figures["flash_bytes"]
    assert [layer["name"] for layer in figures["layers"]] == ["conv2d", "conv2d_1", "dense"]
    model = load_model(cnn)
    inputs, outputs = cases(model, read_graph(model))
    assert (
        run_native({path.name: path.read_text() for path in Path("out").glob("model*")}, inputs)
        == outputs
    )


def test_table_sets_the_whole_firmware_against_the_board(cnn, capsys):
    assert command(cnn, "--target", "avr", "--board", "UNO") == 0
    text = capsys.readouterr().out
    for part in (
        "conv2d_1",
        "of 32,256 bytes",
        "of 2,048 bytes",
        "generic firmware",
        "pio run -t upload",
    ):
        assert part in text
    assert remembered(Path())[1].name == "uno"


def test_app_overrides_the_card(capsys):
    assert command("asl-mlp", "--json") == command("asl-mlp", "--app", "generic", "--json") == 0
    text = capsys.readouterr().out
    assert text.index('"app": "simon"') < text.index('"app": "generic"')


def test_tflite_target_writes_the_file(cnn):
    assert command(cnn, "--target", "tflite", "--out", "out", "--name", "net") == 0
    assert tree() == {"out/net.tflite": cnn.read_bytes()}


def test_ram_and_flash_describe_another_board(cnn, capsys):
    assert (
        command(cnn, "--target", "c", "--out", "o", "--ram", "3k", "--flash", "1M", "--json") == 0
    )
    figures = json.loads(capsys.readouterr().out)
    assert (figures["ram_limit"], figures["flash_limit"]) == (3072, 2**20)
    assert command(cnn, "--target", "c", "--out", "o", "--flash", "999") == 1
    assert "over the limit of 999" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.tflite"], "absent.tflite: no such model"),
        (["absent.keras"], "absent.keras: no such model"),
        (["cut.tflite"], "cut.tflite: the file is truncated"),
        (["text.tflite"], "text.tflite: not a TFLite model"),
        (["text.keras"], "--calibration"),
        (["mlperf__kws_ref_model", "--target", "avr"], "--board mega2560"),
        (["tflm__hello_world_float", "--calibration", "absent"], "absent: no such file"),
        (["asl-mlp", "--board", "due"], "Unknown board"),
        (["asl-mlp", "--board", "pico", "--target", "avr"], "cannot run --target avr"),
        (["asl-mlp", "--board", "mps2-an386", "--format", "project"], "--format platformio"),
        (["asl-mlp", "--name", "../x"], "--name"),
        (["asl-mlp", "--name", "String"], "--name"),
    ],
)
def test_a_refusal_is_one_message_and_touches_nothing(cnn, capsys, arguments, words):
    Path("cut.tflite").write_bytes(cnn.read_bytes()[:3000])
    for name in ("text.tflite", "text.keras"):
        Path(name).write_text("not a model at all")
    assert command(cnn, "--target", "c", "--out", "out") == 0
    before = tree()
    capsys.readouterr()
    model = zoo_path(arguments[0]) if "__" in arguments[0] else arguments[0]
    assert command(model, *arguments[1:], "--out", "out", "--report", "r.html", "--json") == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("error: ")) == ("", 1)
    assert words in printed.err
    assert tree() == before


def test_the_users_own_files_are_spared(cnn, capsys):
    Path("model.tflite").write_bytes(cnn.read_bytes())
    Path("CMakeLists.txt").write_text("target_link_libraries(app kibinet::model)")
    before = tree()
    assert command("model.tflite", "--target", "tflite", "--out", ".") == 1
    assert command("model.tflite", "--report", "model.tflite") == 1
    assert command("model.tflite", "--format", "cmake", "--out", ".") == 1
    assert tree() == before


def test_assembly_from_an_earlier_target_is_removed(cnn):
    assert command(cnn, "--target", "avr", "--out", "out") == 0
    assert "out/model_kernels.S" in tree()
    assert command(cnn, "--target", "c", "--out", "out") == 0
    assert sorted(tree()) == ["out/model.c", "out/model.h", "out/model_frame.c"]


@pytest.mark.parametrize("kind", ["source", "platformio"])
def test_nothing_stays_of_an_earlier_model_with_another_front_end(kind):
    Path("motion.tflite").write_bytes(shake_model().data)
    Path("picture.tflite").write_bytes(picture_model(Preprocess(4, 4)).data)

    def files_after(folder, *models):
        for model in models:
            assert command(model, "--target", "c", "--format", kind, "--out", folder) == 0
        return {path.relative_to(folder) for path in Path(folder).rglob("*.*")}

    for first, last in permutations(["motion.tflite", "picture.tflite"]):
        assert files_after(f"both-{last}", first, last) == files_after(f"only-{last}", last)


def test_help_imports_nothing_heavy():
    script = "import sys, convert.__main__; print({'numpy', 'cv2', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_report_draws_every_block_and_layer(cnn):
    conversion = convert(Request(cnn, "avr", out=Path("out"), report=Path("docs/report.html")))
    write(conversion)
    page, program = Page(Path("docs/report.html").read_text(encoding="utf-8")), conversion.program
    heights = [int(attributes["height"]) for tag, attributes in page.tags if tag == "rect"]
    assert heights == [block.size for block in program.blocks]
    assert all(f"{layer.cycles:,}" in page.text for layer in program.layers)


def test_hostile_names_stay_text(capsys):
    file = Writer()
    inputs = [file.input((1, 2), 0.1, name=HOSTILE), file.constant([[1, 2], [3, 4]], 0.1), None]
    output = file.tensor((1, 2), 0.1, name=f"net/{HOSTILE.replace('/', '')}/MatMul")
    model = file.finish(file.operator("FULLY_CONNECTED", inputs, output))
    Path("[red]&a'.tflite").write_bytes(
        model.with_card(Card(HOSTILE, head=Values((HOSTILE, "b")))).data
    )
    assert command("[red]&a'.tflite", "--target", "c", "--out", "[b]", "--report", "r.html") == 0

    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert "in [b]" in printed
    page = Page(Path("r.html").read_text(encoding="utf-8"))
    assert HOSTILE in page.text
    assert "script" not in [tag for tag, _ in page.tags]
    files = {path.name: path.read_text(encoding="utf-8") for path in Path("[b]").glob("model*")}
    show = "const char *labels[] = MODEL_LABELS; fputs(labels[0], stdout);\n    return 0;"
    assert run_native(files, main=STREAM.replace("return 0;", show)) == HOSTILE.encode()


def test_hostile_operator_name_cannot_drive_the_terminal(capsys):
    file = Writer()
    output = file.operator("CUSTOM", [file.input([2], 0.1)], file.tensor([2], 0.1, name=HOSTILE))
    file.root.operatorCodes[0].customCode = "\x1b[2J\nevil"
    Path("custom.tflite").write_bytes(file.finish(output).data)
    assert command("custom.tflite") == 1
    assert r"'\x1b[2J\nevil' is not supported" in capsys.readouterr().err
