"""Finding a few moves that together close a gap, from as few trials as possible."""

import heapq
from collections.abc import Callable, Iterator, Sequence

Chosen = frozenset[int]  # moves, by their numbers

_FORECASTS_TRIED = 8  # of each size; tuned on TinyBERT's misranked pairs of TREC DL 2019


class Search:
    """Stops at the first success. It tries each move alone, then the combinations whose moves did best alone, and at
    last every one that a greedy search would try. So, within its budget, it succeeds wherever that would.

    Args:
        gap_of: asks the ranker. A gap above 0 is a success.
        smaller: for each move, likeliest first, the moves that do only a part of what it does.
        most_moves: in one combination.
        budget: the most trials.
    """

    def __init__(
        self, gap_of: Callable[[Chosen], float], smaller: Sequence[Sequence[int]], most_moves: int, budget: int
    ) -> None:
        self._gap_of = gap_of
        self._smaller = smaller
        self._sizes = range(2, min(most_moves, len(smaller), budget) + 1)
        self._budget = budget
        self._gaps: dict[Chosen, float] = {frozenset(): gap_of(frozenset())}

    def run(self) -> Chosen | None:
        """A success that can be made no smaller, or None."""
        found = self._first_success(self._candidates())
        while found:
            lesser = self._first_success(self._lesser(found))
            if not lesser:
                break
            found = lesser
        return found

    def _first_success(self, combinations: Iterator[Chosen]) -> Chosen | None:
        return next(filter(self._succeeds, combinations), None)

    def _succeeds(self, chosen: Chosen) -> bool:
        if chosen not in self._gaps and len(self._gaps) <= self._budget:
            self._gaps[chosen] = self._gap_of(chosen)
        return self._gaps.get(chosen, 0) > 0

    def _candidates(self) -> Iterator[Chosen]:
        kept_for_forecasts = min(_FORECASTS_TRIED * len(self._sizes), self._budget // 2)
        tried_alone = min(len(self._smaller), self._budget - kept_for_forecasts)
        singles = [frozenset([move]) for move in range(tried_alone)]
        yield from singles
        singles.sort(key=self._gap, reverse=True)
        for size in self._sizes:
            yield from self._best_forecasts(size, singles)
        step = singles
        for _ in self._sizes[: len(singles) - 1]:
            best = max(step, key=self._gap)
            step = [best | move for move in singles if not move <= best]
            yield from step

    def _gap(self, chosen: Chosen) -> float:
        return self._gaps.get(chosen, -float("inf"))

    def _best_forecasts(self, size: int, singles: list[Chosen]) -> list[Chosen]:
        """A move is taken to add to a combination what it did alone."""
        one_fewer = [chosen for chosen in self._gaps if len(chosen) == size - 1]
        forecasts: dict[Chosen, float] = {}
        for base in heapq.nlargest(_FORECASTS_TRIED, one_fewer, key=self._gap):
            for move in singles:
                if not move <= base:
                    forecasts.setdefault(base | move, self._gap(base) + self._gap(move))
        return heapq.nlargest(_FORECASTS_TRIED, forecasts, key=forecasts.__getitem__)

    def _lesser(self, chosen: Chosen) -> Iterator[Chosen]:
        """Without one of its moves, or with a smaller one in its place."""
        yield from (chosen - {move} for move in sorted(chosen))
        yield from (chosen - {move} | {part} for move in sorted(chosen) for part in self._smaller[move])
