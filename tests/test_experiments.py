"""Every experiment, small, through the workflow; then the study's page."""

import json
import time

import numpy as np
import pandas as pd
import pytest
from helpers import run_workflow
from selenium.webdriver.support.select import Select

from rankshap import InputError
from rankshap.benchmark.experiments.paper import METHODS, printed
from rankshap.benchmark.experiments.study_analysis import analyse
from rankshap.benchmark.experiments.study_kit import assign


@pytest.fixture(scope="module")
def results(tmp_path_factory, checkpoints):
    folder = tmp_path_factory.mktemp("experiments")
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
    run_workflow(folder, experiments=experiments, budget=400, metrics=["fidelity", "weighted_fidelity"], **config)
    return folder / "results" / "t"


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


def test_the_report_opens_with_the_answer(results, chromium):
    chromium.get((results / "report.html").as_uri())
    assert chromium.find_element("tag name", "h1").text.startswith("Which explainer should I use")
    widths = chromium.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert widths and all(widths)
    assert "the user study was not repeated" in chromium.page_source and not chromium.get_log("browser")


def test_the_papers_table_is_copied_whole():
    cells = printed("fidelity").set_index(["dataset", "ranker", "size", "explainer"])["fidelity"]
    assert len(cells) == 7 * 3 * 5 and cells["msmarco", "bm25", 10, "rankshap"] == 0.63


def test_the_assignment_is_seeded_and_balanced():
    assigned = assign(30, 10, METHODS, seed=3)
    assert (assigned == assign(30, 10, METHODS, seed=3)).all() and (assigned != assign(30, 10, METHODS, seed=4)).any()
    assert all(np.bincount(row).tolist() == [2] * 5 for row in assigned)
    assert all(np.bincount(column).tolist() == [6] * 5 for column in assigned.T)


def test_a_participant_who_knows_the_answers_scores_1(results, chromium, tmp_path):
    (key,) = results.glob("study/*/key.json")
    tasks = [task for task in json.loads(key.read_text())["tasks"] if task["participant"] == "P001"]
    page = key.parent / "pages" / "P001.html"
    assert not any(f'"{secret}"' in page.read_text() for task in tasks for secret in (task["query"], task["explainer"]))
    chromium.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    for task in tasks:
        chromium.get(page.as_uri())  # a reload goes on at the next set
        for choice, rank in zip(chromium.find_elements("tag name", "select"), np.argsort(np.argsort(task["scores"]))):
            Select(choice).select_by_value(str(5 - rank))
        chromium.find_element("id", "guess").send_keys(task["query"])
        chromium.find_element("id", "next").click()
    assert chromium.find_element("id", "done").is_displayed()
    chromium.find_element("id", "save").click()
    deadline = time.monotonic() + 30
    while not (saved := list(tmp_path.glob("*.json"))) and time.monotonic() < deadline:
        time.sleep(0.1)

    def same(pairs):
        return [query == guess for query, guess in pairs]

    assert analyse(key, saved * 2, same)["mean"].tolist() == [1, 1, 1, 1]
    (other := tmp_path / "other").write_text(saved[0].read_text().replace(tasks[0]["query"], "tea"))
    with pytest.raises(InputError, match="different answers"):
        analyse(key, [*saved, other], same)
