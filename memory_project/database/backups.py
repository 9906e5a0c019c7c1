"""Backups of the whole database, in pg_dump's custom format."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, cast

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone

from memory_project.database import client
from memory_project.database.schema import Migration

DRAFT_PREFIX = ".backup-"
# Leaves the extensions and their members, which only a superuser could create again.
DROP_EVERYTHING = rb"""
DROP SCHEMA IF EXISTS pgmq CASCADE;
SELECT format('DROP %s IF EXISTS %s CASCADE', type, identity)
FROM pg_depend AS object, pg_identify_object(classid, objid, 0)
WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'public'::regnamespace
  AND classid NOT IN ('pg_extension'::regclass, 'pg_default_acl'::regclass)
  AND (classid, objid) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype IN ('e', 'i'))
\gexec
"""
# pg_restore writes it whatever the server, and Postgres 16 has no such setting.
TRANSACTION_TIMEOUT = b"SET transaction_timeout = 0;\n"


def new_backup_path(occasion: str) -> Path:
    """Call it under the schema lock. It clears away what killed backups left, which `purge` does not list."""
    settings.BACKUP_FOLDER.mkdir(mode=0o700, exist_ok=True)
    for draft in settings.BACKUP_FOLDER.glob(f"{DRAFT_PREFIX}*"):
        shutil.rmtree(draft)
    return settings.BACKUP_FOLDER / f"{timezone.now():%Y%m%d-%H%M%S-%f}-{occasion}.dump"


def dump(*options: str) -> None:
    """Write one consistent snapshot, by default to stdout, while others go on writing."""
    with _running("pg_dump", ["--format=custom", "--exclude-table-data=pgmq.q_*", *options]):
        pass


def dump_to_new_file(path: Path) -> None:
    """The file appears only when it is whole, and only its owner can read it."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        dump(f"--file={draft}")
        draft.rename(path)


def migrations_in(path: Path) -> set[Migration]:
    options = ["--format=custom", "--data-only", "--table=django_migrations", "--file=-", str(path)]
    with _running("pg_restore", options, stdout=subprocess.PIPE) as reader:
        rows = cast(IO[bytes], reader.stdout).read().decode()
    return set(re.findall(r"^\d+\t(\w+)\t(\w+)\t", rows, re.MULTILINE))


def restore(path: Path) -> None:
    """Replace the database's contents in one transaction, which commits only if the whole file was read."""
    reading = ["--no-owner", "--no-privileges", "--no-comments", "--file=-", str(path)]
    writing = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
    with _running("psql", writing, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as psql:
        script = cast(IO[bytes], psql.stdin)
        script.write(b"BEGIN; SET client_min_messages = error;" + DROP_EVERYTHING)
        with _running("pg_restore", reading, stdout=subprocess.PIPE) as reader:
            lines = cast(IO[bytes], reader.stdout)
            script.writelines(takewhile(lambda line: line != TRANSACTION_TIMEOUT, lines))
            script.writelines(lines)
        script.write(b"COMMIT;\n")


@contextmanager
def _running(program: str, options: list[str], **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run one of Postgres's programs until the block ends. Its failure is raised in its own words."""
    database, env = client.access()
    if program != "pg_restore":  # which only turns a file into SQL here
        options = [*options, database]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen([client.executable(program), *options], env=env, stderr=errors, **streams)
        with suppress(BrokenPipeError), process:
            yield process
        if process.wait():
            errors.seek(0)
            raise CommandError(errors.read().strip())
