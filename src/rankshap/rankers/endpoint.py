"""A `/rerank` HTTP endpoint, in the Cohere and Jina form or that of text-embeddings-inference (TEI)."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import httpx
import regex
import tenacity

from rankshap.errors import InputError, RankerError
from rankshap.rankers.base import Pair, Traits
from rankshap.rankers.pairs import PairRanker
from rankshap.registry import choose

KEY_VARIABLE = "RANKSHAP_API_KEY"
_BATCH_SIZES = {"cohere": 100, "jina": 100, "tei": 32}
_RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 60
_EMPTY_TEXT = "."  # services refuse empty strings, which masking makes


class Endpoint(PairRanker):
    """The key is read from the environment variable `key_variable`, so that it stands in no config or command."""

    traits = Traits(pointwise=True, paid=True)

    def __init__(
        self,
        url: str,
        protocol: str = "cohere",
        model: str | None = None,
        key_variable: str = KEY_VARIABLE,
        batch_size: int | None = None,
        max_characters: int = 8000,
        timeout: float = 60,
        retries: int = 6,
        concurrency: int = 4,
    ) -> None:
        address = httpx.URL(url)
        if address.userinfo or any(regex.search("(?i)key|token|secret|sig|auth|code", name) for name in address.params):
            raise InputError(f"put the key in the environment variable {key_variable}, not in the URL")
        if key_variable != KEY_VARIABLE and key_variable not in os.environ:
            raise InputError("key_variable must name an environment variable that is set")
        self.url, self.name = url, str(address.copy_with(query=None))
        self.protocol, self.model, self.key_variable = protocol, model, key_variable
        usual_size = choose("protocol", protocol, _BATCH_SIZES)
        self.batch_size = batch_size or usual_size
        self.max_characters, self.concurrency = max_characters, concurrency
        self.timeout, self.retries = timeout, retries

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return query, [text[: self.max_characters] for text in documents]

    def encode(self, pairs: list[Pair]) -> list[Pair]:
        return [
            (query if query.strip() else _EMPTY_TEXT, text if text.strip() else _EMPTY_TEXT) for query, text in pairs
        ]

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> list[float]:
        texts_of: dict[str, list[str]] = defaultdict(list)
        for query, text in inputs:
            texts_of[query].append(text)
        size, key = self.batch_size, os.environ.get(self.key_variable, "").strip()
        requests = [
            (query, texts[at : at + size]) for query, texts in texts_of.items() for at in range(0, len(texts), size)
        ]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        with (
            httpx.Client(headers=headers, timeout=self.timeout) as client,
            ThreadPoolExecutor(self.concurrency) as pool,
        ):
            answers = list(pool.map(partial(self._rerank, client, key), requests))
        scores = {
            (query, text): s for (query, texts), answer in zip(requests, answers) for text, s in zip(texts, answer)
        }
        return [scores[pair] for pair in inputs]

    def _rerank(self, client: httpx.Client, key: str, request: tuple[str, list[str]]) -> list[float]:
        query, texts = request
        if self.protocol == "tei":  # truncating on the server would let masking pull in unseen text
            body: dict[str, Any] = {"query": query, "texts": texts, "raw_scores": True, "truncate": False}
        else:
            body = {
                "query": query,
                "documents": texts,
                "top_n": len(texts),
                **({"model": self.model} if self.model else {}),
            }
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_passing),
            wait=_wait,
            stop=tenacity.stop_after_attempt(self.retries + 1),
            reraise=True,
        )
        try:
            answer = retrying(lambda: client.post(self.url, json=body).raise_for_status()).json()
            results, field = (answer, "score") if self.protocol == "tei" else (answer["results"], "relevance_score")
            by_index = {result["index"]: result[field] for result in results}
            return [by_index[index] for index in range(len(texts))]
        except httpx.HTTPStatusError as error:
            text = error.response.text.replace(key, "<key>") if key else error.response.text
            cause = f"answered {error.response.status_code}: {text:.300}"
        except httpx.HTTPError as error:
            cause = f"did not answer ({type(error).__name__})"
        except (KeyError, TypeError, ValueError):
            cause = f"did not give one score for each of {len(texts)} documents in the '{self.protocol}' form"
        raise RankerError(f"the endpoint {self.name} {cause}")  # unchained: the causes hold the request's headers

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "protocol": self.protocol,
            "model": self.model,
            "max_characters": self.max_characters,
        }


def _is_passing(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in _RETRIED_STATUSES
    return isinstance(error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError)


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(float(asked) if asked.isdigit() else 0.5 * 2 ** (state.attempt_number - 1), _LONGEST_WAIT)
