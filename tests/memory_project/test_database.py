import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import InternalError, OperationalError, connection, transaction
from psycopg.conninfo import conninfo_to_dict

from graph.lib.readiness import DatabaseBusy
from graph.models import Space
from memory_project.config import conninfo
from memory_project.database import base
from memory_project.database.connections import direct_connection
from memory_project.database.pool import Pool
from tests.fixtures import at_once
from tests.processes import eventually, free_port

pytestmark = pytest.mark.slow


def ask(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()[0]


def in_a_request(statement):
    def request():
        connection.serving = True
        try:
            return ask(statement)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(request).result()


def terminate(*backends):
    with direct_connection() as other:
        other.execute("SELECT pg_terminate_backend(pid, 60000) FROM unnest(%s) AS pid", [list(backends)])


def test_a_closed_connection_is_used_again(transactional_db):
    assert in_a_request("SELECT pg_backend_pid()") == in_a_request("SELECT pg_backend_pid()")


def test_callers_never_meet_a_connection_that_was_dropped(transactional_db):
    calls = [lambda: ask("SELECT pg_backend_pid() FROM pg_sleep(0.1)")] * 8
    dropped = {*at_once(*calls), ask("SELECT pg_backend_pid()")}
    terminate(*dropped)
    assert dropped.isdisjoint({*at_once(*calls), ask("SELECT pg_backend_pid()")})


def test_a_transaction_that_loses_its_connection_fails_whole(transactional_db):
    def interrupted():
        Space.objects.create(slug="before")
        terminate(ask("SELECT pg_backend_pid()"))
        Space.objects.create(slug="after")

    with pytest.raises(OperationalError), transaction.atomic():
        interrupted()
    assert not Space.objects.exists()


def test_what_psycopg_calls_an_internal_error_is_an_outage_if_the_connection_is_gone(transactional_db):
    def fail():
        with connection.wrap_database_errors:
            raise psycopg.InternalError("received 2 results from command 'BEGIN'")

    connection.ensure_connection()
    with pytest.raises(InternalError):
        fail()
    connection.connection.close()
    with pytest.raises(OperationalError):
        fail()


def test_only_requests_have_a_statement_limit(transactional_db):
    assert in_a_request("SHOW statement_timeout") == "30s"
    assert ask("SHOW statement_timeout") == "0"


def test_a_request_gives_up_when_every_connection_stays_in_use(transactional_db, monkeypatch):
    slots = threading.BoundedSemaphore(1)
    monkeypatch.setattr(base, "_serving_slots", slots)
    monkeypatch.setattr(base, "SLOT_WAIT_SECONDS", 0.01)
    with slots, pytest.raises(DatabaseBusy):
        in_a_request("SELECT 1")
    assert in_a_request("SELECT 1") == in_a_request("SELECT 1") == 1


def test_a_refusal_is_passed_on_and_the_next_call_tries_again(db, settings):
    addresses = iter([f"host=127.0.0.1 port={free_port()}", settings.DATABASE_DIRECT_CONNINFO])
    pool = Pool(lambda: psycopg.connect(next(addresses)))
    with pytest.raises(psycopg.OperationalError, match="refused"):
        pool.take()
    with pool.take() as recovered:
        assert recovered.execute("SELECT 1").fetchone() == (1,)


def test_only_one_caller_waits_for_a_silent_server(db):
    answers, waiters = threading.Event(), set()

    def connect():
        if answers.is_set():
            return direct_connection()
        waiters.add(threading.current_thread().name)
        raise psycopg.errors.ConnectionTimeout

    def take():
        try:
            return pool.take()
        except psycopg.OperationalError:
            return None

    pool = Pool(connect)
    assert take() is None
    assert at_once(take, take, take) == [None, None, None]
    assert waiters <= {"MainThread", "database-probe"}
    answers.set()
    eventually(take).close()


def test_a_connection_that_comes_back_while_the_server_is_frozen_is_not_used_again(db):
    thawed = threading.Event()
    pool = Pool(lambda: thawed.wait() and direct_connection())
    with direct_connection() as hung, direct_connection() as other:
        hung.gave_up = True
        pool.give_back(hung)
        pool.give_back(other)
        try:
            with pytest.raises(psycopg.OperationalError, match="does not answer"):
                pool.take()
        finally:
            thawed.set()
    eventually(lambda: pool._idle)
    pool.take().close()


def test_dbshell_opens_this_database(transactional_db, capfd):
    Space.objects.create(slug="seen-by-psql")
    call_command("dbshell", "--", "--no-psqlrc", "--command=SELECT slug FROM graph_space")
    assert "seen-by-psql" in capfd.readouterr().out


def test_a_urls_own_parameters_win():
    url = "postgresql://ann:p%40ss@db/memory?sslmode=require&connect_timeout=9"
    expected = {"password": "p@ss", "sslmode": "require", "connect_timeout": "9"}
    assert expected.items() <= conninfo_to_dict(conninfo.for_serving(url)).items()


@pytest.mark.parametrize("url", ["mysql://ann:hunter2@db/memory", "postgresql://ann:hunter2@db"])
def test_a_bad_url_is_refused_without_quoting_its_password(url):
    with pytest.raises(ImproperlyConfigured, match="must look like") as refusal:
        conninfo.for_serving(url)
    assert "hunter2" not in str(refusal.value)
