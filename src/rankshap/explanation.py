"""What `rankshap.explain` returns: the result, with the ways to show it, store it and question it."""

import html
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import regex

from rankshap.edits import swapping
from rankshap.edits.edit import Edit, Replacement
from rankshap.edits.explained import check_scores, ranked_again, ranker_of, read_candidates
from rankshap.edits.ranked_list import RankedList, order_table
from rankshap.edits.swapping import Swap
from rankshap.errors import InputError, require
from rankshap.explainers.pairwise import pairwise_values
from rankshap.features.analyzers import Span, porter, written_form
from rankshap.features.documents import DocId, Document
from rankshap.features.given import Documents
from rankshap.features.text import spans_between
from rankshap.games.budget import SURROGATE_BUDGET
from rankshap.games.build import Rules, best_of, list_game, whole_list
from rankshap.games.game import Game
from rankshap.progress import watching
from rankshap.rankers.base import Ranker
from rankshap.registry import choose
from rankshap.results.result import Result
from rankshap.results.saved import read_fields, to_json
from rankshap.storage import PathLike, write_text

_NEEDS_RANKER = (
    "this needs the ranker, which a saved explanation does not hold: pass ranker= (in the command, --ranker)"
)


class Explanation(Result):
    """A positive attribution supports the ranker's order. Only `by_document` says whether a word lifts a document."""

    _game: Game | None = None
    _source: tuple[str, Sequence[Document], Ranker] | None = None
    _ranked: RankedList | None = None
    _words_of: "Callable[[str], Explanation] | None" = None

    def attached(self, game: Game) -> "Explanation":
        self._game = game
        return self

    def among(self, candidates: Sequence[Document], query: str, ranker: Ranker) -> "Explanation":
        """What an edit needs besides: all the candidates and the query, uncut, and the ranker that ordered them."""
        self._source = (query, candidates, ranker)
        return self

    def with_signals(self, words_of: "Callable[[str], Explanation]") -> "Explanation":
        self._words_of = words_of
        return self

    def words_of(self, signal: str) -> "Explanation":
        """The words behind the order that one signal of the stack gives to the same documents."""
        if self._words_of is None:
            raise InputError("this needs the live stack: call explain with it and signal=NAME")
        return self._words_of(signal)

    def why_above(
        self, first: DocId, second: DocId, ranker: object = None, candidates: Documents | None = None
    ) -> pd.DataFrame:
        """Terms that put `first` above `second` (positive) or below it. They add up to 1 if it is above.

        Among the best 20 documents this calls no ranker. Otherwise a ranker of pairs scores these two only.
        A saved explanation then needs `ranker`, and perhaps `candidates`, as in `what_if`.
        """
        first, second = self.find_document(first), self.find_document(second)
        if first == second:
            raise InputError("choose two different documents")
        if (stored := self.stored_pairwise(first, second)) is not None:
            return stored
        whole = self._live_game(ranker, candidates)
        pair = whole.instance.doc_ids.index(str(first)), whole.instance.doc_ids.index(str(second))
        budget = max(self.provenance["budget"], SURROGATE_BUDGET)
        return self._table(*pairwise_values(whole, *pair, budget, self.provenance["seed"]))

    def without(self, *words: str, ranker: object = None, candidates: Documents | None = None) -> pd.DataFrame:
        """The real ranker's order once these words are deleted from the query and the explained documents.

        A saved explanation needs `ranker`, and perhaps `candidates`, as in `what_if`.
        """
        game = self._live_game(ranker, candidates)
        kept = ~np.isin(
            np.array(game.instance.terms, dtype=object), [term for word in words for term in self.find_terms(word)]
        )
        scores = pd.Series(game.scores(kept[None])[:, 0].mean(0), game.instance.doc_ids)
        after = pd.Series(scores[[str(doc_id) for doc_id in self.documents]].to_numpy(), self.scores.index)
        return order_table(self.scores, after)

    def what_if(
        self,
        query: str | None = None,
        documents: Mapping[Any, Replacement] | None = None,
        *,
        edit: Edit | None = None,
        ranker: object = None,
        candidates: Documents | None = None,
    ) -> pd.DataFrame:
        """The real ranker's order of the explained documents after a change, beside the old one.

        All the candidates stay in the list, and BM25 keeps its statistics.

        Args:
            query: in place of the query.
            documents: by id, a new text or a mapping of the fields that change.
            edit: made to the query and to every candidate, after those changes.
            ranker: the one that was explained, which a saved explanation does not hold.
            candidates: the documents that `explain` was given. A saved explanation needs them if it holds only the
                best few, and the ranker's scores depend on the others.

        Returns:
            By document id, best first: `rank`, `rank_before`, `score` and `score_before`.
        """
        ranked = self._ranked_list(ranker, candidates)
        named = documents if isinstance(documents, Mapping) else {}
        return ranked.what_if(query, documents, [*self.documents, *named], edit)

    def how_to_swap(
        self,
        upper: DocId,
        lower: DocId,
        *,
        levers: Iterable[str] | str = swapping.LEVERS,
        most_edits: int = swapping.MOST_EDITS,
        budget: int = swapping.BUDGET,
        ranker: object = None,
        candidates: Documents | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Swap]:
        """The smallest edits found after which the real ranker puts `lower` above `upper`.

        Args:
            upper: the id of the document that is above, or tied.
            lower: the id of the one to lift.
            levers: what may be edited, each on its own: the "query", the "lower" document or the "upper" one.
            most_edits: in one swap.
            budget: the most edited lists that are tried for each lever.
            ranker: as in `what_if`.
            candidates: as in `what_if`.
            cancel: once this is set, the call raises `Cancelled`.

        Returns:
            One `Swap` for each lever that succeeds, fewest edits first.
        """
        with nullcontext() if cancel is None else watching(None, cancel):
            ranked = self._ranked_list(ranker, candidates)
            return swapping.how_to_swap(ranked, upper, lower, levers, most_edits, budget)

    def find_terms(self, typed: str) -> list[str]:
        """The terms of a word as it was typed. `wi-fi`, a part number or an address has several."""
        terms = {text[start:end].strip().lower(): term for text, spans in self._spanned() for start, end, term in spans}
        terms |= {shown.lower(): term for term, shown in self.words.items()}
        for candidate in (terms.get(typed.lower()), typed):
            if candidate is not None and candidate in self.words.index:
                return [candidate]
        pattern = regex.compile(rf"(?<!\w){regex.escape(typed.strip())}(?!\w)", regex.IGNORECASE)
        for text, spans in self._spanned():
            for match in pattern.finditer(text):
                if found := [span[2] for span in spans if _is_within(text, span, match.start(), match.end())]:
                    return found
        if porter(typed) in self.words.index:
            return [porter(typed)]
        raise InputError(f"'{typed}' is not a feature of this query or these documents")

    def _spanned(self) -> list[tuple[str, list[tuple[int, int, str]]]]:
        return [
            (self.query, self.query_spans),
            *((text, self.spans[doc_id]) for doc_id, text in self.documents.items()),
        ]

    def _spans_by_field_text(self) -> dict[str, list[Span]]:
        """What the analyzer gave, which a saved explanation does not hold."""
        found = {self.query: self.query_spans}
        for doc_id, text in self.documents.items():
            for first, last in text.extents.values() if isinstance(text, Document) else [(0, len(text))]:
                found[text[first:last]] = spans_between(self.spans[doc_id], first, last)
        return found

    def _ranked_list(self, ranker: object, candidates: Documents | None) -> RankedList:
        if "background_rows" in self.provenance:
            raise InputError("feature vectors have no text to edit: change the rows, and call explain_features again")
        if ranker is not None:
            return ranked_again(self, ranker_of(self, ranker), *self._whole_list(candidates))
        if self._source is None:
            raise InputError(_NEEDS_RANKER)
        if self._ranked is None:
            self._ranked = RankedList(*self._source)
        return self._ranked

    def _whole_list(self, candidates: Documents | None) -> tuple[str, Sequence[Document] | None]:
        """The query, and all the candidates if they are at hand."""
        query, own, _ = self._source or (self.query, None, None)
        return query, own if candidates is None else read_candidates(self, candidates)

    def _live_game(self, ranker: object, candidates: Documents | None = None) -> Game:
        if ranker is None:
            if self._game is None:
                raise InputError(_NEEDS_RANKER)
            return self._game
        if "background_rows" in self.provenance:
            raise InputError("a saved explanation holds no feature vectors: call explain_features again")
        spans_of = self._spans_by_field_text()
        rules = Rules(
            lambda text: spans_of.get(text, []), self.provenance["mask_query"], by=self.provenance.get("by", "words")
        )
        _, everyone = self._whole_list(candidates)
        explained = {str(doc_id): text for doc_id, text in self.documents.items()}
        listed = whole_list(self.query, {str(document.id): document for document in everyone or []} | explained)
        listed = best_of(listed, np.zeros(len(listed.candidates)), 0, explained)
        game = list_game(listed, ranker_of(self, ranker), rules)
        check_scores(self, game.instance.doc_ids, game.payoff.unmasked, everyone is not None)
        return game

    def to_html(self) -> str:
        from rankshap.views.page import render_page

        return render_page(self)

    def to_shap(self) -> Any:
        """A `shap.Explanation` whose base value is what the list is worth with no words at all."""
        return require("shap", "shap").Explanation(
            values=self.attributions.to_numpy(),
            base_values=self.provenance["base_value"],
            data=np.ones(len(self.words)),
            feature_names=self.words.tolist(),
            error_std=self.standard_errors.to_numpy(),
        )

    def plot(self, terms: int = 15, ax: Any = None) -> Any:
        """A bar chart with 95% intervals, on matplotlib axes."""
        from rankshap.views.bars import attribution_bars, new_axes

        return attribution_bars(ax or new_axes(terms), self.to_frame().head(terms), self.query)

    def save(self, path: PathLike) -> None:
        """By the suffix: .json (whole, for `rankshap.load`), .html (the page) or .csv (the terms)."""
        from rankshap.views.escaping import spreadsheet_csv

        writers = {
            ".json": lambda: to_json(self),
            ".html": self.to_html,
            ".csv": lambda: spreadsheet_csv(self.to_frame()),
        }
        write_text(path, choose("file type", Path(path).suffix.lower(), writers)())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        from rankshap.views.terminal import plain_text

        return plain_text(self)

    def _repr_html_(self) -> str:
        page, style = html.escape(self.to_html()), "width:100%;height:720px;border:0"
        return f'<iframe sandbox="allow-scripts" title="Explanation" style="{style}" srcdoc="{page}"></iframe>'


def _is_within(text: str, span: Span, first: int, last: int) -> bool:
    """Whether the span's word, without the punctuation and space around it, lies between these two places."""
    start, end, _ = span
    word = written_form(text[start:end])
    at = text.find(word, start, end)
    return first <= at and at + len(word) <= last


def load(path: PathLike) -> Explanation:
    """Open an explanation that was saved as JSON."""
    return Explanation(**read_fields(path))
