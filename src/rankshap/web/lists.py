"""The lists that pages have open, ranked by the real ranker before and after their edits."""

from collections.abc import Callable
from typing import NamedTuple

from rankshap.edits.ranked_list import RankedList
from rankshap.evaluation.judged import Metric
from rankshap.games.build import Rules
from rankshap.rankers.agreement import differ
from rankshap.rankers.base import Ranker
from rankshap.rankers.lexical.index import MemoryIndex
from rankshap.rankers.scorers import Cost
from rankshap.web.cache import LruCache
from rankshap.web.catalogue import Candidates, Catalogue
from rankshap.web.changes import Texts, changed
from rankshap.web.questions import Question
from rankshap.web.shown_list import Judged, Order, ShownList

_LISTS_KEPT = 32
_SCREENFULS_WITHOUT_A_PREVIEW = 2
_CHANGED_NOTE = "The ranker does not give the scores that were diagnosed, so the index may no longer hold."

OnPreview = Callable[[ShownList], None]


class _Opened(NamedTuple):
    candidates: Candidates
    ranked: RankedList
    order: Order
    judged: Judged | None
    notes: list[str]


class Lists:
    """Any thread may ask. What was asked lately is answered without the ranker."""

    def __init__(self, ranker: Ranker, catalogue: Catalogue, size: int, rules: Rules, metric: Metric) -> None:
        self._ranker = ranker
        self._catalogue = catalogue
        self._size = size
        self._rules = rules
        self._metric = metric
        self._unedited: LruCache[_Opened] = LruCache(_LISTS_KEPT)
        self._edited: LruCache[tuple[Texts, Order]] = LruCache(_LISTS_KEPT)

    def shown_list(self, question: Question, on_preview: OnPreview | None = None) -> ShownList:
        """If a costly ranker must score many candidates, `on_preview` first gets the order of a few."""
        traits = self._ranker.traits
        if not (traits.pointwise and traits.cost is Cost.COSTLY) or traits.paid:
            on_preview = None
        opened = self._opened(question, None if question.changes else on_preview)
        if (edited := self._edited.get(question.key())) is None:
            ranked = opened.ranked
            texts = changed(ranked, question.changes, self._rules)
            if on_preview and self._are_many(_new_pairs(ranked, texts)):
                on_preview(self._on_screen(opened, texts, question.named))
            edited = (texts, Order(texts.documents, ranked.scores_of(*texts)))
            self._edited.put(question.key(), edited)
        texts, order = edited
        costly = opened.judged.costly(order) if opened.judged else []
        wanted = {*question.named, *(doc_id for pair in costly for doc_id in (pair.upper, pair.lower))}
        deep = [doc_id for doc_id in order.ids[self._size :] if doc_id in wanted]
        before = opened.order if question.changes else None
        return ShownList(texts, order, before, opened.judged, costly, self._size, deep, opened.notes)

    def ranker_for(self, question: Question) -> Ranker:
        """BM25 keeps the statistics of the unedited documents, as it does in `RankedList`."""
        if not question.changes:
            return self._ranker
        return self._ranker.with_collection(lambda: MemoryIndex(self._opened(question).candidates.documents.items()))

    def own_copy(self, question: Question) -> RankedList:
        """The edited list, for a search that fills its cache with trials."""
        known = None if question.changes else self._opened(question).ranked.known
        return RankedList(*self.shown_list(question).texts, self.ranker_for(question), known)

    def _opened(self, question: Question, on_preview: OnPreview | None = None) -> _Opened:
        """A list is shared only once it has been ranked. From then on its cache only grows."""
        key = question.listing.model_dump_json()
        if opened := self._unedited.get(key):
            return opened
        candidates = self._catalogue.open(question.listing)
        judged = Judged(candidates.grades, self._metric) if candidates.grades else None
        ranked = RankedList(candidates.query, candidates.documents, self._ranker)
        if on_preview and self._are_many(len(ranked.documents)):
            ranked = self._ranked_in_two_steps(ranked, judged, on_preview)
        # Not `ranked.scores`, whose lock all lists share on Python 3.11: a slow list would hold up other tabs.
        scores = ranked.cached_ranker().rank(ranked.query, ranked.documents)
        notes = list(candidates.notes)
        if candidates.diagnosed_scores is not None and differ(scores, candidates.diagnosed_scores, scores):
            notes.append(_CHANGED_NOTE)
        opened = _Opened(candidates, ranked, Order(ranked.documents, scores), judged, notes)
        self._unedited.put(key, opened)
        return opened

    def _are_many(self, pairs: int) -> bool:
        """Whether scoring them takes long enough for a preview to be worth its flicker."""
        return pairs > _SCREENFULS_WITHOUT_A_PREVIEW * self._size

    def _ranked_in_two_steps(self, ranked: RankedList, judged: Judged | None, on_preview: OnPreview) -> RankedList:
        first = ranked.documents[: self._size]
        rest = ranked.documents[self._size :]
        order = Order(first, self._ranker.rank(ranked.query, first))
        note = f"The ranker's order of the first {len(first)} candidates alone. The other {len(rest)} are being scored."
        on_preview(ShownList(Texts(ranked.query, first), order, None, judged, [], len(first), [], [note]))
        scores = order.scores | Order(rest, self._ranker.rank(ranked.query, rest)).scores
        return RankedList(ranked.query, ranked.documents, self._ranker, dict.fromkeys(ranked.parts, scores))

    def _on_screen(self, opened: _Opened, texts: Texts, named: list[str]) -> ShownList:
        """The documents that were shown before the edits, as they stand among themselves."""
        ranked = opened.ranked
        on_screen = {*opened.order.ids[: self._size], *named}
        rows = [row for row, doc_id in enumerate(ranked.doc_ids) if doc_id in on_screen]
        shown = [texts.documents[row] for row in rows]
        order = Order(shown, ranked.cached_ranker().rank(texts.query, shown))
        before = Order(shown, ranked.scores[rows])
        note = f"The new order of these {len(shown)} alone. The other candidates are being scored."
        return ShownList(Texts(texts.query, shown), order, before, opened.judged, [], len(shown), [], [note])


def _new_pairs(ranked: RankedList, edited: Texts) -> int:
    if edited.query != ranked.query:
        return len(edited.documents)
    return int(ranked.changed(edited.documents).sum())
