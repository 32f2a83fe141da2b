"""Who gets an answer from the server, and how much they may send. Every request goes to the test's own server."""

import re
import signal
import subprocess
import sys

import httpx
import pytest
from serving import SHOP, Failed, serving, workbench_of

from rankshap.errors import InputError
from rankshap.web.questions import LIMITS
from rankshap.web.server import listen

QUESTION = {"listing": {"id": "6"}}
PATHS = ["/", "/new", "/live?id=6", *(f"/api/{name}" for name in "paste rank explain compare swap save".split())]


@pytest.fixture(scope="module")
def client():
    with serving("--dataset", "embedded") as client:
        yield client


@pytest.fixture
def stranger(client):
    with httpx.Client(base_url=client.base_url, trust_env=False) as stranger:
        yield stranger


def test_nothing_is_answered_without_the_token(client, stranger):
    cookie = client.server.keys.cookie
    attempts = [{}, {"Authorization": "Bearer"}, {"Authorization": "Bearer x"}, {"Cookie": f"{cookie}=x"}]
    for path in [*PATHS, "/?token=", "/?token=é", "/?token=None", "/nowhere"]:
        for headers in attempts:
            method = "POST" if "api" in path else "GET"
            answer = stranger.request(method, path, headers={"Origin": client.server.origin, **headers})
            assert answer.status_code == 403
            assert "token" in answer.text


def test_the_token_becomes_a_strict_cookie_and_is_in_no_page(client, stranger):
    token = client.server.keys.token
    signed_in = stranger.get(f"/live?id=6&token={token}")
    assert re.search("HttpOnly.*SameSite=strict", signed_in.headers["set-cookie"])
    assert 'url=/live?id=6"' in signed_in.text
    for page in [signed_in, *map(stranger.get, PATHS[:3])]:
        assert page.status_code == 200
        assert token not in page.text
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert 'url=/elsewhere.invalid/"' in stranger.get(f"{client.server.origin}//elsewhere.invalid/?token={token}").text


def test_the_address_that_starts_the_browser_works_once(client, stranger):
    address = client.server.launch_address
    assert client.server.keys.token not in address
    assert [stranger.get(address).status_code for _ in range(2)] == [200, 403]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
        ("elsewhere.invalid", 403),
        ("localhost.elsewhere.invalid", 403),
        ("localhost:1@elsewhere.invalid", 403),
    ],
)
def test_only_local_names_are_answered(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


def test_other_pages_cannot_use_the_cookie(client, stranger):
    stranger.get(client.server.address)
    origins = {client.server.origin: 200, "http://127.0.0.1:1": 403, "https://elsewhere.invalid": 403, "null": 403}
    for origin, status in origins.items():
        assert stranger.post("/api/rank", json=QUESTION, headers={"Origin": origin}).status_code == status
    assert stranger.post("/api/rank", json=QUESTION).status_code == 403
    assert stranger.get("/live?id=6", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert client.post("/api/rank", json=QUESTION, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403


def test_it_listens_on_localhost_alone_and_names_a_taken_port():
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(InputError, match=f"cannot listen on port {port}"):
            listen(port)


@pytest.mark.parametrize("name", ["ranker", "analyzer", "method", "budget", "dataset", "path"])
def test_a_request_cannot_name_a_ranker_a_module_or_a_path(client, name):
    for question in [{**QUESTION, name: "json:loads"}, {"listing": {name: "json:loads"}}]:
        answer = client.post("/api/explain", json=question)
        assert (answer.status_code, name in answer.text) == (422, True)


def test_names_in_a_request_are_only_looked_up(client):
    with pytest.raises(Failed, match="unknown view"):
        client.ask("explain", **QUESTION, view="words:json:loads")
    for listing in [{"id": __file__}, {"pasted": __file__}]:
        with pytest.raises(Failed, match="no query|no longer holds"):
            client.ask("rank", listing=listing)
    with pytest.raises(Failed, match="field 'shelf' of document 'p1' cannot be set"):
        client.ask("rank", listing=client.paste("kettle", SHOP), changes=[{"documents": {"p1": {"shelf": "b"}}}])
    assert client.get("/pyproject.toml").status_code == 404


def test_requests_have_size_limits(client):
    too_much = b" " * (LIMITS["bytes in a request"] + 1)
    assert client.post("/api/rank", content=too_much).status_code == 413
    assert client.post("/api/rank", content=iter([too_much])).status_code == 413  # in chunks, with no stated length
    over = {
        "rank": {"listing": {"search": "a" * (LIMITS["characters in a query"] + 1)}},
        "explain": {**QUESTION, "changes": [{}] * (LIMITS["edits of one list"] + 1)},
        "paste": {"query": "a", "documents": "a" * (LIMITS["characters pasted"] + 1)},
    }
    for path, question in over.items():
        answer = client.post(f"/api/{path}", json=question)
        assert (answer.status_code, "at most" in answer.text) == (422, True)
    with pytest.raises(Failed, match="over the limit of 2,000"):
        client.paste("a", "one word\n" * 2001)
    assert client.post("/api/rank", content=b"{no json").status_code == 422
    assert client.ask("rank", **QUESTION)["payload"]


def test_the_manual_states_the_real_limits(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/serving.md").read_text()
    assert all(f"| {name} | {limit:,} |" in manual for name, limit in LIMITS.items())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--relevance", "judgments"], "needs judgments"),
        (["--signal", "bm25"], "only a stack has signals"),
        (["--by", "signals"], "only a stack has signals"),
        (["--method", "rankshop"], "rankshap"),
        (["--measure", "ndgc"], "ndcg"),
        (["."], "no folder that diagnose wrote"),
    ],
)
def test_wrong_options_are_refused_before_it_starts(words, message):
    with pytest.raises(InputError, match=message):
        workbench_of(*words)


def test_the_command_prints_its_address_and_stops_at_ctrl_c():
    start = (
        "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler); runpy.run_module('rankshap')"
    )
    command = [sys.executable, "-c", start, "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.strip() for line in process.stdout if "?token=" in line)
            with httpx.Client(trust_env=False) as browser:
                browser.get(address)
                assert "Paste a query and documents" in browser.get(address.partition("?")[0]).text
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert process.stderr.read() == "Loading the ranker…\n"
