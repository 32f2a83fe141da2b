"""A `/rerank` service on localhost that speaks each server's form, and misbehaves as real ones do."""

import json
import math
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from helpers import tangled

KEY = "a-key-for-tests"
BLANK = "\u200b"
TEI_REFUSAL = "Input validation error: `inputs` must have less than {limit} tokens. Given: {tokens}"
LLAMA_REFUSAL = (
    "input ({tokens} tokens) is too large to process. increase the physical batch size (current batch size: {limit})"
)


class Service(ThreadingHTTPServer):
    """A word is a token. `trouble` maps a request's number, from 1, to a status, "stall" or None."""

    kind = "cohere"
    limit = math.inf
    retry_after = "0"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/rerank"
        self.score = tangled
        self.trouble = lambda number: None
        self.requests = []
        self.answered = []
        self.paths = set()
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def take_count(self):
        count = len(self.requests)
        self.requests.clear()
        self.answered.clear()
        return count

    def reply(self, body):
        query, texts = body["query"], texts_of(body)
        if not all([query, *texts]) or (self.kind == "strict" and BLANK in [query, *texts]):
            return 400, {"message": "empty text"}
        if self.kind == "voyage" and "top_n" in body:
            return 400, {"detail": "Argument 'top_n' is not supported by our API"}
        if self.kind == "tei" and len(texts) > 32:
            return 413, {"error": f"batch size {len(texts)} > maximum allowed batch size 32"}
        room = self.limit - len(query.split())
        if over := [len(query.split()) + len(text.split()) for text in texts if len(text.split()) > room]:
            if self.kind == "llama":
                return 500, {"error": {"code": 500, "message": LLAMA_REFUSAL.format(tokens=over[0], limit=self.limit)}}
            if self.kind == "tei" and not body["truncate"]:
                return 422, {"error": TEI_REFUSAL.format(tokens=over[0], limit=self.limit)}
            texts = [" ".join(text.split()[:room]) for text in texts]
        scores = list(map(float, self.score([(query.strip(f".{BLANK}"), text.strip(f".{BLANK}")) for text in texts])))
        if self.kind in ("infinity", "tei") and not body.get("raw_scores"):
            scores = [1 / (1 + math.exp(-score)) for score in scores]
        self.answered.append(body)
        field = "score" if self.kind == "tei" else "relevance_score"
        results = sorted(({"index": at, field: score} for at, score in enumerate(scores)), key=lambda r: -r[field])
        if self.kind == "tei":
            return 200, results
        return 200, {"data" if self.kind == "voyage" else "results": results, "id": f"{self.kind}-1"}


def texts_of(body):
    return body.get("texts") or body["documents"]


def pairs_of(bodies):
    return [(body["query"], text) for body in bodies for text in texts_of(body)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(body)
            server.paths.add(self.path)
            trouble = server.trouble(len(server.requests))
            if trouble is None and self.headers["Authorization"] != f"Bearer {KEY}":
                trouble = 401
            refusal = {"message": f"refused {self.headers['Authorization']} at {self.path}"}
            status, content = (trouble, refusal) if trouble else server.reply(body)
        if trouble == "stall":
            server.closing.wait(30)
            return
        with suppress(ConnectionError):
            self.send_response(status)
            if server.retry_after:
                self.send_header("Retry-After", server.retry_after)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def running(monkeypatch, cache):
    monkeypatch.setenv("RANKSHAP_API_KEY", KEY)
    monkeypatch.setenv("RANKSHAP_CACHE", str(cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
