"""A real server in a thread of the test's process, and a client of it."""

import argparse
import json
import threading
import time
from contextlib import contextmanager

import httpx

from rankshap.cli import serve
from rankshap.web.server import Server, listen

SHOP = (
    "id,title,body,clicks,shelf\n"
    "p1,Kettles,An electric kettle boils water in two minutes.,4,a\n"
    "p2,Pans,Boil water in a pan if you have no kettle.,120,b\n"
    "p3,Descaling,Vinegar removes scale from a kettle.,15,a\n"
)


class Failed(Exception):
    """The server answered with a message."""


class Client(httpx.Client):
    def __init__(self, server):
        token = {"Authorization": f"Bearer {server.keys.token}"}
        super().__init__(base_url=server.origin, headers=token, trust_env=False, timeout=60)
        self.server = server

    def parts(self, path, **question):
        with self.stream("POST", f"/api/{path}", json=question) as response:
            assert response.status_code == 200, response.read()
            for line in response.iter_lines():
                part = json.loads(line)
                if "error" in part:
                    raise Failed(part["error"])
                if part.keys() - {"done", "requests", "scored"}:
                    yield part

    def ask(self, path, **question):
        """The last part."""
        return list(self.parts(path, **question))[-1]

    def paste(self, query, documents):
        address = self.ask("paste", query=query, documents=documents)["address"]
        return dict(httpx.URL(address).params)


def workbench_of(*words, ranker=None):
    parser = argparse.ArgumentParser()
    serve.add_arguments(parser)
    arguments = parser.parse_args(list(map(str, words)))
    arguments.ranker = ranker or arguments.ranker
    return serve.open_workbench(arguments)


@contextmanager
def serving(*words, ranker=None):
    """Takes the command's arguments, and a ranker of any kind. Gives a client."""
    server = Server(workbench_of(*words, ranker=ranker), listen(0))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        with Client(server) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def eventually(condition, seconds=30):
    pause = 0.03
    while not (outcome := condition()):
        assert seconds > 0, "it did not happen in time"
        seconds -= pause
        time.sleep(pause)
        pause = min(1.5 * pause, 1)  # asking a browser costs it time too
    return outcome


class Slow:
    """A list ranker that takes its time, and is not safe for threads."""

    def __init__(self):
        self.calls = 0
        self.is_broken = False
        self.busy = threading.Lock()

    def __call__(self, query, documents):
        self.calls += 1
        if self.is_broken:
            raise OSError("the <b>model</b> is gone")
        assert self.busy.acquire(blocking=False), "two calls overlap"
        time.sleep(0.02)
        self.busy.release()
        return [sum(word in text.lower() for word in query.split()) + len(text) / 1000 for text in documents]
