"""The forms of a rerank request, of its answer, and of a refusal of text that is too long."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import httpx
import numpy as np
import regex


class Request(NamedTuple):
    query: str
    texts: tuple[str, ...]
    may_truncate: bool = False  # only while finding out how far the server reads


class TooLong(NamedTuple):
    """A refusal. Its counts are 0 if the server gave none."""

    tokens: float
    limit: float


Answer = np.ndarray | TooLong


@dataclass(frozen=True)
class Protocol:
    """One form of request.

    Attributes:
        batch_size: the most documents in one request, unless the user says otherwise.
        count_field: asks for all the documents' scores, where a default could be fewer.
        truncation_field: a switch between cutting long text in silence and refusing it.
        reveals_itself: whether this answer to a request of another form comes from such a server.
    """

    batch_size: int
    texts_field: str = "documents"
    score_field: str = "relevance_score"
    count_field: str | None = "top_n"
    truncation_field: str | None = None
    fixed: Mapping[str, object] = field(default_factory=dict)
    reveals_itself: Callable[[httpx.Response], bool] | None = None

    def body(self, request: Request, model: str | None, blank: str) -> dict[str, object]:
        """`blank` stands for empty text."""
        body: dict[str, object] = {
            "query": request.query or blank,
            self.texts_field: [text or blank for text in request.texts],
        }
        if model:
            body["model"] = model
        if self.count_field:
            body[self.count_field] = len(request.texts)
        if self.truncation_field:
            body[self.truncation_field] = request.may_truncate
        return {**body, **self.fixed}

    def scores(self, response: httpx.Response, count: int) -> np.ndarray | None:
        """In the order of the request. None unless there is one finite score for each document."""
        try:
            answer = response.json()
            results = answer if isinstance(answer, list) else answer.get("results") or answer["data"]
            by_index = {result["index"]: result[self.score_field] for result in results}
            scores = np.array([by_index[index] for index in range(count)], float)
        except (AttributeError, KeyError, TypeError, ValueError):
            return None
        return scores if scores.shape == (len(results),) and np.isfinite(scores).all() else None


def _is_infinity(response: httpx.Response) -> bool:
    return response.is_success and bool(regex.search(r'"id":\s*"infinity-', response.text))


def _is_voyage(response: httpx.Response) -> bool:
    return response.status_code == httpx.codes.BAD_REQUEST and "'top_n' is not supported" in response.text


PROTOCOLS = {
    "cohere": Protocol(100),  # Cohere bills 100 documents as one search
    "jina": Protocol(100, fixed={"return_documents": False}),
    "voyage": Protocol(100, count_field=None, truncation_field="truncation", reveals_itself=_is_voyage),
    "infinity": Protocol(100, fixed={"raw_scores": True}, reveals_itself=_is_infinity),
    "tei": Protocol(
        32,
        texts_field="texts",
        score_field="score",
        count_field=None,
        truncation_field="truncate",
        fixed={"raw_scores": True},
    ),
}

_LISTWISE_MODEL = regex.compile(r"(?i)jina-reranker-v3")
_TOO_LONG = [
    regex.compile(pattern)
    for pattern in (
        r"less than (?P<limit>\d+) (?:tokens|characters)\. Given: (?P<tokens>\d+)",  # TEI
        r"\((?P<tokens>\d+) tokens\) (?:is too large|is larger|exceeds)\D+(?P<limit>\d+)",  # llama.cpp
        r"maximum context length is (?P<limit>\d+) tokens\D+(?P<tokens>\d+)",  # vLLM
        r"(?i)too (?:large to process|many tokens)|(?:input|text|string|document)s?(?:_| is | are | )too.long",
        r"(?i)less than \d+ tokens|context (?:size|length|window)",
    )
]
_REFUSALS = (400, 413, 422, 500)


def is_listwise(model: str | None) -> bool:
    """Whether the model is known to score each document in the light of the others."""
    return bool(model and _LISTWISE_MODEL.search(model))


def too_long(response: httpx.Response) -> TooLong | None:
    if response.status_code not in _REFUSALS:
        return None
    for pattern in _TOO_LONG:
        if found := pattern.search(response.text):
            counts = found.groupdict()
            return TooLong(float(counts.get("tokens", 0)), float(counts.get("limit", 0)))
    return None
