"""The four axioms, tried on games small enough to enumerate."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankshap.benchmark.job import Job
from rankshap.estimators.exact import coalitions_numbered
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.games.build import text_game
from rankshap.measures.payoff import GREM_COLUMN, TAU_COLUMN
from rankshap.rankers.adapters.function import FunctionRanker

_WORDS = ("ant", "bee", "cat", "dog")
_SIZES = ((1, 2), (2, 2), (2, 3), (3, 2), (3, 3), (3, 4), (4, 3), (4, 4))  # words and documents, smallest first
_RANKERS_PER_LIST = 5
_DRAWS_PER_LIST = 20  # since many draws lack a word, or repeat another
_WEIGHT_RANGE = (-2, 4)
_EVERY_COALITION = Settings(budget=2 ** len(_WORDS))
_EXACT = 1e-9


class _Candidate(NamedTuple):
    """An explainer, and the column of the payoffs that it is held to.

    `slack` is for its optimiser, as a share of its largest value.
    """

    method: str
    column: int = GREM_COLUMN
    slack: float = 0.0
    options: Mapping[str, str] = {}


_CANDIDATES = (
    _Candidate("exs", slack=1e-4),
    _Candidate("ranklime", slack=0.1, options={"loss": "approxndcg"}),
    _Candidate("rankingshap"),
    _Candidate("rankshap"),
    _Candidate("rankingshap", TAU_COLUMN),
)


class _SmallGame:
    """A ranker that scores a document by its words. `rule` says how, for a reader."""

    def __init__(self, texts: list[str], score: Callable[[list[str]], int], rule: str) -> None:
        ranker = FunctionRanker(lambda pairs: [score(text.split()) for _, text in pairs])
        self.texts = texts
        self.rule = rule
        self.game = text_game("", {str(number): text for number, text in enumerate(texts)}, ranker)
        self.terms = self.game.instance.terms
        self.payoffs = self.game.payoffs(coalitions_numbered(np.arange(2 ** len(self.terms)), len(self.terms)))


def _additive(texts: list[str], weights: dict[str, int]) -> _SmallGame:
    return _SmallGame(texts, lambda words: sum(map(weights.__getitem__, words)), f"adding the word weights {weights}")


def _with_a_fallback() -> _SmallGame:
    """Alone, 'bee' lifts the one document of mean gain. That changes tau and not NDCG, which random games miss."""
    texts = ["cat", "ant ant bee", "ant ant ant", "ant ant ant"]
    rule = "counting 'ant', or 'bee' where there is none"
    return _SmallGame(texts, lambda words: words.count("ant") or words.count("bee"), rule)


@dataclass
class _Explained:
    small: _SmallGame
    values: np.ndarray
    column: int
    slack_share: float

    @cached_property
    def slack(self) -> float:
        return _EXACT + self.slack_share * np.abs(self.values).max()

    def contributions(self, feature: int, *also_absent: int) -> np.ndarray:
        worth = self.small.payoffs[:, self.column]
        without = np.flatnonzero(np.arange(len(worth)) & sum(1 << each for each in (feature, *also_absent)) == 0)
        return worth[without + (1 << feature)] - worth[without]

    def __str__(self) -> str:
        return f"documents {self.small.texts}, each scored by {self.small.rule}"


Finding = tuple[bool, str]  # whether the axiom was met, and the story if it was not


def _efficiency(group: list[_Explained]) -> Iterator[Finding]:
    for each in group:
        total = each.values.sum()
        gain = each.small.payoffs[-1, each.column] - each.small.payoffs[0, each.column]
        yield (
            abs(total - gain) <= each.slack,
            f"{each}: the attributions add up to {total:.3f}, but all the words are worth {gain:.3f}",
        )


def _missingness(group: list[_Explained]) -> Iterator[Finding]:
    for each in group:
        for i, term in enumerate(each.small.terms):
            if np.abs(each.contributions(i)).max() < _EXACT:
                yield (
                    abs(each.values[i]) <= each.slack,
                    f"{each}: '{term}' never changes the value, but gets {each.values[i]:.3f}",
                )


def _symmetry(group: list[_Explained]) -> Iterator[Finding]:
    for each in group:
        for (i, first), (j, second) in combinations(enumerate(each.small.terms), 2):
            if np.abs(each.contributions(i, j) - each.contributions(j, i)).max() < _EXACT:
                gets = f"{each.values[i]:.3f} and {each.values[j]:.3f}"
                story = f"'{first}' and '{second}' always contribute alike, but get {gets}"
                yield abs(each.values[i] - each.values[j]) <= each.slack, f"{each}: {story}"


def _monotonicity(group: list[_Explained]) -> Iterator[Finding]:
    for one, other in permutations(group, 2):
        for i, term in enumerate(one.small.terms):
            if (one.contributions(i) >= other.contributions(i) - _EXACT).all():
                story = f"'{term}' always contributes at least as much as when {other.small.rule}"
                gets = f"but gets {one.values[i]:.3f} against {other.values[i]:.3f}"
                yield one.values[i] >= other.values[i] - max(one.slack, other.slack), f"{one}: {story}, {gets}"


AXIOMS: dict[str, Callable[[list[_Explained]], Iterator[Finding]]] = {
    "efficiency": _efficiency,
    "missingness": _missingness,
    "symmetry": _symmetry,
    "monotonicity": _monotonicity,
}


def _texts(presence: np.ndarray) -> tuple[str, ...]:
    """`presence` is by document and word."""
    return tuple(sorted(" ".join(word for word, is_held in zip(_WORDS, row) if is_held) for row in presence))


def _groups(lists_per_size: int, seed: int) -> Iterator[list[_SmallGame]]:
    """Rankers that share their documents."""
    rng = np.random.default_rng(seed)
    for words, documents in _SIZES:
        draws = rng.random((_DRAWS_PER_LIST * lists_per_size, documents, words)) < 0.5
        lists = dict.fromkeys(_texts(presence) for presence in draws if presence.any(0).all())
        for texts in list(lists)[:lists_per_size]:
            weights = dict.fromkeys(map(tuple, rng.integers(*_WEIGHT_RANGE, (_RANKERS_PER_LIST, words)).tolist()))
            games = [_additive(list(texts), dict(zip(_WORDS, each))) for each in weights]
            yield [small for small in games if np.ptp(small.game.payoff.unmasked)]
    yield [_with_a_fallback()]


def _explain(small: _SmallGame, candidate: _Candidate) -> _Explained:
    values = attribute(small.game, candidate.method, _EVERY_COALITION, **candidate.options).values
    return _Explained(small, values, candidate.column, candidate.slack)


def axioms(job: Job, lists_per_size: int = 20) -> pd.DataFrame:
    """For each explainer and axiom, the checks that failed on so many random lists of each size."""
    groups = list(_groups(lists_per_size, job["seed"]))
    rows = []
    for candidate in _CANDIDATES:
        explained = [[_explain(small, candidate) for small in group] for group in groups]
        for axiom, findings_of in AXIOMS.items():
            findings = [finding for group in explained for finding in findings_of(group)]
            failures = [story for met, story in findings if not met]
            rows.append(
                {
                    "explainer": candidate.method,
                    "game": "ndcg" if candidate.column == GREM_COLUMN else "tau",
                    "axiom": axiom,
                    "holds": not failures,
                    "games": sum(map(len, groups)),
                    "checks": len(findings),
                    "failures": len(failures),
                    "counterexample": failures[0] if failures else "",
                }
            )
    return pd.DataFrame(rows)
