"""What `rankshap.explain` returns: the result, with the ways to show it, store it and question it."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import regex

from rankshap.errors import InputError, require
from rankshap.explainers.duel import duel
from rankshap.features.analyzers import Span, porter, written_form
from rankshap.features.documents import DocId, Document
from rankshap.features.text import spans_between
from rankshap.games.budget import SURROGATE_BUDGET
from rankshap.games.build import Rules, list_game, whole_list
from rankshap.games.game import Game
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.registry import choose
from rankshap.results.result import Result
from rankshap.results.saved import read_fields, to_json
from rankshap.storage import PathLike, write_text


class Explanation(Result):
    """A positive attribution supports the ranker's order. Only `by_document` says whether a word lifts a document."""

    _game: Game | None = None
    _source: tuple[str, Sequence[Document], Ranker] | None = None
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

    def why_above(self, first: DocId, second: DocId, ranker: Any = None) -> pd.DataFrame:
        """Terms that put `first` above `second` (positive) or below it. They add up to 1 if it is above.

        Among the best 20 documents this calls no ranker. Otherwise a ranker of pairs scores these two only.
        """
        first, second = self.find_document(first), self.find_document(second)
        if first == second:
            raise InputError("choose two different documents")
        if (stored := self.stored_duel(first, second)) is not None:
            return stored
        whole = self._live_game(ranker)
        pair = whole.instance.doc_ids.index(str(first)), whole.instance.doc_ids.index(str(second))
        budget = max(self.provenance["budget"], SURROGATE_BUDGET)
        return self._table(*duel(whole, *pair, budget, self.provenance["seed"]))

    def without(self, *words: str, ranker: Any = None) -> pd.DataFrame:
        """The real ranker's order once these words are deleted everywhere, beside the old one."""
        game = self._live_game(ranker)
        kept = ~np.isin(
            np.array(game.instance.terms, dtype=object), [term for word in words for term in self.find_terms(word)]
        )
        scores = pd.Series(game.scores(kept[None])[:, 0].mean(0), game.instance.doc_ids)
        after = pd.Series(scores[[str(doc_id) for doc_id in self.documents]].to_numpy(), self.scores.index)
        ranks = [each.rank(ascending=False, method="min").astype(int) for each in (after, self.scores)]
        frame = pd.DataFrame({"rank": ranks[0], "rank_before": ranks[1], "score": after, "score_before": self.scores})
        return frame.sort_values(["rank", "rank_before"])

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

    def _live_game(self, ranker: Any) -> Game:
        if ranker is None:
            if self._game is None:
                raise InputError("this needs the ranker, which a saved explanation does not hold: pass ranker=")
            return self._game
        if "background_rows" in self.provenance:
            raise InputError("a saved explanation holds no feature vectors: call explain_features again")
        spans_of = self._spans_by_field_text()
        rules = Rules(
            lambda text: spans_of.get(text, []), self.provenance["mask_query"], by=self.provenance.get("by", "words")
        )
        built = make_ranker(ranker)
        game = list_game(whole_list(self.query, {str(key): text for key, text in self.documents.items()}), built, rules)
        saved = self.scores.rename(str)[game.instance.doc_ids]
        if not np.allclose(game.payoff.unmasked, saved, atol=1e-3 * np.ptp(saved), rtol=1e-5):
            cause = f"they came from {self.provenance['ranker']}"
            if self.ranks and not built.traits.pointwise:
                cause += ", among candidates that the file does not hold: call explain again"
            raise InputError(f"this ranker does not give the saved scores; {cause}")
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
        return {name: value for name, value in vars(self).items() if name not in ("_game", "_source", "_words_of")}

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
