"""`verify` fails a changed result, and passes that of another seed or another processor."""

import shutil
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from stages import plan_of, tabulate_first_row

from rankshap.benchmark.publishing.published import publish
from rankshap.cli import verify

RUN = {
    "explainers": ["random", "rankshap", "occlusion"],
    "estimator": "permutation",
    "metrics": ["fidelity", "preservation", "prediction", "stability"],
    "queries": 10,
    "depth": 4,
    "budget": 100,
}


def in_float64(pairs):
    def score(query, text):
        words = text.split()
        weights = [zlib.crc32(word.encode()) / 2**32 + 3 * (word in query.split()) for word in words]
        return sum(weights) / (1 + len(words)) ** 0.5

    return [score(*pair) for pair in pairs]


def with_float_noise(pairs):
    return [score * (1 + 1e-6 * np.sin(1e4 * score)) for score in in_float64(pairs)]


def run_in(folder, ranker="in_float64", **config):
    return tabulate_first_row(plan_of(**RUN, rankers=[{"name": "r", "type": f"{__name__}:{ranker}"}], **config), folder)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run_in(tmp_path_factory.mktemp("original"))


@pytest.fixture
def verdict(original, cli, monkeypatch, tmp_path):
    """What the command says of the published original, when the rerun gives the tables in that folder."""
    publish(original, tmp_path / "published", largest_size=0)

    def run(rerun, *options, exits=0):
        shutil.copytree(rerun / "tables", "results/t-verify/tables", dirs_exist_ok=True)
        monkeypatch.setattr(
            verify, "snakemake_command", lambda *_: [sys.executable, "-Sc", f"raise SystemExit({exits})"]
        )
        try:
            return cli("verify", "published", *options)
        except SystemExit as stop:
            return stop.code

    return run


def scores_in(folder):
    return pd.read_csv(folder / "tables" / "per_query.csv")


def changed(original, folder, change):
    shutil.copytree(original / "tables", folder / "tables", dirs_exist_ok=True)
    change(scores_in(original)).to_csv(folder / "tables" / "per_query.csv", index=False)
    return folder


def test_another_seed_passes_and_the_spread_is_that_between_the_two(original, verdict, tmp_path):
    other = run_in(tmp_path / "other", seed=1)
    assert "All 36 means agree within their allowance" in verdict(other)
    assert "differ by more than 0.03" in verdict(other, "--tolerance", 0.03)

    first, second = (scores_in(each).set_index(["explainer", "query_id"])["fidelity"] for each in (original, other))
    expected = ((first - second) ** 2).groupby("explainer").mean() ** 0.5
    measured = pd.read_csv(original / "tables" / "seeds.csv").query("metric == 'fidelity'").set_index("explainer")
    assert expected["random"] > 0.1
    assert measured["root_mean_square"].to_dict() == pytest.approx(expected.to_dict(), abs=2e-4)


def test_another_processor_passes(verdict, tmp_path):
    assert "All 36 means agree" in verdict(run_in(tmp_path / "noisy", "with_float_noise"))


def test_a_changed_result_fails(original, verdict, tmp_path):
    def shifted(scores):
        return scores.assign(fidelity=scores["fidelity"] + 0.01 * (scores["explainer"] == "rankshap"))

    def broken(scores):
        return scores.replace({"explainer": {"rankshap": "random", "random": "rankshap"}})

    assert "the largest difference is 0.0000" in verdict(original)
    assert verdict(changed(original, tmp_path, shifted)) == "1 of 36 means differ by more than their allowance."
    assert "1 of 36" in verdict(
        changed(original, tmp_path, lambda scores: shifted(scores).groupby("explainer").head(5))
    )
    assert "the largest difference is 0.0100" in verdict(changed(original, tmp_path, shifted), "--tolerance", 0.02)
    assert "differ by more than their allowance" in verdict(changed(original, tmp_path, broken))


def test_a_rerun_cannot_widen_its_allowance_by_being_noisy(original, verdict, tmp_path):
    def noisy(scores):
        return scores.assign(fidelity=scores["fidelity"] + 3 + np.resize([-9, 9], len(scores)))

    assert "3 of 36 means differ" in verdict(changed(original, tmp_path, noisy))


def test_a_run_with_one_seed_passes_another_and_fails_a_shift(original, verdict, tmp_path):
    (tmp_path / "published" / "tables" / "seeds.csv").unlink()
    assert "All 36 means agree" in verdict(run_in(tmp_path / "other", seed=1))
    assert "3 of 36 means differ" in verdict(
        changed(original, tmp_path, lambda t: t.eval("fidelity = fidelity + 0.01"))
    )


def test_a_run_that_shows_no_spread_gets_the_fixed_allowance(verdict, tmp_path):
    original = run_in(tmp_path / "one", only={"queries": 1})
    publish(original, tmp_path / "published", largest_size=0)
    (tmp_path / "published" / "tables" / "seeds.csv").unlink()
    for shift, outcome in [(0.02, "36 means have no measured spread"), (0.04, "3 of 36 means differ")]:
        assert outcome in verdict(
            changed(original, tmp_path, lambda scores, by=shift: scores.eval(f"fidelity = fidelity + {by}"))
        )


def test_a_rerun_that_cannot_be_compared_is_refused(original, verdict, tmp_path):
    assert "no score for published ones" in verdict(changed(original, tmp_path, lambda t: t.drop(columns="fidelity")))
    assert "scores that were not published" in verdict(changed(original, tmp_path, lambda t: t.assign(deletion=1.0)))
    assert "the rerun failed" in verdict(original, exits=1)
    assert "no row of the grid matches" in verdict(original, "--sizes", 7)
    assert "unknown ranker" in verdict(original, "--rankers", "bm52")
    (tmp_path / "published" / "provenance.json").unlink()
    assert "is no published run" in verdict(original)
