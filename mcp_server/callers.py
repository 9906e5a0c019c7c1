"""Who is at the other end: for the life of a stdio process, or for one HTTP request."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal
from uuid import uuid4

import anyio
import mcp_types as types

from graph import spool
from graph.access import Actor, local_actor
from graph.models import Door
from mcp_server.old_memory import OldMemory

if TYPE_CHECKING:
    from mcp_server.profiles import Profile

ACTOR_CACHE_SECONDS = 5

Backend = Literal["postgres", "file"]


@dataclass
class LocalOwner:
    """Whoever started the process. They need no database to be recognised, so their writes can be queued."""

    space: str
    run: str = field(default_factory=lambda: uuid4().hex[:16])
    old_memory: OldMemory | None = None
    _cached: tuple[float, str, Actor] | None = None

    def catch_up(self) -> None:
        """Apply all that has to come before a new call."""
        if self.old_memory and self.old_memory.is_waiting:
            self.old_memory.import_once(local_actor(self.space, run=self.run))
        spool.replay()

    def actor(self, client: str) -> Actor:
        """Looked up again every few seconds, which is how reads learn of a change to the space's settings."""
        match self._cached:
            case (until, name, actor) if name == client and time.monotonic() < until:
                return actor
        actor = local_actor(self.space, door=Door.MCP, client=client, run=self.run)
        self._cached = time.monotonic() + ACTOR_CACHE_SECONDS, client, actor
        return actor


@dataclass
class Caller:
    identity: Actor | LocalOwner
    profile: "Profile"
    log_level: types.LoggingLevel = "info"
    last_backend: Backend = "postgres"
    # Held during a write, so that calls sent without waiting for replies take effect in order.
    turn: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    subscription: anyio.CancelScope | None = None
