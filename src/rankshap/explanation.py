"""What `rankshap.explain` returns: the result, with the ways to show it, store it and question it."""

import html
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankshap.edits import swapping
from rankshap.edits.edit import Edit, Replacement
from rankshap.edits.explained import (
    NEEDS_RANKER,
    Originals,
    ranked_list_of,
    rebuilt_game,
)
from rankshap.edits.ranked_list import order_table
from rankshap.edits.swapping import Swap
from rankshap.errors import InputError, require
from rankshap.explainers.pairwise import pairwise_values
from rankshap.features.documents import DocId
from rankshap.features.given import Documents
from rankshap.games.budget import SURROGATE_BUDGET
from rankshap.games.game import Game
from rankshap.progress import watching
from rankshap.registry import choose
from rankshap.results.result import ById, Result, table_of_terms
from rankshap.results.saved import read_result, to_json
from rankshap.results.terms import find_terms
from rankshap.storage import PathLike, write_text

if TYPE_CHECKING:
    import shap
    from matplotlib.axes import Axes

_NOTEBOOK_STYLE = "width:100%;height:720px;border:0"


class Explanation(Result):
    """Why a ranker put some documents in the order that it did. `explain` and `load` return one.

    Its numbers are the attributes of `Result`, such as `attributions`, `standard_errors` and `by_document`. A positive
    attribution supports the ranker's order, which a word also does by sinking a poor document. Only `by_document` and
    `why_here` say whether a word lifts a document.

    Print it for the largest terms. In a notebook it is shown as its page.
    """

    # `attach` sets these. They hold the ranker, so they are neither saved nor pickled.
    _game: Game | None = None
    _originals: Originals | None = None
    _explain_signal: "Callable[[str], Explanation] | None" = None

    def words_of(self, signal: str) -> "Explanation":
        """Explain, by words, the order that one signal of the stack gives to the same documents.

        Args:
            signal: The name of a signal or a reranking stage.

        Returns:
            A new explanation, made with the settings of this one.

        Raises:
            InputError: The ranker is no stack or has no such signal, or this explanation was loaded from a file.
        """
        if self._explain_signal is None:
            raise InputError("this needs the live stack: call explain with it and signal=NAME")
        return self._explain_signal(signal)

    def why_above(
        self, first: DocId, second: DocId, ranker: object = None, candidates: Documents | None = None
    ) -> pd.DataFrame:
        """Say which terms put one document above another.

        For two of the best 20 documents the answer is stored, and no ranker is called. For others, a ranker of pairs
        scores just these two.

        Args:
            first: The id of one document.
            second: The id of the other.
            ranker: As for `what_if`. Only a loaded explanation needs it, and only if the answer is not stored.
            candidates: As for `what_if`.

        Returns:
            A row for each term, largest effect first, with the columns `word`, `attribution` and `standard_error`. A
                positive attribution puts `first` above `second`. They add up to 1 if it is above, and to -1 if below.
        """
        first = self.find_document(first)
        second = self.find_document(second)
        if first == second:
            raise InputError("choose two different documents")
        if (stored := self.stored_pairwise(first, second)) is not None:
            return stored
        game = self._live_game(ranker, candidates)
        first_row = game.instance.doc_ids.index(str(first))
        second_row = game.instance.doc_ids.index(str(second))
        budget = max(self.provenance["budget"], SURROGATE_BUDGET)
        values, errors = pairwise_values(game, first_row, second_row, budget, self.provenance["seed"])
        return table_of_terms(self.words, values, errors)

    def without(self, *words: str, ranker: object = None, candidates: Documents | None = None) -> pd.DataFrame:
        """Ask the real ranker for its order once some words are deleted from the query and the explained documents.

        Args:
            *words: The words to delete, as they are written. Every form of a word goes with it.
            ranker: As for `what_if`.
            candidates: As for `what_if`.

        Returns:
            The table that `what_if` gives.

        Raises:
            InputError: A word is in neither the query nor the documents.
        """
        game = self._live_game(ranker, candidates)
        deleted = {term for word in words for term in self.find_terms(word)}
        kept = np.array([term not in deleted for term in game.instance.terms], dtype=bool)
        scores = pd.Series(game.scores(kept[None])[:, 0].mean(0), game.instance.doc_ids)
        after = pd.Series(scores[[str(doc_id) for doc_id in self.documents]].to_numpy(), self.scores.index)
        return order_table(self.scores, after)

    def what_if(
        self,
        query: str | None = None,
        documents: ById[Replacement] | None = None,
        *,
        edit: Edit | None = None,
        ranker: object = None,
        candidates: Documents | None = None,
    ) -> pd.DataFrame:
        """Ask the real ranker for its order of the explained documents after a change.

        All the candidates stay in the list, and BM25 keeps its statistics.

        Args:
            query: A new query.
            documents: The documents to change, by id. Give each a new text, or a mapping of the fields that change.
            edit: An `Edit`, which is made to the query and to every candidate after those changes.
            ranker: The ranker that was explained. An explanation that was loaded from a file needs it.
            candidates: All the documents that `explain` was given. A loaded explanation needs them if it holds only
                the best few, and the ranker's scores depend on the others.

        Returns:
            A row for each document, best first, with the columns `rank`, `rank_before`, `score` and `score_before`.
        """
        ranked = ranked_list_of(self, self._originals, ranker, candidates)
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
        """Search for the smallest edits after which the real ranker puts one document above another.

        Args:
            upper: The id of the document that is now above, or tied.
            lower: The id of the document to lift over it.
            levers: What may be edited: the `"query"`, the `"lower"` document or the `"upper"` one. Each is searched on
                its own. By default, all three.
            most_edits: The most edits in one answer.
            budget: The most edited lists that are tried for each lever.
            ranker: As for `what_if`.
            candidates: As for `what_if`.
            cancel: An event that another thread may set to stop the search, which then raises `Cancelled`.

        Returns:
            A `Swap` for each lever that succeeds, the one with the fewest edits first. The list may be empty.
        """
        with nullcontext() if cancel is None else watching(None, cancel):
            ranked = ranked_list_of(self, self._originals, ranker, candidates)
            return swapping.how_to_swap(ranked, upper, lower, levers, most_edits, budget)

    def find_terms(self, typed: str) -> list[str]:
        """Look up the terms that a word stands for.

        Args:
            typed: A word as it is written in the texts, or another form of it.

        Returns:
            Its terms, as they stand in `attributions`. `wi-fi`, a part number or an address has several.

        Raises:
            InputError: The word is in neither the query nor the documents.
        """
        return find_terms(self, typed)

    def _live_game(self, ranker: object, candidates: Documents | None) -> Game:
        if ranker is not None:
            return rebuilt_game(self, self._originals, ranker, candidates)
        if self._game is None:
            raise InputError(NEEDS_RANKER)
        return self._game

    def to_html(self) -> str:
        """Render the explanation as an interactive page.

        Returns:
            The page's HTML. It stands alone and makes no network request, and it holds the documents' text.
        """
        from rankshap.views.page import render_page

        return render_page(self)

    def to_shap(self) -> "shap.Explanation":
        """Convert the explanation for the plots of the shap library. This needs the `shap` extra.

        Returns:
            A `shap.Explanation`, whose base value is what the order is worth with no features at all.
        """
        return require("shap", "shap").Explanation(
            values=self.attributions.to_numpy(),
            base_values=self.provenance["base_value"],
            data=np.ones(len(self.words)),
            feature_names=self.words.tolist(),
            error_std=self.standard_errors.to_numpy(),
        )

    def plot(self, terms: int = 15, ax: "Axes | None" = None) -> "Axes":
        """Draw the largest attributions as bars, with their 95% intervals. This needs the `plot` extra.

        Args:
            terms: How many terms to draw.
            ax: The matplotlib axes to draw on. By default, those of a new figure.

        Returns:
            The axes.
        """
        from rankshap.views.bars import attribution_bars, new_axes

        return attribution_bars(ax or new_axes(terms), self.to_frame().head(terms), self.query)

    def save(self, path: PathLike) -> None:
        """Write the explanation to a file.

        Args:
            path: Its suffix chooses what is written: `.json` for the whole explanation, which `rankshap.load` opens,
                `.html` for the page, or `.csv` for the table of `to_frame`.
        """
        from rankshap.views.escaping import spreadsheet_csv

        writers: dict[str, Callable[[], str]] = {
            ".json": lambda: to_json(self),
            ".html": self.to_html,
            ".csv": lambda: spreadsheet_csv(self.to_frame()),
        }
        write = choose("file type", Path(path).suffix.lower(), writers)
        write_text(path, write())

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        from rankshap.views.terminal import plain_text

        return plain_text(self)

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        attributes = f'sandbox="allow-scripts" title="Explanation" style="{_NOTEBOOK_STYLE}"'
        return f'<iframe {attributes} srcdoc="{page}"></iframe>'


def attach(
    explanation: Explanation,
    game: Game,
    originals: Originals | None = None,
    explain_signal: Callable[[str], Explanation] | None = None,
) -> Explanation:
    """Give a new explanation what it needs to put further questions to its ranker."""
    explanation._game = game
    explanation._originals = originals
    explanation._explain_signal = explain_signal
    return explanation


def load(path: PathLike) -> Explanation:
    """Open an explanation that was saved as JSON, by this release or an earlier one. This runs no code from the file.

    Args:
        path: The file that `Explanation.save` wrote.

    Returns:
        The explanation. A file holds no ranker, so the methods that call one need it as `ranker=`.

    Raises:
        InputError: The file cannot be read, is damaged, or has a newer format than this release knows.
    """
    return Explanation(**vars(read_result(path)))
