from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max

from graph.access import Actor
from graph.models import MissedQuery, Role

MOST_CONSIDERED = 2000


@dataclass(frozen=True)
class Missed:
    query: str
    times: int
    last_asked_at: datetime


def missed_queries(actor: Actor, limit: int = 30) -> list[Missed]:
    """The recent questions that the memory had no good answer to, most asked first."""
    actor.require(Role.CURATOR)
    recent = MissedQuery.objects.filter(space=actor.space).order_by("-asked_at")[:MOST_CONSIDERED]
    grouped = MissedQuery.objects.filter(pk__in=recent).values_list("query")
    counted = grouped.annotate(times=Count("*"), last=Max("asked_at")).order_by("-times", "-last")
    return [Missed(*row) for row in counted[:limit]]
