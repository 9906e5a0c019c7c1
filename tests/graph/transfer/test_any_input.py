"""Whatever a file holds, its import ends in a report or a clear refusal, and leaves a sound graph."""

import json
import sqlite3
from contextlib import closing, suppress

from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graph.errors import InvalidInput
from graph.models import Change
from tests.graph.transfer.samples import (
    CLAUDE_CODE_SCHEMA,
    DATA,
    GRAPH,
    RUST_SCHEMA,
    as_bytes,
    entity,
    exported,
    memory,
    relation,
)

quick = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)

FULL = (DATA / "version-1.full.jsonl").read_bytes()
RECORDS = [
    entity("a", "fact", {"text": "t", "timestamp": 1, "source": "s", "tags": []}, createdAt=1, metadata={}),
    relation("a", "uses", "b", strength=1, confidence=1, metadata={"updatedAt": 1}),
    memory("m1", "likes tea", agent_id="x", role="user", created_at="2025-01-01"),
    {"id": "m2", "payload": {"data": "likes tea", "user_id": "ann"}},
    {"results": [memory("m3", "x")], "relations": [{"source": "a", "relationship": "r", "target": "b"}]},
]
texts = st.text(st.characters(), max_size=8) | st.sampled_from(
    ["\0", "\ud800", "", "[", "9" * 600, "0001-01-01T00:00+09:00"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts | st.just(10**400)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


def with_one_value_replaced(draw, data):
    key = draw(st.sampled_from(list(data) if isinstance(data, dict) else range(len(data))))
    deeper = isinstance(data[key], dict | list) and data[key] and draw(st.booleans())
    changed = data.copy()
    changed[key] = with_one_value_replaced(draw, data[key]) if deeper else draw(values)
    return changed


def with_bytes_replaced(draw, content):
    start = draw(st.integers(0, len(content)))
    return content[:start] + draw(st.binary(max_size=4)) + content[start + draw(st.integers(0, 4)) :]


def check(bring, owner, content):
    with transaction.atomic():
        try:
            report = bring(content, name="CLAUDE.md")
        except InvalidInput as error:
            assert not Change.objects.exists()
            said = error.message
        else:
            connection.check_constraints()
            assert bring(content, name="CLAUDE.md").change is None
            assert exported(owner, "full")
            said = " ".join([report.summary, *report.warnings, *map(str, report.problems)])
        assert said.encode()  # it can be sent to whoever asked
        transaction.set_rollback(True)


@quick
@given(data=st.data())
def test_any_bytes(bring, owner, data):
    start = data.draw(st.sampled_from([b"", as_bytes(GRAPH), (DATA / "instructions.md").read_bytes()]))
    encoded = start.decode().encode(data.draw(st.sampled_from(["utf-8", "utf-16"])))
    check(bring, owner, with_bytes_replaced(data.draw, encoded))


@quick
@given(
    lines=st.lists(
        st.lists(texts | st.sampled_from([*"#->`|:*\t\r", "1. ", "- ", "```", "# ", "---", "<a>"]))
    )
)
def test_any_markdown(bring, owner, lines):
    check(bring, owner, "\n".join(map("".join, lines)).encode(errors="surrogatepass"))


@quick
@given(data=st.data())
def test_any_json_in_any_field(bring, owner, data):
    changed = [with_one_value_replaced(data.draw, record) for record in RECORDS]
    check(bring, owner, "\n".join(map(json.dumps, [*changed, data.draw(values)])))


@quick
@given(data=st.data())
def test_any_json_in_a_full_export(bring, owner, data):
    lines = [json.loads(line) for line in FULL.splitlines()]
    position = data.draw(st.integers(0, len(lines) - 1))
    lines[position] = with_one_value_replaced(data.draw, lines[position])
    check(bring, owner, "\n".join(map(json.dumps, lines)))


@quick
@given(data=st.data())
def test_any_value_in_a_database(bring, owner, data):
    cells = (
        st.binary(max_size=3)
        | st.none()
        | st.integers(-9, 9)
        | st.floats()
        | st.text()
        | values.map(json.dumps)
    )
    schema, table, row = data.draw(
        st.sampled_from(
            [
                (RUST_SCHEMA, "entities", ["a", "t", '["fact"]']),
                (RUST_SCHEMA, "relations", [1, "a", "b", "uses"]),
                (CLAUDE_CODE_SCHEMA, "documents", ["d", "text", "note", "s", "p", "[]", "{}", *[None] * 4]),
                (CLAUDE_CODE_SCHEMA, "documents", ["s", '{"project_path": "/p"}', "session", *[None] * 8]),
            ]
        )
    )
    position = data.draw(st.integers(0, len(row) - 1))
    row = [*row[:position], data.draw(cells), *row[position + 1 :]]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.executescript(schema)
        with suppress(sqlite3.IntegrityError):
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        content = database.serialize()
    check(bring, owner, with_bytes_replaced(data.draw, content) if data.draw(st.booleans()) else content)
