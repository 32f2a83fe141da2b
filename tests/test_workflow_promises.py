"""What the workflow promises of budgets, shards, interrupted jobs, exported text and its stored files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import tangled
from stages import explain_first_row, plan_of, run_stage, tabulate_first_row

from rankshap.benchmark import experiments, fingerprints, lists
from rankshap.benchmark.explaining import store_memories
from rankshap.benchmark.publishing.published import publish
from rankshap.benchmark.requests import requests_of
from rankshap.games.memory import Memory
from rankshap.rankers.pairs import PairRanker
from rankshap.results.attribution_files import read_attributions, read_explained
from rankshap.views.typeset import Cell, Table, as_latex

PUBLISHED = Path(__file__).parents[1] / "results" / "published"


class CostlyPairs(PairRanker):
    name = "costly"

    def score_encoded(self, inputs, rounded):
        return tangled(inputs)


def test_a_rankers_entry_overrides_the_budget_and_the_queries():
    own = {"name": "own", "type": "bm25", "budget": 30, "queries": 1, "other_budgets": [10]}
    plan = plan_of(rankers=[{"name": "bm25", "type": "bm25"}, own])
    settings = [plan.explain_settings(row, "rankshap") for row in plan.grid.rows.values()]
    assert [(each["budget"], each["queries"]) for each in settings] == [(200, 2), (30, 1), (10, 1)]


def test_stored_unmasked_scores_are_charged_to_each_explainer(tmp_path):
    plan = plan_of(rankers=[{"name": "r", "type": f"{__name__}:CostlyPairs"}], explainers=["random", "exs"], budget=20)
    calls = {name: read_attributions(path)["ranker_calls"] for name, path in explain_first_row(plan, tmp_path).items()}
    assert json.loads((tmp_path / "lists.json").read_text())["scores_are_final"]
    assert (calls["random"] == 4).all() and calls["exs"].between(0.8 * 20 * 4, 20 * 4).all()


def test_explainers_that_share_scores_do_not_call_the_ranker_again(tmp_path, monkeypatch):
    def run(stage, *arguments, **outputs):
        if stage == "explain":
            monkeypatch.setattr(CostlyPairs, "score_encoded", lambda *_: pytest.fail("the ranker was called"))
        run_stage(stage, *arguments, **outputs)

    plan = plan_of(rankers=[{"name": "r", "type": f"{__name__}:CostlyPairs"}], explainers=["exs"], budget=20)
    assert read_attributions(explain_first_row(plan, tmp_path, run)["exs"])["attribution"].any()


def test_a_paid_rankers_cap_covers_the_metrics_masks():
    paid = {"name": "paid", "type": "endpoint", "options": {"url": "http://127.0.0.1:9/rerank"}}
    plan = plan_of(rankers=[paid], explainers=["random"], metrics=["prediction"], queries=2)
    assert requests_of(plan, "paid").if_listwise >= 2 * 300


def test_a_smaller_draw_is_the_start_of_a_larger_whatever_the_files_order():
    ids = [str(number) for number in range(30)]
    assert lists.drawn(ids, 0) == lists.drawn(reversed(ids), 0) != lists.drawn(ids, 1)
    assert lists.drawn(ids[:20], 0) == [each for each in lists.drawn(ids, 0) if each in ids[:20]]


def test_shards_hold_each_query_once_and_all_are_published(tmp_path):
    whole = tabulate_first_row(plan_of(explainers=["random"], queries=3), tmp_path / "run")
    plan = plan_of(explainers=["random"], queries=3, shard_size=2)
    settings = plan.explain_settings(plan.rows["embedded", "bm25", 4], "random")
    shards = [whole / "attributions" / "embedded" / "bm25" / "top4" / f"random.{shard}.parquet" for shard in (0, 1)]
    for shard, path in enumerate(shards):
        run_stage("explain", settings | {"shard": shard}, {"lists": whole / "work" / "lists.json"}, result=path)
    expected = read_explained(whole / "work" / "random.parquet")
    assert sorted(key for path in shards for key in read_explained(path)) == sorted(expected)

    publish(whole, tmp_path / "published", largest_size=4)
    (compact,) = (tmp_path / "published").rglob("*.parquet")
    kept = read_explained(compact)
    for key, each in expected.items():
        np.testing.assert_allclose(kept[key].values, each.values, rtol=1e-6)


def test_an_interrupted_job_leaves_no_file_of_shared_scores(tmp_path):
    def interrupted():
        yield Memory()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store_memories(tmp_path / "scores.npz", interrupted())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("file", ["report.css", "glossary.yaml", "fidelity.csv"])
def test_the_report_reruns_when_a_packaged_file_changes(monkeypatch, file):
    symbols = fingerprints.code_of_job("report", {})
    before = fingerprints._digest.__wrapped__(symbols)
    read_bytes = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read_bytes(path) + b" " * (path.name == file))
    assert fingerprints._digest.__wrapped__(symbols) != before


def test_every_part_of_a_latex_table_stays_text():
    text = r"50% & $x_1$ \input{#~^<>|}"
    latex = as_latex([Table(text, text, text, [(text, text)], [(text, [Cell("0.5")])])])
    command = r"\textbackslash{}input\{\#\textasciitilde{}\textasciicircum{}\textless{}\textgreater{}\textbar{}\}"
    assert latex.count(rf"50\% \& \$x\_1\$ {command}") == 6


def test_an_experiments_table_holds_no_formula(tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "_function", lambda name: lambda job: pd.DataFrame({"query_id": ["=1+1"]}))
    run_stage("experiment", {"experiment": "grem", "options": {}}, {}, table=tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().split() == ["query_id", "'=1+1"]


def test_published_attributions_open():
    explained = read_explained(min(PUBLISHED.rglob("rankshap.parquet")))
    assert explained and all(len(each.values) and each.facts["ranker_calls"] > 0 for each in explained.values())
