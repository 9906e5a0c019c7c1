import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from graph.errors import InvalidInput
from graph.transfer.importing import import_path
from tests.graph.transfer.samples import (
    CLAUDE_CODE_SCHEMA,
    RUST_SCHEMA,
    entity,
    observations,
    problems,
    records,
    relation,
)


@pytest.fixture
def database(tmp_path):
    """Held open in WAL mode, as by a running server, so its rows are in the -wal file only."""
    with closing(sqlite3.connect(tmp_path / "memory.bin", isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        yield connection


def test_memory_mcp_rs_is_read_with_its_wal_and_left_untouched(owner, database, tmp_path):
    database.executescript(RUST_SCHEMA)
    rows = [("ledger", "service", '["retries", "naïve"]'), ("db", "store", "[]"), ("bad", "t", "[oops")]
    database.executemany("INSERT INTO entities VALUES (?, ?, ?)", rows)
    database.execute("INSERT INTO relations VALUES (1, 'ledger', 'db', 'uses')")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = import_path(owner, tmp_path / "memory.bin")
    assert problems(done) == ["entities row 3, observations: must be a list"]
    assert records(owner) == [
        entity("ledger", "retries", "naïve"),
        entity("db", entity_type="store"),
        entity("bad", entity_type="t"),
        relation("ledger", "uses", "db"),
    ]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_claude_codes_documents_and_sessions_keep_their_ids(owner, database, tmp_path, connect):
    database.executescript(CLAUDE_CODE_SCHEMA)
    session = json.dumps({"project_path": "/src/shop", "active_files": ["a.py"], "context": {"step": 2}})
    rows = [
        (
            "d1",
            "def total(): ...",
            "code",
            "cart.py",
            "shop",
            '["money"]',
            '{"lines": 1}',
            "2025-03-01T12:00:00",
        ),
        ("d2", "def total(): ...", "transcript", "call", None, None, None, None),
        ("s1", session, "session", "session:s1", "shop", "[]", "{}", None),
        ("d3", None, "note", "x", None, "[]", "{}", None),
    ]
    database.executemany("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?, NULL)", rows)
    assert problems(import_path(owner, tmp_path / "memory.bin")) == [
        "documents row 4: content: Field required"
    ]
    assert import_path(owner, tmp_path / "memory.bin").change is None

    assert [each.entity_name for each in observations(owner)] == ["shop", "notes", "shop"]
    assert observations(owner)[0].observed_at == datetime(2025, 3, 1, 12, tzinfo=UTC)
    client = connect(owner, profile="notes")
    document = client.call("memory_recall", id="d1")["document"]
    assert (
        document.items()
        >= {"type": "code", "source": "cart.py", "project": "shop", "tags": ["money"]}.items()
    )
    assert client.call("session_restore", session_id="s1")["context"] == {"step": 2}


def test_another_programs_database_is_refused(owner, database, tmp_path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, i FROM n"
    database.executescript(
        f"CREATE TABLE songs (title); CREATE VIEW documents (content, doc_type) AS {endless}"
    )
    with pytest.raises(InvalidInput, match="another program's"):
        import_path(owner, tmp_path / "memory.bin")


def test_a_damaged_database_is_refused(bring):
    with pytest.raises(InvalidInput, match="SQLite cannot read the file"):
        bring(b"SQLite format 3\0" + b"\xff" * 4096)
