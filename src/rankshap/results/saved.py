"""Saved explanations: JSON, so that loading one runs no code."""

import base64
import json
import zlib
from math import prod

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankshap.errors import InputError
from rankshap.features.analyzers import Span
from rankshap.features.documents import TEXT_FIELD, Document
from rankshap.results.result import Result, labelled
from rankshap.storage import JsonObject, PathLike, read_stored

FORMAT = "rankshap-explanation"
VERSION = 2
_PACKED_TYPE = np.dtype("<f8")
_QUICK_COMPRESSION = 3


def _numbers(values: ArrayLike) -> list[object]:
    """Nested lists, with None for NaN."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isnan(array), None, array.astype(object)).tolist()  # type: ignore[call-overload]


def _packed(matrix: np.ndarray) -> str:
    """In a long list nearly all cells are 0, so this is a twentieth of their size as text, and as exact."""
    return base64.b64encode(zlib.compress(matrix.astype(_PACKED_TYPE).tobytes(), _QUICK_COMPRESSION)).decode()


def _lifts(content: JsonObject) -> np.ndarray:
    """By document and term."""
    if content["format_version"] == 1:
        return np.array([document["lifts"] for document in content["documents"]], dtype=float)
    shape = len(content["documents"]), len(content["terms"])
    most_bytes = _PACKED_TYPE.itemsize * prod(shape) + 1  # one more shows that there are too many, without reading all
    cells = zlib.decompressobj().decompress(base64.b64decode(content["lifts"]), most_bytes)
    return np.frombuffer(cells, _PACKED_TYPE).reshape(shape).astype(float)


def stored_fields(document: str) -> dict[str, object]:
    """A text field is stored as its place in the text. A value that JSON lacks, such as a date, is stored as text."""
    if not isinstance(document, Document) or document.is_plain:
        return {}
    extents = document.extents
    values = {name: None if name in extents else value for name, value in document.fields.items()}
    as_json = json.dumps(values, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    return {"fields": json.loads(as_json, parse_constant=lambda not_finite: None), "text_fields": extents}


def stored_document(stored: JsonObject, position: int) -> Document:
    text = stored["text"]
    extents = stored.get("text_fields", {TEXT_FIELD: (0, len(text))})
    texts = {name: text[start:end] for name, (start, end) in extents.items()}
    return Document.of(stored["id"], {**stored.get("fields", {}), **texts}, list(texts), position)


def to_json(result: Result) -> str:
    number_of = {term: number for number, term in enumerate(result.attributions.index)}

    def numbered(spans: list[Span]) -> list[list[int]]:
        return [[start, end, number_of[term]] for start, end, term in spans]

    documents = [
        {
            "id": doc_id,
            "text": text,
            "score": score,
            "cut": doc_id in result.cut_documents,
            "spans": numbered(result.spans.get(doc_id, [])),
            "rank": result.ranks.get(doc_id),
            **stored_fields(text),
        }
        for (doc_id, text), score in zip(result.documents.items(), result.scores)
    ]
    pairwise = [
        {"pair": pair, "terms": [number_of[term] for term in cells], "values_and_errors": _numbers([*cells.values()])}
        for pair, cells in result.pairwise.items()
    ]
    content = {
        "format": FORMAT,
        "format_version": VERSION,
        "query": result.query,
        "provenance": result.provenance,
        "notes": result.notes,
        "ranker_calls": result.ranker_calls,
        "terms": result.attributions.index.tolist(),
        "words": result.words.tolist(),
        "attributions": _numbers(result.attributions),
        "standard_errors": _numbers(result.standard_errors),
        "query_spans": numbered(result.query_spans),
        "documents": documents,
        "lifts": _packed(result.by_document.to_numpy().T),
        "duels": pairwise,
        "signals": {name: _numbers(scores) for name, scores in result.signals.items()},
    }
    return json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n"


def read_result(path: PathLike) -> Result:
    content = read_stored(path, FORMAT, VERSION)
    try:
        return _result(content)
    except (KeyError, IndexError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error


def _result(content: JsonObject) -> Result:
    terms = content["terms"]
    documents = {document["id"]: document for document in content["documents"]}
    doc_ids = list(documents)

    def named(spans: list[list[int]]) -> list[Span]:
        return [(start, end, terms[number]) for start, end, number in spans]

    def cells_of(stored: JsonObject) -> dict[str, tuple[float, float]]:
        cells = np.array(stored["values_and_errors"], dtype=float).tolist()
        return {terms[number]: (value, error) for number, (value, error) in zip(stored["terms"], cells, strict=True)}

    numbers = labelled(
        terms,
        doc_ids,
        content["words"],
        scores=[document["score"] for document in documents.values()],
        values=content["attributions"],
        errors=content["standard_errors"],
        by_document=_lifts(content).T,
    )
    signals = pd.DataFrame()
    if content.get("signals"):
        signals = pd.DataFrame(content["signals"], pd.Index(doc_ids, name="doc_id"), dtype=float)
    return Result(
        **numbers,
        query=content["query"],
        documents={doc_id: stored_document(documents[doc_id], position) for position, doc_id in enumerate(doc_ids)},
        ranker_calls=content["ranker_calls"],
        provenance=content["provenance"],
        query_spans=named(content["query_spans"]),
        spans={doc_id: named(document["spans"]) for doc_id, document in documents.items()},
        pairwise={tuple(stored["pair"]): cells_of(stored) for stored in content["duels"]},
        cut_documents=[doc_id for doc_id, document in documents.items() if document["cut"]],
        notes=content["notes"],
        ranks={doc_id: document["rank"] for doc_id, document in documents.items() if document.get("rank")},
        signals=signals,
    )
