"""Writes that were accepted while Postgres was out of reach, kept on disk until it is back."""

from graph.spool.files import Queued, erase, folder, queue, waiting
from graph.spool.overlay import QueuedGraph
from graph.spool.replay import is_outage, replay

__all__ = ["Queued", "QueuedGraph", "erase", "folder", "is_outage", "queue", "replay", "waiting"]
