"""Comparing two diagnosed runs."""

import html
import json
import re
from dataclasses import replace
from pathlib import Path

import ir_measures
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from helpers import linear, tangled
from markdown_it import MarkdownIt

import rankshap
from rankshap.datasets import open_source
from rankshap.datasets.collection import Collection
from rankshap.diagnosis.comparison import compare_runs
from rankshap.diagnosis.comparison_records import PairRecord, QueryRecord, RunRecord, record_query
from rankshap.edits.ranked_list import RankedList

DEPTH = 20


@pytest.fixture(scope="module")
def embedded():
    return Collection(open_source({"name": "embedded"}))


def with_clicks(documents):
    """Clicks that know nothing of relevance."""
    return {doc_id: {"text": str(text), "clicks": int(doc_id[1:]) * 37 % 101} for doc_id, text in documents.items()}


def boosted(weight):
    return rankshap.Stack({"bm25": "bm25", "clicks": "field:clicks"}, {"bm25": 1, "clicks": weight})


def recorded(collection, ranker):
    ranker = collection.ready(rankshap.make_ranker(ranker))
    queries = {
        key: record_query(RankedList(collection.queries[key], with_clicks(texts), ranker), collection.qrels[key])
        for key, texts in collection.candidates(collection.queries, DEPTH).items()
    }
    return RunRecord(ranker.describe(), "nDCG@10", queries)


@pytest.fixture(scope="module")
def runs(embedded):
    return recorded(embedded, boosted(0.001)), recorded(embedded, boosted(0.5))


def test_the_change_is_that_of_ir_measures_and_a_paired_t_test(embedded, runs):
    qrels = {key: {doc_id: int(grade) for doc_id, grade in grades.items()} for key, grades in embedded.qrels.items()}

    def measured(run, measure):
        found = measure.iter_calc(qrels, {key: record.scores for key, record in run.queries.items()})
        return np.array([each.value for each in sorted(found)])

    for measure in [ir_measures.nDCG @ 10, ir_measures.AP]:
        before, after = (measured(run, measure) for run in runs)
        found = compare_runs(runs, metric=str(measure))
        assert found.change.effect == pytest.approx(after.mean() - before.mean())
        assert found.change.p_value == pytest.approx(scipy.stats.ttest_1samp(after - before, 0).pvalue)
        assert [each.change for each in found.lost] == pytest.approx(sorted(after - before)[:5])


def test_a_boost_that_was_raised_is_the_weight_that_grew_most_in_every_loser(runs):
    found = compare_runs(runs)
    assert found.signals.loc["clicks", "change"] > 0.5
    for query_id in found.losers:
        weights = found.query(query_id).weights
        assert weights.loc[weights["change"].idxmax(), ["kind", "name"]].tolist() == ["signal", "clicks"]
    assert [each.query_id for each in compare_runs(runs[::-1]).won] == [each.query_id for each in found.lost]


def test_beside_a_stack_a_plain_ranker_has_all_the_weight(embedded, runs):
    signals = compare_runs((recorded(embedded, "bm25"), runs[1])).signals
    assert signals["before"].to_dict() == {"bm25": 1, "clicks": 0}


def test_a_word_that_the_second_ranker_ignores_loses_its_weight(embedded):
    bm25 = embedded.ready(rankshap.make_ranker("bm25"))

    def deaf(pairs):
        return bm25([(query.replace("jaguar", ""), text) for query, text in pairs])

    found = compare_runs((recorded(embedded, bm25), recorded(embedded, deaf)))
    assert "jaguar" in found.lost[0].query
    largest = found.lost[0].weights.iloc[0]
    assert (largest["name"], largest["after"]) == ("jaguar", 0)
    assert found.signals.empty


def test_signal_weights_are_the_shares_of_an_explanation_by_signals():
    query, documents = rankshap.example()
    documents = with_clicks(documents)
    stack = rankshap.Stack({"bm25": "bm25", "other": tangled, "clicks": "field:clicks"})
    values = rankshap.explain(query, documents, stack, by="signals", measure="ndcg@10").attributions
    assert record_query(RankedList(query, documents, stack), {}).signals == pytest.approx(dict(values / values.sum()))


def test_a_record_costs_at_most_24_calls_for_each_signal(embedded):
    texts = embedded.candidates(["1"], DEPTH)["1"]
    stack = rankshap.Stack({"bm25": "bm25"}).then("bm25", 5)
    ranked = RankedList(" ".join(texts.values())[:200], texts, stack)
    record = record_query(ranked, {})
    assert ranked.calls <= DEPTH + 5 + 2 * 24
    assert sum(record.signals.values()) == pytest.approx(1) == sum(record.words.values())


def changed(run, query_id, **fields):
    return replace(run, queries={**run.queries, query_id: replace(run.queries[query_id], **fields)})


def test_runs_that_cannot_be_compared_are_refused(runs):
    first, second = runs
    fewer = replace(second, queries={key: record for key, record in second.queries.items() if key != "3"})
    causes = {
        "first has '3', and second does not": fewer,
        "share no query": replace(second, queries={f"q{key}": record for key, record in second.queries.items()}),
        "second has no judgments": replace(second, queries={"1": replace(second.queries["1"], grades={})}),
        "for query '2', document 'new' has the grade none in first and 1 in second": changed(
            second, "2", grades={**second.queries["2"].grades, "new": 1}
        ),
        "second by RR@10": replace(second, metric="RR@10"),
    }
    for cause, other in causes.items():
        with pytest.raises(rankshap.InputError, match=cause):
            compare_runs((first, other))
    shared = compare_runs((first, fewer), shared_queries=True)
    assert (shared.change.queries, shared.notes) == (9, ["Queries that only one run has are left out: 1."])
    assert compare_runs((first, fewer), query_ids=["1", "2"]).change.queries == 2


def test_other_candidates_are_compared_and_noted(runs):
    first = runs[0]
    best = max(first.queries["1"].scores, key=first.queries["1"].scores.get)
    second = changed(first, "1", scores={key: value for key, value in first.queries["1"].scores.items() if key != best})
    found = compare_runs((first, second))
    assert found.notes == ["The runs differ in the candidates of 1 of the 10 queries."]
    assert found.query(1).documents.loc[best, ["rank_before", "rank_after"]].isna().tolist() == [False, True]


def test_only_a_pair_that_the_other_run_has_right_gives_reasons(runs):
    loser = compare_runs(runs).lost[0]
    fell, rose = loser.decisive.fillna({"grade": 0}).itertuples()
    assert fell.grade > rose.grade and fell.rank_after > fell.rank_before and rose.rank_after < rose.rank_before
    terms = pd.DataFrame({"word": ["against", "sale", "now"], "attribution": [-0.9, 0.2, 0.5]})
    best, *_, worst = loser.documents.sort_values("rank_before").index
    pairs = [PairRecord(best, worst, ["same"]), PairRecord.of(worst, best, terms)]
    second = replace(runs[1], pairs={loser.query_id: pairs})
    assert f"{worst} is now above {best} owing to: now, sale\n" in repr(rankshap.compare(runs[0], second))
    assert f"{worst} was above {best} owing to" in repr(rankshap.compare(second, runs[0]))


def test_a_cue_in_the_documents_is_named_for_the_query_that_it_cost():
    lists = {"1": ("tea", {"good": "fine tea", "poor": "sponsored mugs", "other": "cups"})}
    rankers = linear({"tea": 1}), linear({"tea": 1, "sponsored": 3})
    found = rankshap.compare(*(rankshap.diagnose(lists, ranker, {"1": {"good": 2, "poor": 0}}) for ranker in rankers))
    assert found.lost[0].pair == ("poor", "good", ["sponsored"])


def test_the_settings_that_differ_are_named(runs):
    stacks = [rankshap.Stack({"text": {"type": "bm25", "b": b}}).then("bm25", depth) for b, depth in [(0.4, 5), (1, 9)]]
    found = compare_runs(tuple(replace(runs[0], ranker=stack.describe()) for stack in stacks))
    assert found.settings == {"text.b": (0.4, 1), "depths.reranker": (5, 9)}


def test_a_diagnosis_and_its_folder_compare_alike(cli, tmp_path):
    stacks = {"good": boosted(0.001), "bad": boosted(0.5)}
    lists = {"1": (rankshap.example()[0], with_clicks(rankshap.example()[1]))}
    judgments = {"1": {"p143": 2, "p039": 1, "p132": 0}}
    diagnoses = [rankshap.diagnose(lists, stack, judgments, out_dir=name) for name, stack in stacks.items()]
    live = rankshap.compare(*diagnoses)
    assert live.change.effect == pytest.approx(diagnoses[1].value - diagnoses[0].value) != 0
    assert live.change.sentence("nDCG@10") in cli("compare", "good", "bad/diagnosis.json", "--out-dir", "side")
    assert json.loads((tmp_path / "side" / "comparison.json").read_text())["ci_low"] is None
    assert (tmp_path / "side" / "index.html").exists()
    assert exit_code(cli, "good", "bad", "--out-dir", "good") == 2


def test_the_first_format_opens():
    run = RunRecord.load(Path(__file__).parent / "samples" / "run-v1.json")
    assert run.queries["1"] == QueryRecord(
        "green tea",
        {"a": 2.5, "b": 1.0},
        {"b": 1},
        {"a": "Tea", "b": "Green"},
        {"bm25": 1},
        {"green": 0.25, "tea": 0.75},
    )
    assert run.pairs == {"1": [PairRecord("a", "b", ["tea"])]}


def test_a_saved_run_opens_whole(runs, tmp_path):
    runs[0].save(tmp_path)
    assert RunRecord.load(tmp_path) == runs[0]
    file = tmp_path / "run.json"
    file.write_text(file.read_text().replace('"scores"', '"cores"'))
    with pytest.raises(rankshap.InputError, match="is damaged"):
        RunRecord.load(file)


@pytest.fixture
def folders(runs, tmp_path):
    for name, run in zip(["good", "bad"], runs):
        run.save(tmp_path / name)


def exit_code(cli, *arguments):
    try:
        cli("compare", *arguments)
    except SystemExit as stop:
        return stop.code
    return 0


def test_the_gate_tells_a_drop_from_an_error(cli, folders, runs, tmp_path, capsys):
    drop = -compare_runs(runs).change.effect
    (tmp_path / "baseline.json").write_bytes((tmp_path / "good" / "run.json").read_bytes())
    assert exit_code(cli, "good", "bad") == 0
    assert exit_code(cli, "good", "bad", "--max-drop", drop) == 0
    assert exit_code(cli, "bad", "good", "--max-drop", 0) == 0
    assert exit_code(cli, "good", "good", "--max-drop", 0) == 0
    assert exit_code(cli, "baseline.json", "bad", "--max-drop", drop - 1e-6, "-o", "c.json", "-o", "c.md") == 1
    assert "Failed" in capsys.readouterr().out and "Failed" in (tmp_path / "c.md").read_text()
    written = json.loads((tmp_path / "c.json").read_text())
    assert (written["format_version"], written["passed"], written["effect"]) == (1, False, -drop)
    assert written["lost"][0]["query_id"] == written["by_query"][0]["query_id"]
    rankshap.explain(*rankshap.example(), "bm25", method="random").save("e.json")
    causes = {
        "cannot read missing": ["good", "missing"],
        "has no run.json": ["good", "."],
        "at least 0": ["good", "bad", "--max-drop", "nan"],
        "two of the same kind": ["good", "e.json"],
        "no metric to measure or to gate": ["e.json", "e.json", "--max-drop", 0],
        "unknown judged query '77'": ["good", "bad", "--query-id", 77],
    }
    for cause, arguments in causes.items():
        assert exit_code(cli, *arguments) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script> **b** [a](b)",
        "a | b \\| c\\",
        "`x` `` @team #12 :smile:",
        "one\n\n# two\x1b[2J",
        "$x$ &amp; \ud83d",
    ],
)
def test_users_text_stays_text_in_the_summary(runs, text):
    loser = compare_runs(runs).losers[0]
    second = replace(changed(runs[1], loser, query=text), ranker={"name": text})
    found = rankshap.compare(runs[0], second)
    page = MarkdownIt("commonmark").enable("table").render(found.to_markdown())
    spans = [html.unescape(span) for span in re.findall("<code>(.*?)</code>", page)]
    assert spans.count(" ".join(re.sub("[\x1b\ud83d]", " ", text).split())) == 2
    assert page.count("<td") == 7 * (len(found.lost) + len(found.won))
    assert "\x1b" not in repr(found)
