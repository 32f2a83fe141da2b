"""The benchmark's tables and figures, on scores whose differences are known."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import permutation_test

from rankshap.estimators.kernel import LEAST_NORM
from rankshap.evaluation.comparisons import paired_tests
from rankshap.views import figures, printed_tables, tables
from rankshap.views.typeset import as_latex, as_markdown

QUERIES = 30


def scores(dataset, shifts, ranker="bm25", metrics=("fidelity", "deletion")):
    """Queries differ far more than explainers do, so that only a paired test tells the explainers apart."""
    rng = np.random.default_rng(0)
    difficulty = rng.normal(0, 0.3, QUERIES)
    facts = {"dataset": dataset, "ranker": ranker, "size": 10, "budget": 100, "query_id": range(QUERIES)}
    facts |= {"documents": 10, "estimator": "none", "ranker_calls": 1000, "seconds": 1, "notes": ""}
    return pd.concat(
        pd.DataFrame(
            {**facts, "explainer": name} | dict.fromkeys(metrics, difficulty + shift + rng.normal(0, 0.02, QUERIES))
        )
        for name, shift in shifts.items()
    )


def summary_of(per_query, labels=()):
    tests = tables.paired_tests(per_query)
    return tables.titled(tables.with_leaders(tables.summarise(per_query), tests, ["order-fit"]), dict(labels)), tests


def test_p_values_are_scipys_with_holms_correction():
    table = pd.DataFrame(np.random.default_rng(1).normal([0, 0.4, 1.5], 1, (12, 3)), columns=list("abc"))
    exact = np.array(
        [
            permutation_test([table[a] - table[b]], np.mean, permutation_type="samples", n_resamples=np.inf).pvalue
            for a, b in combinations("abc", 2)
        ]
    )
    found = paired_tests(table)
    np.testing.assert_allclose(found["p"], exact, atol=0.015)  # three standard errors of 10,000 draws
    ordered = found.sort_values("p")
    np.testing.assert_allclose(ordered["p_holm"], np.maximum.accumulate(ordered["p"] * [3, 2, 1]).clip(upper=1))


def test_bold_follows_the_paired_test_in_each_collection_apart():
    shifts = {"rankshap": 0.1, "rankingshap": 0.1, "exs": 0.05, "random": 0, "order-fit": 0.5}
    opposite = {"rankshap": 0, "rankingshap": 0, "exs": 0.05, "random": 0, "order-fit": 0.5}
    summary, _ = summary_of(pd.concat([scores("dl19", shifts), scores("time", opposite)]))
    leaders = summary[summary["leads"]].groupby(["dataset", "metric"])["explainer"].agg(set).to_dict()
    assert leaders == {
        ("dl19", "fidelity"): {"rankshap", "rankingshap"},
        ("dl19", "deletion"): {"random"},
        ("time", "fidelity"): {"exs"},
        ("time", "deletion"): {"rankshap", "rankingshap", "random"},
    }
    first_table = as_markdown(printed_tables.of_means(summary)).split("## ")[1].splitlines()
    assert [line.split(" | ")[0] for line in first_table if "**" in line] == ["| RankSHAP", "| RankingSHAP"]
    too_few, _ = summary_of(scores("dl19", shifts).query("query_id < 3"))
    assert "**" not in as_markdown(printed_tables.of_means(too_few))


def test_a_difference_has_the_sign_of_its_explainer_and_names_stay_text():
    per_query = scores("dl19", {"exs": 0, "mine": 0.2, "rankshap": 0.3}, metrics=["fidelity"])
    summary, tests = summary_of(per_query, {"mine": "[50% & $x_1$|]"})
    (table,) = printed_tables.of_differences(summary, tests, ["mine"])
    assert {name: float(cells[0].value) for name, cells in table.rows} == pytest.approx(
        {"EXS": 0.2, "RankSHAP": -0.1}, abs=0.015
    )
    assert r"{[50\% \& \$x\_1\$\textbar{}]} &" in as_latex(printed_tables.of_means(summary))
    assert r"| \[50% \& \$x\_1\$\|\] |" in as_markdown(printed_tables.of_means(summary))


def test_a_score_that_a_method_lacks_is_left_out():
    per_query = scores("dl19", {"exs": 0, "rankshap": 0.1, "random": 0}, metrics=["fidelity", "prediction_order"])
    per_query.loc[per_query["explainer"] == "random", "prediction_order"] = np.nan
    summary, tests = summary_of(per_query)
    assert not summary["mean"].isna().any() and len(summary) == 5 and len(tests) == 3 + 1


def test_a_table_says_where_a_kernel_fit_had_too_few_equations():
    per_query = scores("dl19", {"exs": 0, "rankshap": 0.1}).reset_index(drop=True)
    per_query.loc[QUERIES : QUERIES + 4, "notes"] = f"It is {LEAST_NORM}."
    caption = next(printed_tables.of_means(summary_of(per_query)[0])).caption
    assert caption.count("fewer equations") == 1 and "RankSHAP had fewer equations than features on 5 of" in caption


def test_no_figure_has_an_empty_panel():
    shifts = {"rankshap": 0.1, "exs": 0}
    summary, _ = summary_of(pd.concat([scores("dl19", shifts), scores("dl19", shifts, "tinybert", ["fidelity"])]))
    printed = summary.assign(printed=0.5, paper_dataset="msmarco", paper_ranker="bert")
    drawn = [figures.methods(summary), figures.against_calls(summary), figures.across(summary, "ranker", "dataset")]
    drawn.append(figures.beside_paper(printed))
    assert [len(figure.axes) for figure in drawn] == [3, 2, 2, 2]
    assert all(ax.containers for figure in drawn for ax in figure.axes)
    assert drawn[-1].get_figwidth() < 3.4 and drawn[-1].axes[1].get_title().startswith("TinyBERT on DL 2019")
    assert len(figures.by_size(pd.concat([summary, summary.assign(size=20)])).axes) == 2
    assert figures.by_size(summary) is figures.curves(summary) is figures.across(summary, "dataset", "ranker") is None
