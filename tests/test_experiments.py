"""Every experiment, small, through the workflow."""

import re
import shutil

import pandas as pd
import pytest
from helpers import job_counts, run_workflow

from rankshap.benchmark.experiments.paper import METHODS, printed


@pytest.fixture(scope="module")
def results(finished, folder):
    return folder / "results" / "t"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("experiments")


@pytest.fixture(scope="module")
def finished(folder, checkpoints):
    """Runs the workflow once, and gives a function that runs it again."""
    experiments = [
        {"name": "axioms", "options": {"lists_per_size": 3}},
        *({"name": name} for name in ("grem", "agreement", "claims")),
        {"name": "deepshap", "ranker": "bert", "queries": 1},
        {"name": "randomisation", "ranker": "bert", "queries": 1, "budget": 8},
        {"name": "known-answers", "queries": 1, "options": {"budgets": [100]}},
        {"name": "sensitivity", "queries": 1},
        {"name": "study", "options": {"participants": 5, "sets": 2}},
    ]
    bert = {"name": "bert", "type": "cross-encoder", "model": str(checkpoints["bert"]), "queries": 1, "budget": 8}
    config = {"rankers": [{"name": "bm25", "type": "bm25"}, bert], "explainers": [*METHODS], "sizes": [5], "depth": 5}
    config |= {"experiments": experiments, "budget": 400, "metrics": ["fidelity", "weighted_fidelity"]}
    run_workflow(folder, **config)
    return lambda: run_workflow(folder, **config)


def table(results, name):
    return pd.read_csv(results / "tables" / f"{name}.csv")


def test_shapley_values_meet_the_axioms_of_their_own_game_only(results):
    axioms = table(results, "axioms")
    assert axioms.groupby(["explainer", "game"])["holds"].all().loc[lambda met: met].index.tolist() == [
        ("rankingshap", "tau"),
        ("rankshap", "ndcg"),
    ]
    assert not axioms.query("explainer == 'rankingshap' and game == 'ndcg'")["holds"].any()
    assert (axioms["counterexample"].isna() == axioms["holds"]).all() and axioms["checks"].min() > 0


def test_err_has_both_sensitivities_and_is_no_grem(results):
    grem = table(results, "grem").set_index("measure")
    properties = ["relevance_sensitive", "position_sensitive", "sum_over_positions"]
    assert grem[grem["grem"]][properties].all(axis=None)
    assert grem.loc["ERR", properties].tolist() == [True, True, False]


def test_the_other_tables(results):
    known = table(results, "known_answers")
    recall = known[~known["lower_is_better"]].groupby("explainer")["mean"].mean()
    assert recall["rankshap"] > 0.6 > recall["random"] and {"occlusion", "greedy"} < set(recall.index)
    verdicts = table(results, "claims").groupby("number")["verdict"].first()
    assert verdicts[["6a", "6b", "6e", "6f"]].tolist() == ["holds", "does not hold", "does not hold", "holds"]
    default = table(results, "sensitivity").set_index("choice").loc["default", "rankshap"]
    assert default == table(results, "per_query").query("explainer == 'rankshap'")["fidelity"].iloc[0]
    assert table(results, "randomisation").query("explainer == 'query-terms'")["mean"].eq(1).all()
    assert len(table(results, "deepshap")) == len(table(results, "agreement")) == 10 + 1


def test_the_report_sets_each_experiment_in_words(results):
    page = (results / "report.html").read_text()
    titles = re.findall(r"<h2>\d+\. (.*?)</h2>", page)
    assert titles[0].startswith("Which explainer") and {"Known answers", "The axioms", "Random weights"} < set(titles)
    text = re.sub("<[^>]+>", " ", page[page.index("<main>") :])
    assert not re.search(r"\b(nan|True|False|None|ci_low|\w+_\w+)\b", text.replace(str(results.parents[2]), ""))
    assert page.count("<table>") + page.count("<img") == page.count("<figcaption>")


def test_the_papers_table_is_copied_whole():
    cells = printed("fidelity").set_index(["dataset", "ranker", "size", "explainer"])["fidelity"]
    assert len(cells) == 7 * 3 * 5 and cells["msmarco", "bm25", 10, "rankshap"] == 0.63


def test_a_lost_page_of_the_study_is_made_again_and_an_earlier_kit_stays(finished, results):
    (key,) = results.glob("study/*/key.json")
    earlier = shutil.copytree(key.parent, key.parent.with_name("0a1b2c3d"))
    page = key.parent / "pages" / "P003.html"
    content = page.read_text()
    page.unlink()
    assert job_counts(finished()) == {"study_kit": 1, "all": 1}
    assert page.read_text() == content and (earlier / "key.json").read_text() == key.read_text()
