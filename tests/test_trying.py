"""An edit tried on a whole run."""

import ir_measures
import numpy as np
import pandas as pd
import pytest
import scipy.stats

import rankshap
from rankshap.datasets import open_source
from rankshap.datasets.collection import Collection
from rankshap.diagnosis.trying import try_on_run
from rankshap.edits.edit import Edit
from rankshap.edits.ranked_list import RankedList
from rankshap.evaluation.judged import Metric, paired_change


@pytest.fixture(scope="module")
def embedded():
    return Collection(open_source({"name": "embedded"}))


def test_the_change_is_that_of_ranking_the_edited_run_afresh(embedded):
    bm25 = embedded.ready(rankshap.make_ranker("bm25"))
    candidates = embedded.candidates(embedded.queries, 30)
    qrels = {key: {doc_id: int(grade) for doc_id, grade in grades.items()} for key, grades in embedded.qrels.items()}

    def ndcg(change):
        run = {
            key: dict(zip(texts, bm25([(embedded.queries[key], change(text)) for text in texts.values()]).tolist()))
            for key, texts in candidates.items()
        }
        found = {each.query_id: each.value for each in (ir_measures.nDCG @ 10).iter_calc(qrels, run)}
        return np.array([found[key] for key in candidates])

    lists = {key: RankedList(embedded.queries[key], texts, bm25) for key, texts in candidates.items()}
    trial = try_on_run(Edit.of_text("shorten", lambda text: text[:150]), lists, embedded.qrels)
    before, after = ndcg(str), ndcg(lambda text: text[:150])
    assert trial.by_query["change"].to_numpy() == pytest.approx(after - before)
    margin = scipy.stats.t.ppf(0.975, 9) * (after - before).std(ddof=1) / 10**0.5
    effect = after.mean() - before.mean()
    assert effect != 0
    assert trial.change[:5] == pytest.approx((before.mean(), after.mean(), effect, effect - margin, effect + margin))
    assert trial.calls == sum(len(text) > 150 for texts in candidates.values() for text in texts.values())


def test_movement_needs_no_judgments():
    lists = {"1": RankedList("tea", ["tea tea", "tea and spam", "milk", "coffee"], "bm25")}
    trial = try_on_run(Edit.of_text("unspam", lambda text: text.replace("and spam", "tea tea")), lists)
    assert trial.change is None
    assert trial.by_query.loc["1", ["edited", "moved"]].tolist() == [1, 1]
    assert "move up by 1.0 places" in repr(trial)


@pytest.mark.parametrize("name", ["nDCG@10", "RR@10", "RR", "P@1", "Judged@1"])
def test_close_scores_do_not_tie_and_ties_go_as_in_trec_eval(name):
    values = Metric(name).by_query(
        {"close": {"a": 1e6 + 0.001, "b": 1e6}, "tied": {"a": 1, "b": 1}, "unjudged": {"a": 1}},
        {"close": {"a": 1}, "tied": {"b": 1}, "not run": {"a": 1}},
    )
    assert values.to_dict() == {"close": 1, "tied": 1}


@pytest.mark.parametrize("name", ["ndcg at 10", "nDCG@x", "nDCG(size=3)", "P", "P@0", "", "__import__('os')"])
def test_an_unknown_metric_is_refused(name):
    with pytest.raises(rankshap.InputError, match="such as nDCG@10"):
        Metric(name)


def test_a_metric_may_be_named_in_any_case():
    assert [Metric(name).name for name in ["ndcg@5", "mrr@10", "map", "p(rel=2)@3"]] == [
        "nDCG@5",
        "RR@10",
        "AP",
        "P(rel=2)@3",
    ]


def test_changes_without_any_spread():
    assert paired_change([0.5, 0.2], [0.5, 0.2])[2:6] == (0, 0, 0, 1)
    assert paired_change([0, 0, 0], [1, 1, 1]).p_value == scipy.stats.binomtest(3, 3).pvalue
    assert "on one query" in paired_change([0], [1]).sentence("RR")


def test_the_library_tries_an_edit_on_the_users_own_lists():
    lists = {number: ("tea", {"good": "tea leaves", "spam": "tea tea. Buy now!"}) for number in range(3)}
    judgments = dict.fromkeys(lists, {"good": 1})
    trial = rankshap.try_edit(lists, "bm25", rankshap.Edit.drop("tea buy now"), judgments, metric="RR")
    assert (trial.change.before, trial.change.after, trial.calls) == (0.5, 0.5, 3)
    trial = rankshap.try_edit(lists, "bm25", rankshap.Edit.cut(r"tea tea\."), judgments, metric="RR")
    assert (trial.change.before, trial.change.after, trial.calls) == (0.5, 1, 3)
    with pytest.raises(rankshap.InputError, match="changes no query and no document"):
        rankshap.try_edit(lists, "bm25", rankshap.Edit.drop("cofee"), judgments)


def test_the_command_makes_its_edits_in_the_order_given(cli, tmp_path):
    (tmp_path / "own_edits.py").write_text("def shorten(text):\n    return text[:90]\n")
    edit = Edit.prefix("how ", "queries") + Edit.drop("how", "why", where="queries")
    expected = rankshap.try_edit("embedded", "bm25", edit + Edit.of_text("", lambda text: text[:90]), depth=20)
    run = "try --dataset embedded --ranker bm25 --depth 20".split()
    edits = ["--query-prefix", "how ", "--query-drop", "how", "why", "--edit", "own_edits:shorten"]
    assert expected.change.sentence("nDCG@10") in cli(*run, *edits, "-o", "q.csv")
    assert pd.read_csv("q.csv")["change"].tolist() == pytest.approx(expected.by_query["change"].tolist())
    for cause, odd in {"name an edit": [], "no regular expression": ["--cut", "("]}.items():
        with pytest.raises(SystemExit, match=cause):
            cli(*run, *odd)
