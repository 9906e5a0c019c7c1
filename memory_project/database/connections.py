from typing import Any

from django.conf import settings

from memory_project import postgres
from memory_project.database.liveness import Connection


def connect(conninfo: str, **options: Any) -> Connection:
    """Connect. The embedded server counts this process as a user, and is started if it is not running."""
    if not settings.MEMORY_DATABASE_URL:
        postgres.embedded().join()
    connection = Connection.connect(conninfo, autocommit=True, **options)
    connection.conninfo = conninfo
    connection.prepare_threshold = None  # Its DEALLOCATE ALL after a rollback would hit `statements`.
    return connection


def direct_connection(**options: Any) -> Connection:
    """A connection for long jobs, which is free of the role's statement limit."""
    connection = connect(settings.DATABASE_DIRECT_CONNINFO, **options)
    connection.execute("SET statement_timeout = 0")  # PgBouncer refuses it as an option of the connection
    return connection


def serving_connection(**options: Any) -> Connection:
    connection = connect(settings.DATABASE_SERVING_CONNINFO, **options)
    connection.gives_up = True
    connection.statements.pooled = bool(settings.MEMORY_DATABASE_DIRECT_URL)
    return connection


def server_process(connection: Connection) -> int:
    [(pid,)] = connection.execute("SELECT pg_backend_pid()")
    return int(pid)


def is_pooled(connection: Connection) -> bool:
    """A pooler greets its client with a process id of its own making."""
    return connection.info.backend_pid != server_process(connection)
