"""The `commonplace` command, which is also manage.py."""

import os
import sys

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class

# Our own commands say so themselves, with `needs_database = False`.
NEED_NO_DATABASE = {"check", "collectstatic", "diffsettings", "findstatic", "spectacular"}
NEED_NO_SCHEMA = {"dbshell", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "memory_project.settings"
    django.setup()
    from memory_project import runtime

    name = sys.argv[1] if len(sys.argv) > 1 else "help"
    if name in NEED_NO_SCHEMA:
        runtime.start_database()
    elif _needs_database(name):
        runtime.prepare_database()
    execute_from_command_line()


def _needs_database(name: str) -> bool:
    app = get_commands().get(name)
    if app is None or name in NEED_NO_DATABASE or {"-h", "--help"} & set(sys.argv):
        return False
    return getattr(load_command_class(app, name), "needs_database", True)
