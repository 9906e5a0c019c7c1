"""Against a mock of Mem0's server, whose versions differ in how much they list."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from graph.errors import InvalidInput
from graph.transfer.formats import mem0_server
from graph.transfer.loading import load
from graph.transfer.report import UNWATCHED
from tests.fixtures import facts
from tests.graph.transfer.samples import memory, problems
from tests.processes import free_port

SIZES = {"ann": 45, "bo": 20}
MEMORIES = [
    memory(f"{user}-{n}", f"fact {n}", user, created_at=f"2025-03-01T12:{n:02}:00Z")
    for user, size in SIZES.items()
    for n in range(size)
]
ALL = {user: [f"fact {n}" for n in range(size)] for user, size in SIZES.items()}


class Mem0(BaseHTTPRequestHandler):
    """`server.most` is the largest top_k that it takes; with None it always gives 20, as old versions do."""

    def do_GET(self):
        url = urlsplit(self.path)
        if self.headers.get("X-API-Key") != self.server.key:
            self.answer(401, {"detail": "Unauthorized"})
        elif url.path == "/entities" and self.server.most:
            self.answer(200, [{"type": "user", "id": user, "total_memories": n} for user, n in SIZES.items()])
        elif url.path == "/memories":
            self.answer_with(dict(parse_qsl(url.query)), lambda each: -number(each["memory"]))
        else:
            self.answer(404, {"detail": "Not Found"})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/search" and self.server.searches:
            self.answer_with(asked, lambda each: abs(number(each["memory"]) - number(asked["query"])))
        else:
            self.answer(404, {"detail": "Not Found"})

    def answer_with(self, asked, order):
        size = int(asked["top_k"]) if self.server.most else 20
        own = sorted((each for each in MEMORIES if each["user_id"] == asked["user_id"]), key=order)
        self.answer(*((422, {}) if size > (self.server.most or 20) else (200, {"results": own[:size]})))

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def number(text):
    return int(text.split()[1])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(mem0_server, "LIST_SIZES", (10, 1000))
    with HTTPServer(("127.0.0.1", 0), Mem0) as server:
        server.most, server.key, server.searches = 1000, None, True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def fetch(actor, url):
    return load(actor, mem0_server.read_mem0_server(url, UNWATCHED))


def test_every_user_is_read_past_the_default_cap(owner, server):
    server.searches = False
    done = fetch(owner, server.url)
    assert (facts(owner), done.problems, done.warnings) == (ALL, [], [])
    assert fetch(owner, f"{server.url}/memories/?user_id=bo").summary.startswith("Nothing new")


def test_what_lies_past_the_servers_ceiling_is_found_by_searching(owner, server):
    server.most = 10
    assert (fetch(owner, server.url).problems, facts(owner)) == ([], ALL)


def test_a_shortfall_is_reported(owner, server):
    server.most, server.searches = 10, False
    assert problems(fetch(owner, server.url))[0] == "user_id='ann': the server gave 10 of its 45 memories"


def test_a_server_that_ignores_sizes_is_searched_and_the_doubt_is_stated(owner, server):
    server.most = None
    with pytest.raises(InvalidInput, match="Name them in the URL"):
        fetch(owner, server.url)
    done = fetch(owner, f"{server.url}/?user_id=ann&user_id=bo")
    assert facts(owner) == ALL
    assert "the server cut its list, and searching it found 45 memories" in done.warnings[0]


def test_the_api_key_is_sent(owner, server, settings):
    server.key = "a-test-key"
    with pytest.raises(InvalidInput, match="Set MEMORY_MEM0_API_KEY"):
        fetch(owner, server.url)
    settings.MEMORY_MEM0_API_KEY = server.key
    assert fetch(owner, server.url).change


def test_a_server_that_is_down_and_a_misspelt_query_are_clear_errors(owner, server):
    with pytest.raises(InvalidInput, match="cannot read from the Mem0 server"):
        fetch(owner, f"http://127.0.0.1:{free_port()}")
    with pytest.raises(InvalidInput, match="takes only user_id, agent_id, run_id"):
        fetch(owner, f"{server.url}?user=ann")
