"""Brings up what a process needs: Postgres, a current schema and, while serving, the worker."""

import atexit
import threading
from functools import cache

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection

from memory_project.postgres.server import EmbeddedPostgres

_ready = threading.Event()


@cache
def embedded_postgres() -> EmbeddedPostgres:
    server = EmbeddedPostgres(settings.EMBEDDED_POSTGRES_DATA)
    atexit.register(server.leave)
    return server


def start_database() -> None:
    if not settings.MEMORY_DATABASE_URL:
        embedded_postgres().join()


def prepare_database() -> None:
    """Return once the database runs and is migrated."""
    start_database()
    call_command("migrate", verbosity=0, skip_checks=True)
    connection.close()
    _ready.set()


def start() -> None:
    """Get ready to serve, in the background."""
    threading.Thread(target=prepare_database, name="runtime", daemon=True).start()


def wait_until_ready(timeout: float) -> None:
    """Wait while Postgres starts or migrates. Raises OperationalError if it cannot be used."""
    if not _ready.wait(timeout):
        raise OperationalError("The database is still starting. Try again in a moment.")
