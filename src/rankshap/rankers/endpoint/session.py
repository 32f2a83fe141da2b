"""What one explanation has learnt from a service about one query, and what earlier ones stored."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rankshap import progress
from rankshap.rankers.agreement import differ
from rankshap.rankers.base import Pair
from rankshap.rankers.endpoint.protocols import Answer, Request, TooLong
from rankshap.rankers.endpoint.service import Service
from rankshap.rankers.store.database import StoredScores
from rankshap.storage import digest

_SHORT_TEXT = 100  # characters
_REFUSED = -1e-300  # begins a stored refusal; no score is this


def sendable(text: str) -> str:
    """Plain text, with every blank one alike."""
    return str(text) if text.strip() else ""


def request_for(query: str, texts: Sequence[str], may_truncate: bool = False) -> Request:
    return Request(sendable(query), tuple(map(sendable, texts)), may_truncate)


class Session:
    """It opens with one real request, which shows whether the service still gives the scores that were stored.

    Attributes:
        batch_size: the most documents in a request. None if a list must never be split.
        read_lengths: by the digest of a text, how many of its characters the service reads.
        needed: the requests whose answers were wanted, whether they had to be sent or not.
    """

    def __init__(
        self,
        service: Service,
        batch_size: int | None,
        query: str,
        texts: Sequence[str],
        may_truncate: bool,
        stores: bool,
    ) -> None:
        self.service = service
        self.batch_size = batch_size
        self.read_lengths: dict[bytes, int] = {}
        self.needed: set[bytes] = set()
        self.requests_for_cutting = 0
        self.whole_query = query
        self.query: str | None = None  # as far as the service reads it, once that is known
        self._scored_lists: set[bytes] = set()
        self._is_steady = False
        self._stored = None
        first = request_for(query, texts, may_truncate)
        if stores:
            ranker = [service.address.written, service.address.url().netloc, service.model]
            self._stored = StoredScores(ranker, first, lambda: self._opening(first))
        numbers = self._stored.unmasked if self._stored else self._ask_now(first)
        self._known = {self._key(first): numbers}

    def _opening(self, first: Request) -> np.ndarray:
        """A refusal says nothing of the model, so the scores of the texts' starts follow it."""
        numbers = self._ask_now(first)
        if numbers[0] != _REFUSED:
            return numbers
        starts = request_for(first.query[:_SHORT_TEXT], [text[:_SHORT_TEXT] for text in first.texts])
        return np.concatenate([numbers, self._ask_now(starts)])

    def _key(self, request: Request) -> bytes:
        has_a_switch = self.service.protocol.truncation_field is not None
        return digest(request._replace(may_truncate=request.may_truncate and has_a_switch))

    def requests(
        self, query: str, texts: Sequence[str], may_truncate: bool = False, together: int = 1
    ) -> list[Request]:
        """Each `together` texts in a row go in one request, if they can."""
        size = self.batch_size or len(texts) or 1
        size = size // together * together or size
        return [request_for(query, texts[at : at + size], may_truncate) for at in range(0, len(texts), size)]

    def answers(self, requests: Sequence[Request]) -> list[Answer]:
        """Each from memory, the store or the service."""
        keys = list(map(self._key, requests))
        self.needed.update(keys)
        self._load_stored(keys)
        missing = {request: key for request, key in zip(requests, keys) if key not in self._known}
        self.service.ask(list(missing), lambda request, answer: self._keep({missing[request]: _as_numbers(answer)}))
        return [_as_answer(self._known[key]) for key in keys]

    def score_list(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """Callers keep what they were told, so one that asks twice wants to see whether the service repeats itself."""
        requests = self.requests(query, texts)
        scores = [self._accepted(answer) for answer in self.answers(requests)]
        key = digest(requests)
        if key in self._scored_lists and not self._is_steady:
            again = self._scores_now(requests[0])
            if differ(again, scores[0], scores[0]):
                scores = [again, *map(self._scores_now, requests[1:])]
            else:  # once is enough within one explanation
                self._is_steady = progress.current_run() is not None
        self._scored_lists.add(key)
        return np.concatenate([np.zeros(0), *scores])

    def remember_as_pairs(self, query: str, texts: Sequence[str]) -> None:
        """For a pointwise service, so that the list that has been scored is not asked for again in another order."""
        requests = self.requests(query, texts)
        for request, answer in zip(requests, self.answers(requests)):
            self._known.update(self._by_pair(request, answer))

    def score_pairs(self, pairs: Sequence[Pair]) -> np.ndarray:
        """For a pointwise service: pairs that share a query share requests, and each score is stored on its own."""
        keys = [digest(pair) for pair in pairs]
        self._load_stored(keys)
        texts_of = defaultdict(list)
        for query, text in dict.fromkeys(pair for pair, key in zip(pairs, keys) if key not in self._known):
            texts_of[query].append(text)
        progress.advance(len(pairs) - sum(map(len, texts_of.values())))
        requests = [request for query, texts in texts_of.items() for request in self.requests(query, texts)]
        self.service.ask(requests, lambda request, answer: self._keep(self._by_pair(request, answer)), progress.advance)
        return np.array([self._known[key][0] for key in keys])

    def _by_pair(self, request: Request, answer: Answer) -> dict[bytes, np.ndarray]:
        scores = self._accepted(answer)[:, None]
        return {digest((request.query, text)): score for text, score in zip(request.texts, scores)}

    def _load_stored(self, keys: Sequence[bytes]) -> None:
        if self._stored is None:
            return
        unknown = [key for key in keys if key not in self._known]
        if unknown:
            self._known.update(self._stored.get(unknown))

    def _keep(self, values: dict[bytes, np.ndarray]) -> None:
        self._known.update(values)
        if self._stored:
            self._stored.put(values)

    def _ask_now(self, request: Request) -> np.ndarray:
        answers: list[Answer] = []
        self.service.ask([request], lambda _, answer: answers.append(answer))
        return _as_numbers(answers[0])

    def _scores_now(self, request: Request) -> np.ndarray:
        return self._accepted(_as_answer(self._ask_now(request)))

    def _accepted(self, answer: Answer) -> np.ndarray:
        if isinstance(answer, TooLong):
            raise self.service.failure("refuses a request as too long: lower batch_size or max_characters")
        return answer


def _as_numbers(answer: Answer) -> np.ndarray:
    return np.array([_REFUSED, *answer]) if isinstance(answer, TooLong) else answer


def _as_answer(numbers: np.ndarray) -> Answer:
    return TooLong(*numbers[1:3]) if numbers[0] == _REFUSED else numbers
