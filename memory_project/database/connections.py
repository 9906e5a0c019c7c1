from typing import Any

import psycopg
from django.conf import settings

from memory_project import postgres

Connection = psycopg.Connection[tuple[Any, ...]]


def connect(conninfo: str, **options: Any) -> Connection:
    """Connect. The embedded server counts this process as a user, and is started if it is not running."""
    if not settings.MEMORY_DATABASE_URL:
        postgres.embedded().join()
    return psycopg.connect(conninfo, autocommit=True, **options)


def direct_connection() -> Connection:
    return connect(settings.DATABASE_DIRECT_CONNINFO)
