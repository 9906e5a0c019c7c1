"""Backups of the whole database, in pg_dump's custom format."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from memory_project.postgres.programs import DEFAULT_MAJOR_VERSION, programs_folder


def new_backup_path(occasion: str) -> Path:
    settings.BACKUP_FOLDER.mkdir(mode=0o700, exist_ok=True)
    return settings.BACKUP_FOLDER / f"{timezone.now():%Y%m%d-%H%M%S}-{occasion}.dump"


def dump(path: Path) -> None:
    """Write one consistent snapshot, while others go on writing. The file appears only when it is whole."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft:
        arguments = ["--format=custom", "--no-owner", "--no-privileges", "--exclude-table-data=pgmq.q_*"]
        _finish(_start("pg_dump", [*arguments, _database_argument()], stdout=draft))
        os.fsync(draft.fileno())
        os.link(draft.name, path)


def _database_argument() -> str:
    parameters = conninfo_to_dict(settings.DATABASE_DIRECT_CONNINFO)
    parameters.pop("password", None)  # every user of the machine can read a command line
    return f"--dbname={make_conninfo('', **parameters)}"


def _start(program: str, arguments: list[str], **streams: Any) -> subprocess.Popen[bytes]:
    server_version = connection.pg_version // 10_000
    folder = programs_folder(max(server_version, DEFAULT_MAJOR_VERSION))
    password = conninfo_to_dict(settings.DATABASE_DIRECT_CONNINFO).get("password", "")
    return subprocess.Popen(
        [folder / program, *arguments],
        env=os.environ | {"PGPASSWORD": str(password)},
        stderr=subprocess.PIPE,
        **{"stdin": subprocess.DEVNULL} | streams,
    )


def _finish(process: subprocess.Popen[bytes]) -> None:
    _, errors = process.communicate()
    if process.returncode:
        raise CommandError(errors.decode(errors="replace").strip())
