import pytest
from django.db import connection

from memory_project import runtime


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """This run's own embedded Postgres. A subprocess that inherits MEMORY_HOME uses the same database."""
    with django_db_blocker.unblock():
        runtime.start_database()
        with connection.cursor() as cursor:
            cursor.execute("ALTER SYSTEM SET fsync = off")
            cursor.execute("SELECT pg_reload_conf()")
        runtime.prepare_database()
