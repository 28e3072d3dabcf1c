"""What holds for every shipped model, and for those that are meant for an ATmega328P."""

import pytest

from kibinet import api
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model, shipped_names
from train.tasks import TASKS

CYCLES_PER_MS = 16_000


def test_every_task_with_public_data_has_its_model():
    assert set(shipped_names()) == set(TASKS) - {"images", "finder", "detector", "sounds", "motion"}


@pytest.mark.parametrize("name", shipped_names())
def test_a_card_records_a_whole_run_with_its_command_and_data(name):
    record = load_model(name).card.training
    assert record["command"].startswith(f"kibinet train {name} ")
    assert "--steps" not in record["command"]
    assert record["data"]


@pytest.mark.parametrize("name", shipped_names())
def test_a_model_and_its_header_state_the_terms_of_its_data(name, tmp_path):
    terms = load_model(name).card.terms
    assert terms.startswith("Trained on")
    assert ("share-alike" in terms) == (name.startswith(("asl", "hand-")) and name != "asl-mlp")
    api.convert(name, "c", out=tmp_path)
    assert terms.split()[-1] in (tmp_path / "model.h").read_text("utf-8")


@pytest.mark.parametrize("board", ["xplained-mini", "uno", "nano"])
@pytest.mark.parametrize(("name", "most_ms"), [("asl", 250), ("traffic", 450)])
def test_it_fits_with_its_firmware_and_is_exact_and_in_time(name, most_ms, board):
    result = api.check(name, board=board)
    assert result.exact
    assert result.cycles <= most_ms * CYCLES_PER_MS


@pytest.mark.parametrize("name", ["asl", "traffic", "steering"])
def test_a_model_alone_leaves_flash_for_the_user_s_program(name):
    program = api.convert(name, "avr", board="xplained-mini").program
    assert program.flash_bytes <= BOARDS["xplained-mini"].flash - 4096
