"""What a tool gets besides its arguments: the actor, the ways to read and write, and the reply's warnings."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, TypeVar
from uuid import uuid4

import anyio
import mcp_types as types
from django.conf import settings
from django.utils import timezone
from django.utils.functional import cached_property

from graph import spool
from graph.access import Actor, AnyCheckout, client_label, local_actor, repos_in_view, was_deleted
from graph.errors import GraphError, SpaceBusy, translating_errors
from graph.inputs import ReportedCheckout
from graph.kinds import calls
from graph.lib import readiness
from graph.lib.budget import GRAPH_REPLY_TOKENS
from graph.lib.checkout import Checkout
from graph.lib.readiness import DatabaseBusy, StartupError
from graph.models import Door
from graph.spool import notices
from graph.writes.operation import Call, Outcome
from mcp_server.tools.errors import NotReady
from mcp_server.tools.old_memory import OldMemory

R = TypeVar("R")
Backend = Literal["postgres", "file"]

ACTOR_CACHE_SECONDS = 5
# The owner's write waits for the space this much longer than a frozen process can hold it, then is queued.
LOCK_WAIT_FACTOR = 1.6
STARTUP_SECONDS = 50  # clients give a call about a minute
OUT_OF_REACH = (
    "The main store is out of reach. This answer comes only from the writes queued since then, "
    "so most of the memory is missing from it."
)
QUEUED = (
    "Queued: the main store is out of reach or busy. This write is safe on disk and will be applied when the "
    "store is back. Do not send it again: if any of it cannot be applied, a later reply will say so."
)
BEHIND = "A long write holds this space, so the writes queued meanwhile are not in this answer yet."
PENDING = "Pending: this write takes effect when a curator approves it. {} Do not send it again."


@dataclass(frozen=True)
class Behaviour:
    """What a profile changes about the tools' answers."""

    name: str
    max_tokens: int | None = GRAPH_REPLY_TOKENS  # of a graph reply
    refuses_blank_query: bool = False
    extends_existing_entities: bool = False
    shows_versions: bool = False


@dataclass
class LocalOwner:
    """Whoever started the process. They are known without the database, so their writes can be queued."""

    space: str
    run: str = field(default_factory=lambda: uuid4().hex[:16])
    old_memory: OldMemory | None = None
    started_at: datetime = field(default_factory=timezone.now)
    repo: str = ""
    checkout: Checkout | None = None
    _cached: tuple[float, str, Actor] | None = None

    def catch_up(self) -> None:
        """Import the old memory and replay the spool. Both must come before a new call."""
        if self.old_memory and self.old_memory.is_waiting:
            self.old_memory.import_once(local_actor(self.space, run=self.run))
        spool.replay()

    def actor(self, client: str, *, to_write: bool) -> Actor:
        """The owner's actor, cached for only a few seconds so that changes to the space's settings show."""
        match self._cached:
            case (until, name, actor) if name == client and time.monotonic() < until:
                return actor
        create = to_write or not was_deleted(self.space)
        actor = local_actor(
            self.space, door=Door.MCP, client=client, run=self.run, repo=self.repo, create=create
        )
        actor = replace(actor, checkout=self.checkout)
        self._cached = time.monotonic() + ACTOR_CACHE_SECONDS, client, actor
        return actor


@dataclass
class Caller:
    """Who is at the other end: for the life of a stdio process, or for one HTTP request."""

    identity: Actor | LocalOwner
    profile: Behaviour
    log_level: types.LoggingLevel = "info"
    last_backend: Backend = "postgres"
    # With these two, calls that are sent without waiting for replies take effect in order.
    turn: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    running_write: Future[None] | None = None  # On stdio, a lone write runs without the turn.
    greeted_as: str | None = None  # the client's name, after a handshake
    subscription: anyio.CancelScope | None = None

    @contextmanager
    def writing(self) -> Iterator[None]:
        ended = self.running_write = Future()
        try:
            yield
        finally:
            self.running_write = None
            ended.set_result(None)


def wait_for_database() -> None:
    try:
        readiness.wait_until_ready(STARTUP_SECONDS)
    except StartupError as error:
        raise NotReady(str(error)) from None


class Context:
    def __init__(self, caller: Caller, client: str) -> None:
        self.caller = caller
        self.reported_checkout: object = None  # what a relay says of its own, in the request's `_meta`
        self.client = client_label(client)
        self.started = time.perf_counter()
        self.shows_versions = caller.profile.shows_versions
        self.warnings: list[str] = []
        self.status: Literal["applied", "pending", "queued"] = "applied"
        self.backend: Backend = "postgres"
        self._caught_up = False
        self._is_writing = False
        self._is_behind = False  # whether the space has queued writes that could not be applied first
        self.change: str | None = None  # the id of the change that the write made or will make

    @property
    def profile(self) -> Behaviour:
        return self.caller.profile

    @property
    def max_tokens(self) -> int | None:
        """The cap on a graph reply. Version fields come on top of what the cap counts, so they halve it."""
        cap = self.profile.max_tokens
        return cap // 2 if cap and self.shows_versions else cap

    @cached_property
    def checkout(self) -> AnyCheckout | None:
        """Where the caller sees the files that facts cite. It is known without the database."""
        if self.reported_checkout is None:
            return self.caller.identity.checkout
        return ReportedCheckout.model_validate(self.reported_checkout)

    @cached_property
    def actor(self) -> Actor:
        """The caller's actor. Getting it waits for the database, and applies the queued writes."""
        actor = self._connect()
        return actor if actor.checkout is self.checkout else replace(actor, checkout=self.checkout)

    def _connect(self) -> Actor:
        with translating_errors():
            wait_for_database()
            identity = self.caller.identity
            if isinstance(identity, Actor):
                with suppress(SpaceBusy):
                    spool.replay()
                return identity.using(self.client)
            try:
                identity.catch_up()
                self._caught_up = True
            except SpaceBusy:
                self._is_behind = bool(spool.waiting(identity.space))
            if identity.old_memory:
                self.warn(*identity.old_memory.notices)
                identity.old_memory.notices.clear()
            return identity.actor(self.client, to_write=self._is_writing)

    def variable(self, name: str, *, profile: str) -> str:
        """A replaced system's own environment variable, which counts only under that system's profile."""
        return os.environ.get(name, "") if self.profile.name == profile else ""

    def warn(self, *warnings: str) -> None:
        """Tell the model, in the result's `warnings` and in a second text block."""
        self.warnings += filter(None, warnings)

    def warn_of_replayed_writes(self) -> None:
        """Say what became of this writer's queued writes. Each notice is given out only once."""
        owner = self.caller.identity
        if self._caught_up and isinstance(owner, LocalOwner):
            with suppress(GraphError), translating_errors():  # The notice then waits for the next call.
                self.warn(*notices.take(owner.space, self.client, owner.run, owner.started_at))

    def says(self, subject: str, done: str) -> str:
        """The message for a write, in the replaced servers' words if it was applied."""
        if self.status == "applied":
            return f"{subject} {done} successfully"
        return f"{subject} not {done} yet: the change is {self.status}"

    def read(
        self,
        stored: Callable[[Actor], R],
        queued: Callable[[spool.QueuedGraph], R],
        repos: list[str] | None = None,
    ) -> R:
        """Read the database, or in an outage the queued writes alone."""
        try:
            with translating_errors():
                result = stored(self.actor)
        except GraphError as error:
            owner = self._owner_in_outage(error)
            self.warnings.insert(0, OUT_OF_REACH)
            return queued(spool.QueuedGraph(owner.space, repos_in_view(owner.repo, repos)))
        self.warn(BEHIND if self._is_behind else "")
        return result

    def write(self, call: Call[R], *, reason: str | None = None) -> R | None:
        """Run `operation.prepare(...)`. Returns its result, or None if an outage sent it to the spool."""
        self._is_writing = True
        try:
            outcome = self._run(call, self.actor.because(reason) if reason else self.actor)
        except GraphError as error:
            self._queue(call, self._owner_in_outage(error), reason or "")
            return None
        if outcome.change:
            self.change = str(outcome.change.uid)
            if outcome.status == "pending":
                self.status = "pending"
                self.warn(PENDING.format(outcome.change.verdict))
        return outcome.result

    def _run(self, call: Call[R], actor: Actor) -> Outcome[R]:
        if not isinstance(self.caller.identity, LocalOwner):
            return calls.run(call, actor)
        if self._is_behind:  # It must not overtake them.
            raise SpaceBusy
        timeout = settings.MEMORY_FREEZE_SECONDS * LOCK_WAIT_FACTOR
        return calls.run(replace(notices.with_real_ids(call), lock_timeout=timeout), actor)

    def _queue(self, call: Call[Any], owner: LocalOwner, reason: str) -> None:
        spool.queue(
            call, space=owner.space, client=self.client, run=owner.run, reason=reason, repo=owner.repo
        )
        self.status, self.change = "queued", str(call.uid)
        self.warn(QUEUED)

    def _owner_in_outage(self, error: GraphError) -> LocalOwner:
        """Any other error is raised again. So is an outage for a token, which only the database can check."""
        owner = self.caller.identity
        must_wait = isinstance(error, NotReady) or isinstance(error.__cause__, DatabaseBusy)
        if must_wait or not (isinstance(owner, LocalOwner) and spool.is_outage(error)):
            raise error
        self.backend = "file"
        return owner
