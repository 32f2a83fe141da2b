"""Runs an answer in a thread and streams its parts. The work stops when the browser leaves."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from rankshap.errors import Cancelled, RankshapError
from rankshap.progress import Progress, watching
from rankshap.rankers.adapters.turns import has_turn, taking_turns

MOST_JOBS = 16
_LONGEST_PAUSE = 2.0  # seconds, so that one stalled request to an endpoint cannot hold up other tabs
_HEARTBEAT_SECONDS = 0.5  # some servers notice a closed connection only when they write to it
_LONGEST_MESSAGE = 600
_LOG = logging.getLogger(__name__)

Part = Mapping[str, object]
Answer = Callable[["Job"], None]


class Jobs:
    """All the work in hand. While a job is urgent, the others pause between their batches."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._users_code = threading.Lock()
        self._running: set[Job] = set()
        self._urgent_since: dict[Job, float] = {}

    def __len__(self) -> int:
        return len(self._running)

    @contextmanager
    def running(self, job: "Job") -> Iterator[None]:
        with self._changed:
            if len(self._running) >= MOST_JOBS:
                raise RankshapError(f"the server is busy with {MOST_JOBS} questions: close some tabs, and try again")
            self._running.add(job)
        try:
            with taking_turns(self._users_code):
                yield
        finally:
            with self._changed:
                self._running.remove(job)
                self._changed.notify_all()

    @contextmanager
    def urgent(self, job: "Job") -> Iterator[None]:
        with self._changed:
            self._urgent_since[job] = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                del self._urgent_since[job]
                self._changed.notify_all()

    def give_way(self, job: "Job") -> None:
        with self._changed:
            while self._urgent_since and job not in self._urgent_since:
                left = max(self._urgent_since.values()) + _LONGEST_PAUSE - time.monotonic()
                if left <= 0:
                    return
                self._changed.wait(left)

    def stop(self, seconds: float) -> None:
        """Cancels every job, and waits so long for them to end."""
        with self._changed:
            for job in self._running:
                job.set()
            self._changed.wait_for(lambda: not self._running, seconds)


class Job(threading.Event):
    """The `cancel` event of one answer. The library looks at it between batches, which is where a job gives way."""

    def __init__(self, jobs: Jobs, send: Callable[[Part], None]) -> None:
        super().__init__()
        self.send = send
        self._jobs = jobs
        self.share_scored: float | None = None

    def report(self, progress: Progress) -> None:
        if progress.stage == "scoring" and progress.total:
            self.share_scored = progress.done / progress.total

    def is_set(self) -> bool:
        if not (super().is_set() or has_turn()):
            self._jobs.give_way(self)
        return super().is_set()

    @contextmanager
    def urgently(self) -> Iterator[None]:
        """For short work that someone is waiting to see."""
        with self._jobs.urgent(self), watching(None, self):
            yield


class Streamed(StreamingResponse):
    """One line of JSON for each part. The last holds `"done": true` or `"error": message`.

    What `status` gives is sent with the last line, and with the progress whenever there is nothing else to send.
    """

    def __init__(self, answer: Answer, jobs: Jobs, status: Callable[[], Part]) -> None:
        self._status = status
        self._answer = answer
        self._jobs = jobs
        self._job = Job(jobs, self._send)
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        super().__init__(self._body(), media_type="application/x-ndjson")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A daemon, since Ctrl-C must not wait for a ranker that hangs.
        threading.Thread(target=self._work, daemon=True).start()
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._job.set()

    async def _body(self) -> AsyncIterator[str]:
        while True:
            try:
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    line = await self._lines.get()
            except TimeoutError:
                line = json.dumps({**self._status(), "scored": self._job.share_scored})
            if line is None:
                return
            yield line + "\n"

    def _put(self, line: str | None) -> None:
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._lines.put_nowait, line)

    def _send(self, part: Part) -> None:
        self._put(json.dumps(part, separators=(",", ":"), allow_nan=False))

    def _work(self) -> None:
        last: Part = {"done": True}
        try:
            with self._jobs.running(self._job):
                self._answer(self._job)
        except Cancelled:
            last = {"error": "The work was stopped."}
        except (Exception, SystemExit) as error:
            last = {"error": message_of(error)}
        self._send({**self._status(), **last})
        self._put(None)


def message_of(error: BaseException) -> str:
    """Errors that are not ours come from the user's ranker as a rule. Their traceback goes to the terminal."""
    if isinstance(error, RankshapError):
        return str(error)[:_LONGEST_MESSAGE]
    _LOG.error("An answer failed, and the server goes on.", exc_info=error)
    return f"{type(error).__name__}: {str(error)[:_LONGEST_MESSAGE]} (the server's terminal has the traceback)"
