"""The models draw what the papers describe, and the command never loses a file."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import FIXTURES
from polars.testing import assert_frame_equal
from scipy import stats

import relstore
from relstore import simulate

SMALL = {"parties": [], "ring": [], "documents": ["--classes=3", "--members=15", "--words=20"]}


def votes(**options):
    draw = simulate.parties(issues=2000, **options)
    return draw.ties["value"].to_numpy().reshape(40, -1), draw.truth


def test_parties_oppose_each_other_but_for_noise_and_absence():
    lines, truth = votes(noise=0)
    assert np.array_equal(lines, np.outer(np.where(truth["party"] == "Red", 1, -1), lines[0]))
    cast = votes(noise=0.3, missing=0.7)[0]
    assert np.mean(cast == 0) == pytest.approx(0.7, abs=0.01)
    assert np.mean((cast != lines)[cast != 0]) == pytest.approx(0.3, abs=0.01)


def test_members_follow_the_party_as_often_as_their_loyalty_says():
    cast, truth = votes(noise=0, loyalty=0.7)
    assert 0.7 <= truth["loyalty"].min() < 0.75 and truth["loyalty"].max() > 0.95
    assert np.mean(cast == votes(noise=0)[0], axis=1) == pytest.approx(truth["loyalty"].to_numpy(), abs=0.04)


def test_the_ring_has_about_seven_ties_each_and_no_ends():
    draws = [simulate.ring(seed=seed) for seed in range(20)]
    ends = pl.concat(draw.ties for draw in draws).select(pl.all().str.slice(5).cast(int)).to_numpy()
    assert 2 * len(ends) / 2000 == pytest.approx(7, abs=0.4)
    by_gap = np.bincount(ends[:, 1] - ends[:, 0], minlength=100) / (20 * (100 - np.arange(100)))
    assert by_gap[0] == 0 and by_gap[95:].mean() > 0.2 and by_gap[45:55].mean() < 0.01


def test_clean_documents_are_blocks():
    draw = simulate.documents(classes=2, members=2, words=1, content_noise=0, link_noise=0)
    assert draw.ties["setting"].to_list() == ["Word 1", "Word 1", "Word 2", "Word 2"]
    assert draw.links.rows() == [("Document 1", "Document 2"), ("Document 3", "Document 4")]
    assert draw.labels["class"].to_list() == [1, 1, 2, 2]


def test_flips_follow_the_sine_and_leave_the_links_to_their_own_noise():
    draw = simulate.documents(content_noise=0.6, link_noise=0.2)
    rows, columns = draw.ties.select(pl.all().str.tail(4).cast(int) - 1).to_numpy().T
    content, classes = np.zeros((1000, 1000), bool), np.arange(1000) // 100
    content[rows, columns] = True
    flips = (content != (classes[:, None] == classes)).sum(axis=1)
    assert stats.kstest(flips, lambda count: (1 - np.cos(np.pi * count / 600)) / 2).pvalue > 0.01
    source, target = draw.links.select((pl.all().str.tail(4).cast(int) - 1) // 100).to_numpy().T
    assert np.sum(source == target) / 49_500 == pytest.approx(0.9, abs=0.01)
    assert np.sum(source != target) / 450_000 == pytest.approx(0.1, abs=0.01)
    assert_frame_equal(simulate.documents(content_noise=0.6, link_noise=0).ties, draw.ties)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("kind", SMALL)
def test_the_next_steps_that_it_prints_work(kind, suffix, cli):
    said = cli("simulate", kind, f"my draw.{suffix}", *SMALL[kind]).stderr
    for step in said.split("Next:\n")[1].splitlines():
        outcome = cli(*shlex.split(step)[1:])
    assert float(outcome.stdout.split()[-1]) > 0.6  # the share of neighbours with the same label


@pytest.mark.parametrize("kind", SMALL)
def test_the_seed_fixes_the_draw(kind, cli):
    for name, seed in ("a1", "b1", "c2"):
        cli("simulate", kind, f"{name}.csv", "--seed", seed, *SMALL[kind])
    assert Path("a.csv").read_text() == Path("b.csv").read_text() != Path("c.csv").read_text()


@pytest.mark.parametrize("taken", ["a.csv", "a_classes.csv", "a_links.csv"])
def test_no_file_is_overwritten_unasked(taken, cli):
    Path(taken).write_text("mine")
    said = cli("simulate", "documents", "a.csv", *SMALL["documents"], code=1).stderr
    assert taken in said and "--replace" in said
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(taken, "mine")]
    cli("simulate", "documents", "a.csv", "--replace", *SMALL["documents"])
    assert pl.read_csv(taken).height >= 45


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("parties a.txt", 2, ".parquet or .csv"),
        ("parties a.csv --noise 35", 2, "--noise is 35.0, but must be between 0 and 1"),
        ("documents a.csv --link-noise nan", 2, "--link-noise is nan"),
        ("parties a.csv --members 0", 2, "--members is 0"),
        ("ring a.csv --seed -1", 2, "--seed is -1"),
        ("ring a.csv --chance 0", 2, "no ties"),
        ("ring a.csv --nodes 100000000", 1, "memory"),
        ("ring nowhere/a.csv", 1, "Could not write"),
    ],
)
def test_bad_options_write_nothing(arguments, code, message, cli):
    assert message in cli("simulate", *arguments.split(), code=code).stderr
    assert not list(Path().iterdir())


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "relstore", "simulate", "ring", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Example" in done.stdout and "click" in imported
    assert not imported & {"numpy", "polars", "duckdb", "scipy"}


def test_the_votes_fixture_holds_two_parties():
    result = relstore.solve(pl.read_parquet(FIXTURES / "votes.parquet"))
    assert result.evaluate(pl.read_csv(FIXTURES / "votes_parties.csv"))["adjusted_rand"][0] == 1
