"""Brings a space's suggestions up to date, for the entities that changed since it was last scanned."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Length

from graph import embeddings, search
from graph.curation.likeness import Match, Subject, conflicting_facts, duplicate_entities, words_of
from graph.models import Change, Kind, Scan, Space, Suggestion
from graph.reads.snapshot import Snapshot

ENTITIES_PER_BATCH = 500
FACT_CHARACTERS = 600


def update_suggestions(space: Space, *, after: int, through: int) -> None:
    graph = Snapshot(space)
    has_vectors = not embeddings.status(space).waiting
    changes = Change.objects.filter(space=space, sequence__gt=after).values("sequence")
    changed = {
        *graph.entities().filter(made_by__in=changes).values_list("identity", flat=True),
        *graph.observations().filter(made_by__in=changes).values_list("entity", flat=True).distinct(),
    }
    if changed:
        _replace(space, Suggestion.Kind.DUPLICATE, changed, duplicate_entities(_entities(graph), changed))
    ordered = sorted(changed)
    for start in range(0, len(ordered), ENTITIES_PER_BATCH):
        groups = _facts(graph, ordered[start : start + ENTITIES_PER_BATCH])
        matches = [match for facts in groups for match in conflicting_facts(facts)]
        _replace(space, Suggestion.Kind.CONFLICT, [fact.id for facts in groups for fact in facts], matches)
    # Without their vectors, these changes were compared by words alone, and the next scan repeats them.
    Scan.objects.filter(space=space).update(**{"sequence": through, "queued_at": None} if has_vectors else {})


def _entities(graph: Snapshot) -> list[Subject]:
    vectors = search.entity_vectors(graph.space)
    rows = graph.entities().order_by("identity").values_list("identity", "name", "entity_type")
    return [Subject(key, words_of(name), vectors.get(key), entity_type) for key, name, entity_type in rows]


def _facts(graph: Snapshot, entity_ids: Collection[int]) -> list[list[Subject]]:
    facts = graph.observations().filter(entity__in=entity_ids, kind__in=(Kind.FACT, Kind.MEM0))
    short = facts.alias(length=Length("text")).filter(length__lte=FACT_CHARACTERS)
    rows = list(short.order_by("identity").values_list("identity", "entity", "text"))
    vectors = search.observation_vectors(graph.space, [key for key, _, _ in rows])
    groups = defaultdict(list)
    for key, entity, text in rows:
        groups[entity].append(Subject(key, words_of(text), vectors.get(key)))
    return list(groups.values())


def _replace(space: Space, kind: Suggestion.Kind, ids: Collection[int], matches: Iterable[Match]) -> None:
    """Pairs that still hold keep their rows, so a page that a curator has open stays good."""
    found = {match[:2]: Suggestion(space=space, kind=kind, **match._asdict()) for match in sorted(matches)}
    before = Suggestion.objects.filter(Q(first__in=ids) | Q(second__in=ids), kind=kind, dismissed=False)
    with transaction.atomic():
        outdated = [row[0] for row in before.values_list("pk", "first", "second") if row[1:] not in found]
        Suggestion.objects.filter(pk__in=outdated).delete()
        Suggestion.objects.bulk_create(
            found.values(),
            batch_size=1000,
            update_conflicts=True,
            unique_fields=["kind", "first", "second"],
            update_fields=["score", "why"],
        )
