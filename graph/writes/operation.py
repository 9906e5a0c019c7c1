"""`@operation`, which turns a function into a recorded write.

A function marked `@operation` gets a `Draft` and keyword arguments. Its callers pass an `Actor` instead:

    outcome = create_entities(actor, entities=[...])

The arguments are validated, the role checked, the space locked, and one `Change` recorded, all in one
transaction. A call can also be kept as JSON, to wait for review or in the spool.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar
from uuid import UUID, uuid4

from django.db import transaction
from django.utils.functional import cached_property
from pydantic import BaseModel

from graph.access import Actor
from graph.errors import AlreadyRecorded, InvalidInput, translating_errors
from graph.inputs import arguments_model
from graph.models import Change, Role, SecretPolicy, Status
from graph.queries.diffs import Diff, diffs_of, retired_by
from graph.writes import groups
from graph.writes.draft import Draft

P = ParamSpec("P")
R = TypeVar("R")

# Names are stored in changes and in the spool: an operation is never renamed, nor loses an argument.
OPERATIONS: dict[str, "Operation[..., Any]"] = {}


@dataclass(frozen=True)
class Outcome(Generic[R]):
    """`change` is None if there was nothing to change. Unless applied, `result` is what would happen."""

    result: R
    change: Change | None
    status: Literal["applied", "pending", "queued", "preview"] = "applied"
    diffs: list[Diff] = field(default_factory=list)  # only in a preview


class Operation(Generic[P, R]):
    def __init__(self, body: Callable[Concatenate[Draft, P], R], role: Role) -> None:
        self.body = body
        self.role = role
        self.name = body.__name__
        self.__doc__ = body.__doc__

    def __call__(self, actor: Actor, /, *args: P.args, **kwargs: P.kwargs) -> Outcome[R]:
        return self.prepare(*args, **kwargs).run(actor)

    def preview(self, actor: Actor, /, *args: P.args, **kwargs: P.kwargs) -> Outcome[R]:
        return self.prepare(*args, **kwargs).preview(actor)

    def prepare(self, /, *_: P.args, **kwargs: P.kwargs) -> "Call[R]":
        return self.load(kwargs, uuid4())

    def load(self, arguments: object, uid: UUID) -> "Call[R]":
        with translating_errors():
            return Call(self, self._arguments.model_validate(arguments), uid)

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        return arguments_model(self.body)


def operation(role: Role = Role.WRITER) -> Callable[[Callable[Concatenate[Draft, P], R]], Operation[P, R]]:
    def register(body: Callable[Concatenate[Draft, P], R]) -> Operation[P, R]:
        OPERATIONS[body.__name__] = registered = Operation(body, role)
        return registered

    return register


def load_call(name: str, arguments: object, uid: UUID) -> "Call[Any]":
    """A call that was kept as JSON."""
    if name not in OPERATIONS:
        raise InvalidInput(f"This version of Commonplace has no operation {name!r}.")
    return OPERATIONS[name].load(arguments, uid)


@dataclass(frozen=True)
class Call(Generic[R]):
    """An operation with valid arguments and its operation id. Making one needs no database."""

    operation: Operation[..., R]
    arguments: BaseModel
    uid: UUID
    queued_at: datetime | None = None
    lock_timeout: float | None = None  # seconds to wait for the space's other writers

    @property
    def stored_arguments(self) -> dict[str, Any]:
        return self.arguments.model_dump(mode="json", exclude_unset=True)

    def run(self, actor: Actor, *, again: bool = False) -> Outcome[R]:
        """Apply it, or hold it for review. With `again`, raise `AlreadyRecorded` if a try has committed."""
        actor.require(self.operation.role)

        def write(lock_timeout: float | None, before_commit: Callable[[], None]) -> Outcome[R]:
            with drafting(actor, self.operation.name, self.operation.role, self.uid, lock_timeout) as draft:
                if again and Change.objects.filter(space=draft.space, uid=self.uid).exists():
                    raise AlreadyRecorded(f"Operation {self.uid} is already recorded.", change=str(self.uid))
                outcome = self._apply_or_hold(draft)
                before_commit()
            return outcome

        return groups.run(actor.space.pk, write, self.lock_timeout)

    def preview(self, actor: Actor) -> Outcome[R]:
        """What it would do. The change in the outcome is unsaved, and carries the counts."""
        with drafting(actor, self.operation.name, self.operation.role, self.uid) as draft:
            draft.indexes = False
            result = self.perform(draft)
            diffs = diffs_of(draft.space, draft.sequence)
            transaction.set_rollback(True)
        draft.change.counts = draft.counts
        return Outcome(result, draft.change if draft.changed else None, "preview", diffs)

    def perform(self, draft: Draft) -> R:
        draft.queued_at = self.queued_at
        return self.operation.body(draft, **dict(self.arguments))

    def proposal(self, draft: Draft) -> dict[str, Any]:
        """The `Change.proposal` of a held call. Pass the draft on which it was just performed."""
        return {
            "arguments": self.stored_arguments,
            "based_on": retired_by(draft.space, draft.sequence),
            "diffs": [diff.as_json() for diff in diffs_of(draft.space, draft.sequence)],
        }

    def _apply_or_hold(self, draft: Draft) -> Outcome[R]:
        if not may_be_held(draft.actor):
            return self._apply(draft, self.perform(draft))
        savepoint = transaction.savepoint()
        result = self.perform(draft)
        if not (draft.changed and (why := _reason_to_hold(draft))):
            return self._apply(draft, result)
        proposal = self.proposal(draft)
        transaction.savepoint_rollback(savepoint)
        return self._hold(draft, result, proposal, why)

    def _apply(self, draft: Draft, result: R) -> Outcome[R]:
        if not draft.changed:
            return Outcome(result, None)
        draft.commit()
        return Outcome(result, draft.change)

    def _hold(self, draft: Draft, result: R, proposal: dict[str, Any], why: str) -> Outcome[R]:
        change = draft.change
        earlier = Change.objects.filter(
            space=draft.space,
            status=Status.PENDING,
            operation=change.operation,
            user=change.user,
            token=change.token,
            repo=change.repo,
            proposal__arguments=proposal["arguments"],
        ).first()
        if earlier:  # A retry gets the first try's answer, with the same ids.
            first_try = replace(self, uid=earlier.uid)
            return Outcome(first_try.preview(draft.actor).result, earlier, "pending")
        change.status, change.verdict = Status.PENDING, why
        change.proposal, change.counts = proposal, draft.counts
        change.save()
        return Outcome(result, change, "pending")


@contextmanager
def drafting(
    actor: Actor,
    name: str,
    role: Role = Role.WRITER,
    uid: UUID | None = None,
    lock_timeout: float | None = None,
) -> Iterator[Draft]:
    """One transaction under the space's lock. The caller records the change with `draft.commit()`."""
    actor.require(role)
    with translating_errors(), transaction.atomic():
        draft = Draft(actor, new_change(actor, name, uid or uuid4()), lock_timeout)
        # A reviewed agent's word counts once it is approved, and a bare repeat is not worth a review.
        draft.may_vouch = not needs_review(draft.actor)
        yield draft


def new_change(actor: Actor, name: str, uid: UUID) -> Change:
    """An unsaved change, signed by the actor."""
    return Change(
        space=actor.space,
        uid=uid,
        operation=name,
        user=actor.user,
        token=actor.token,
        username=actor.user.username,
        agent=actor.agent,
        client=actor.client,
        run=actor.run,
        repo=actor.repo,
        door=actor.door,
        reason=actor.reason,
    )


def needs_review(actor: Actor) -> bool:
    return actor.is_agent and (actor.space.needs_review or bool(actor.token and actor.token.needs_review))


def may_be_held(actor: Actor) -> bool:
    return needs_review(actor) or actor.space.secret_policy == SecretPolicy.HOLD


def _reason_to_hold(draft: Draft) -> str:
    if draft.new_secret and draft.space.secret_policy == SecretPolicy.HOLD:
        return f"It looks like a credential ({draft.new_secret})."
    return "This agent's writes are reviewed." if needs_review(draft.actor) else ""
