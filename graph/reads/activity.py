"""What a list of changes shows beyond the changes themselves: who wrote how much, and what."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Count, Func, IntegerField, Max, Q, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from graph import sql
from graph.models import Change, Space, Version
from graph.models.changes import REVERTS
from graph.reads.diffs import VERSION_MODELS, Diff, diffs_by_change

DAYS = 30
CACHE_SECONDS = 600


class Tally(NamedTuple):
    """One author's applied changes of one day, and how many records they added, less those they deleted."""

    day: date
    username: str
    agent: str
    changes: int
    entities: int
    observations: int
    relations: int
    last_sequence: int


def recent_days() -> list[date]:
    today = timezone.localdate()
    return [today - timedelta(days=ago) for ago in reversed(range(DAYS))]


def tallies(space: Space) -> list[Tally]:
    """For the recent days. One day and author may have two rows.

    Applied changes only ever grow at the end, so the bulk is cached and just what followed is counted anew.
    """
    first_day = recent_days()[0]
    oldest = Change.objects.filter(space=space).order_by("pk").values_list("uid", flat=True).first()
    key = f"tallies:{space.pk}:{oldest}:{first_day}"  # purging the space takes its oldest change too
    earlier: list[Tally] = cache.get_or_set(key, lambda: _tally(space, first_day, 0), CACHE_SECONDS) or []
    return [*earlier, *_tally(space, first_day, max((row.last_sequence for row in earlier), default=0))]


def sample_diffs(changes: Sequence[Change]) -> dict[int, list[Diff]]:
    """By sequence number: an entity, an observation and a relation that each change touched."""
    sequences = [change.sequence for change in changes if change.sequence is not None]
    touched = (f"coalesce({_one(model, 'made_by')}, {_one(model, 'retired_by')})" for model in VERSION_MODELS)
    samples = sql.rows(f"SELECT {', '.join(touched)} FROM unnest(%s::bigint[]) change", [sequences])  # noqa: S608
    during = Q(made_by__in=sequences) | Q(retired_by__in=sequences)
    versions: list[Version] = []
    for column, model in enumerate(VERSION_MODELS):
        versions += model.objects.filter(during, identity__in={row[column] or 0 for row in samples})
    return diffs_by_change(versions)


def reverted_by(space: Space, changes: Sequence[Change]) -> dict[str, Change]:
    """By id, the revert of each change that was reverted, unless that revert was itself undone."""
    oldest = min((change.sequence for change in changes if change.sequence), default=None)
    if oldest is None:
        return {}
    reverts: dict[str, Change] = {}
    later = Change.objects.filter(space=space, sequence__gt=oldest, operation__in=REVERTS)
    for revert in later.order_by("-sequence"):
        if str(revert.uid) not in reverts:
            reverts |= dict.fromkeys(revert.details.get("reverted", []), revert)
    return reverts


def _tally(space: Space, first_day: date, after: int) -> list[Tally]:
    changes = Change.objects.filter(space=space, sequence__gt=after, applied_at__date__gte=first_day)
    rows = changes.values_list(TruncDate("applied_at"), "username", "agent").annotate(
        changes=Count("*"),
        **{
            model.NOUN: Sum(_counted(model, "created") - _counted(model, "deleted"))
            for model in VERSION_MODELS
        },
        last_sequence=Max("sequence"),
    )
    return [Tally(*row) for row in rows]


def _counted(model: type[Version], action: str) -> Func:
    number = f"coalesce((%(expressions)s #>> '{{{model.NOUN},{action}}}')::integer, 0)"
    return Func("counts", template=number, output_field=IntegerField())


def _one(model: type[Version], column: str) -> str:
    # As a range with an order, it takes the index even when one import made nearly every row.
    return (
        f"(SELECT identity_id FROM {model._meta.db_table}"  # noqa: S608
        f" WHERE {column}_id BETWEEN change AND change ORDER BY {column}_id LIMIT 1)"
    )
