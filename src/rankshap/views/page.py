"""The self-contained HTML page of one explanation."""

from functools import cache
from typing import Any

import jinja2
import numpy as np

from rankshap.features.analyzers import WORD, Span
from rankshap.features.text import segments
from rankshap.results.result import Z_95, Result
from rankshap.views.names import label

_MOVERS = 5


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("rankshap.views")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _short(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.4g}")


def render_page(result: Result) -> str:
    number_of = {term: number for number, term in enumerate(result.attributions.index)}
    place_of = {doc_id: place for place, doc_id in enumerate(result.order)}

    def pieces(text: str, spans: list[Span], lifts: np.ndarray) -> list[list[Any]]:
        """Text before the word, the word, text after it, the term's number and its effect."""
        found: list[list[Any]] = []
        for piece, term in segments(text, spans):
            words = list(WORD.finditer(piece))
            start, end = words[0].span() if len(words) == 1 else (0, len(piece.rstrip()))
            marked = [piece[:start], piece[start:end], piece[end:]]
            found.append([piece] if term is None else [*marked, number_of[term], _short(lifts[number_of[term]])])
        return found

    documents = []
    for doc_id in result.order:
        lifts = np.nan_to_num(result.by_document[doc_id].to_numpy())
        movers = [[int(term), _short(lifts[term])] for term in np.argsort(-np.abs(lifts))[:_MOVERS] if lifts[term]]
        described = {"id": str(doc_id), "score": f"{result.scores[doc_id]:.4g}", "cut": doc_id in result.cut_documents}
        documents.append(
            {**described, "pieces": pieces(result.documents[doc_id], result.spans[doc_id], lifts), "movers": movers}
        )
    duels = {
        f"{place_of[first]},{place_of[second]}": [
            [number_of[term], _short(value), _short(Z_95 * error)] for term, (value, error) in cells.items() if value
        ]
        for (first, second), cells in result.duels.items()
    }
    data = {
        "words": result.words.tolist(),
        "values": [_short(value) for value in result.attributions],
        "margins": [_short(Z_95 * error) for error in result.standard_errors],
        "query": pieces(result.query, result.query_spans, np.zeros(len(number_of))),
        "documents": documents,
        "duels": duels,
    }
    unit = "feature" if "background_rows" in result.provenance else "word"
    strongest = result.to_frame().query("attribution > 0")["word"].head(3).tolist()
    context = {
        "result": result,
        "data": data,
        "unit": unit,
        "strongest": strongest,
        "method": label(result.provenance["method"]),
    }
    return templates().get_template("page.html").render(context)
