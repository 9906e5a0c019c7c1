"""What a writer has yet to learn about its replayed writes: what failed, and which ids were not used.

These files hold ids, and never users' text.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ValidationError

from graph.models import Change, Status
from graph.spool import files
from graph.writes.memories import Remembered, memory_id, positions
from graph.writes.operation import Call, R

KEPT_FOR = timedelta(days=30)
ID_ARGUMENTS = {"replaces", "replaced_by", "ids", "memory_id", "document_id"}
MOST_IDS_TOLD = 10
WORDS = {
    Status.FAILED: "The queued write {queued} was not applied in full: {verdict} What was left out waits "
    "for a curator as change {uid}. Send it again only if you can correct it.",
    Status.PENDING: "The queued write {queued} takes effect when a curator approves it. {verdict}",
}


class Notice(BaseModel, defer_build=True):
    uid: UUID  # of the queued write, as are the next four fields
    space: str
    client: str
    run: str
    queued_at: datetime
    changes: list[UUID]  # the failed or pending changes that it became
    real_ids: dict[str, str]

    def is_for(self, space: str, client: str, run: str, started_at: datetime) -> bool:
        """The writer's own run is told, or else the next one that its client starts."""
        is_successor = client == self.client and started_at > self.queued_at
        return space == self.space and (run == self.run or is_successor)


def leave(entry: files.QueuedWrite, changes: list[UUID], ids: Mapping[str, str]) -> None:
    fields = entry.model_dump(include=set(Notice.model_fields))
    notice = Notice(**fields, changes=changes, real_ids=dict(ids))
    files.write_whole(files.folder("notices") / entry.uid.hex, notice.model_dump_json())


def take(space: str, client: str, run: str, started_at: datetime) -> list[str]:
    """The messages for this writer. Each is given out once."""
    messages: list[str] = []
    for path in _listed("notices"):
        with suppress(FileNotFoundError, ValidationError):
            notice = Notice.model_validate_json(path.read_bytes())
            if notice.is_for(space, client, run, started_at):
                worded = _worded(notice)
                path.unlink()
                messages += worded
    return messages


def real_ids(call: Call[Any], result: object) -> dict[str, str]:
    """A queued memory is promised an id. For each duplicate, this maps that to the original's id."""
    if not isinstance(result, Remembered):
        return {}
    numbered = zip(result.memories, positions(dict(call.arguments)["skipped"] or ()), strict=False)
    return {
        memory_id(call.uid, position): each.observation.uid for each, position in numbered if each.duplicate
    }


def keep_real_ids(ids: Mapping[str, str]) -> None:
    for promised, real in ids.items():
        files.write_whole(files.folder("ids") / promised, real)


def stored_real_id(uid: str) -> str:
    path = files.folder("ids") / uid
    return path.read_text() if uid.isalnum() and uid.isascii() and path.is_file() else uid


def with_real_ids(call: Call[R]) -> Call[R]:
    """The call of a writer who may still hold promised ids."""
    if not files.folder("ids").exists():
        return call
    return call.operation.load(translate_ids(call.stored_arguments, stored_real_id), call.uid)


def translate_ids(value: Any, translate: Callable[[str], str], argument: str = "") -> Any:
    """A call's stored arguments, with each id of a memory translated."""
    match value:
        case dict() if argument not in ("metadata", "properties"):
            return {key: translate_ids(item, translate, key) for key, item in value.items()}
        case list():
            return [translate_ids(item, translate, argument) for item in value]
        case str() if argument in ID_ARGUMENTS:
            return translate(value)
    return value


def delete_old() -> None:
    for path in [*_listed("notices"), *_listed("ids")]:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > KEPT_FOR.total_seconds():
                path.unlink()


def _worded(notice: Notice) -> list[str]:
    undecided = Change.objects.filter(space__slug=notice.space, uid__in=notice.changes, status__in=WORDS)
    messages = [
        WORDS[Status(change.status)].format(queued=notice.uid, uid=change.uid, verdict=change.verdict)
        for change in undecided.order_by("pk")
    ]
    if pairs := [f"{promised} is {real}" for promised, real in notice.real_ids.items()][:MOST_IDS_TOLD]:
        messages.append(f"Some queued memories were already stored. Use their ids: {', '.join(pairs)}.")
    return messages


def _listed(name: str) -> list[Path]:
    """Every tool call asks, and nearly always the folder does not exist."""
    with suppress(FileNotFoundError):
        return sorted(files.folder(name).iterdir())
    return []
