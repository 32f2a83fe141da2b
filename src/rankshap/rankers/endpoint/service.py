"""Sending requests: side by side, within a cap, waiting out limits, and stopping at once when asked to."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cache

import httpx

from rankshap import progress
from rankshap.errors import InputError, RankerError
from rankshap.rankers.endpoint.address import Address
from rankshap.rankers.endpoint.protocols import PROTOCOLS, Answer, Protocol, Request, too_long

_PASSING_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_PASSING_ERRORS = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)
# Services refuse empty text, which masking makes. Most tokenizers drop a zero-width space, so it scores as empty.
_INVISIBLE_BLANK = "\u200b"
_VISIBLE_BLANK = "."
_WAITS_AFTER_A_429 = (1.0, 4.0, 61.0)  # a limit by the second clears at once; one by the minute needs a quiet minute
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0
_LONGEST_RETRY_AFTER = 600.0
_SECONDS_BETWEEN_CHECKS = 0.05
_SECONDS_FOR_LAST_ANSWERS = 1.0  # once stopped, so that what is about to arrive is still stored
_LOCK = threading.Lock()
_THIS_THREAD = threading.local()


@dataclass
class Cap:
    """Counts the requests that may be billed: not those that a server turned away for now."""

    most: int | None
    used: int = 0

    def check(self, more: int) -> None:
        if self.most is not None and self.used + more > self.most:
            raise InputError(
                f"max_requests is {self.most:,}: {self.used:,} have been sent, and the next step needs {more:,} more. "
                "Raise it, or lower the budget"
            )


@dataclass(eq=False)
class Service:
    """The key is read from the environment for each request, so no object holds it."""

    address: Address
    protocol: Protocol
    model: str | None
    key_variable: str
    timeout: float
    retries: int
    concurrency: int
    caps: list[Cap]
    sent: int = 0
    _blank: str = _INVISIBLE_BLANK
    _answered: int = 0
    _quiet_until: float = 0.0

    def ask(
        self,
        requests: Sequence[Request],
        keep: Callable[[Request, Answer], None],
        on_scored: Callable[[int], None] = lambda pairs: None,
    ) -> None:
        """`keep` gets each answer in the thread that received it, even after another request has failed.

        The workers are daemons and the caller only waits, so neither Ctrl-C nor the program's end waits for a server.
        """
        if not requests:
            return
        for cap in self.caps:
            cap.check(len(requests))
        progress.check_cancelled()
        url = self.address.url()
        waiting = iter(requests)
        outcomes: queue.SimpleQueue[int | Exception | None] = queue.SimpleQueue()
        stop = threading.Event()

        def work() -> None:
            _THIS_THREAD.sends = True
            try:
                for request in waiting:  # which the workers share
                    answer = self._answer(url, request, stop)
                    if answer is None:
                        break
                    keep(request, answer)
                    outcomes.put(len(request.texts))
            except Exception as error:
                stop.set()
                outcomes.put(error)
            outcomes.put(None)

        workers = [threading.Thread(target=work, daemon=True) for _ in range(min(self.concurrency, len(requests)))]
        try:
            for worker in workers:
                worker.start()
            _collect(outcomes, len(workers), on_scored)
        finally:
            stop.set()
            deadline = time.monotonic() + _SECONDS_FOR_LAST_ANSWERS
            for worker in filter(threading.Thread.is_alive, workers):
                worker.join(max(deadline - time.monotonic(), 0))

    def _answer(self, url: httpx.URL, request: Request, stop: threading.Event) -> Answer | None:
        """None if stopped first."""
        failures = 0
        while self._wait_for_turn(stop):
            answered = self._answered
            protocol = self.protocol
            blank = self._blank
            response = self._post(url, protocol.body(request, self.model, blank))
            if isinstance(response, httpx.Response):
                if self._switched_from(protocol, response):
                    continue
                answer = self._read(response, protocol, len(request.texts))
                if answer is not None:
                    self._answered += 1
                    return answer
                if blank == _INVISIBLE_BLANK and "" in (request.query, *request.texts) and _is_invalid(response):
                    self._blank = _VISIBLE_BLANK
                    self._count(-1)
                    continue
            is_limited = isinstance(response, httpx.Response) and response.status_code == httpx.codes.TOO_MANY_REQUESTS
            wait = _wait_after(response, failures)
            if wait is None or failures >= self.retries:
                raise self.failure(self._cause(response))
            if is_limited:  # all workers keep quiet, since refused requests can count toward a limit too
                self._quiet_until = max(self._quiet_until, time.monotonic() + wait)
                self._wait_for_turn(stop)
            else:
                stop.wait(wait)
            failures = 0 if is_limited and self._answered > answered else failures + 1
        return None

    def _wait_for_turn(self, stop: threading.Event) -> bool:
        while not stop.is_set() and (left := self._quiet_until - time.monotonic()) > 0:
            stop.wait(left)
        return not stop.is_set()

    def _post(self, url: httpx.URL, body: dict[str, object]) -> httpx.Response | Exception:
        """An error is returned, not raised: chained to ours, it would show the URL and the headers."""
        self._count(1)
        key = self._key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            response = _client(os.getpid()).post(url, json=body, headers=headers, timeout=self.timeout)
        except httpx.ConnectError as error:
            self._count(-1)
            return error
        except (httpx.HTTPError, UnicodeError) as error:
            return error
        if response.status_code in _PASSING_STATUSES and not too_long(response):
            self._count(-1)
        return response

    def _count(self, change: int) -> None:
        with _LOCK:
            for cap in self.caps:
                cap.check(change)
            for cap in self.caps:
                cap.used += change
            self.sent += change

    def _key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def _switched_from(self, used: Protocol, response: httpx.Response) -> bool:
        """Servers that take Cohere's form, or nearly, get their own once they have shown what they are."""
        if used.reveals_itself is None:
            for other in PROTOCOLS.values():
                if other.reveals_itself and other.reveals_itself(response):
                    self.protocol = other
                    return True
        return False

    def _read(self, response: httpx.Response, protocol: Protocol, count: int) -> Answer | None:
        if not response.is_success:
            refusal = too_long(response)
            # Which of several long texts a server counts can be a matter of chance.
            return refusal._replace(tokens=0) if refusal and count > 1 else refusal
        scores = protocol.scores(response, count)
        if scores is None:
            raise self.failure(
                f"did not give one finite score for each of {count} documents; "
                f"is its protocol another of {', '.join(PROTOCOLS)}?"
            )
        return scores

    def _cause(self, response: httpx.Response | Exception) -> str:
        if isinstance(response, Exception):
            return f"did not answer ({type(response).__name__})"
        return f"answered {response.status_code}: {self.address.without_secrets(response.text, self._key()):.300}"

    def failure(self, cause: str) -> RankerError:
        return RankerError(f"the endpoint {self.address.name} {cause}")


def _collect(
    outcomes: "queue.SimpleQueue[int | Exception | None]", workers: int, on_scored: Callable[[int], None]
) -> None:
    """Wait until every worker has said None. After a failure the others are still heard out, as they are paid for."""
    errors = []
    while workers:
        progress.check_cancelled()
        try:
            outcome = outcomes.get(timeout=_SECONDS_BETWEEN_CHECKS)
        except queue.Empty:
            continue
        if outcome is None:
            workers -= 1
        elif isinstance(outcome, Exception):
            errors.append(outcome)
        else:
            on_scored(outcome)
    if errors:
        raise errors[0]


def _is_invalid(response: httpx.Response) -> bool:
    return response.status_code in (httpx.codes.BAD_REQUEST, httpx.codes.UNPROCESSABLE_ENTITY)


def _wait_after(response: httpx.Response | Exception, failures: int) -> float | None:
    """Seconds until it is worth trying again. None if it is not."""
    doubling = min(_FIRST_WAIT * 2**failures, _LONGEST_WAIT)
    if isinstance(response, Exception):
        return doubling if isinstance(response, _PASSING_ERRORS) else None
    if response.status_code not in _PASSING_STATUSES:
        return None
    asked = _retry_after(response)
    if asked is not None:
        return asked if asked <= _LONGEST_RETRY_AFTER else None
    if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        return _WAITS_AFTER_A_429[min(failures, len(_WAITS_AFTER_A_429) - 1)]
    return doubling


def _retry_after(response: httpx.Response) -> float | None:
    """The header holds seconds or a date."""
    written = response.headers.get("Retry-After", "").strip()
    if written.replace(".", "", 1).isdecimal():
        return float(written)
    date = parsedate_tz(written)
    return max(mktime_tz(date) - time.time(), 0.0) if date else None


@cache
def _client(process: int) -> httpx.Client:
    """One pool of connections for each process: a fork must not share its parent's."""
    # httpx logs each request's whole URL.
    logging.getLogger("httpx").addFilter(lambda record: not getattr(_THIS_THREAD, "sends", False))
    return httpx.Client()
