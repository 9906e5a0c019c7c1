"""The spool on disk: one JSON file per write, named so that they sort in the order they were accepted.

Nothing here takes a file lock, which a frozen process would keep. Each name is unique, and each file
appears whole.
"""

import errno
import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal
from uuid import UUID, uuid4

from django.conf import settings
from django.utils import timezone
from psycopg.conninfo import conninfo_to_dict
from pydantic import BaseModel, ValidationError

from graph.errors import StoreFull, StoreUnavailable
from graph.lib.files import sync_to_disk
from graph.writes.operation import Call

NUMBER_DIGITS = 12
logger = logging.getLogger(__name__)


class QueuedWrite(BaseModel, defer_build=True):
    """A released format: every later version must read what this one wrote."""

    format: Literal[1]
    uid: UUID
    operation: str
    arguments: dict[str, Any]
    space: str
    client: str
    run: str
    reason: str
    queued_at: datetime
    repo: str = ""


def database_key() -> str:
    """A name for the database in use. It does not depend on the user or the password."""
    return _key_of(settings.MEMORY_DATABASE_URL) if settings.MEMORY_DATABASE_URL else "embedded"


def folder(inner: str = "") -> Path:
    """The spool's folder. Each database has its own, since several may be used from one data folder."""
    return _path(settings.MEMORY_HOME, "spool", database_key(), inner)


_path = cache(Path)  # Every tool call asks twice, and making one takes longer than listing the folder.


def queue(call: Call[Any], *, space: str, client: str, run: str, reason: str, repo: str = "") -> None:
    """Keep a write of the local owner. It is on disk when this returns."""
    entry = QueuedWrite(
        format=1,
        uid=call.uid,
        operation=call.operation.name,
        arguments=call.stored_arguments,
        space=space,
        client=client,
        run=run,
        reason=reason,
        queued_at=timezone.now(),
        repo=repo,
    )
    try:
        number = max((int(path.name[:NUMBER_DIGITS]) for path in paths()), default=0) + 1
        write_whole(folder() / f"{number:0{NUMBER_DIGITS}}.{call.uid.hex}.json", entry.model_dump_json())
    except OSError as error:
        refusal = StoreFull if error.errno == errno.ENOSPC else StoreUnavailable
        problem = f"The database cannot be reached, and the write could not be queued: {error.strerror}."
        raise refusal(problem) from error


def waiting(space: str | None = None) -> list[QueuedWrite]:
    """The queued writes, oldest first."""
    return [entry for _, entry in entries() if space in (None, entry.space)]


def erase(space: str, matches: Callable[[QueuedWrite], bool]) -> int:
    """Delete the space's queued writes that match. Returns how many there were."""
    return rewrite(space, lambda entry: None if matches(entry) else entry)


def rewrite(space: str, edit: Callable[[QueuedWrite], QueuedWrite | None]) -> int:
    """Replace each of the space's queued writes by its edit, or delete it for None. Counts those changed."""
    for unfinished in folder().glob("*.tmp"):  # A killed process may have left text in one.
        remove(unfinished)
    edits = [(path, entry, edit(entry)) for path, entry in entries() if entry.space == space]
    changed = [(path, edited) for path, entry, edited in edits if edited != entry]
    for path, edited in changed:
        if edited is None:
            remove(path)
        else:
            write_whole(path, edited.model_dump_json())
    return len(changed)


def has_files() -> bool:
    """Whether anything is queued. Every tool call asks this, so it opens no file."""
    with suppress(FileNotFoundError):
        return any(name.endswith(".json") for name in os.listdir(folder()))  # noqa: PTH208
    return False


def paths() -> list[Path]:
    return sorted(folder().glob(f"{'[0-9]' * NUMBER_DIGITS}*.json"))


def entries() -> Iterator[tuple[Path, QueuedWrite]]:
    return ((path, entry) for path in paths() if (entry := read(path)))


def read(path: Path) -> QueuedWrite | None:
    """None if it has been replayed meanwhile, or cannot be read."""
    try:
        return QueuedWrite.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        _report_unreadable(path)
        return None


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _sync(path.parent)


def write_whole(path: Path, text: str) -> None:
    """Write a file in the spool's folder or just below it. It is on disk when this returns."""
    for parent in (folder(), path.parent):
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    unfinished = folder() / f"{uuid4().hex}.tmp"
    try:
        with unfinished.open("wb") as file:
            file.write(text.encode())
            file.flush()
            sync_to_disk(file.fileno())
        unfinished.rename(path)
    finally:
        unfinished.unlink(missing_ok=True)
    _sync(*{path.parent, folder()}, folder().parent, settings.MEMORY_HOME)


def _sync(*folders: Path) -> None:
    for each in folders:
        descriptor = os.open(each, os.O_RDONLY)
        try:
            sync_to_disk(descriptor)
        finally:
            os.close(descriptor)


@cache
def _key_of(url: str) -> str:
    parameters = conninfo_to_dict(url)
    address = "/".join(str(parameters.get(name, "")) for name in ("host", "port", "dbname"))
    return hashlib.sha256(address.encode()).hexdigest()[:16]


@cache
def _report_unreadable(path: Path) -> None:
    logger.warning("%s is damaged, or from a newer version. It is left in place and not applied.", path)
