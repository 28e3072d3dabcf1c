"""The regression check, and the command that writes the docs' figures."""

from dataclasses import replace

import pytest

from bench.__main__ import main
from bench.measure import Figures
from bench.report import pages
from bench.results import Results, check, regressions
from bench.suite import KIBINET, OWN, PUBLISHED, SHIPPED, Case, find_models
from kibinet.system.command import run
from tests.support.shared import shared

REFRESH = "If that is meant, run: python -m bench --update --models DIR"


@pytest.mark.parametrize("name", [*OWN, *PUBLISHED, *SHIPPED])
def test_nothing_grew_by_more_than_two_percent(name):
    folders = [shared("models/zoo")] if name in PUBLISHED else []
    assert not check(name, find_models(folders)[name]), REFRESH


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"count": 1020, "ram": 50}, None),
        ({"count": 1021}, "count grew from 1,000 to 1,021"),
        ({"count": 900, "ram": 103}, "RAM grew from 100 to 103"),
        ({"count": 900, "misses": 121}, "count grew from 1,000 to 1,021"),
        ({"arena": 62}, "least arena grew"),
        ({"estimate": 840}, "estimates 840"),
        (None, "no longer fits"),
    ],
)
def test_what_counts_as_a_regression(change, complaint):
    case = Case("cnn", "M4", KIBINET)
    before = Figures("cortex-m4", 500, 1000, 2000, 100, 60, exact=True, estimate=1000)
    now = change and replace(before, **change)
    found = regressions(case, now, Results({case: before}))
    assert [complaint in line for line in found] == [True] * bool(complaint)
    assert regressions(case, now, Results())


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("KWS / M0+ / kibinet", 14_500_000),
        ("ResNet-8 / M0+ / kibinet", 46_000_000),
        ("VWW / M0+ / kibinet", 21_500_000),
        ("person_detect / M0+ / kibinet", 40_000_000),
        ("person_detect / M0+ / kibinet, `--cores 2`", 0.230 * 125e6),
        ("person_detect / RV32 / kibinet", 0.180 * 160e6),
    ],
)
def test_an_update_cannot_commit_a_slow_figure_unnoticed(name, most):
    assert Results.committed().figures[Case(*name.split(" / "))].elapsed <= most


def test_the_readme_and_the_docs_show_the_committed_figures():
    for path, text in pages.pages(Results.committed()).items():
        assert (pages.ROOT / path).read_text("utf-8") == text, f"{path}: {REFRESH}"
    assert len(pages.UNO_TIME.findall(text)) >= 3


def test_the_tables_hold_the_peers_and_mark_what_is_recorded(capsys):
    pytest.importorskip("bakenn")
    assert run(main, ["--only", "cnn", "KWS", "--on", "AVR", "M4"]) == 0
    out, err = capsys.readouterr()
    for expected in ("portable C", "| bakenn 1.0.0  ", "CMSIS-NN 99f736a (recorded)", " 1,968 |"):
        assert expected in out
    assert all("(recorded)" in line for line in out.splitlines() if "not exact" in line)
    assert "kws_ref_model.tflite" in err and "github.com/mlcommons/tiny" in err


def test_an_update_renews_what_it_measures_and_keeps_the_rest(monkeypatch, tmp_path):
    stale, renewed = Results.committed(), Case("mlp", "M3", KIBINET)
    stale.figures[renewed] = replace(stale.figures[renewed], count=1)
    for path, text in pages.pages(stale).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text, "utf-8")
    monkeypatch.setattr("bench.results.COMMITTED", tmp_path / "bench/figures.json")
    monkeypatch.setattr("bench.report.pages.ROOT", tmp_path)
    monkeypatch.setattr("bench.__main__.ROOT", tmp_path)
    assert run(main, ["--update", "--only", "mlp", "--on", "M3"]) == 0
    after = Results.committed().figures
    assert f" {after[renewed].count:,} |" in (tmp_path / "docs/benchmarks.md").read_text("utf-8")
    assert after[renewed].count > 19_572
    assert all(after[case] == stale.figures[case] for case in after if case.model != "mlp")
    assert list(after) == list(stale.figures)
