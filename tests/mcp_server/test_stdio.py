"""`runmcp` as a process, spoken to in raw bytes."""

import json
import socket
import subprocess

import pytest
from django.db import transaction
from mcp_types import PROTOCOL_VERSION_META_KEY, LoggingMessageNotification, ResourceUpdatedNotification

from graph.limits import CALL_BYTES
from graph.models import Change
from graph.writes.draft import lock_space
from mcp_server.protocol.resources import GRAPH_URI
from memory_project import __version__
from tests.fixtures import create, facts
from tests.processes import COMMONPLACE, PATIENCE_SECONDS, eventually

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}


def request(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode()


def call(number, tool, **arguments):
    return request(number, "tools/call", name=tool, arguments=arguments)


def converse(installation, lines, *flags, **variables):
    """Send everything at once and hang up. Returns the replies by id, those with none, and stderr."""
    done = subprocess.run(
        [*COMMONPLACE, "runmcp", *map(str, flags)],
        input=b"\r\n".join([request(0, "initialize", **HELLO), *lines]),
        env=installation.env | variables,
        capture_output=True,
        timeout=PATIENCE_SECONDS,
        check=True,
    )
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    assert all(message["jsonrpc"] == "2.0" for message in messages)
    replies = [message for message in messages if "id" in message]
    unaddressed = [reply for reply in replies if reply["id"] is None]
    return {reply["id"]: reply for reply in replies}, unaddressed, done.stderr.decode()


@pytest.fixture
def greeted(commonplace):
    """Returns `send(*lines)` and `receive()`, for a process that has answered the handshake.

    It has one connection, so a call that kept it would starve the others.
    """
    env = commonplace.env | {"MEMORY_DATABASE_CONNECTIONS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMONPLACE, "runmcp"], env=env, **pipes) as process:

        def send(*lines):
            process.stdin.write(b"\n".join([*lines, b""]))
            process.stdin.flush()

        def receive():
            while "id" not in (message := json.loads(process.stdout.readline())):
                pass
            return message

        send(request(0, "initialize", **HELLO))
        receive()
        yield send, receive


def test_every_request_is_answered_however_broken(commonplace):
    broken = {
        1: call(1, "search_nodes", query="X").replace(b"X", b"\xff\xfe"),
        2: call(2, "search_nodes", query="\ud83d"),
        3: call(3, "search_nodes", query="cut short")[:-9],
        4: call(4, "search_nodes", query="X").replace(b'"X"', b"[" * 100_000 + b"]" * 100_000),
        5: call(5, "read_graph", limit=float("nan")),
        6: call(6, "search_nodes", query="x" * CALL_BYTES),
        7: b'{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": "text"}',
        8: b'{"jsonrpc": "1.0", "id": 8, "method": "ping"}',
        9: b'{"method": "tools/call", "params": {"name": "\xff", "id": 1}, "jsonrpc": "2.0", "id": 9}',
        10: request(10, "tools/call", name="read_graph", arguments=[]),
        11: request(11, "no/such/method"),
        12: b'{"jsonrpc": "2.0", "id": 12}',
    }
    nameless = [b"hello", b"[]", b"\0", b'{"jsonrpc": "2.0", "id": {}, "method": "ping"}']
    last = [b"", b"\xef\xbb\xbf" + request("last", "ping")]
    replies, unaddressed, stderr = converse(commonplace, [*broken.values(), *nameless, *last])
    assert [number for number in broken if "error" not in replies.get(number, {})] == []
    assert "16 MiB" in replies[6]["error"]["message"]
    assert len(unaddressed) == len(nameless)
    assert replies["last"]["result"] == {}
    assert stderr == ""


def test_calls_sent_without_waiting_take_effect_in_order(commonplace, owner, tmp_path):
    ledger = {"name": "ledger", "entityType": "service"}
    additions = [
        call(
            number,
            "add_observations",
            observations=[{"entityName": "ledger", "contents": [f"secret {number}"]}],
        )
        for number in range(2, 22)
    ]
    lines = [call(1, "create_entities", entities=[ledger]), *additions, call(99, "read_graph")]
    log = tmp_path / "server.log"
    replies, _, stderr = converse(commonplace, lines, "--log", log, MEMORY_MCP_LOG_LEVEL="debug")
    expected = [f"secret {number}" for number in range(2, 22)]
    assert replies[99]["result"]["structuredContent"]["entities"][0]["observations"] == expected
    assert facts(owner) == {"ledger": expected}
    assert log.read_text().count("add_observations: change") == 20
    assert "secret" not in log.read_text()
    assert stderr == ""


def test_a_lone_call_is_answered_as_one_among_many_is(commonplace, owner, greeted):
    create(owner, "ledger", "written in Go")
    lines = [
        call(1, "read_graph"),
        call("é", "open_nodes", names=3),
        request(3, "tools/call", name="no_such_tool", _meta={"progressToken": 1}),
        request(4, "tools/call", name="read_graph", _meta={"progressToken": []}),
        request(5, "tools/call", name="read_graph", arguments=[]),
        request(6, "tools/call", name="read_graph", _meta={PROTOCOL_VERSION_META_KEY: "2026-07-28"}),
    ]
    among_many, _, _ = converse(commonplace, lines)
    send, receive = greeted
    for line in lines:
        send(line)
        assert receive() == among_many[json.loads(line)["id"]]


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_lone_write_that_waits_holds_up_later_calls_but_no_ping(owner, greeted, is_cancelled):
    def add(number, text):
        return call(number, "add_observations", observations=[{"entityName": "ledger", "contents": [text]}])

    create(owner, "ledger")
    send, receive = greeted
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    with transaction.atomic():
        lock_space(owner.space)
        send(add(1, "first"), *[json.dumps(cancel).encode()] * is_cancelled)
        send(call(2, "read_graph"), request("1", "ping"))
        assert receive()["id"] == "1"
    replies = {reply["id"]: reply for reply in (receive() for _ in range(2 - is_cancelled))}
    assert replies[2]["result"]["structuredContent"]["entities"][0]["observations"] == ["first"]
    send(add(4, "second"))
    assert receive()["id"] == 4
    assert set(Change.objects.filter(operation="add_observations").values_list("client", flat=True)) == {
        "raw"
    }


def test_the_handshake_and_the_tool_list_wait_for_no_database_and_the_log_stays_off_stdout(new_installation):
    nowhere = f"postgresql:///memory?host={new_installation.home}/nothing"
    lines = [request(1, "tools/list"), call(2, "no_such_tool")]
    variables = {"MEMORY_DATABASE_URL": nowhere, "MEMORY_MCP_LOG_LEVEL": "debug"}
    replies, _, stderr = converse(new_installation, lines, "--profile", "core", **variables)
    assert "UNKNOWN_TOOL" in stderr
    assert replies[0]["result"]["serverInfo"]["version"] == __version__
    assert "Search first" in replies[0]["result"]["instructions"]
    assert len(replies[1]["result"]["tools"]) == 7


def test_a_model_that_never_loads_holds_up_neither_the_tool_list_nor_a_write(commonplace, connect, owner):
    with socket.create_server(("127.0.0.1", 0)) as silent:  # accepts connections, and never answers
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        client = connect(commonplace.stdio(MEMORY_EMBEDDING_URL=endpoint, MEMORY_EMBEDDING_MODEL="slow"))
        assert len(client.tools()) == 16
        assert client.call("remember", memories=[{"text": "in Go"}])["memories"][0]["status"] == "stored"
        client.close()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--space", "team:web-ui"], "cannot name a space"),
        (["--log", "/no/such/folder/log"], "Cannot set up the log"),
    ],
)
def test_a_bad_flag_ends_it_with_one_line(new_installation, flags, complaint):
    done = new_installation.run("runmcp", *flags, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")
@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_real_client_uses_all_of_it_and_hears_of_another_process(commonplace, connect, owner, mode):
    client = connect(commonplace.stdio(MEMORY_EMBEDDING_MODEL="off"), mode=mode, log_level="info")
    assert "stored data" in client.sdk.instructions
    assert len(client.tools()) == 16
    prompt = client.list_prompts().prompts[0]
    assert client.get_prompt(prompt.name, {each.name: "ledger" for each in prompt.arguments or ()}).messages
    if mode == "legacy":
        client.subscribe_resource(client.list_resources().resources[0].uri)
        create(owner, "ledger")
        eventually(
            lambda: any(isinstance(each, ResourceUpdatedNotification) for each in client.notifications)
        )
    else:
        with client.listening(GRAPH_URI) as next_event:
            create(owner, "ledger")
            assert next_event().uri == GRAPH_URI
    assert "ledger" in client.read_resource(GRAPH_URI).contents[0].text
    assert client.error("open_nodes")["number"] == -32602
    eventually(lambda: any(isinstance(each, LoggingMessageNotification) for each in client.notifications))
