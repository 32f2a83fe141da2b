"""A claim of the paper, what was found, and the verdict that follows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankshap.evaluation.comparisons import LEVEL
from rankshap.evaluation.significance import Interval, holm

HOLDS = "holds"
FAILS = "does not hold"
UNDECIDED = "undecided"
UNTESTABLE = "not testable here"


@dataclass
class Claim:
    """A measured claim has a `p`. One that is tried on enumerated cases has an `outcome` instead.

    Attributes:
        rule: what must be found for it to hold.
        as_claimed: whether the measured effect has the claimed direction.
        outcome: a verdict and its reason.
    """

    number: str
    claim: str
    rule: str
    setting: str = ""
    paper: float = np.nan
    collection: str = ""
    ours: Interval = Interval(np.nan, np.nan, np.nan)
    p: float = np.nan
    as_claimed: bool = False
    outcome: tuple[str, str] | None = None
    queries: int = 0


def verdict(claim: Claim, corrected_p: float) -> tuple[str, str]:
    if claim.outcome:
        return claim.outcome
    excludes_paper = claim.paper < claim.ours.ci_low or claim.paper > claim.ours.ci_high
    if corrected_p >= LEVEL:
        if excludes_paper:
            return FAILS, "no significant effect, and the paper's figure lies outside our interval"
        return UNDECIDED, "no significant effect either way"
    if not claim.as_claimed:
        return FAILS, "the effect goes the other way"
    if excludes_paper:
        return FAILS, "the direction holds, but not the size"
    return HOLDS, "significant, in the claimed direction"


def ledger(claims: list[Claim]) -> pd.DataFrame:
    corrected = holm([np.nan if claim.outcome else claim.p for claim in claims])
    rows = [
        {
            "number": claim.number,
            "claim": claim.claim,
            "collection": claim.collection,
            "rule": claim.rule,
            "paper": claim.paper,
            **dict(zip(("ours", "ci_low", "ci_high"), claim.ours)),
            "p": claim.p,
            "p_holm": p,
            "queries": claim.queries or None,
            "setting": claim.setting,
            **dict(zip(("verdict", "reason"), verdict(claim, p))),
        }
        for claim, p in zip(claims, corrected)
    ]
    return pd.DataFrame(rows).astype({"queries": "Int64"})
