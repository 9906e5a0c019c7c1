from typing import Any

from django.conf import settings
from django.core.management.commands import migrate
from django.db import connection
from psycopg import sql

from memory_project.database import backups, schema
from memory_project.database.locks import schema_lock


class Command(migrate.Command):
    help = "Brings the database up to this version, one process at a time. The embedded one is dumped first."
    needs_database = False

    def handle(self, *args: Any, **options: Any) -> None:
        connection.ensure_connection()
        with schema_lock():
            applied = schema.applied_migrations()
            schema.refuse_newer(applied)
            if not (options["plan"] or options["check_unapplied"]):
                if schema.shipped_migrations() - applied:
                    self._dump_embedded_data()
                _limit_statements()
            super().handle(*args, **options)

    def _dump_embedded_data(self) -> None:
        if not settings.MEMORY_DATABASE_URL and schema.holds_data():
            path = backups.new_backup_path("before-migration")
            self.stderr.write(f"Upgrading the database, after a backup to {path}", style_func=str)
            backups.dump_to_new_file(path)


def _limit_statements() -> None:
    """A default of the role reaches connections behind PgBouncer, which a session's own setting does not."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_database()")
        statement = sql.SQL("ALTER ROLE SESSION_USER IN DATABASE {} SET statement_timeout = {}")
        cursor.execute(statement.format(sql.Identifier(cursor.fetchone()[0]), settings.STATEMENT_LIMIT))
