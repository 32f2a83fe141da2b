"""The plan and the stages, without Snakemake."""

import importlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from mock_service import running
from stages import SMALL, evaluate_first_row, explain_first_row, plan_of, run_stage, tabulate_first_row

import rankshap
from rankshap import InputError
from rankshap.benchmark.experiments import checked_experiments
from rankshap.benchmark.report.outline import Report
from rankshap.benchmark.report.results import Results
from rankshap.benchmark.report.writing import as_page
from rankshap.benchmark.requests import check_request_caps, requests_of
from rankshap.datasets.embedded import FOLDER
from rankshap.evaluation.metrics import Trial, evaluate
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.games.build import Rules, best_of, list_game, whole_list
from rankshap.results.attribution_files import read_attributions, read_explained

SHOP = """
import numpy as np
from rankshap.datasets.source import Source
from rankshap.datasets.trec import Hit
from rankshap.features.given import read_documents

rng = np.random.default_rng(0)
WORDS = "kettle steel red cheap tea pot glass large small cup lid blue boils water fast".split()
PRODUCTS = {
    f"p{number}": {"title": " ".join(rng.choice(WORDS, 2)), "body": " ".join(rng.choice(WORDS, 5)), "clicks": clicks}
    for number, clicks in enumerate(rng.permutation(9).tolist())
}

class Shop(Source):
    def queries(self):
        return {"q": "red kettle"}

    def iter_documents(self):
        return ((document.id, document) for document in read_documents(PRODUCTS))

    def run(self):
        return {"q": [Hit(doc_id, -at) for at, doc_id in enumerate(PRODUCTS)]}

def spendthrift(game, settings):
    masks = np.random.default_rng(0).random((50 * settings.budget, game.instance.n_features)) < 0.5
    return masks.T @ game.payoffs(masks)[:, 0]

def overlap(pairs):
    return [len(set(query.split()) & set(text.split())) + len(text) / 100 for query, text in pairs]

def by_title(query, documents):
    hits = [len(set(query.split()) & set(each.fields["title"].split())) for each in documents]
    longest = max(map(len, documents)) or 1
    return [hit + each.fields["clicks"] / 9 + len(each) / longest for hit, each in zip(hits, documents)]
"""
STACK = {
    "signals": {"bm25": "bm25", "words": "shop:overlap", "clicks": "field:clicks"},
    "combine": "rrf",
    "then": [{"type": "shop:by_title", "depth": 3}],
}
SHOP_ENTRY = {"name": "shop", "loader": "shop:Shop"}
NEURAL = {"name": "bert", "type": "cross-encoder", "model": "some/model"}
PAID = {"name": "paid", "type": "endpoint", "options": {"url": "http://127.0.0.1:9/rerank"}}
BM25 = {"name": "bm25", "type": "bm25"}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "stack.yaml").write_text(yaml.safe_dump(STACK, sort_keys=False))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("shop")


@pytest.mark.parametrize(
    "entry, in_library",
    [
        ({"type": "stack", "model": "stack.yaml"}, "stack.yaml"),
        ({"type": "stack", **STACK}, "stack.yaml"),
        ({"type": "shop:by_title"}, "shop:by_title"),
    ],
)
def test_stacks_and_list_rankers_give_the_librarys_values(shop, tmp_path, entry, in_library):
    plan = plan_of(datasets=[SHOP_ENTRY], rankers=[{"name": "r", **entry}], explainers=["rankshap", "exs"], budget=60)
    for method, path in explain_first_row(plan, tmp_path).items():
        expected = rankshap.explain("red kettle", shop.PRODUCTS, in_library, method, budget=60, size=4)
        stored = read_attributions(path).set_index("term")
        assert expected.attributions.abs().max() > 0.01
        np.testing.assert_allclose(stored["attribution"][expected.attributions.index], expected.attributions, atol=1e-9)
        assert stored["ranker_calls"].iloc[0] == expected.ranker_calls


def test_stored_files_give_the_scores_of_a_live_explanation_and_masks_are_scored_once(shop, tmp_path, monkeypatch):
    metrics = ["prediction", "prediction_order", "preservation_area", "stability"]
    rankers = [{"name": "r", "type": "shop:by_title"}]
    plan = plan_of(datasets=[SHOP_ENTRY], rankers=rankers, explainers=["exs", "occlusion"], metrics=metrics, budget=60)
    files = explain_first_row(plan, tmp_path)
    calls = []
    by_title = shop.by_title
    monkeypatch.setattr(shop, "by_title", lambda query, documents: calls.append(1) or by_title(query, documents))
    scores = evaluate_first_row(plan, tmp_path, files)
    assert 200 < len(calls) <= 300 + 2 * 2 * 10 + 3  # masks; explainers, seeds and points; unmasked

    ranker = rankshap.make_ranker(by_title)
    listed = whole_list("red kettle", dict(shop.Shop().iter_documents()))
    shown = best_of(listed, ranker.rank(listed.query, listed.candidates), 4)
    for name, row in scores.iterrows():
        game = list_game(shown, ranker, Rules())
        first, second = (attribute(list_game(shown, ranker, Rules()), name, Settings(60, seed)) for seed in (0, 1))
        trial = Trial(game, first.values, 0, second.values, first.by_document, first.intercepts)
        assert row[metrics].to_dict() == pytest.approx({key: evaluate(trial, metrics)[key] for key in metrics})


def test_attributions_of_other_features_are_refused(tmp_path):
    files = explain_first_row(plan_of(), tmp_path)
    with pytest.raises(InputError, match="not of the features that query"):
        evaluate_first_row(plan_of(sizes=[5]), tmp_path, files)


def test_lists_that_differ_from_the_published_are_refused(tmp_path):
    plan = plan_of()
    explain_first_row(plan, tmp_path)
    settings = {"dataset": {"name": "embedded"}, "queries": 2, "sizes": [4]}
    inputs = {"candidates": tmp_path / "found", "published": tmp_path / "run"}
    outputs = {name: tmp_path / f"other-{name}" for name in ("lists", "quality", "trec")}
    run_stage("rerank", settings | {"ranker": BM25}, inputs, **outputs)
    with pytest.raises(InputError, match="the top 4 of 'bm25' for query .* is not that of"):
        run_stage("rerank", settings | {"ranker": BM25 | {"options": {"k1": 0, "b": 0}}}, inputs, **outputs)


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_an_attribution_file_opens(version):
    explained = read_explained(Path(__file__).parent / "samples" / f"attributions-v{version}.parquet")
    first = next(iter(explained.values()))
    assert np.abs(first.values).sum() > 0 and (first.by_document is None) == (version == 1)


@pytest.mark.parametrize(
    "file, content, cause",
    [
        ("run.txt", "1 Q0 p001 1\n", "run.txt: expected .query Q0"),
        ("qrels.txt", "1.0 0 p001 1\n", "compare '1.0' with '1'"),
        ("qrels.txt", "1 0 P001 1\n", "share no document id: compare 'P001' with 'p001'"),
    ],
)
def test_a_bad_file_gets_its_message(tmp_path, file, content, cause):
    shutil.copytree(FOLDER, tmp_path / "data")
    (tmp_path / "data" / file).write_text(content)
    with pytest.raises(InputError, match=cause):
        explain_first_row(plan_of(datasets=[{"name": "d", "path": str(tmp_path / "data")}]), tmp_path)


def test_a_datasets_columns_reach_the_ranker_as_fields(tmp_path):
    (tmp_path / "queries.tsv").write_text("q\tkettle\n")
    (tmp_path / "docs.csv").write_text("sku,name,colour,clicks\na,kettle,red,1\nb,big kettle,blue,9\n")
    dataset = {"name": "d", "path": str(tmp_path), "id_column": "sku", "text_columns": ["name"]}
    stack = {"name": "s", "type": "stack", "signals": {"b": "bm25", "c": "field:clicks"}, "combine": {"b": 1, "c": 1}}
    files = explain_first_row(plan_of(datasets=[dataset], rankers=[stack]), tmp_path)
    assert set(read_attributions(files["rankshap"])["word"]) == {"kettle", "big"}
    assert (tmp_path / "run").read_text().split()[2] == "b"


@pytest.mark.parametrize("pointwise", [{"pointwise": True}, {}])
def test_a_paid_ranker_gets_no_more_requests_than_were_counted(tmp_path, monkeypatch, cli, pointwise):
    with running(monkeypatch, tmp_path / "cache") as service:
        paid = {"name": "paid", "type": "endpoint", "options": {"url": service.url, "store": False, **pointwise}}
        config = {"explainers": ["exs", "occlusion", "random"], "metrics": ["preservation"], "budget": 12, "queries": 1}
        plan = plan_of(rankers=[paid], **config)
        counted = requests_of(plan, "paid")
        (tmp_path / "c.yaml").write_text(json.dumps(SMALL | config | {"rankers": [paid]}))
        printed = cli("cost", "--configfile", "c.yaml")
        assert f"at most {counted.most:,} requests" in printed and "hours if" not in printed
        check_request_caps(plan_of(rankers=[paid | {"max_requests": counted.if_listwise}], **config))
        with pytest.raises(InputError, match=f"Allow them with `max_requests: {counted.if_listwise}`"):
            check_request_caps(plan_of(rankers=[paid | {"max_requests": counted.if_listwise - 1}], **config))
        assert not service.requests
        evaluate_first_row(plan, tmp_path, explain_first_row(plan, tmp_path))
        assert counted.most / 10 < service.take_count() <= counted.most


def test_a_plug_in_over_its_budget_fails_its_job_and_writes_nothing(shop, tmp_path, cli):
    def as_a_command(stage, settings, inputs, **outputs):
        files = {"inputs": inputs, "outputs": outputs}
        paths = {side: {name: [str(path)] for name, path in named.items()} for side, named in files.items()}
        cli("stage", stage, json.dumps(settings), json.dumps(paths))

    with pytest.raises(SystemExit, match="'shop:spendthrift' went over its budget of 200"):
        explain_first_row(plan_of(explainers=["shop:spendthrift"]), tmp_path, as_a_command)
    assert not list(tmp_path.glob("*.parquet"))


def test_awkward_ids_texts_and_short_lists_reach_the_tables(tmp_path):
    (tmp_path / "docs.tsv").write_text("0001\t=1+1 $x_1$ cat\nNA\t\n1e5\tcat cat 東京\nnull\tcat cat 東京\n")
    (tmp_path / "queries.tsv").write_text("NA\t50% & $x_1$ cat'; `x`\n007\tcat\n=A1\t$x_1$ cat $\n")
    hits = {"NA": ["0001", "NA", "1e5", "null"], "007": ["0001"], "=A1": ["0001", "1e5"]}
    (tmp_path / "run.txt").write_text("".join(f"{query} Q0 {hit} 0 1 t\n" for query in hits for hit in hits[query]))
    plan = plan_of(
        datasets=[{"name": "a_b", "path": str(tmp_path)}], queries=3, seed=1, metrics=["fidelity", "stability"]
    )
    out = tabulate_first_row(plan, tmp_path / "out")
    scores = pd.read_csv(out / "tables" / "per_query.csv", dtype=str, keep_default_na=False)
    assert set(scores["query_id"]) == {"NA", "007", "'=A1"}
    assert r"a\_b" in (out / "tables" / "fidelity.tex").read_text()
    assert "2 with fewer documents" in (out / "tables" / "fidelity.md").read_text()
    tables = {
        name: out / "tables" / f"{table}.csv" for name, table in [("summary", "fidelity"), ("budgets", "budgets")]
    }
    shown = {"lists": out / "work" / "lists.json", "attributions": out / "work" / "rankshap.parquet"}
    run_stage("plot", {}, tables | shown | {"config": out / "config.yaml"}, result=out / "figures")
    assert (out / "figures" / "attributions.png").exists()


def test_an_explainer_that_turns_out_not_to_suit_is_passed_over_with_the_reason(tmp_path, checkpoints):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(str(checkpoints["encoder"])).save(str(tmp_path / "dense"))
    config = {"rankers": [{"name": "dense", "type": "auto", "model": str(tmp_path / "dense")}], "depth": 4}
    out = tabulate_first_row(plan_of(explainers=["deepshap", "random"], **config), tmp_path / "out")
    assert set(pd.read_csv(out / "tables" / "fidelity.csv")["explainer"]) == {"random"}
    assert "DeepSHAP passes over dense: the explainer &#39;deepshap&#39; needs an encoder" in as_page(
        Report(Results(out))
    )
    with pytest.raises(InputError, match="needs an encoder"):
        explain_first_row(plan_of(explainers=[{"name": "deepshap", "rankers": ["dense"]}], **config), tmp_path)


def test_an_explainer_runs_on_the_rankers_that_it_suits_or_names():
    explainers = ["rankshap", "deepshap", {"name": "exs", "rankers": ["bm25"]}]
    plan = plan_of(rankers=[BM25, NEURAL], explainers=explainers)
    assert plan.explainers_of("bm25") == ["rankshap", "exs"]
    assert plan.explainers_of("bert") == ["rankshap", "deepshap"]


@pytest.mark.parametrize(
    "config, cause",
    [
        ({"explainers": ["rankshap", "deepshap"]}, "'deepshap' suits none of the rankers bm25"),
        ({"explainers": [{"name": "deepshap", "rankers": ["bm25"]}]}, "does not suit the ranker 'bm25'"),
        ({"explainers": [{"name": "exs", "rankers": ["bm52"]}]}, "did you mean 'bm25'"),
        ({"rankers": [{"name": "s", "type": "stack", "model": "absent.yaml"}]}, "cannot read absent.yaml"),
        ({"rankers": [{"name": "s", "type": "stack", "combine": "rrf"}]}, "needs 'signals'"),
        ({"datasets": [{"name": "d", "path": "absent"}]}, "absent does not exist"),
        ({"rankers": [{**BM25, "combine": "rrf"}]}, "only a stack takes 'combine'"),
        ({"bugdet": 5}, "did you mean 'budget'"),
        ({"experiments": [{"name": "axioms", "options": {"lists": 1}}]}, "option of experiment 'axioms'"),
        ({"rankers": [PAID], "experiments": [{"name": "sensitivity"}]}, "cannot use the paid ranker 'paid'"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(config, cause):
    with pytest.raises(InputError, match=cause):
        checked_experiments(plan_of(**config))
