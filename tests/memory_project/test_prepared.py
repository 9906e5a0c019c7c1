"""Prepared statements, straight to Postgres and behind PgBouncer in transaction mode."""

from contextlib import ExitStack, suppress

import psycopg
import pytest
from django.db import IntegrityError, transaction
from django.db import connection as django_connection

from graph.models import Space
from graph.queries import sql
from memory_project.database import statements
from memory_project.database.connections import connect
from memory_project.database.pool import Pool
from tests.deployment import PgBouncer, Postgres

pytestmark = pytest.mark.slow

COUNT_UP = "UPDATE tally SET count = count + %s RETURNING count"
RUNS = "SELECT sum(generic_plans + custom_plans) FROM pg_prepared_statements WHERE statement = %s"


@pytest.fixture(scope="module")
def postgres():
    server = Postgres()
    server.create_database("memory")
    yield server
    server.close()


@pytest.fixture(params=["direct", "pooled"])
def new_connection(request, postgres):
    with ExitStack() as stack:
        server = postgres
        if request.param == "pooled":
            server = PgBouncer(postgres)
            stack.callback(server.stop)

        def new():
            connection = stack.enter_context(connect(postgres.url("memory"), port=server.port))
            connection.statements.pooled = server is not postgres
            return connection

        new().execute("DROP TABLE IF EXISTS tally; CREATE TABLE tally AS SELECT 0 AS count")
        yield new


def count_up(connection, times):
    return [connection.statements.execute(COUNT_UP, [1])[0][0] for _ in range(times)]


def test_a_statement_keeps_its_plan_once_it_has_come_twice(new_connection):
    connection = new_connection()
    assert count_up(connection, 10) == list(range(1, 11))
    assert connection.execute(RUNS, [COUNT_UP % "$1"]).fetchone() == (8,)


def test_it_runs_exactly_once_in_whichever_session_it_meets(new_connection):
    connection, other = new_connection(), new_connection()
    assert count_up(connection, 3) == [1, 2, 3]
    with other.transaction():
        other.execute("SELECT")  # It holds the pooler's only session so far.
        with connection.transaction():
            assert count_up(connection, 2) == [4, 5]
        assert count_up(connection, 3) == [6, 7, 8]
    assert count_up(other, 3) + count_up(connection, 3) == [9, 10, 11, 12, 13, 14]


def test_it_outlives_a_rollback_and_an_error(new_connection):
    connection = new_connection()
    with connection.transaction(force_rollback=True):
        count_up(connection, 3)
    for _ in range(3):
        with pytest.raises(psycopg.errors.NumericValueOutOfRange):
            connection.statements.execute(COUNT_UP, [2**40])
    assert count_up(connection, 3) == [1, 2, 3]


def test_it_outlives_a_migration_that_changes_its_columns(new_connection):
    connection = new_connection()
    count_up(connection, 3)
    connection.execute("ALTER TABLE tally ALTER count TYPE bigint")
    assert count_up(connection, 3) + count_up(new_connection(), 3) == [4, 5, 6, 7, 8, 9]


def test_a_transaction_fails_at_most_once_after_such_a_migration(new_connection):
    connection = new_connection()
    count_up(connection, 3)
    connection.execute("ALTER TABLE tally ALTER count TYPE bigint")
    with suppress(psycopg.errors.FeatureNotSupported), connection.transaction(force_rollback=True):
        count_up(connection, 1)
    with connection.transaction():
        assert count_up(connection, 3) == [4, 5, 6]


def test_an_error_at_its_commit_is_raised(new_connection):
    connection = new_connection()
    connection.execute("ALTER TABLE tally ADD UNIQUE (count) DEFERRABLE INITIALLY DEFERRED")
    for _ in range(3):
        with pytest.raises(psycopg.errors.UniqueViolation):
            connection.statements.execute("INSERT INTO tally VALUES (0) RETURNING count", [])


def test_neither_postgres_nor_a_pooler_collects_them_without_end(new_connection, monkeypatch):
    monkeypatch.setattr(statements, "MOST_KEPT", 5)
    pool = Pool(new_connection)
    for number in range(50):
        connection = pool.take()
        assert [connection.statements.execute(f"SELECT {number}", []) for _ in range(3)] == [[(number,)]] * 3
        assert len(connection.execute(statements.HELD).fetchall()) <= 5
        pool.give_back(connection)
        assert connection.closed or not connection.statements.are_too_many


@pytest.mark.parametrize(
    ("statement", "parameters"),
    [
        ("SELECT %s::text, %s::int, '100%%'", ["it's $1 and %s", None]),
        ("SELECT %(b)s::text[], %(a)s::bytea, %(b)s::text[]", {"a": b"\0", "b": ["{", "NULL"], "unused": 1}),
        ("SELECT '{\"é\": [1.5, null]}'::jsonb, %s::bigint[] WHERE %s", [sql.array([1, 2**40]), True]),
    ],
)
def test_it_takes_and_gives_the_values_that_a_cursor_does(db, statement, parameters):
    expected = (
        psycopg.Cursor(django_connection.connection).execute(statement, parameters, binary=True).fetchall()
    )
    assert [sql.prepared(statement, parameters) for _ in range(3)] == [expected] * 3


def test_it_belongs_to_djangos_transaction_and_raises_djangos_errors(transactional_db):
    Space.objects.bulk_create([Space(slug="one"), Space(slug="two")])
    rename = "UPDATE graph_space SET slug = %s WHERE slug = %s"

    def clash():
        sql.prepared(rename, ["three", "one"])
        sql.prepared(rename, ["three", "two"])

    for _ in range(3):
        with pytest.raises(IntegrityError), transaction.atomic():
            clash()
    assert set(Space.objects.values_list("slug", flat=True)) == {"one", "two"}
