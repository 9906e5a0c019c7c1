"""A space at a glance: its size, its growth, who writes to it and what needs attention."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from graph import curation
from graph.access import Actor
from graph.errors import translating_errors
from graph.models import Role, Status
from graph.reads.activity import Tally, recent_days, tallies
from graph.reads.browse import Flag, flagged
from graph.reads.snapshot import Snapshot
from graph.reads.subgraph import Totals, totals_of

WORRYING: tuple[Flag, ...] = ("disputed", "overdue", "credential")


@dataclass(frozen=True)
class Day:
    """The totals at the end of a day, in UTC."""

    day: date
    entities: int
    observations: int
    relations: int


@dataclass(frozen=True)
class Author:
    """An agent, or a person who wrote without one."""

    name: str
    is_agent: bool
    changes: list[int]  # on each of the overview's days

    @property
    def total(self) -> int:
        return sum(self.changes)


@dataclass(frozen=True)
class Overview:
    totals: Totals
    days: list[Day]
    authors: list[Author]  # busiest first
    attention: dict[str, int]


@translating_errors()
def overview(actor: Actor) -> Overview:
    totals = totals_of(actor.space)
    days, rows = recent_days(), tallies(actor.space)
    return Overview(totals, _growth(totals, days, rows), _authors(days, rows), attention(actor))


def attention(actor: Actor) -> dict[str, int]:
    """How many observations carry each worrying flag, and for a curator how long each queue is."""
    observations = Snapshot.of(actor).observations()
    counts: dict[str, int] = {flag: observations.filter(flagged(flag)).count() for flag in WORRYING}
    if not actor.may(Role.CURATOR):
        return counts
    return {
        "pending": curation.awaiting(actor).filter(status=Status.PENDING).count(),
        "failed": curation.awaiting(actor).filter(status=Status.FAILED).count(),
        "duplicates": curation.duplicates(actor).count(),
        "conflicts": curation.conflicts(actor).count(),
        **counts,
    }


def _growth(now: Totals, days: list[date], rows: list[Tally]) -> list[Day]:
    """Worked back from today's totals. A purge erases from the past too, so the floor is zero."""

    def total(noun: str, day: date) -> int:
        return max(0, int(getattr(now, noun) - sum(getattr(row, noun) for row in rows if row.day > day)))

    return [
        Day(day, *(total(noun, day) for noun in ("entities", "observations", "relations"))) for day in days
    ]


def _authors(days: list[date], rows: list[Tally]) -> list[Author]:
    written: dict[tuple[str, bool], Counter[date]] = {}
    for row in rows:
        written.setdefault((row.agent or row.username, bool(row.agent)), Counter())[row.day] += row.changes
    authors = [Author(*who, [counts[day] for day in days]) for who, counts in written.items()]
    return sorted(authors, key=lambda author: (-author.total, author.name))
