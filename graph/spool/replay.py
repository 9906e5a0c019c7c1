"""Applies the queued writes, in order and each once.

Any number of processes may replay at once. Only the space's lock keeps them apart, because Postgres takes
that away from a frozen process, while a file lock would stay with it.
"""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID, uuid5

from django.conf import settings
from django.db import connection, transaction

from graph.access import Actor, local_actor
from graph.errors import (
    Conflict,
    GraphError,
    LooksLikeSecret,
    SpaceBusy,
    StoreFull,
    StoreUnavailable,
    translating_errors,
)
from graph.inputs import NewEntity
from graph.kinds import calls
from graph.models import Change, Door, Status
from graph.queries.snapshot import Snapshot
from graph.spool import files, items, notices
from graph.writes.draft import lock_space
from graph.writes.entities import CreatedEntities
from graph.writes.operation import load_call, new_change

# SQLSTATEs: a broken connection, a server that is stopping or starting, and a session that Postgres ended
# while this process was frozen.
OUTAGE_STATES = ("08", "57P", "25P03")
MOST_REASONS = 5
SKIPPED = "{!r} already existed, so create_entities skipped its observations. Add them with add_observations."
logger = logging.getLogger(__name__)


class Failure(NamedTuple):
    """What was left out of a queued write, as a call that a curator can approve."""

    operation: str
    arguments: dict[str, Any]
    reasons: list[str]


def is_outage(error: GraphError) -> bool:
    """Whether the database was out of reach or busy, rather than unable to do what was asked."""
    if not isinstance(error, StoreUnavailable):
        return False
    state = getattr(error.__cause__ and error.__cause__.__cause__, "sqlstate", None)
    return isinstance(error, SpaceBusy) or state is None or state.startswith(OUTAGE_STATES)


def failed_count(space: str | None = None) -> int:
    """How many queued writes, or parts of them, were refused and now wait for a curator."""
    failed = Change.objects.filter(status=Status.FAILED)
    return (failed if space is None else failed.filter(space__slug=space)).count()


def replay() -> None:
    """While the database is away, this raises and the writes stay.

    It skips a space that a long write holds, and then raises `SpaceBusy` at the end.
    """
    if not files.has_files():
        return
    busy = set()
    for path, entry in files.entries():
        if entry.space not in busy:
            try:
                _apply_once(path, entry)
            except SpaceBusy:
                busy.add(entry.space)
    notices.delete_old()
    if busy:
        raise SpaceBusy


def _apply_once(path: Path, entry: files.QueuedWrite) -> None:
    """The file goes before the next write is applied. So if it is there, nothing has overtaken this one."""
    with translating_errors():
        try:
            actor, refusal = _author(entry, entry.space), ""
        except Conflict as error:  # It is for `Web`, but `web` exists. That space's curator can approve it.
            actor, refusal = _author(entry, str(error.data["space"])), error.message
        with transaction.atomic():
            lock_space(actor.space, timeout=settings.MEMORY_FREEZE_SECONDS / 5)
            current = files.read(path)  # Another process may have applied it, or a purge edited it.
            if current and not Change.objects.filter(space=actor.space, uid=entry.uid).exists():
                actor = actor.because(current.reason)
                attempt = _refused(actor, current, refusal) if refusal else _apply(actor, current)
                attempt.report()  # before the commit, so that a crash in between loses no notice
    files.remove(path)


def _author(entry: files.QueuedWrite, space: str) -> Actor:
    return local_actor(space, door=Door.MCP, client=entry.client, run=entry.run, repo=entry.repo)


def _apply(actor: Actor, entry: files.QueuedWrite) -> "_Attempt":
    attempt = _Attempt(actor, entry)
    try:
        with translating_errors(), transaction.atomic():
            attempt.run(notices.translate_ids(entry.arguments, notices.stored_real_id))
            connection.check_constraints()  # Deferred ones would otherwise fail the commit, on every try.
    except GraphError as error:
        if is_outage(error) or isinstance(error, StoreFull):
            raise
        return _refused(actor, entry, error.message)
    except Exception:  # One write that can never succeed must not hold up all later ones.
        logger.exception("A queued write failed")
        return _refused(actor, entry, "The server failed unexpectedly. Its log has the details.")
    return attempt


def _refused(actor: Actor, entry: files.QueuedWrite, why: str) -> "_Attempt":
    return _Attempt(actor, entry, [Failure(entry.operation, entry.arguments, [why])])


@dataclass
class _Attempt:
    """What became of one queued write."""

    actor: Actor
    entry: files.QueuedWrite
    failures: list[Failure] = field(default_factory=list)
    change: Change | None = None
    real_ids: dict[str, str] = field(default_factory=dict)

    def run(self, arguments: dict[str, Any]) -> None:
        operation = self.entry.operation
        try:
            self._run(arguments)
        except items.ITEM_ERRORS:
            if not (faults := items.faults(self.actor, operation, arguments)):
                raise
            # A credential that the space refuses is not kept for a curator either.
            kept = [fault.item for fault in faults if not isinstance(fault.error, LooksLikeSecret)]
            reasons = [fault.error.message for fault in faults]
            self.failures.append(Failure(operation, items.only(arguments, kept), reasons))
            at_fault = [fault.item for fault in faults]
            self._run(
                items.only(arguments, [each for each in items.items_of(arguments) if each not in at_fault])
            )

    def report(self) -> None:
        """Record each failure as a change for the curators, and leave word for the writer."""
        undecided = [self.change.uid] if self.change and self.change.status == Status.PENDING else []
        own = self.entry.uid, self.actor.space.pk
        is_recorded = self.change is not None and (self.change.uid, self.change.space_id) == own
        for number, failure in enumerate(self.failures, is_recorded):
            # The write's own id goes to its first change, which shows that it has been replayed.
            uid = uuid5(self.entry.uid, str(number)) if number else self.entry.uid
            self._record(failure, uid)
            undecided.append(uid)
        notices.keep_real_ids(self.real_ids)
        if undecided or self.real_ids:
            notices.leave(self.entry, undecided, self.real_ids)

    def _run(self, arguments: dict[str, Any]) -> None:
        call = load_call(self.entry.operation, arguments, self.entry.uid)
        outcome = calls.run(replace(call, queued_at=self.entry.queued_at), self.actor)
        self.change, self.real_ids = outcome.change, notices.real_ids(call, outcome.result)
        if isinstance(outcome.result, CreatedEntities):
            self._keep_skipped(dict(call.arguments)["entities"], outcome.result.skipped)

    def _keep_skipped(self, entities: list[NewEntity], skipped: list[str]) -> None:
        """Keep the observations that skipped entities lack. A live caller would be told, and add them."""
        graph, additions = Snapshot.of(self.actor), []
        existing = graph.resolve(skipped)
        for entity in entities:
            if entity.name in existing:
                known = graph.observations().filter(entity=existing[entity.name].identity_id)
                stored = set(known.filter(text__in=entity.observations).values_list("text", flat=True))
                if texts := [text for text in entity.observations if text not in stored]:
                    additions.append({"entity": entity.name, "texts": texts})
        if additions:
            reasons = [SKIPPED.format(each["entity"]) for each in additions]
            self.failures.append(Failure("add_observations", {"additions": additions}, reasons))

    def _record(self, failure: Failure, uid: UUID) -> None:
        reasons = list(dict.fromkeys(failure.reasons))[:MOST_REASONS]
        change = new_change(self.actor, failure.operation, uid)
        change.status, change.created_at = Status.FAILED, self.entry.queued_at
        change.verdict = " ".join(f"{reason.removesuffix('.')}." for reason in reasons)
        change.proposal = {"arguments": failure.arguments}
        change.save()
