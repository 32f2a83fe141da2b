"""The paper's claims about fidelity. Each is measured on each collection apart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.paper import METHODS
from rankshap.benchmark.experiments.verdicts import UNTESTABLE, Claim
from rankshap.estimators.kernel import LEAST_NORM
from rankshap.evaluation.comparisons import LEVEL
from rankshap.evaluation.significance import bootstrap, paired_p, percentiles, resampled_means
from rankshap.views.names import label

StandIns = Mapping[str, str | list[str]]
Measure = Callable[[Claim, pd.DataFrame], Claim]  # fills a claim in, from a table of scores by query

_KEYS = ["dataset", "ranker", "size", "budget", "query_id"]
_SIZE_RULE = "with the paper's figure inside our 95% interval."
_NO_ROWS = (UNTESTABLE, "the run lacks the sizes, rankers, collections or explainers for it")
_SMALLEST_P = 1e-4


def fidelity_claims(scores: pd.DataFrame, stand_ins: StandIns) -> Iterator[Claim]:
    yield from _beats_rivals(scores)
    fidelities = _by_explainer(scores, "fidelity")
    positive = Claim(
        "2",
        "Every method but Random correlates positively with the ranker (fidelity)",
        "Each method's mean fidelity is significantly above 0.",
    )
    yield from _by_collection(positive, fidelities[fidelities.columns.intersection(METHODS[1:])], _all_positive)
    ours = fidelities.reindex(columns=["rankshap"])["rankshap"].dropna()
    yield from _size_trends(ours)
    yield from _long_documents(ours, stand_ins)
    yield from _ranker_trends(ours, stand_ins)


def _by_explainer(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Without the kernel fits that had fewer equations than features."""
    determined = scores[~_is_underdetermined(scores)].reindex(columns=[*_KEYS, "explainer", metric])
    return determined.pivot(index=_KEYS, columns="explainer", values=metric)


def _is_underdetermined(scores: pd.DataFrame) -> pd.Series:
    return scores.reindex(columns=["notes"])["notes"].astype(str).str.contains(LEAST_NORM, regex=False, na=False)


def _by_collection(claim: Claim, table: pd.DataFrame, measure: Measure) -> Iterator[Claim]:
    if table.empty:
        yield replace(claim, outcome=claim.outcome or _NO_ROWS)
        return
    levels = [level for level in ("ranker", "size") if level in table.index.names]
    for collection, part in table.groupby("dataset", sort=False):
        yield from _unless_opposed(replace(claim, collection=collection), part, measure, levels)


def _unless_opposed(claim: Claim, table: pd.DataFrame, measure: Measure, levels: Sequence[str]) -> Iterator[Claim]:
    """Rows are pooled unless two have significant effects in opposite directions. Then they stand apart."""
    rows = [measure(claim, row) for _, row in table.groupby(list(levels))] if levels else []
    if len({row.as_claimed for row in rows if row.p < LEVEL}) < 2:
        found = measure(claim, table)
        yield replace(found, setting="; ".join(filter(None, [_place(table), found.setting])))
        return
    for _, part in table.groupby(levels[0], sort=False):
        yield from _unless_opposed(claim, part, measure, levels[1:])


def _place(table: pd.DataFrame) -> str:
    wording = {"dataset": "{}", "ranker": "{}", "size": "top {}"}
    levels = [level for level in wording if level in table.index.names]
    return "; ".join(wording[level].format(", ".join(map(str, table.index.unique(level)))) for level in levels)


def _paired_change(claim: Claim, table: pd.DataFrame) -> Claim:
    """From the column `base` to `changed`, in percent. A query counts once."""
    both = table[["changed", "base"]].groupby("query_id").mean().to_numpy()
    found = replace(claim, p=paired_p(both[:, 0] - both[:, 1]), queries=len(both))
    return _with_change(found, both.mean(0), resampled_means(both).T)


def _unpaired_change(claim: Claim, table: pd.DataFrame) -> Claim:
    sides = [table[side].dropna().groupby("query_id").mean() for side in ("changed", "base")]
    resampled = np.array([resampled_means(side, seed) for seed, side in enumerate(sides)])
    tail = min(np.mean(resampled[0] <= resampled[1]), np.mean(resampled[0] >= resampled[1]))
    p = 1.0 if np.isnan(resampled).any() else float(np.clip(2 * tail, _SMALLEST_P, 1))
    found = replace(claim, p=p, queries=sum(map(len, sides)))
    return _with_change(found, np.array([side.mean() for side in sides]), resampled)


def _with_change(claim: Claim, means: np.ndarray, resampled: np.ndarray) -> Claim:
    with np.errstate(divide="ignore", invalid="ignore"):
        ours = percentiles(*(100 * (new - old) / np.abs(old) for new, old in (means, resampled)))
    return replace(claim, ours=ours, as_claimed=bool(ours.mean < 0 if claim.paper < 0 else ours.mean > 0))


def _paired(changed: pd.Series, base: pd.Series) -> pd.DataFrame:
    return pd.concat({"changed": changed, "base": base}, axis=1).dropna()


def _beats_rivals(scores: pd.DataFrame) -> Iterator[Claim]:
    rule = f"RankSHAP's mean is significantly above that of the best of EXS, RankLIME and RankingSHAP, {_SIZE_RULE}"
    for letters, suffix, estimator in [("ab", "", "the default estimator"), ("cd", "-kernel", "the paper's estimator")]:
        ours = f"rankshap{suffix}"
        if ours not in set(scores["explainer"]):
            continue
        left_out = (_is_underdetermined(scores) & (scores["explainer"] == ours)).groupby(scores["dataset"]).sum()
        for letter, metric, figure in zip(letters, ("fidelity", "weighted_fidelity"), (25.78, 19.68)):
            table = _by_explainer(scores, metric)
            rivals = table.columns.intersection(["exs", "ranklime", f"rankingshap{suffix}"])
            text = f"RankSHAP beats the best rival in {label(metric).lower()} (%)"
            claim = Claim(f"1{letter}", text, rule, estimator, figure)
            compared = table.reindex(columns=[ours, *rivals]).dropna() if len(rivals) else table.iloc[:0]
            yield from _by_collection(claim, compared, partial(_against_the_best, left_out))


def _against_the_best(left_out: pd.Series, claim: Claim, table: pd.DataFrame) -> Claim:
    best = table.iloc[:, 1:].groupby("query_id").mean().mean().idxmax()
    setting = f"{claim.setting}; the best rival is {label(best)}"
    if count := left_out[claim.collection]:
        setting += f"; {count} fits with fewer equations than features are left out"
    return _paired_change(replace(claim, setting=setting), _paired(table.iloc[:, 0], table[best]))


def _all_positive(claim: Claim, table: pd.DataFrame) -> Claim:
    by_query = {name: values.dropna().groupby("query_id").mean() for name, values in table.items() if values.count()}
    if not by_query:
        return replace(claim, outcome=_NO_ROWS)
    weakest = min(by_query, key=lambda name: by_query[name].mean())
    ours = bootstrap(by_query[weakest])
    p = max(map(paired_p, by_query.values())) if ours.mean > 0 else paired_p(by_query[weakest])
    setting = f"the lowest is {label(weakest)}"
    return replace(claim, setting=setting, ours=ours, p=p, as_claimed=ours.mean > 0, queries=len(by_query[weakest]))


def _rows(values: pd.Series, level: str, names: object, *also_dropped: str) -> pd.Series:
    chosen = values[values.index.isin(np.atleast_1d(np.asarray(names)), level)]
    return chosen.groupby([key for key in _KEYS if key not in (level, *also_dropped)]).mean()


def _lacking(stand_ins: StandIns, role: str, name: str) -> tuple[str, str] | None:
    stand_in = stand_ins.get(role, role)
    return None if stand_in == role else (UNTESTABLE, f"{name} was not available; {stand_in} stands in")


def _size_trends(ours: pd.Series) -> Iterator[Claim]:
    rule = f"On the same queries, rankers and budget, it is significantly lower on the longer list, {_SIZE_RULE}"
    for letter, small, large, figure in [("a", 10, 20, -20.0), ("b", 20, 100, -14.6)]:
        claim = Claim(
            f"3{letter}", f"RankSHAP's fidelity falls from {small} to {large} documents (%)", rule, "", figure
        )
        yield from _by_collection(
            claim, _paired(_rows(ours, "size", large), _rows(ours, "size", small)), _paired_change
        )


def _long_documents(ours: pd.Series, stand_ins: StandIns) -> Iterator[Claim]:
    claim = Claim(
        "4",
        "RankSHAP's fidelity is lower on Robust04 than on MS MARCO (%)",
        f"With BM25 at the same sizes, a bootstrap test finds it significantly lower, {_SIZE_RULE}",
        paper=-5.7,
        outcome=_lacking(stand_ins, "robust04", "Robust04"),
    )
    of_bm25 = ours[ours.index.isin(["bm25"], "ranker")]
    long = _rows(of_bm25, "dataset", stand_ins.get("robust04", "robust04"))
    tables = {}
    for name in np.atleast_1d(np.asarray(stand_ins.get("msmarco", "msmarco"))).tolist():
        both = pd.concat({"changed": long, "base": _rows(of_bm25, "dataset", name)}, axis=1)
        tables[name] = both.groupby("size").filter(lambda row: row.count().all())
    yield from _by_collection(claim, pd.concat(tables, names=["dataset"]), _unpaired_change)


def _ranker_trends(ours: pd.Series, stand_ins: StandIns) -> Iterator[Claim]:
    def of(*roles: str) -> pd.Series:
        return _rows(ours, "ranker", np.hstack([stand_ins.get(role, role) for role in roles]), "budget")

    rule = "On the same queries and sizes, RankSHAP's fidelity is significantly"
    for letter, role, name, figure in [("a", "bert", "monoBERT", -13.3), ("b", "t5", "monoT5", -14.7)]:
        text = f"Fidelity is lower on {name} than on BM25 (%)"
        claim = Claim(f"5{letter}", text, f"{rule} lower, {_SIZE_RULE}", "", figure)
        claim.outcome = _lacking(stand_ins, role, name)
        yield from _by_collection(claim, _paired(of(role), of("bm25")), _paired_change)
    claim = Claim("5c", "Fidelity on RankLLaMA is above that on monoBERT and monoT5 (%)", f"{rule} above their mean.")
    roles = {"llama2": "RankLLaMA", "bert": "monoBERT", "t5": "monoT5"}
    claim.outcome = next(filter(None, (_lacking(stand_ins, *role) for role in roles.items())), None)
    yield from _by_collection(claim, _paired(of("llama2"), of("bert", "t5")), _paired_change)
