"""Each claim's rule, on a case where it must hold and on one where it must fail."""

import numpy as np
import pandas as pd
import pytest

from rankshap.benchmark.experiments.claims import claims
from rankshap.benchmark.experiments.common import agreement_summary, agreements
from rankshap.benchmark.experiments.randomisation import UNCHANGED
from rankshap.benchmark.job import Job
from rankshap.estimators.kernel import least_norm_note

QUERIES = 20
NOISE = np.tile([-0.02, 0.02], QUERIES // 2)
HOLDS, FAILS, UNDECIDED, UNTESTABLE = "holds", "does not hold", "undecided", "not testable here"
PLACE = {"dataset": "msmarco", "ranker": "bm25", "size": 10}
AXIOMS = ["efficiency", "missingness", "symmetry", "monotonicity"]


def row(fidelity, explainer="rankshap", **other):
    columns = {**PLACE, "budget": 9, "query_id": range(QUERIES), "explainer": explainer, "notes": "", **other}
    return pd.DataFrame({**columns, "fidelity": fidelity, "weighted_fidelity": fidelity})


@pytest.fixture
def judge(tmp_path):
    def run(number, *rows, stand_ins=None, **tables):
        pd.concat(rows or [row(0.5)]).to_csv(tmp_path / "scores.csv")
        for name, table in tables.items():
            pd.DataFrame(table).to_csv(tmp_path / f"{name}.csv")
        inputs = {"per_query": [tmp_path / "scores.csv"], "tables": [tmp_path / f"{name}.csv" for name in tables]}
        ledger = claims(Job({}, inputs, {}), stand_ins)
        assert ledger["rule"].str.len().min() > 0 and list(ledger).index("rule") < list(ledger).index("ours")
        return ledger[ledger["number"] == number]

    return run


def verdicts(found):
    return found["verdict"].tolist()


@pytest.mark.parametrize(
    ("gain", "noise", "verdict", "reason"),
    [
        (0.2578, 1, HOLDS, "significant, in"),
        (0.6, 1, FAILS, "not the size"),
        (-0.3, 1, FAILS, "the other way"),
        (0.0, 1, FAILS, "outside our interval"),
        (0.1, 20, UNDECIDED, "either way"),
    ],
)
def test_a_verdict_follows_the_rule(judge, gain, noise, verdict, reason):
    (found,) = judge("1a", row(0.5, "exs"), row(0.1, "ranklime"), row(0.5 * (1 + gain) + noise * NOISE)).itertuples()
    assert found.verdict == verdict and reason in found.reason and found.ours == pytest.approx(100 * gain)


@pytest.mark.parametrize(
    ("number", "percent", "changed", "bases"),
    [
        ("1b", 19.68, {}, [{"explainer": "exs"}]),
        ("1c", 25.78, {"explainer": "rankshap-kernel"}, [{"explainer": "rankingshap-kernel"}]),
        ("1d", 19.68, {"explainer": "rankshap-kernel"}, [{"explainer": "ranklime"}]),
        ("3a", -20, {"size": 20}, [{}]),
        ("3b", -14.6, {"size": 100}, [{"size": 20}]),
        ("4", -5.7, {"dataset": "robust04"}, [{}]),
        ("5a", -13.3, {"ranker": "bert"}, [{}]),
        ("5b", -14.7, {"ranker": "t5"}, [{}]),
        ("5c", 10, {"ranker": "llama2"}, [{"ranker": "bert"}, {"ranker": "t5"}]),
    ],
)
@pytest.mark.parametrize(("sign", "verdict"), [(1, HOLDS), (-1, FAILS)])
def test_each_change_in_fidelity(judge, number, percent, changed, bases, sign, verdict):
    found = judge(number, row(0.5 + sign * percent / 200 + NOISE, **changed), *(row(0.5, **base) for base in bases))
    assert verdicts(found) == [verdict] and found["ours"].item() == pytest.approx(sign * percent)


def test_a_stand_in_gets_a_figure_and_no_verdict(judge):
    found = judge("5a", row(0.4 + NOISE, ranker="tiny"), row(0.5), stand_ins={"bert": "tiny"})
    assert verdicts(found) == [UNTESTABLE] and found["ours"].item() == pytest.approx(-20)


@pytest.mark.parametrize(("lowest", "verdict"), [(0.1, HOLDS), (-0.1, FAILS), (0.001, UNDECIDED)])
def test_every_method_is_positive(judge, lowest, verdict):
    assert verdicts(judge("2", row(0.5), row(lowest + NOISE, "exs"), row(-0.5, "random"))) == [verdict]


@pytest.mark.parametrize("other", [{"dataset": "time"}, {"ranker": "bert"}, {"size": 20}])
def test_opposite_effects_are_never_pooled(judge, other):
    found = judge("1a", row(0.3 + NOISE), row(0.5, "exs"), row(0.555 + NOISE, **other), row(0.5, "exs", **other))
    assert sorted(found["ours"]) == pytest.approx([-40, 11])


def test_like_effects_are_pooled_within_a_collection_only(judge):
    places = [{}, {"size": 20}, {"dataset": "time"}]
    found = judge("1a", *(each for at in places for each in (row(0.3 + NOISE, **at), row(0.5, "exs", **at))))
    assert found["collection"].tolist() == ["msmarco", "time"] and "top 10, 20" in found["setting"].iloc[0]


def test_kernel_fits_with_too_few_equations_do_not_mix_in(judge):
    determined = row(0.6289 + NOISE, "rankshap-kernel"), row(0.5, "exs")
    open_fits = row(0.0, "rankshap-kernel", size=100, notes=least_norm_note(900)), row(0.5, "exs", size=100)
    found = judge("1c", *determined, *open_fits)
    assert verdicts(found) == [HOLDS] and f"{QUERIES} fits with fewer equations" in found["setting"].item()
    assert verdicts(judge("1c", *open_fits)) == [UNTESTABLE]


@pytest.mark.parametrize(("number", "is_grem"), [("6a", True), ("6b", False)])
@pytest.mark.parametrize("as_claimed", [True, False])
def test_the_grem_form(judge, number, is_grem, as_claimed):
    facts = {"grem": is_grem, "sum_over_positions": is_grem, "position_sensitive": as_claimed == is_grem}
    grem = [{"measure": "m", "relevance_sensitive": True, "lists": 9, "counterexample": "c", **facts}]
    assert verdicts(judge(number, grem=grem)) == [HOLDS if as_claimed else FAILS]


@pytest.mark.parametrize(
    ("number", "met", "verdict"),
    [
        *((number, [], HOLDS) for number in ("6c", "6d")),
        *((number, ["symmetry"], UNDECIDED) for number in ("6c", "6d")),  # no search proves that an axiom is met
        ("6e", ["symmetry"], HOLDS),
        ("6e", [], FAILS),
        ("6e", ["symmetry", "missingness"], UNDECIDED),
        ("6f", AXIOMS, HOLDS),
        ("6f", AXIOMS[1:], FAILS),
    ],
)
def test_the_axioms(judge, number, met, verdict):
    axioms = [
        {"explainer": explainer, "game": "ndcg", "games": 9, "axiom": axiom, "holds": axiom in met}
        for explainer in ("exs", "ranklime", "rankingshap", "rankshap")
        for axiom in AXIOMS
    ]
    found = judge(number, axioms=axioms)
    assert verdicts(found) == [verdict] and ("only symmetry" in found["claim"].item()) == (number == "6e")


def agreeing(*means, **names):
    return {**PLACE, **names, **agreement_summary(np.resize(means, 3) + NOISE[:, None])}


@pytest.mark.parametrize(
    ("means", "expected"), [((0.94, 0.44, 0.7), [FAILS, HOLDS, FAILS]), ((0.1, 0.9, 0.2), [HOLDS, FAILS, HOLDS])]
)
def test_references_are_judged_by_each_measure(judge, means, expected):
    assert verdicts(judge("7a", deepshap=[agreeing(*means, first="all")])) == expected


def test_one_large_value_carries_pearson_alone():
    rest = np.arange(1.0, 21)
    pearson, spearman, top_terms = agreements(np.append(rest, 1000), np.append(rest[::-1], 1000))
    assert pearson > 0.99 and spearman < -0.7 and top_terms == 1 / 7


@pytest.mark.parametrize(("correlation", "verdict"), [(-0.3, HOLDS), (0.18, FAILS), (0.0, UNDECIDED)])
def test_only_a_negative_correlation_is_a_contradiction(judge, correlation, verdict):
    assert verdicts(judge("7b", agreement=[agreeing(correlation, first="exs", second="ranklime")])) == [verdict]


@pytest.mark.parametrize(("with_random_head", "verdict"), [(0.78, HOLDS), (0.2, FAILS), (0.5, UNDECIDED)])
def test_partial_randomisation_counts(judge, with_random_head, verdict):
    stages = {UNCHANGED: 0.97, "the head": with_random_head, "everything": 0.0}
    table = [agreeing(mean, explainer="deepshap", randomised=stage) for stage, mean in stages.items()]
    table.append(agreeing(0.97, explainer="query-terms", randomised="everything"))
    assert verdicts(judge("7c", randomisation=table)) == [verdict]
