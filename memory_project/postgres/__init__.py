"""The embedded Postgres: its programs, and the server that they run."""

import atexit
from functools import cache

from django.conf import settings

from memory_project.postgres.server import EmbeddedPostgres


@cache
def embedded() -> EmbeddedPostgres:
    server = EmbeddedPostgres(settings.EMBEDDED_POSTGRES_DATA)
    atexit.register(server.leave)
    return server
