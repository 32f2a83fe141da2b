"""The ledger: each claim of the paper beside our measurement, with a verdict by the rule in `RULE`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import MODERATE_CORRELATION
from rankshap.benchmark.experiments.paper import METHODS, printed
from rankshap.benchmark.job import Job
from rankshap.evaluation.significance import Interval, bootstrap, holm, paired_p, percentiles, resampled_means
from rankshap.views.names import label
from rankshap.views.tables import read_table

RULE = (
    "A measured claim holds if the effect has the claimed direction, its randomisation test over queries has p < 0.05 "
    "after Holm's correction over the ledger, and the paper's figure, where it gives one, lies in our 95% interval. "
    "A claim about axioms holds if enumeration finds exactly what it states. A claim is not testable here if it "
    "names a model, a collection or a study that this run lacks; a stand-in's figure is then shown without a verdict. "
    "“Correlate little” and “contradict” are read as a correlation under 0.5, "
    "and failing the sanity check as one over 0.5."
)
_NOTHING = Interval(np.nan, np.nan, np.nan)
_PAPERS_AXIOMS = {
    "exs": set(),
    "ranklime": set(),
    "rankingshap": {"symmetry"},
    "rankshap": {"efficiency", "missingness", "symmetry", "monotonicity"},
}


@dataclass
class Claim:
    number: str
    claim: str
    setting: str = ""
    paper: float = np.nan
    ours: Interval = _NOTHING
    p: float = np.nan
    as_claimed: bool = False  # the direction of a measured effect, or the outcome of an enumeration
    untestable: str = ""
    queries: int = 0


def _relative(claim: Claim, changed: pd.Series, base: pd.Series) -> Claim:
    """The change in percent. Values are paired by their index if they can be, and a query counts once."""
    both = pd.concat([changed, base], axis=1).dropna().groupby(["dataset", "query_id"]).mean().to_numpy()
    if len(both):
        means, resampled = both.mean(0), resampled_means(both).T
        claim.p, claim.queries = paired_p(both[:, 0] - both[:, 1]), len(both)
    elif len(changed) and len(base):
        sides = [side.groupby(["dataset", "query_id"]).mean() for side in (changed, base)]
        means = np.array([side.mean() for side in sides])
        resampled = np.array([resampled_means(side, seed) for seed, side in enumerate(sides)])
        claim.queries = sum(map(len, sides))
        claim.setting += "; other queries on each side, so a bootstrap test"
        claim.p = max(2 * min(np.mean(resampled[0] <= resampled[1]), np.mean(resampled[0] >= resampled[1])), 1e-4)
    else:
        claim.untestable = claim.untestable or "the run has no such rows"
        return claim
    with np.errstate(divide="ignore", invalid="ignore"):
        claim.ours = percentiles(*(100 * (new - old) / np.abs(old) for new, old in (means, resampled)))
    claim.as_claimed = bool(np.sign(claim.ours.mean) == (1 if np.isnan(claim.paper) else np.sign(claim.paper)))
    return claim


def _by_explainer(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    return scores.pivot(index=["dataset", "ranker", "size", "budget", "query_id"], columns="explainer", values=metric)


def _beats_rivals(scores: pd.DataFrame) -> Iterator[Claim]:
    for letters, suffix, estimator in [
        ("ab", "", "the run's default estimator"),
        ("cd", "-kernel", "the paper's estimator"),
    ]:
        for letter, metric, figure in zip(letters, ("fidelity", "weighted_fidelity"), (25.78, 19.68)):
            table = _by_explainer(scores, metric)
            rivals = table.columns.intersection(["exs", "ranklime", f"rankingshap{suffix}"])
            if f"rankshap{suffix}" in table and len(rivals):
                best = table[rivals].groupby(["dataset", "query_id"]).mean().mean().idxmax()
                text = f"RankSHAP beats the best rival in {label(metric).lower()} (%)"
                claim = Claim(f"1{letter}", text, f"all rows, {estimator}; the best rival is {label(best)}", figure)
                yield _relative(claim, table[f"rankshap{suffix}"], table[best])


def _all_positive(fidelities: pd.DataFrame) -> Claim:
    by_query = fidelities[fidelities.columns.intersection(METHODS[1:])].groupby(["dataset", "query_id"]).mean()
    weakest, p = by_query.mean().idxmin(), max(paired_p(by_query[name]) for name in by_query)
    text = "Every method but Random correlates positively with the ranker (fidelity)"
    ours, setting = bootstrap(by_query[weakest]), f"all rows; the lowest is {label(weakest)}"
    return Claim("2", text, setting, np.nan, ours, p, ours.mean > 0, queries=len(by_query))


def _trends(values: pd.Series, stand_ins: Mapping[str, Any]) -> Iterator[Claim]:
    def rows(level: str, names: Any, *dropped: str) -> pd.Series:
        chosen = values[values.index.isin(np.atleast_1d(names), level)]
        return chosen.groupby([name for name in values.index.names if name not in dropped]).mean()

    def lacking(role: str, name: str) -> str:
        return "" if stand_ins.get(role, role) == role else f"{name} was not available; {stand_ins[role]} stands in"

    for letter, small, large, figure in [("a", 10, 20, -20.0), ("b", 20, 100, -14.6)]:
        claim = Claim(
            f"3{letter}",
            f"RankSHAP's fidelity falls from {small} to {large} documents (%)",
            "rows with both sizes at one budget",
            figure,
        )
        yield _relative(claim, rows("size", large, "size"), rows("size", small, "size"))
    sides = (rows("dataset", stand_ins.get(role, role)) for role in ("robust04", "msmarco"))
    long, short = (side[side.index.isin(["bm25"], "ranker")] for side in sides)
    claim = Claim(
        "4",
        "RankSHAP's fidelity is lower on Robust04 than on MS MARCO (%)",
        "bm25, all sizes",
        -5.7,
        untestable=lacking("robust04", "Robust04"),
    )
    yield _relative(claim, long, short)
    for letter, role, name, figure in [("a", "bert", "monoBERT", -13.3), ("b", "t5", "monoT5", -14.7)]:
        claim = Claim(
            f"5{letter}",
            f"Fidelity is lower on {name} than on BM25 (%)",
            "RankSHAP, shared queries and sizes",
            figure,
            untestable=lacking(role, name),
        )
        yield _relative(
            claim,
            rows("ranker", stand_ins.get(role, role), "ranker", "budget"),
            rows("ranker", "bm25", "ranker", "budget"),
        )
    claim = Claim(
        "5c",
        "Fidelity on RankLLaMA is above that on monoBERT and monoT5 (%)",
        "RankSHAP, shared queries and sizes",
        untestable=lacking("llama2", "RankLLaMA"),
    )
    others = [stand_ins.get(role, role) for role in ("bert", "t5")]
    yield _relative(
        claim,
        rows("ranker", stand_ins.get("llama2", "llama2"), "ranker", "budget"),
        rows("ranker", others, "ranker", "budget"),
    )


def _theory(tables: Mapping[str, pd.DataFrame]) -> Iterator[Claim]:
    sufficient = Claim("6a", "The GREM form is sufficient for both sensitivities")
    necessary = Claim("6b", "The GREM form is necessary for them")
    if "grem" in tables:
        grem = tables["grem"]
        sensitive = grem["relevance_sensitive"] & grem["position_sensitive"]
        others = grem[sensitive & ~grem["sum_over_positions"]]
        sufficient.as_claimed = bool(sensitive[grem["grem"]].all())
        sufficient.setting = f"{grem['grem'].sum()} GREMs on {grem['lists'][0]} lists"
        necessary.as_claimed = others.empty
        necessary.setting = "; ".join(
            f"{row.measure} has both and is no such sum: {row.counterexample}" for row in others.itertuples()
        )
    else:
        sufficient.untestable = necessary.untestable = "the grem experiment was not run"
    yield from (sufficient, necessary)
    for letter, (method, stated) in zip("cdef", _PAPERS_AXIOMS.items()):
        claim = Claim(f"6{letter}", f"Of the four axioms, {label(method)} meets {', '.join(sorted(stated)) or 'none'}")
        if "axioms" in tables:
            found = tables["axioms"].query(f"explainer == '{method}' and game == 'ndcg'")
            met = set(found[found["holds"]]["axiom"])
            claim.as_claimed = met == stated
            claim.setting = f"on {found['games'].iloc[0]} small NDCG games it meets {', '.join(sorted(met)) or 'none'}"
        else:
            claim.untestable = "the axioms experiment was not run"
        yield claim


def _correlations(tables: Mapping[str, pd.DataFrame]) -> Iterator[Claim]:
    for number, text, name, where, low in [
        ("7a", "DeepSHAP's attributions correlate little across references", "deepshap", "first == 'all'", True),
        (
            "7b",
            "EXS and RankLIME contradict each other",
            "agreement",
            "first in ('exs', 'ranklime') and second in ('exs', 'ranklime')",
            True,
        ),
        (
            "7c",
            "Earlier methods fail a sanity check",
            "randomisation",
            "randomised == 'everything' and explainer in ('exs', 'ranklime', 'rankingshap', 'deepshap')",
            False,
        ),
    ]:
        found = tables[name].query(where) if name in tables else pd.DataFrame()
        if found.empty:
            yield Claim(number, text, untestable=f"the {name} experiment was not run")
            continue
        row = found.loc[found["mean"].idxmax()]
        setting = f"correlation, {row['ranker']} on {row['dataset']}, top {row['size']}"
        setting += "" if low else f"; with all weights random, the highest is {label(row['explainer'])}"
        ours = Interval(row["mean"], row["ci_low"], row["ci_high"])
        yield Claim(
            number,
            text,
            setting,
            np.nan,
            ours,
            row["p_against_0.5"],
            (ours.mean < MODERATE_CORRELATION) == low,
            queries=row["queries"],
        )


def _verdict(claim: Claim, corrected_p: float) -> tuple[str, str]:
    if claim.untestable:
        return "not testable here", claim.untestable
    if np.isnan(claim.p) and claim.as_claimed:
        return "holds", "no counterexample to it"
    if np.isnan(claim.p):
        return "does not hold", "enumeration finds otherwise"
    if corrected_p >= 0.05:
        return "does not hold", "no significant effect"
    if not claim.as_claimed:
        return "does not hold", "the effect goes the other way"
    if claim.paper < claim.ours.ci_low or claim.paper > claim.ours.ci_high:
        return "does not hold", "the direction holds, but not the size"
    return "holds", "significant, in the claimed direction"


def claims(job: Job, stand_ins: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """`stand_ins` maps the paper's msmarco, robust04, bert, t5 and llama2 to this run's names."""
    scores = read_table(job.input("per_query"))
    tables = {path.stem: read_table(path) for path in job.inputs.get("tables", [])}
    fidelities = _by_explainer(scores, "fidelity")
    study = printed("user_study").set_index("explainer")["reorder_tau"]["rankshap"]
    ledger = [
        *_beats_rivals(scores),
        _all_positive(fidelities),
        *_trends(fidelities["rankshap"], stand_ins or {}),
        *_theory(tables),
        *_correlations(tables),
        Claim(
            "8",
            "People reorder passages best with RankSHAP (tau)",
            paper=study,
            untestable="the user study was not repeated",
        ),
    ]
    corrected = holm([np.nan if claim.untestable else claim.p for claim in ledger])
    rows = [
        {
            "number": claim.number,
            "claim": claim.claim,
            "paper": claim.paper,
            **dict(zip(("ours", "ci_low", "ci_high"), claim.ours)),
            "p": claim.p,
            "p_holm": p,
            "queries": claim.queries or None,
            "setting": claim.setting,
            **dict(zip(("verdict", "reason"), _verdict(claim, p))),
        }
        for claim, p in zip(ledger, corrected)
    ]
    return pd.DataFrame(rows).astype({"queries": "Int64"})
