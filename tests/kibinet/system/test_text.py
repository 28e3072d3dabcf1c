"""Users' names and labels reach the terminal as text, whole."""

import io
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from rich.table import Table

from kibinet.cli import main
from kibinet.errors import GET_TENSORFLOW
from kibinet.model.file import load_model
from kibinet.system.console import Terminal
from tests.support.datasets.shapes import write_tree

ODD = ":smile:[red]\x1b[2J"
SHOWN = r":smile:[red]\x1b"  # a table may cut the rest


def test_a_terminal_keeps_its_own_styles_and_spells_out_the_text_s():
    table, terminal = Table.grid(), Terminal(file=io.StringIO(), force_terminal=True)
    table.add_row(ODD, style="bold")
    terminal.print(table)
    assert ":smile:[red]" in terminal.file.getvalue()
    assert "\x1b[2J" not in terminal.file.getvalue()


@pytest.mark.parametrize("command", ["classify {model} {data}", "evaluate {model} --data {data}"])
def test_labels_are_printed_as_they_are_spelt(command, tmp_path, capsys):
    model = load_model("asl-mlp")
    labels = tuple(f"{ODD}{at}" for at in range(len(model.card.labels)))
    path = tmp_path / "odd.tflite"
    path.write_bytes(model.with_card(model.card.with_head(labels=labels)).data)
    data = write_tree(tmp_path / "data", ["0/1.png", "0/2.png", "0/3.png"]) / "0"
    assert main([word.format(model=path, data=data) for word in command.split()]) == 0
    printed = "".join(capsys.readouterr())
    assert SHOWN in printed
    assert "\x1b" not in printed


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_latin_1_folder_can_be_explored_and_classified(tmp_path, capsys):
    home = tmp_path / os.fsdecode(b"Ann\xe9e")
    names = [f"{label}/{at}.png" for label in (os.fsdecode(b"caf\xe9"), ODD) for at in range(5)]
    write_tree(home / "data", names)
    assert main(["train", "images", "--explore", f"--data={home}/data", f"--out={home}"]) == 0
    assert "café" in (home / "images-data.html").read_text("utf-8")
    assert main(["classify", "asl-mlp", f"{home}/data/{names[0]}", f"--picture={home}/a.png"]) == 0
    printed = "".join(capsys.readouterr())
    assert "Année/data/café/0.png" in printed
    assert SHOWN in printed


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    write_tree(tmp_path, ["猫.png"])
    done = subprocess.run(
        [sys.executable, "-m", "kibinet", "classify", "asl-mlp", tmp_path / "猫.png"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert "猫.png" in done.stdout.decode()


def test_the_hint_for_training_installs_the_train_extra():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert GET_TENSORFLOW.split('"')[1::2] == project["optional-dependencies"]["train"]
