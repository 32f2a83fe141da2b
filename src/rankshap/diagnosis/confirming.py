"""From suspects to findings: each is tested by an edit on the held-out queries, once for harm and once for leaning."""

from collections.abc import Mapping, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
import scipy.stats

from rankshap.diagnosis.examples import examples_of, mended_pairs
from rankshap.diagnosis.remedies import Editing, Remedy
from rankshap.diagnosis.result import Finding
from rankshap.diagnosis.split_run import Report, SplitRun, counted
from rankshap.diagnosis.suspects.suspect import Suspect
from rankshap.diagnosis.trying import Outcome, TriedEdit
from rankshap.evaluation.judged import Change, paired_change
from rankshap.evaluation.significance import Interval
from rankshap.storage import digest

ERROR_RATE = 0.05  # two-sided, for all the tests of one family together
RERANKINGS = 1.5  # what the tests for harm may cost a costly ranker, as a multiple of ranking the run
# These were tried on the same planted faults as the thresholds of the suspects.
_MOST_TESTS_FOR_HARM = 6
_LEAST_GAIN = 0.005  # in the metric, on the suggesting queries
_LEAST_SHARE_OF_THE_BEST = 0.2  # beside a large fault, almost any change gains a little
_DOCUMENTS_EDITED_IN_A_LIST = 2
_LEAST_SHARE_OF_THE_LIST_MOVED = 0.01
_FEWEST_QUERIES = 4


class Proposal(NamedTuple):
    """A suspect's best remedy, its gain on the suggesting queries, and the share of pairs that it rescored."""

    suspect: Suspect
    remedy: Remedy
    gain: float
    price: float


class Verdicts(NamedTuple):
    findings: list[Finding]
    unconfirmed: list[Finding]
    unaffordable: list[Suspect]


def confirm(split: SplitRun, suspects: Sequence[Suspect], effort: float, report: Report | None) -> Verdicts:
    findings = _leanings(split, suspects, report)
    chosen: list[Proposal] = []
    unaffordable: list[Suspect] = []
    if sum(query_id in split.run.qrels for query_id in split.held_out) >= _FEWEST_QUERIES:
        proposals = [_proposal(split, suspect) for suspect in counted("trying edits", suspects, report)]
        chosen, unaffordable = _affordable(split, proposals, effort)
    steps = [(proposal, query_id) for proposal in chosen for query_id in split.held_out if query_id in split.run.qrels]
    outcomes: dict[Suspect, dict[str, Outcome]] = {proposal.suspect: {} for proposal in chosen}
    for proposal, query_id in counted("testing for harm", steps, report):
        outcomes[proposal.suspect][query_id] = split.outcome(proposal.remedy, query_id, split.held_out[query_id])
    for proposal in chosen:
        # The shares rest on the suggesting queries alone, so the error rate holds whatever they are.
        share = proposal.gain**2 / sum(each.gain**2 for each in chosen)
        finding = findings.setdefault(proposal.suspect, _finding(proposal.suspect))
        _add_harm(split, finding, proposal, outcomes[proposal.suspect], share)
    ordered = sorted(findings.values(), key=_importance)
    confirmed = _distinct([finding for finding in ordered if finding.harms or finding.leans])
    return Verdicts(confirmed, [finding for finding in ordered if not (finding.harms or finding.leans)], unaffordable)


def corrected(change: Change, share: float) -> tuple[Interval, float]:
    """Bonferroni's interval and p-value for a test with this share of the error rate. The two always agree."""
    quantiles = scipy.stats.t.isf([share * ERROR_RATE / 2, ERROR_RATE / 2], change.queries - 1)
    margin = float((change.ci_high - change.effect) * quantiles[0] / quantiles[1])
    p_value = min(change.p_value / share, 1.0)
    if change.effect and not margin and p_value >= ERROR_RATE:  # a few queries that changed alike have no spread
        margin = np.nan
    return Interval(change.effect, change.effect - margin, change.effect + margin), p_value


def _finding(suspect: Suspect) -> Finding:
    return Finding(suspect.kind, suspect.subject, "", terms=list(suspect.terms))


def _proposal(split: SplitRun, suspect: Suspect) -> Proposal:
    proposals = []
    for remedy in suspect.remedies:
        lists = split.suggesting if remedy.is_free else split.heads
        outcomes = split.outcomes(remedy, lists)
        change = split.summed(remedy, lists, outcomes).change
        price = np.mean(list(map(remedy.rescored_share, outcomes.values()))) if split.is_costly else 0
        proposals.append(Proposal(suspect, remedy, change.effect if change else 0.0, float(price)))
    return max(proposals, key=lambda proposal: proposal.gain)


def _affordable(split: SplitRun, proposals: list[Proposal], effort: float) -> tuple[list[Proposal], list[Suspect]]:
    """The most promising first. That one is tested whatever it costs."""
    least = max([_LEAST_GAIN, *(_LEAST_SHARE_OF_THE_BEST * proposal.gain for proposal in proposals)])
    left = effort * RERANKINGS * len(split.run.lists) / len(split.held_out)
    chosen: list[Proposal] = []
    unaffordable = []
    for proposal in sorted((each for each in proposals if each.gain >= least), key=lambda each: -each.gain):
        if not chosen or (proposal.price <= left and len(chosen) < effort * _MOST_TESTS_FOR_HARM):
            chosen.append(proposal)
            left -= proposal.price
        else:
            unaffordable.append(proposal.suspect)
    return chosen, unaffordable


def _add_harm(
    split: SplitRun, finding: Finding, proposal: Proposal, outcomes: Mapping[str, Outcome], share: float
) -> None:
    remedy = proposal.remedy
    trial = split.summed(remedy, split.held_out, outcomes)
    assert trial.change is not None
    finding.edit = remedy.name
    finding.effect, finding.p_value = corrected(trial.change, share)
    finding.queries = trial.change.queries
    finding.judged_effect = _among_judged(split, trial)
    finding.harms = finding.effect.mean > 0 and finding.p_value < ERROR_RATE
    if finding.harms:
        finding.setting = proposal.suspect.setting
        finding.value = proposal.suspect.value
        finding.better = remedy.better
        finding.examples = examples_of(split, remedy, outcomes, trial.by_query["change"].to_dict(), trial)
        finding.mended = mended_pairs(split, outcomes)


def _among_judged(split: SplitRun, trial: TriedEdit) -> float:
    """An edit can gain merely by sinking documents that nobody judged. This gain cannot come from that."""

    def mean(scores: Mapping[str, np.ndarray]) -> float:
        run = {}
        for query_id in trial.scores:
            listed = zip(split.held_out[query_id].doc_ids, scores[query_id].tolist())
            run[query_id] = {doc_id: score for doc_id, score in listed if doc_id in split.run.qrels[query_id]}
        return float(split.metric.by_query(run, split.run.qrels).mean())

    return mean(trial.scores) - mean({query_id: ranked.scores for query_id, ranked in split.held_out.items()})


def _leanings(split: SplitRun, suspects: Sequence[Suspect], report: Report | None) -> dict[Suspect, Finding]:
    probes = {suspect: probe for suspect in suspects if (probe := suspect.in_a_few or suspect.in_all)}
    tested = {}
    for suspect in counted("testing for leaning", probes, report):
        few = suspect.in_a_few
        outcomes = _in_a_few(split, few) if few else split.outcomes(probes[suspect], split.held_out)
        if len(outcomes) >= _FEWEST_QUERIES:
            tested[suspect] = outcomes
    findings = {}
    for suspect, outcomes in tested.items():
        fell = {key: _places_fallen(split, key, each, suspect.in_a_few is None) for key, each in outcomes.items()}
        if suspect.control:
            fell = {key: fell[key] - _fallen_anyway(split, key, suspect, each) for key, each in outcomes.items()}
        finding = _finding(suspect)
        findings[suspect] = finding
        change = paired_change(np.zeros(len(fell)), list(fell.values()))
        finding.edit = probes[suspect].name
        finding.moved_by = f"{finding.edit}, compared with {suspect.control.name}" if suspect.control else finding.edit
        finding.moved, finding.moved_p_value = corrected(change, 1 / len(tested))
        finding.movers = "the edited documents" if suspect.in_a_few else "the best documents"
        finding.moved_queries = change.queries
        least = _LEAST_SHARE_OF_THE_LIST_MOVED * np.mean([len(each.scores) for each in outcomes.values()])
        finding.leans = bool(abs(change.effect) >= least and finding.moved_p_value < ERROR_RATE)
        if finding.leans:
            agreeing = {query_id: np.sign(change.effect) * places for query_id, places in fell.items()}
            finding.examples = examples_of(split, probes[suspect], outcomes, agreeing)
    return findings


def _in_a_few(split: SplitRun, remedy: Editing) -> dict[str, Outcome]:
    """The documents are drawn by lot: the best ones could only fall, whatever was done to them."""
    outcomes = {}
    for query_id, ranked in split.held_out.items():
        lot = np.random.default_rng(list(digest(split.seed, query_id, remedy.name))).permutation(len(ranked.documents))
        changed = (ranked.doc_ids[at] for at in lot if remedy.changes(ranked.query, ranked.documents[at]))
        if chosen := set(islice(changed, min(_DOCUMENTS_EDITED_IN_A_LIST, len(lot) // 2))):
            outcomes[query_id] = split.outcome(remedy.only_in(chosen), query_id, ranked, "in a few")
    return outcomes


def _fallen_anyway(split: SplitRun, query_id: str, suspect: Suspect, outcome: Outcome) -> float:
    """The places that the same documents fall under the suspect's control."""
    assert suspect.control is not None
    ranked = split.held_out[query_id]
    control = suspect.control.only_in(set(compress(ranked.doc_ids, outcome.edited)))
    controlled = split.outcome(control, query_id, ranked, f"beside {suspect.remedies[0].name}")
    return _places_fallen(split, query_id, controlled._replace(edited=outcome.edited), of_the_best=False)


def _places_fallen(split: SplitRun, query_id: str, outcome: Outcome, of_the_best: bool) -> float:
    """On average, by the edited documents or else by those of the first page. Tied documents share their mean place."""
    before = scipy.stats.rankdata(-split.held_out[query_id].scores)
    fell = scipy.stats.rankdata(-outcome.scores) - before
    watched = np.argsort(before, kind="stable")[: min(split.page, max(len(before) // 2, 1))]
    return float(fell[watched if of_the_best else outcome.edited].mean())


def _importance(finding: Finding) -> tuple[bool, float, float]:
    effect = np.nan_to_num(finding.effect.mean, nan=-np.inf)
    return not finding.harms, -effect, -abs(np.nan_to_num(finding.moved.mean))


def _distinct(findings: list[Finding]) -> list[Finding]:
    """A word of a phrase or a group says nothing new, unless it harms and the whole does not."""

    def is_within(part: Finding, whole: Finding) -> bool:
        is_covered = whole.harms >= part.harms and (whole.harms or whole.leans >= part.leans)
        comes_first = findings.index(whole) < findings.index(part)
        return is_covered and comes_first and bool(part.terms) and set(part.terms) <= set(whole.terms)

    return [part for part in findings if not any(is_within(part, whole) for whole in findings)]
