"""The plan and the stages, without Snakemake."""

import importlib
import sys

import numpy as np
import pytest
import yaml
from stages import explain_first_row, plan_of

import rankshap
from rankshap import InputError
from rankshap.errors import OverBudget
from rankshap.results.attribution_files import read_attributions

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

def overlap(pairs):
    return [len(set(query.split()) & set(text.split())) + len(text) / 100 for query, text in pairs]

def by_title(query, documents):
    hits = [len(set(query.split()) & set(each.fields["title"].split())) for each in documents]
    longest = max(map(len, documents)) or 1
    return [hit + each.fields["clicks"] / 9 + len(each) / longest for hit, each in zip(hits, documents)]

def spendthrift(game, settings):
    masks = np.random.default_rng(0).random((50 * settings.budget, game.instance.n_features)) < 0.5
    return masks.T @ game.payoffs(masks)[:, 0]
"""
STACK = {
    "signals": {"bm25": "bm25", "words": "shop:overlap", "clicks": "field:clicks"},
    "combine": "rrf",
    "then": [{"type": "shop:by_title", "depth": 3}],
}
NEURAL = {"name": "bert", "type": "cross-encoder", "model": "some/model"}
BM25 = {"name": "bm25", "type": "bm25"}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "stack.yaml").write_text(yaml.safe_dump(STACK, sort_keys=False))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("shop")
    del sys.modules["shop"]


@pytest.mark.parametrize(
    "entry, in_library",
    [
        ({"type": "stack", "model": "stack.yaml"}, "stack.yaml"),
        ({"type": "stack", **STACK}, "stack.yaml"),
        ({"type": "shop:by_title"}, "shop:by_title"),
    ],
)
def test_stacks_and_list_rankers_give_the_librarys_values(shop, tmp_path, entry, in_library):
    datasets = [{"name": "shop", "loader": "shop:Shop"}]
    plan = plan_of(datasets=datasets, rankers=[{"name": "r", **entry}], explainers=["rankshap", "exs"], budget=60)
    for method, path in explain_first_row(plan, tmp_path).items():
        expected = rankshap.explain("red kettle", shop.PRODUCTS, in_library, method, budget=60, size=4)
        stored = read_attributions(path).set_index("term")
        assert expected.attributions.abs().max() > 0.01
        np.testing.assert_allclose(stored["attribution"][expected.attributions.index], expected.attributions, atol=1e-9)
        assert stored["ranker_calls"].iloc[0] == expected.ranker_calls


def test_a_plug_in_over_its_budget_fails_its_job(shop, tmp_path):
    with pytest.raises(OverBudget, match="'shop:spendthrift' went over its budget of 200"):
        explain_first_row(plan_of(explainers=["shop:spendthrift"]), tmp_path)
    assert not list(tmp_path.glob("*.parquet"))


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
        ({"rankers": [{**BM25, "combine": "rrf"}]}, "only a stack takes 'combine'"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(config, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(**config)
