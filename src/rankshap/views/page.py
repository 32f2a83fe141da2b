"""The self-contained HTML page of one explanation."""

from functools import cache
from itertools import count

import jinja2
import numpy as np

from rankshap.features.documents import DocId
from rankshap.results.result import Z_95, Result
from rankshap.views.marking import Marked, marked_pieces, other_fields, text_fields, which_list
from rankshap.views.names import label

_MOVERS = 5
_DIGITS = 4
_MOST_DIGITS = 17


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("rankshap.views")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _short(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.{_DIGITS}g}")


def _score_texts(scores: list[float]) -> list[str]:
    """With as many digits as it takes for different scores to look different."""
    for digits in count(_DIGITS):
        texts = [f"{score:.{digits}g}" for score in scores]
        if len(set(texts)) == len(set(scores)) or digits == _MOST_DIGITS:
            break
    return texts


class _PageData:
    """What the page's script reads. Terms and documents are numbered, the latter best first."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.number_of = {term: number for number, term in enumerate(result.attributions.index)}

    def build(self) -> dict[str, object]:
        result = self.result
        order = result.order
        place_of = {doc_id: place for place, doc_id in enumerate(order)}
        scores = _score_texts(result.scores[order].tolist())
        return {
            "unit": result.unit,
            "words": result.words.tolist(),
            "values": [_short(value) for value in result.attributions],
            "margins": [_short(Z_95 * error) for error in result.standard_errors],
            "query": self._pieces(marked_pieces(result.query, result.query_spans), np.zeros(len(self.number_of))),
            "documents": [
                self._document(doc_id, place, score) for (doc_id, place), score in zip(place_of.items(), scores)
            ],
            "duels": {
                f"{place_of[first]},{place_of[second]}": self._duel(cells)
                for (first, second), cells in result.duels.items()
            },
        }

    def _pieces(self, marked: list[Marked], lifts: np.ndarray) -> list[list[object]]:
        """Text before the word, the word, text after it, the term's number and its effect."""
        return [
            [before]
            if term is None
            else [before, word, after, self.number_of[term], _short(lifts[self.number_of[term]])]
            for before, word, after, term in marked
        ]

    def _document(self, doc_id: DocId, place: int, score: str) -> dict[str, object]:
        result = self.result
        lifts = np.nan_to_num(result.by_document[doc_id].to_numpy())
        strongest = np.argsort(-np.abs(lifts), kind="stable")[:_MOVERS]
        signals = result.signals.loc[doc_id].dropna() if len(result.signals) else {}
        return {
            "id": str(doc_id),
            "rank": result.ranks.get(doc_id, place + 1),
            "score": score,
            "cut": doc_id in result.cut_documents,
            "texts": [[name, self._pieces(marked, lifts)] for name, marked in text_fields(result, doc_id).items()],
            "values": list(other_fields(result, doc_id).items()),
            "signals": [[name, f"{value:.{_DIGITS}g}"] for name, value in signals.items()],
            "movers": [[int(term), _short(lifts[term])] for term in strongest if lifts[term]],
        }

    def _duel(self, cells: dict[str, tuple[float, float]]) -> list[list[object]]:
        return [
            [self.number_of[term], _short(value), _short(Z_95 * error)]
            for term, (value, error) in cells.items()
            if value
        ]


def _measure(result: Result) -> str:
    """What an order is worth in this explanation, in words."""
    facts = result.provenance
    if facts["method"] == "rankingshap":
        return "its Kendall's tau with the real order"
    if facts["method"] != "rankshap":
        return ""
    measure = facts["measure"]
    relevance = "judgments" if facts["relevance"] == "judgments" else "the ranker's own scores"
    cutoff = f"@{measure['cutoff']}" if measure["cutoff"] else ""
    if (measure["gain"], measure["discount"], measure["normalise"]) == ("linear", "log", True):
        return f"its nDCG{cutoff}, with {relevance} as relevance"
    curves = f"gain ({measure['gain']}) times discount ({measure['discount']})"
    return f"its sum{cutoff} of {curves}, with {relevance} as relevance"


def render_page(result: Result) -> str:
    context = {
        "result": result,
        "data": _PageData(result).build(),
        "unit": "sentence"
        if result.unit == "word" and result.provenance.get("analyzer") == "sentences"
        else result.unit,
        "which_list": which_list(result),
        "strongest": result.to_frame().query("attribution > 0")["word"].head(3).tolist(),
        "has_lifts": bool(result.by_document.notna().any(axis=None)),
        "has_errors": bool((result.standard_errors > 0).any()),
        "method": label(result.provenance["method"]),
        "measure": _measure(result),
    }
    return templates().get_template("page.html").render(context)
