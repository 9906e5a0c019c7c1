"""A person's captured conversations. Each function takes an actor in any space, and reaches only its own."""

from graph.kinds.episodes.erasing import erase, erase_expired
from graph.kinds.episodes.promoting import promote
from graph.kinds.episodes.reading import conversations, episodes_of, find, last_of, source_of, with_neighbours
from graph.kinds.episodes.storing import NewEpisode, Stored, capturing_actor, store

__all__ = [
    "NewEpisode",
    "Stored",
    "capturing_actor",
    "conversations",
    "episodes_of",
    "erase",
    "erase_expired",
    "find",
    "last_of",
    "promote",
    "source_of",
    "store",
    "with_neighbours",
]
