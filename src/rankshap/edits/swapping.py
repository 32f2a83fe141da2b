"""What would it take to lift one document over another?"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy.special

from rankshap.edits.edit import Edit
from rankshap.edits.moves import MOVES, Texts, edits_of, smaller_moves
from rankshap.edits.ranked_list import RankedList
from rankshap.edits.search import Chosen, Search
from rankshap.errors import InputError
from rankshap.features.documents import DocId, Document
from rankshap.limits import check_whole_number
from rankshap.rankers.base import cut_documents
from rankshap.rankers.stacks.stack import Stack
from rankshap.registry import choose

LEVERS = tuple(MOVES)
MOST_EDITS = 3
BUDGET = 300  # trials for each lever
# A lead must be more than float32's noise, so that it holds in any batch.
_NOISE_SHARE = 1e-5  # of the scores' size
_MOST_NOISE = 1e-4
_REPEATS_OF_A_NOISY_RANKER = 10  # chance alone passes one trial in 2,000


@dataclass(frozen=True, repr=False)
class Swap:
    """Edits after which the real ranker puts the lower document above the upper one. Print it to read them.

    `explanation.what_if(swap.query, swap.changed)` gives the whole new order.

    Attributes:
        lever: What the edits change: the `"query"`, the `"lower"` document or the `"upper"` one.
        edits: The edits, in the order in which they are made.
        query: The query after the edits.
        documents: All the list's documents after the edits, by id.
        changed: Only the documents that were edited, by id.
        upper_score: The score, after the edits, of the document that was above.
        lower_score: The score, after the edits, of the document that was lifted.
    """

    lever: str
    edits: list[Edit]
    query: str
    documents: dict[DocId, Document]
    changed: dict[DocId, Document]
    upper_score: float
    lower_score: float

    def __str__(self) -> str:
        return ", and ".join(map(str, self.edits))

    def __repr__(self) -> str:
        return f"<Swap: {self}>"


def how_to_swap(
    ranked: RankedList,
    upper: DocId,
    lower: DocId,
    levers: Iterable[str] | str = LEVERS,
    most_edits: int = MOST_EDITS,
    budget: int = BUDGET,
) -> list[Swap]:
    """The smallest swap found for each lever that has one, fewest edits first. See `Explanation.how_to_swap`."""
    levers = list(dict.fromkeys([levers] if isinstance(levers, str) else levers))
    for lever in levers:
        choose("lever", lever, MOVES)
    check_whole_number("most_edits", most_edits)
    check_whole_number("the budget", budget)
    pair = DocumentPair(ranked, upper, lower)
    swaps = (_swap_by(lever, pair, most_edits, budget) for lever in levers)
    return sorted(filter(None, swaps), key=lambda swap: len(swap.edits))


class DocumentPair:
    """Two documents of a list. A pointwise ranker scores these two alone, and any other the whole list."""

    def __init__(self, ranked: RankedList, upper: DocId, lower: DocId) -> None:
        self.ranked = ranked
        self.places = [ranked.position(upper), ranked.position(lower)]
        if self.places[0] == self.places[1]:
            raise InputError("choose two different documents")
        scores = ranked.scores[self.places]
        self._noise = min(_NOISE_SHARE * np.abs(scores).max(), _MOST_NOISE)
        if scores[1] - scores[0] > self._noise:
            raise InputError(f"document '{lower}' is above '{upper}' already: name the upper one first")
        self._documents = [ranked.documents[place] for place in self.places]
        self._ranker = ranked.cached_ranker()
        self._is_alone = ranked.is_pointwise()
        query, read = cut_documents(self._ranker, ranked.query, self._documents)
        self.texts = Texts(query, *read)

    def edited(self, edits: Iterable[Edit]) -> tuple[str, list[Document]]:
        query = self.ranked.query
        documents = self._documents
        for edit in edits:
            query, documents = edit.apply(query, documents)
        return query, documents

    def in_list(self, two: list[Document]) -> list[Document]:
        at = dict(zip(self.places, two))
        return [at.get(place, document) for place, document in enumerate(self.ranked.documents)]

    def scores(self, query: str, two: list[Document]) -> np.ndarray:
        if self._is_alone:
            return self._ranker.rank(query, two)
        return self._ranker.rank(query, self.in_list(two))[self.places]

    def gap(self, edits: Iterable[Edit]) -> float:
        """Above 0 once the lower document leads. Deleting a whole text is no answer."""
        query, two = self.edited(edits)
        texts = zip([self.ranked.query, *self._documents], [query, *two])
        if any(old.strip() and not new.strip() for old, new in texts):
            return -np.inf
        gap = self._lead(query, two)
        if gap > 0:
            gap = self._confirmed(gap, query, two)
        if gap > 0:
            return float(gap)
        tie_breaker = self._noise * scipy.special.expit(-self._lead_in_signals(query, two))  # less than the noise
        return float(gap - tie_breaker)

    def _lead(self, query: str, two: list[Document]) -> float:
        upper, lower = self.scores(query, two)
        return lower - upper - self._noise

    def _confirmed(self, gap: float, query: str, two: list[Document]) -> float:
        """A ranker that is not pointwise is asked again. If it proves noisy, the lead must hold every time."""
        for _ in range(_REPEATS_OF_A_NOISY_RANKER):
            for part in self.ranked.parts.values():
                part.clear_cached_lists()
            again = self._lead(query, two)
            if again <= 0 or abs(again - gap) <= self._noise:
                break
        return again

    def _lead_in_signals(self, query: str, two: list[Document]) -> float:
        """Under fusion most edits change no rank. What they do to the signals, which is known already, breaks ties."""
        stack = self.ranked.ranker
        if not isinstance(stack, Stack):
            return 0.0
        lead = 0.0
        for name, part in self.ranked.parts.items():
            if name in stack.signals and part.is_pointwise():
                upper, lower = part.rank(query, two)
                spread = np.ptp(list(part.known.values())) or 1
                lead += (lower - upper) / spread
        return lead


def _swap_by(lever: str, pair: DocumentPair, most_edits: int, budget: int) -> Swap | None:
    moves = MOVES[lever](pair.texts)

    def gap_of(chosen: Chosen) -> float:
        return pair.gap(edits_of(moves, chosen))

    chosen = Search(gap_of, smaller_moves(moves), most_edits, budget).run()
    if chosen is None:
        return None
    edits = edits_of(moves, chosen)
    query, two = pair.edited(edits)
    listed = pair.in_list(two)
    changed = {each.id: each for each, is_changed in zip(listed, pair.ranked.changed(listed)) if is_changed}
    documents = {document.id: document for document in listed}
    upper_score, lower_score = pair.scores(query, two).tolist()
    return Swap(lever, edits, query, documents, changed, upper_score, lower_score)
