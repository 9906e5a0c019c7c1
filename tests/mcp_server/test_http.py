import httpx2
import pytest
from django.utils import timezone
from mcp import MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.subscriptions import ResourceUpdated
from mcp_types import LoggingMessageNotification

from graph.access import local_actor
from graph.models import Change, Token
from mcp_server.protocol.resources import GRAPH_URI
from tests.fixtures import bearer, create, facts
from tests.processes import eventually, free_port

ACCEPT = {"Accept": "application/json, text/event-stream"}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
LEDGER = {"name": "ledger", "entityType": "service", "observations": []}


@pytest.fixture
def headers(live_url, writer):
    return bearer(writer, label="robot") | ACCEPT


def over_http(url, headers):
    return streamable_http_client(url, http_client=httpx2.AsyncClient(headers=headers, timeout=120))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_old_and_new_clients_write_as_their_token(connect, live_url, headers, mode):
    client = connect(over_http(f"{live_url}/mcp?profile=triepod", headers), mode=mode)
    assert len(client.tools()) == 12
    client.call("create_entities", entities=[LEDGER])
    assert Change.objects.get().author == "wanda via robot"


def test_new_clients_get_log_and_resource_notices(connect, live_url, headers, owner):
    client = connect(over_http(f"{live_url}/mcp", headers), log_level="info")
    with client.listening(GRAPH_URI) as next_event:
        create(owner, "mailer")
        assert next_event() == ResourceUpdated(GRAPH_URI)
    client.call("create_entities", entities=[LEDGER])
    eventually(lambda: any(isinstance(each, LoggingMessageNotification) for each in client.notifications))


@pytest.mark.filterwarnings("ignore:resources/subscribe is removed")
def test_old_clients_are_told_that_no_notice_would_follow(connect, live_url, headers, owner):
    client = connect(over_http(f"{live_url}/mcp", headers), mode="legacy")
    assert client.sdk.server_capabilities.resources.subscribe is False
    with pytest.raises(MCPError, match="Use stdio, or subscriptions/listen"):
        client.subscribe_resource(GRAPH_URI)
    assert connect(owner, mode="legacy").sdk.server_capabilities.resources.subscribe is True


def test_a_stream_ends_when_its_token_is_revoked(connect, live_url, headers, owner):
    with connect(over_http(f"{live_url}/mcp", headers)).listening(GRAPH_URI) as next_event:
        Token.objects.update(revoked_at=timezone.now())
        create(owner, "mailer")
        assert next_event() is None


def test_it_needs_no_session_and_never_redirects(live_url, headers):
    for path in ("/mcp", "/mcp/"):
        response = httpx2.post(live_url + path, json=LIST, headers=headers)
        assert len(response.json()["result"]["tools"]) == 16


@pytest.mark.parametrize(
    "params",
    [
        {"name": "read_graph"},
        {"name": "open_nodes", "arguments": {"names": 3}},
        {"name": "no_such_tool", "_meta": {"progressToken": 1}},
        {"name": "read_graph", "arguments": []},
        {},
    ],
)
def test_a_plain_exchange_answers_as_the_sdks_session_does(live_url, headers, monkeypatch, params):
    def answer():
        call = {"jsonrpc": "2.0", "id": "é", "method": "tools/call", "params": params}
        version = {"MCP-Protocol-Version": "2025-11-25"}
        response = httpx2.post(f"{live_url}/mcp", json=call, headers=headers | version)
        return response.status_code, response.headers["content-type"], response.json()

    ours = answer()
    monkeypatch.setattr("mcp_server.transports.http.plain_call", lambda _message: None)
    assert ours == answer()


def test_only_listed_hosts_and_origins_are_served(live_url, headers, settings):
    settings.ALLOWED_HOSTS = ["127.0.0.1", "memory.test"]
    for extra, status in [
        ({"Host": "memory.test"}, 200),
        ({"Host": "memory.test:8443", "Origin": "https://memory.test:8443"}, 200),
        ({"Host": "unlisted.test"}, 421),
        ({"Origin": "https://unlisted.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://claude.ai"}, 200),
        ({"Origin": "https://claude.ai", "Authorization": "Bearer expired"}, 401),
        ({"Origin": "https://claude.ai.unlisted.test"}, 403),
    ]:
        assert httpx2.post(f"{live_url}/mcp", json=LIST, headers=headers | extra).status_code == status, extra


def test_an_unknown_profile_is_refused_with_the_known_ones(live_url, headers):
    response = httpx2.post(f"{live_url}/mcp?profile=offical", json=LIST, headers=headers)
    assert response.status_code == 400
    assert "official" in response.json()["error"]["message"]


@pytest.mark.parametrize("version", ["2025-06-18", "2026-07-28"])
def test_a_broken_body_gets_an_error(live_url, headers, version):
    extra = {"Content-Type": "application/json", "MCP-Protocol-Version": version}
    with httpx2.Client(headers=headers | extra) as http:
        for body in (b"", b"\xff", b"[" * 100_000, b'{"id": 1, "method": "\\ud83d"}', b"[]"):
            response = http.post(f"{live_url}/mcp", content=body)
            assert response.status_code == 400, body[:30]
            assert response.json()["error"]["code"] in (-32700, -32600, -32602)


def test_stream_needs_no_token_on_loopback_and_survives_a_restart(connect, commonplace):
    flags = ["-s", "-p", free_port(), "--space", "mine", "--profile", "official"]
    server = commonplace.start("runmcp", *flags, MEMORY_EMBEDDING_MODEL="off")
    url = server.wait_for(r"Serving MCP at (\S+)/mcp")[1]
    client = connect(f"{url}/mcp", mode="legacy")
    assert len(client.tools()) == 9
    client.call("create_entities", entities=[LEDGER])
    assert facts(local_actor("mine", create=False)) == {"ledger": []}
    assert httpx2.get(f"{url}/health").text == "OK"

    def status(**extra):
        return httpx2.post(f"{url}/mcp", json=LIST, headers=ACCEPT | extra).status_code

    assert status(Host="unlisted.test") == 421
    assert status(Origin="https://unlisted.test") == status(Origin="https://claude.ai") == 403
    assert status(Authorization="Bearer wrong") == 401
    assert status(**{"X-Forwarded-For": "192.0.2.1"}) == 401

    server.stop()
    server.start()
    server.wait_for("Serving MCP")
    assert client.call("read_graph")["entities"] == [LEDGER]
