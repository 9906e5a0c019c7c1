import json
import shlex
import sys
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from mcp import StdioServerParameters

from graph import search
from graph.demo import TEAM_MEMORY
from graph.errors import InvalidInput, SpaceNotFound, StoreUnavailable
from graph.models import Change, Space
from graph.transfer import exporting
from graph.transfer.importing import import_path
from tests.fixtures import create, facts, triples
from tests.graph.transfer.samples import GRAPH, as_bytes, entity, records
from tests.processes import ROOT, program

NODE_PROGRAMS = ROOT / "tests/mcp_server/node/node_modules/.bin"


@pytest.fixture
def official_server():
    return [program(str(NODE_PROGRAMS / "node")), program(str(NODE_PROGRAMS / "mcp-server-memory"))]


@pytest.fixture
def memory_file(tmp_path):
    (path := tmp_path / "memory.jsonl").write_bytes(as_bytes(GRAPH))
    return path


def old_server(reply):
    """The command of a server that answers `read_graph` so."""
    return shlex.join([sys.executable, str(Path(__file__).with_name("old_server.py")), json.dumps(reply)])


def test_a_pipe_goes_in_and_comes_out_and_bad_lines_set_the_exit_code(commonplace):
    content = as_bytes([*GRAPH, {"name": "\x1b[2J"}]).decode()
    done = commonplace.run("importgraph", "/dev/stdin", "--space", "new", stdin=content, check=False)
    assert done.returncode == 1
    assert done.stderr == "line 4: is not an entity, a relation or a Mem0 memory\n"
    assert done.stdout == "Imported 2 entities, 4 observations and 1 relation. Left out: 1 record.\n"
    output = commonplace.run("exportgraph", "--space", "new", PYTHONIOENCODING="ascii").stdout
    assert [json.loads(line) for line in output.split("\n")[:-1]] == GRAPH


def test_an_import_is_recalled_by_meaning_though_no_worker_ever_ran(commonplace, owner):
    commonplace.run("importgraph", TEAM_MEMORY)

    found = search.recall(owner, query="How much spare charge do EVs have to hold back in winter?")

    assert found.hits[0].text.startswith("Electric vans keep a 15% battery reserve")


def test_a_dry_run_and_a_failure_make_no_space(owner, memory_file, capsys):
    call_command("importgraph", memory_file, "--space", "new", "--dry-run")
    assert capsys.readouterr().out == "Would import 2 entities, 4 observations and 1 relation.\n"
    with pytest.raises(InvalidInput, match=r"Cannot read .*missing: No such file"):
        call_command("importgraph", memory_file.with_name("missing"), "--space", "new")
    with pytest.raises(SpaceNotFound):
        call_command("exportgraph", "--space", "new")
    assert (Space.objects.get(), memory_file.read_bytes()) == (owner.space, as_bytes(GRAPH))


def test_an_export_that_fails_leaves_the_old_file(owner, memory_file, monkeypatch):
    def failing(_space):
        yield entity("half")
        raise StoreUnavailable("gone")

    with pytest.raises(CommandError, match="Is a directory"):
        call_command("exportgraph", "--output", memory_file.parent)
    monkeypatch.setattr(exporting, "_official_lines", failing)
    with pytest.raises(StoreUnavailable):
        call_command("exportgraph", "--output", memory_file)
    assert {path: path.read_bytes() for path in memory_file.parent.iterdir()} == {
        memory_file: as_bytes(GRAPH)
    }


def test_an_obsidian_folder_is_imported_and_its_bad_notes_reported(owner, tmp_path):
    (tmp_path / "Ledger.md").write_text("Calls [[Mailer]].")
    (tmp_path / "Broken.md").write_bytes(b"caf\xe9")
    assert import_path(owner, tmp_path, dry_run=True).summary.startswith(
        "Would import 1 entity, 1 observation"
    )
    assert [problem.where for problem in import_path(owner, tmp_path).problems] == ["Broken.md"]
    assert (facts(owner), len(triples(owner))) == ({"Ledger": ["Calls [[Mailer]]."]}, 1)
    assert import_path(owner, tmp_path).change is None


def test_a_vault_export_is_read_back(owner, stranger, tmp_path):
    create(owner, "ledger", "retries three times")
    with pytest.raises(CommandError, match="--output"):
        call_command("exportgraph", "--format", "vault")
    call_command("exportgraph", "--format", "vault", "--output", tmp_path / "vault")
    call_command("importgraph", tmp_path / "vault", "--space", stranger.space.slug)
    assert records(stranger) == records(owner)


def test_the_official_server_reads_an_export_back_equal(owner, memory_file, official_server, connect):
    import_path(owner, TEAM_MEMORY)
    import_path(owner, memory_file)
    call_command("exportgraph", "--output", memory_file)
    node, script = official_server
    server = StdioServerParameters(command=node, args=[script], env={"MEMORY_FILE_PATH": str(memory_file)})
    assert connect(server).call("read_graph") == connect(owner, profile="official").call("read_graph")


def test_the_official_servers_graph_is_read_over_mcp(owner, memory_file, official_server, monkeypatch):
    monkeypatch.setenv("MEMORY_FILE_PATH", str(memory_file))
    call_command("importgraph", "--from-mcp", shlex.join(official_server))
    assert (records(owner), memory_file.read_bytes()) == (GRAPH, as_bytes(GRAPH))


@pytest.mark.parametrize(
    "reply",
    [
        {"content": [{"type": "text", "text": json.dumps({"entities": [entity("a", "fact")]})}]},
        {
            "content": [{"type": "text", "text": "1 entity"}],
            "structuredContent": {"entities": [entity("a", "fact")]},
        },
    ],
    ids=["text only, as Memento", "structured only, as memory-mcp-rs"],
)
def test_other_servers_replies_are_read(owner, reply):
    call_command("importgraph", "--from-mcp", old_server(reply))
    assert facts(owner) == {"a": ["fact"]}


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (
            old_server({"content": [{"type": "text", "text": "Neo4j is down"}], "isError": True}),
            "Neo4j is down",
        ),
        (
            old_server({"content": [], "structuredContent": {"entities": [], "truncated": True}}),
            "only a part",
        ),
        (
            shlex.join([sys.executable, "-c", "exit('NEO4J_URI is not set')"]),
            "It wrote: NEO4J_URI is not set",
        ),
        ("no-such-memory-server", "No such file"),
        ("node 'unclosed", "quote"),
    ],
    ids=["error", "cut reply", "exit", "missing", "unclosed quote"],
)
def test_a_server_that_gives_no_whole_graph_is_a_clear_error(owner, command, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        call_command("importgraph", "--from-mcp", command)
    assert not Change.objects.exists()
