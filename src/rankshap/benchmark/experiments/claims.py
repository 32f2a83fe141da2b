"""The ledger: each claim of the paper with its rule, our measurement, and a verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from rankshap.benchmark.experiments.common import AGREEMENTS, ALL_PAIRS, MODERATE_CORRELATION
from rankshap.benchmark.experiments.fidelity_claims import StandIns, fidelity_claims
from rankshap.benchmark.experiments.paper import printed
from rankshap.benchmark.experiments.randomisation import UNCHANGED
from rankshap.benchmark.experiments.verdicts import FAILS, HOLDS, UNDECIDED, UNTESTABLE, Claim, ledger
from rankshap.benchmark.job import Job
from rankshap.evaluation.significance import Interval
from rankshap.views.names import label
from rankshap.views.tables import read_table

_PAPERS_AXIOMS = {
    "exs": ("none", set()),
    "ranklime": ("none", set()),
    "rankingshap": ("only symmetry", {"symmetry"}),
    "rankshap": ("all", {"efficiency", "missingness", "symmetry", "monotonicity"}),
}
_EARLIER_METHODS = ["exs", "ranklime", "rankingshap", "deepshap"]
_NO_COUNTEREXAMPLE = (HOLDS, "no counterexample among the cases tried")

Tables = Mapping[str, pd.DataFrame]


def claims(job: Job, stand_ins: StandIns | None = None) -> pd.DataFrame:
    """`stand_ins` maps the paper's msmarco, robust04, bert, t5 and llama2 to this run's names."""
    tables = {path.stem: read_table(path) for path in job.inputs.get("tables", [])}
    study = Claim(
        "8",
        "People reorder passages best with RankSHAP (tau)",
        "Participants' orders agree significantly better with the ranker's than under each other method.",
        paper=printed("user_study").set_index("explainer")["reorder_tau"]["rankshap"],
        outcome=(UNTESTABLE, "the user study was not repeated"),
    )
    return ledger(
        [
            *fidelity_claims(read_table(job.input("per_query")), stand_ins or {}),
            *_grem_form(tables),
            *_axioms(tables),
            *_references(tables),
            _contradiction(tables),
            _sanity_check(tables),
            study,
        ]
    )


def _not_run(claim: Claim, experiment: str) -> Claim:
    return replace(claim, outcome=(UNTESTABLE, f"the {experiment} experiment was not run"))


def _grem_form(tables: Tables) -> list[Claim]:
    sufficient = Claim("6a", "The GREM form is sufficient for both sensitivities", "Every GREM tried has both.")
    necessary = Claim("6b", "The GREM form is necessary for them", "Every measure tried that has both is such a sum.")
    if "grem" not in tables:
        return [_not_run(claim, "grem") for claim in (sufficient, necessary)]
    grem = tables["grem"]
    sensitive = grem["relevance_sensitive"] & grem["position_sensitive"]
    others = grem[sensitive & ~grem["sum_over_positions"]]
    refuted = (FAILS, "there is a counterexample")
    sufficient.outcome = _NO_COUNTEREXAMPLE if sensitive[grem["grem"]].all() else refuted
    sufficient.setting = f"{grem['grem'].sum()} GREMs on {grem['lists'][0]} lists"
    necessary.outcome = _NO_COUNTEREXAMPLE if others.empty else refuted
    necessary.setting = "; ".join(
        f"{row.measure} has both and is no such sum: {row.counterexample}" for row in others.itertuples()
    )
    return [sufficient, necessary]


def _axioms(tables: Tables) -> Iterator[Claim]:
    rule = "Against the NDCG game, the axioms named have no counterexample, and each of the others has one."
    for letter, (method, (wording, stated)) in zip("cdef", _PAPERS_AXIOMS.items()):
        claim = Claim(f"6{letter}", f"Of the four axioms, {label(method)} meets {wording}", rule)
        if "axioms" not in tables:
            yield _not_run(claim, "axioms")
            continue
        found = tables["axioms"].query(f"explainer == '{method}' and game == 'ndcg'")
        met = set(found[found["holds"]]["axiom"])
        claim.setting = f"on {found['games'].iloc[0]} small NDCG games it meets {', '.join(sorted(met)) or 'none'}"
        if stated - met:
            claim.outcome = FAILS, f"there is a counterexample to {', '.join(sorted(stated - met))}"
        elif met - stated:
            claim.outcome = UNDECIDED, f"no counterexample to {', '.join(sorted(met - stated))} was found"
        else:
            claim.outcome = _NO_COUNTEREXAMPLE if stated else (HOLDS, "each axiom has a counterexample")
        yield claim


def _measured(claim: Claim, row: pd.Series, threshold: float, below: bool, measure: str = "pearson") -> Claim:
    prefix = AGREEMENTS[measure].prefix
    ours = Interval(*(row[prefix + column] for column in Interval._fields))
    return replace(
        claim,
        collection=row["dataset"],
        setting=f"{row['dataset']}; {row['ranker']}; top {row['size']}",
        ours=ours,
        p=row[f"{prefix}p_against_{threshold:g}"],
        as_claimed=(ours.mean < threshold) == below,
        queries=row["queries"],
    )


def _references(tables: Tables) -> Iterator[Claim]:
    """One row for each measure, since a few large values can carry Pearson's correlation alone."""
    for measure, agreement in AGREEMENTS.items():
        claim = Claim(
            "7a",
            f"DeepSHAP's attributions agree little across references ({agreement.label})",
            f"The mean over all pairs of references is significantly under {MODERATE_CORRELATION}.",
        )
        if "deepshap" in tables:
            overall = tables["deepshap"].query(f"first == '{ALL_PAIRS}'").iloc[0]
            yield _measured(claim, overall, MODERATE_CORRELATION, below=True, measure=measure)
        else:
            yield _not_run(claim, "deepshap")


def _contradiction(tables: Tables) -> Claim:
    claim = Claim(
        "7b",
        "EXS and RankLIME contradict each other (Pearson's correlation)",
        "Their attributions correlate significantly below 0. A weak positive correlation is no contradiction.",
    )
    if "agreement" not in tables:
        return _not_run(claim, "agreement")
    found = tables["agreement"].query("first in ('exs', 'ranklime') and second in ('exs', 'ranklime')")
    if found.empty:
        return replace(claim, outcome=(UNTESTABLE, "the run lacks EXS or RankLIME"))
    return _measured(claim, found.iloc[0], 0, below=True)


def _sanity_check(tables: Tables) -> Claim:
    claim = Claim(
        "7c",
        "An earlier method fails a sanity check (Pearson's correlation)",
        "With some or all of the ranker's weights made random, the attributions of EXS, RankLIME, RankingSHAP or "
        f"DeepSHAP still correlate significantly over {MODERATE_CORRELATION} with those of the trained ranker.",
    )
    if "randomisation" not in tables:
        return _not_run(claim, "randomisation")
    changed = tables["randomisation"].query(f"randomised != '{UNCHANGED}'")
    earlier = changed[changed["explainer"].isin(_EARLIER_METHODS)]
    highest = earlier.loc[earlier["mean"].idxmax()]
    claim = _measured(claim, highest, MODERATE_CORRELATION, below=False)
    # One failure suffices, so picking the highest needs Bonferroni's correction. To deny the claim, all must pass.
    claim.p = min(claim.p * len(earlier), 1) if claim.as_claimed else earlier["p_against_0.5"].max()
    claim.setting += f"; the highest is {label(highest['explainer'])}, randomised: {highest['randomised']}"
    same_stage = changed[changed["randomised"] == highest["randomised"]]
    for row in same_stage.query("explainer == 'rankshap'").itertuples():
        claim.setting += f", where RankSHAP has {row.mean:.2f}"
    return claim
