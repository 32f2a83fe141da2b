"""How many requests an explanation takes of a paid service. Nothing here sends one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, log2

import numpy as np

from rankshap.errors import InputError
from rankshap.estimators.budgeted import MOST_OVERDRAW
from rankshap.estimators.surrogate.design import pairs_per_query
from rankshap.explainers.traits import ExplainerTraits
from rankshap.features.analyzers import Analyzer, words
from rankshap.features.instance import count_of_masked_pairs
from rankshap.games.budget import (
    LARGEST_TRAINING_BUDGET,
    MOST_PROBES,
    SMALLEST_PROBED_BUDGET,
    is_exact_within,
    usual_budget,
)
from rankshap.rankers import ranker_of_entry, traits_of_entry
from rankshap.rankers.base import Ranker, Traits
from rankshap.rankers.endpoint.cutting import is_long, most_cutting_requests
from rankshap.rankers.endpoint.entries import parts_of_entry
from rankshap.rankers.endpoint.ranker import Endpoint
from rankshap.rankers.lists import ListRanker
from rankshap.rankers.probing import MOST_PROBED_PAIRS, OpaqueRanker
from rankshap.rankers.scorers import Cost, batches
from rankshap.rankers.stacks.stack import Stack

_ESTIMATING = ExplainerTraits(estimates=True)
# Where only the number of documents is given:
_ASSUMED_CHARACTERS = 20_000
_ASSUMED_TERMS = 2000
_ASSUMED_FIELDS = 10
# Bounds on what the games and the estimators do. Tests hold them against real counts.
_OPENING_REQUESTS = 3  # a server may reveal its protocol, a changed one is asked twice, and a stack ranks twice
_BATCHES_OF_WALKS = 48
_BATCHES_OF_EXACT_VALUES = 4


class Uncountable(InputError):
    """The number of requests depends on what only the service can tell."""


@dataclass(frozen=True)
class Requests:
    """Upper bounds, for an empty store. Each holds more of what only the service itself can tell.

    Attributes:
        most: if the service scores each pair on its own, or is stated not to, and reads the documents whole.
        if_cut: if it also has to be found out how far the service reads.
        if_listwise: if the probes also show that it scores whole lists, or is noisy.
    """

    most: int = 0
    if_cut: int = 0
    if_listwise: int = 0

    def __add__(self, other: "Requests") -> "Requests":
        return Requests(self.most + other.most, self.if_cut + other.if_cut, self.if_listwise + other.if_listwise)

    def __mul__(self, times: int) -> "Requests":
        return Requests(self.most * times, self.if_cut * times, self.if_listwise * times)

    __rmul__ = __mul__

    def __str__(self) -> str:
        cases = []
        if self.if_cut > self.most:
            cases.append(f"{self.if_cut:,} if the service does not read long documents whole")
        if self.if_listwise > self.if_cut:
            cases.append(f"{self.if_listwise:,} if it turns out to score whole lists or to be noisy")
        return f"at most {self.most:,} requests" + (f" ({'; '.join(cases)})" if cases else "")


@dataclass(frozen=True)
class _Shape:
    """What the count needs to know of a list, or bounds on it."""

    candidates: int
    shown: int
    long_lengths: list[int]
    query_terms: int
    sizes: np.ndarray  # each candidate's number of terms with the query's, in rising order
    terms: int
    fields: int


@dataclass(frozen=True)
class _Spending:
    """`route` is the estimator, or the design, that chooses the masks. None if the explainer does."""

    budget: int
    route: str | None
    tolerance: float | None


def most_requests(
    ranker: object,
    query: str,
    documents: int | Sequence[str],
    budget: int | None = None,
    explainer: ExplainerTraits = _ESTIMATING,
    estimator: str = "auto",
    *,
    size: int | None = None,
    tolerance: float | None = None,
    by: str = "words",
    analyzer: Analyzer = words,
) -> Requests:
    """The most requests that one explanation sends, over all of a stack's paid signals.

    An explainer that states neither an estimator nor a design is taken to score whole coalitions.

    Args:
        ranker: a built ranker, or its entry in a config. No model is loaded.
        query: the query's text.
        documents: the candidates' texts, or for a looser count only their number.
        budget: None for the default.
        explainer: the traits of the method. The default suits RankSHAP and RankingSHAP.
        estimator: as in `explain`.
        size: how many of the candidates are explained.
        tolerance: as in `explain`.
        by: "words", "signals" or "fields".
        analyzer: what splits a text into features.

    Raises:
        Uncountable: if the number depends on what only the service can tell.
    """
    parts = list(_parts(ranker))
    # One signal that sees whole lists makes the game one of lists for all.
    is_of_lists = any(map(_sees_lists, parts))
    is_of_pairs = all((part.traits if isinstance(part, Ranker) else part).pointwise for part in parts)
    used_estimator = estimator if explainer.estimates else None
    total = Requests()
    for endpoint in (part for part in parts if isinstance(part, Endpoint)):
        shape = _shape(endpoint, query, documents, size, analyzer)
        per_list = _per_list(endpoint, shape.candidates)
        ranking = _ranking(endpoint, shape)
        if not explainer.masks:
            total += ranking + _exactly(per_list)
        elif by == "signals":
            total += ranking + _exactly((2 ** len(parts) + MOST_PROBES) * per_list)
        elif by == "fields":
            total += ranking * (min(2**shape.fields, budget or 2**_ASSUMED_FIELDS) + MOST_PROBES)
        else:
            pair_budget = budget or usual_budget(Cost.COSTLY, True, shape.shown, used_estimator, tolerance)
            list_budget = budget or usual_budget(Cost.COSTLY, False, shape.shown, used_estimator, tolerance)
            as_lists = (min(list_budget, 2**shape.terms) + MOST_PROBES) * per_list
            as_pairs = as_lists
            is_probed = endpoint.pointwise or pair_budget >= SMALLEST_PROBED_BUDGET
            if is_probed and not is_of_lists and not is_exact_within(shape.terms, pair_budget):
                spending = _Spending(pair_budget, used_estimator or explainer.design, tolerance)
                as_pairs = _of_pairs(endpoint, shape, spending)
            if_listwise = as_pairs if is_of_pairs else max(as_pairs, as_lists)
            total += ranking + Requests(as_pairs, as_pairs, if_listwise)
    return total


def requests_for_lists(ranker: object, lists: int, size: int) -> Requests:
    """For scoring so many whole or masked lists of one query, as ranking and evaluation do."""
    total = Requests()
    for endpoint in (part for part in _parts(ranker) if isinstance(part, Endpoint)):
        total += _ranking(endpoint, _shape(endpoint, "", size, None, words))
        total += _exactly(lists * _per_list(endpoint, size))
    return total


def _exactly(count: int) -> Requests:
    return Requests(count, count, count)


def _parts(ranker: object) -> Iterator[Ranker | Traits]:
    """Every signal and stage. Of a config's entries only the paid ones are built."""
    if not isinstance(ranker, Ranker):
        for entry in parts_of_entry(ranker):
            traits = traits_of_entry(entry)
            yield from _parts(ranker_of_entry(entry)) if traits.paid else [traits]
    elif isinstance(ranker, Stack):
        for part in ranker.parts.values():
            yield from _parts(part)
    elif ranker.traits.paid and not isinstance(ranker, Endpoint):
        raise Uncountable(f"the requests to {ranker.name} cannot be counted, since its passages are not known yet")
    else:
        yield ranker


def _sees_lists(part: Ranker | Traits) -> bool:
    if isinstance(part, Endpoint):
        return part.pointwise is False
    return isinstance(part, ListRanker) and not isinstance(part, OpaqueRanker)


def _shape(
    endpoint: Endpoint, query: str, documents: int | Sequence[str], size: int | None, analyzer: Analyzer
) -> _Shape:
    asked = {term for _, _, term in analyzer(query)}
    if isinstance(documents, int):
        count = documents
        long_lengths = [min(endpoint.max_characters or _ASSUMED_CHARACTERS, _ASSUMED_CHARACTERS)] * count
        sizes = [len(asked) + _ASSUMED_TERMS] * count
        terms = len(asked) + _ASSUMED_TERMS
        fields = _ASSUMED_FIELDS
    else:
        count = len(documents)
        texts = [str(document)[: endpoint.max_characters] for document in documents]
        long_lengths = [len(text) for text in texts if is_long(query, text)]
        held = [asked | {term for _, _, term in analyzer(text)} for text in texts]
        sizes = sorted(map(len, held))
        terms = len(asked.union(*held))
        fields = len({name for document in documents for name in getattr(document, "fields", ["text"])})
    return _Shape(count, min(size or count, count), long_lengths, len(asked), np.array(sizes), terms, fields)


def _per_list(endpoint: Endpoint, documents: int) -> int:
    return 1 if endpoint.pointwise is False else ceil(documents / endpoint.batch_size)


def _ranking(endpoint: Endpoint, shape: _Shape) -> Requests:
    """Cutting and scoring the candidates."""
    per_list = _per_list(endpoint, shape.candidates)
    checking, cutting = most_cutting_requests(shape.long_lengths, endpoint.batch_size)
    whole = _OPENING_REQUESTS + per_list
    if checking and endpoint.find_limit:
        whole += checking + 1
    cut = whole + (cutting + per_list if cutting else 0)
    return Requests(whole, cut, cut)


def _of_pairs(endpoint: Endpoint, shape: _Shape, spending: _Spending) -> int:
    """Each batch of pairs may end on a nearly empty request for each masked query that it holds."""
    budget = spending.budget
    batch_size = endpoint.batch_size
    per_list = _per_list(endpoint, shape.shown)
    pairs = budget * shape.shown
    queries = 2**shape.query_terms
    parts = len(list(batches(pairs, int(shape.sizes[-1]))))  # that memory allows
    tries = 1 if spending.tolerance is None else ceil(log2(budget + 1))
    probes = 0 if endpoint.pointwise else ceil(MOST_PROBED_PAIRS / batch_size) + 1
    before = probes + 2 * per_list  # the unmasked and the empty list

    def walking(of_budget: int) -> int:
        """A walk meets one more query than the query has terms, and scores at least those terms for each document."""
        met = min(2 * of_budget, queries * (_BATCHES_OF_WALKS + parts) * tries)
        return met + ceil(of_budget * shape.shown / batch_size)

    if spending.route == "permutation":
        return before + walking(budget)
    sampled = min(MOST_OVERDRAW * budget * per_list, pairs)  # since repeated pairs are free
    if spending.route in ("kernel", "exact"):
        calls = MOST_OVERDRAW * parts * tries + 1
        return before + min(sampled, queries * calls + ceil(pairs / batch_size))
    if spending.route not in ("auto", "surrogate"):
        return before + sampled
    trained = max(min(budget, LARGEST_TRAINING_BUDGET) - 2, 1) * shape.shown
    fitting = ceil(trained / pairs_per_query(trained, shape.query_terms, batch_size))
    if spending.tolerance is not None or budget > LARGEST_TRAINING_BUDGET:
        fitting = ceil(pairs / pairs_per_query(0, shape.query_terms, batch_size)) + tries
    if budget > LARGEST_TRAINING_BUDGET:
        fitting += walking(budget - LARGEST_TRAINING_BUDGET)
    if count_of_masked_pairs(shape.sizes[: shape.shown]) <= pairs:  # then every one of them may be scored
        fitting = max(fitting, queries * _BATCHES_OF_EXACT_VALUES + ceil(pairs / batch_size))
    return before + fitting + parts - 1
