"""Entries by path, by folder, by their values and by meaning.

A program sees only the entries of its own repository, or with none those that have no label, so that a path
names one entry. `recall` sees them as it sees any fact.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, chain, islice
from typing import Annotated, Any

from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Left
from pydantic import Field

from graph import limits, search
from graph.access import Actor
from graph.inputs import validate_arguments
from graph.kinds.entry_filters import text_test
from graph.layouts.entries import UNRANKED, entry_key, etag_of
from graph.models import Kind, ObservationVersion
from graph.models.functions import OctetLength
from graph.models.observations import SOURCE_PREFIX
from graph.queries.snapshot import Snapshot

MOST_RANKED = 1000
PAGE_BYTES = 8 * 2**20
ROWS_READ_AT_ONCE = 200

Entries = QuerySet[ObservationVersion]
Under = Annotated[limits.Source, Field(description="The start of their paths, such as `/notes/`.")]
Limit = Annotated[int, Field(ge=1, le=limits.CALL_ITEMS)]
Offset = Annotated[int, Field(ge=0, lt=2**31)]


@dataclass(frozen=True)
class Entry:
    id: str
    path: str
    text: str | None
    size: int  # of its text, in bytes
    etag: str
    created_at: datetime
    updated_at: datetime | None
    score: float | None


@dataclass(frozen=True)
class Page:
    results: list[Any]
    more: bool


@validate_arguments
def find_entries(
    actor: Actor,
    *,
    paths: Annotated[limits.Batch[limits.Source] | None, Field(description="Only those at these.")] = None,
    under: Under = "",
    where: Annotated[limits.Metadata | None, Field(description="A LangGraph filter on their JSON.")] = None,
    query: Annotated[limits.Query, Field(description="Put the best matches for this first.")] = "",
    texts: Annotated[bool, Field(description="If false, their texts are left out.")] = True,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page:
    """Folder by folder, each in the order of creation. A page ends early at 8 MiB of text."""
    entries = _entries(actor, under).order_by("entity_id", "identity_id")
    if paths is not None:
        entries = entries.filter(key__in=[entry_key(path, _repo(actor)) for path in paths])
    end = offset + limit + 1
    if query.strip():
        if where:
            entries = entries.filter(pk__in=list(_matching(entries, where)))
        scores = _scores(actor, query, entries.exclude(metadata__contains=UNRANKED), min(end, MOST_RANKED))
        unscored = entries.exclude(pk__in=scores).values_list("pk", flat=True)[: end - len(scores)]
        return _page(list(chain(scores, unscored))[offset:], scores, limit, texts)
    if where:
        return _page(list(islice(_matching(entries, where), offset, end)), {}, limit, texts)
    return _page(list(entries.values_list("pk", flat=True)[offset:end]), {}, limit, texts)


@validate_arguments
def entry_folders(actor: Actor, *, under: Under = "", limit: Limit = 100, offset: Offset = 0) -> Page:
    """The folders that hold an entry themselves, each with its last slash."""
    folder = Func(
        F("source"), Value("[^/]*$"), Value(""), function="regexp_replace", output_field=TextField()
    )
    folders = _entries(actor, under).annotate(folder=folder).values_list("folder", flat=True)
    found = list(folders.distinct().order_by("folder")[offset : offset + limit + 1])
    return Page(found[:limit], more=len(found) > limit)


def _repo(actor: Actor) -> str:
    return actor.space.repo_meant(actor.repo)


def _entries(actor: Actor, under: str) -> Entries:
    entries = Snapshot(actor.space).observations().filter(kind=Kind.ENTRY, repo=_repo(actor))
    indexed = entries.alias(start=Left("source", SOURCE_PREFIX))
    return indexed.filter(start__startswith=under[:SOURCE_PREFIX], source__startswith=under)


def _matching(entries: Entries, where: dict[str, Any]) -> Iterator[int]:
    passes = text_test(where)
    return (pk for pk, text in entries.values_list("pk", "text").iterator(ROWS_READ_AT_ONCE) if passes(text))


def _scores(actor: Actor, query: str, entries: Entries, most: int) -> dict[int, float]:
    """By primary key, best first."""
    among = Q(pk__in=entries.values("pk"))
    found = search.recall(actor, query=query, limit=most, max_tokens=None, kinds=[Kind.ENTRY], where=among)
    return {hit.observation.pk: hit.score for hit in found.hits}


def _page(keys: list[int], scores: dict[int, float], limit: int, texts: bool) -> Page:
    """`keys` has one more than the limit, if there is one."""
    rows = ObservationVersion.objects.annotate(size=OctetLength("text"))
    shown = keys[:limit]
    if texts and len(shown) > 1:
        sizes = dict(rows.filter(pk__in=shown).values_list("pk", "size"))
        shown = shown[: sum(total <= PAGE_BYTES for total in accumulate(sizes.get(pk, 0) for pk in shown))]
    loaded = rows.select_related("identity", "made_by").defer(*() if texts else ["text"]).in_bulk(shown)
    entries = [
        Entry(
            id=each.uid,
            path=each.source,
            text=each.text if texts else None,
            size=each.size,
            etag=etag_of(each),
            created_at=each.identity.created_at,
            updated_at=each.made_by.applied_at,
            score=scores.get(pk),
        )
        for pk in shown
        if (each := loaded.get(pk))  # unless it was purged just now
    ]
    return Page(entries, more=len(keys) > len(shown))
