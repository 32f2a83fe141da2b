"""The ranker: its options, and which requests a list or a batch of pairs becomes."""

import copy
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from rankshap import progress
from rankshap.errors import InputError
from rankshap.features.masking import Pieces
from rankshap.limits import check_whole_number
from rankshap.rankers.base import Pair, Ranker, Traits
from rankshap.rankers.endpoint.address import Address
from rankshap.rankers.endpoint.cutting import cut_until_accepted, cut_where_truncated, is_long
from rankshap.rankers.endpoint.protocols import PROTOCOLS, is_listwise
from rankshap.rankers.endpoint.scorers import ListsInRequests, PairsInRequests, UnprobedService
from rankshap.rankers.endpoint.service import Cap, Service
from rankshap.rankers.endpoint.session import Session, sendable
from rankshap.rankers.maxp import MaxP
from rankshap.rankers.probing import OpaqueRanker
from rankshap.rankers.scorers import PairLengths, Scorer
from rankshap.rankers.stacks.stack import Stack
from rankshap.registry import choose
from rankshap.storage import digest

KEY_VARIABLE = "RANKSHAP_API_KEY"
_CHARACTERS_FOR_A_LIST_MODEL = 8000  # about the 2,048 tokens of a document that Jina's v3 reads

# By explanation, or by ranker outside of any: the latest session of each service.
_SESSIONS: WeakKeyDictionary[object, dict[Service, Session]] = WeakKeyDictionary()


class Endpoint(OpaqueRanker):
    """A `/rerank` service.

    Args:
        url: `$NAME` in it stands for that environment variable.
        protocol: "cohere", "jina", "voyage", "infinity" or "tei".
        model: sent with each request.
        key_variable: the environment variable that holds the key, so that it stands in no config or command.
        batch_size: the most documents in one request.
        max_characters: of each document, however much more the service would read.
        timeout: seconds for one request.
        retries: of a request that timed out or was turned away for now.
        concurrency: requests at a time.
        pointwise: whether a document's score is independent of the others in its request. By default probes tell.
        max_requests: refuse to send more than so many.
        find_limit: whether to find out where the service truncates long documents in silence.
        store: whether scores are kept on disk.
    """

    traits = Traits(paid=True)
    training_lengths = PairLengths.ANY

    def __init__(
        self,
        url: str,
        protocol: str = "cohere",
        model: str | None = None,
        key_variable: str = KEY_VARIABLE,
        batch_size: int | None = None,
        max_characters: int | None = None,
        timeout: float = 60,
        retries: int = 6,
        concurrency: int = 4,
        pointwise: bool | None = None,
        max_requests: int | None = None,
        find_limit: bool = True,
        store: bool = True,
    ) -> None:
        address = Address(url)
        form = choose("protocol", protocol, PROTOCOLS)
        if key_variable != KEY_VARIABLE and key_variable not in os.environ:
            raise InputError("key_variable must name an environment variable that is set")
        _check_counts(1, batch_size=batch_size, max_characters=max_characters, concurrency=concurrency)
        _check_counts(0, retries=retries, max_requests=max_requests)
        if not isinstance(timeout, int | float) or not timeout > 0:
            raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        _check_switches(pointwise=pointwise or False, find_limit=find_limit, store=store)
        self.name = address.name
        self.protocol = protocol
        self.pointwise = False if pointwise is None and is_listwise(model) else pointwise
        self.traits = replace(self.traits, pointwise=bool(self.pointwise))
        self.batch_size: int = batch_size or form.batch_size
        self.pairs_per_request = self.batch_size
        self.max_characters = max_characters or (_CHARACTERS_FOR_A_LIST_MODEL if is_listwise(model) else None)
        self.find_limit = find_limit and self.pointwise is not False
        self.stores = store
        self.service = Service(address, form, model, key_variable, timeout, retries, concurrency, [Cap(max_requests)])
        self._longest_list = batch_size if self.pointwise is False else None
        self._bound_to: Session | None = None

    @property
    def requests_sent(self) -> int:
        """Without those that the service turned away for now."""
        return self.service.sent

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        texts = [text[: self.max_characters] for text in documents]
        if not texts:
            return query, texts
        session = self._session(query, texts)
        query = query if session.query is None else session.query
        if any(digest(text) not in session.read_lengths for text in texts):
            before = len(session.needed)
            read = cut_where_truncated(session, query, texts) if self.find_limit else texts
            query, read = cut_until_accepted(session, query, read)
            session.query = query
            session.requests_for_cutting += len(session.needed) - before
            for text, start in zip(texts, read):
                session.read_lengths.setdefault(digest(text), len(start))
                session.read_lengths.setdefault(digest(start), len(start))
            if self.pointwise:
                session.remember_as_pairs(query, read)
        return query, [text[: session.read_lengths[digest(text)]] for text in texts]

    def encode(self, pairs: list[Pair]) -> list[Pair]:
        return [(sendable(query), sendable(text)) for query, text in pairs]

    def score_list(self, query: str, documents: Sequence[str]) -> np.ndarray:
        if not documents:
            return np.zeros(0)
        return (self._bound_to or self._session(query, documents)).score_list(query, documents)

    def score_call(self, pairs: list[Pair]) -> np.ndarray:
        """The pairs of a call share one query."""
        return self.score_list(pairs[0][0], [text for _, text in pairs])

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> np.ndarray:
        query, text = inputs[0]
        session = self._bound_to or self._sessions().get(self.service) or self._session(query, [text])
        return session.score_pairs(inputs)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        rows_of = defaultdict(list)
        for row, (query, _) in enumerate(pairs):
            rows_of[query].append(row)
        scores = np.empty(len(pairs))
        for query, rows in rows_of.items():
            scores[rows] = self.score_list(*self.cut(query, [pairs[row][1] for row in rows]))
        return scores

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        if progress.current_run() is None:  # nothing says how old the latest session is
            self._sessions().clear()
        bound = copy.copy(self)
        bound._bound_to = self._session(query.text, [pieces.text for pieces in documents])
        bound.requests_for_cutting = bound._bound_to.requests_for_cutting
        bound.stores = False  # its session does that, request by request
        if self.pointwise:
            return PairsInRequests(bound, query, documents)
        if self.pointwise is None:
            return UnprobedService(bound, query, documents, stores=False)
        return ListsInRequests(bound, query, documents)

    def _session(self, query: str, texts: Sequence[str]) -> Session:
        if self._longest_list and len(texts) > self._longest_list:
            raise InputError(
                f"the endpoint {self.name} scores whole lists, and {len(texts)} documents are over its batch_size"
            )
        session = self._sessions().get(self.service)
        if session is None or query not in (session.whole_query, session.query):
            size = None if self.pointwise is False else self.batch_size
            may_truncate = self.find_limit and any(is_long(query, text) for text in texts[:size])
            session = Session(self.service, size, query, texts[:size], may_truncate, self.stores)
            self._sessions()[self.service] = session
        return session

    def _sessions(self) -> dict[Service, Session]:
        return _SESSIONS.setdefault(progress.current_run() or self, {})

    def describe(self) -> dict[str, object]:
        return {
            "name": self.name,
            "protocol": self.protocol,
            "model": self.service.model,
            "max_characters": self.max_characters,
        }


def _check_counts(least: int, **options: int | None) -> None:
    for option, value in options.items():
        if value is not None:
            check_whole_number(option, value, least=least)


def _check_switches(**options: bool) -> None:
    for option, value in options.items():
        if not isinstance(value, bool):
            raise InputError(f"{option} must be true or false, not {value!r}")


def endpoints_of(ranker: Ranker) -> Iterator[Endpoint]:
    """The ranker itself, or a stack's signals and stages."""
    if isinstance(ranker, Endpoint):
        yield ranker
    elif isinstance(ranker, MaxP):
        yield from endpoints_of(ranker.ranker)
    elif isinstance(ranker, Stack):
        for part in ranker.parts.values():
            yield from endpoints_of(part)


def cap_requests(ranker: Ranker, most: int) -> None:
    """From now on, all of a ranker's endpoints together refuse to send more than so many requests.

    Args:
        ranker: an endpoint, or a stack with some.
        most: the number of requests.
    """
    _check_counts(0, max_requests=most)
    cap = Cap(most)
    for service in {endpoint.service for endpoint in endpoints_of(ranker)}:
        service.caps.append(cap)
