"""Versions as Memento counts them: a change to an observation is a new state of its entity too."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar, cast

from django.db.models import Func, QuerySet, TextField
from django.db.models.functions import Cast

from graph.access import Actor
from graph.inputs import RelationKey
from graph.lib.budget import BYTES_PER_TOKEN, tokens_in
from graph.models import Change, EntityVersion, ObservationVersion, RelationVersion
from graph.models.functions import OctetLength
from graph.queries.sizes import ENTITY_FRAME, OBSERVATION_FRAME, relation_tokens
from graph.queries.snapshot import Snapshot
from graph.reads.subgraph import Cursor, Node, page

STAMP_TOKENS = 70
T = TypeVar("T")


@dataclass(frozen=True)
class Stamp:
    number: int
    created_at: datetime
    valid_from: datetime
    valid_to: datetime | None
    author: str


@dataclass(frozen=True)
class History(Generic[T]):
    states: list[tuple[T, Stamp]]  # the latest that fit a reply, oldest first
    truncated: bool = False


class _State(NamedTuple):
    number: int
    entity: EntityVersion
    observations: list[int]  # the keys of their versions


def entity_stamps(graph: Snapshot, entity_ids: Collection[int]) -> dict[int, Stamp]:
    """The stamp of each entity's state in the snapshot."""
    turns = _turning_points(graph, entity_ids)
    numbers = {
        entity: bisect_right(sequences, graph.sequence or sequences[-1])
        for entity, sequences in turns.items()
    }
    changes = _changes(
        sequence
        for entity, number in numbers.items()
        for sequence in (turns[entity][0], *turns[entity][number - 1 : number + 1])
    )
    return {entity: _stamp(turns[entity], number, changes) for entity, number in numbers.items()}


def entity_history(actor: Actor, name: str, max_tokens: int | None) -> History[Node]:
    """The states of the entity with this name or, if there is none, of the last one that had it."""
    identity = _identities(actor, name, placeholders=False)[:1]
    if not identity:
        return History([])
    graph = Snapshot.of(actor)
    turns = _turning_points(graph, identity)[identity[0]]
    states, truncated = _latest_states(graph, identity[0], turns, max_tokens or math.inf)
    first = states[0].number
    changes = _changes([turns[0], *turns[first - 1 :]])
    if max_tokens and truncated and len(states) == 1:  # It may be too large by itself.
        graph = replace(graph, sequence=turns[first - 1])
        [node] = page(graph, [states[0].entity], Cursor(), max_tokens).nodes
        return History([(node, _stamp(turns, first, changes))], truncated=True)
    shown = ObservationVersion.objects.filter(pk__in={pk for state in states for pk in state.observations})
    texts = dict(shown.values_list("pk", "text"))
    return History(
        [
            (
                Node(state.entity, [texts[pk] for pk in state.observations]),
                _stamp(turns, state.number, changes),
            )
            for state in states
        ],
        truncated,
    )


def _latest_states(
    graph: Snapshot, identity: int, turns: list[int], room: float
) -> tuple[list[_State], bool]:
    """The latest states that fit, at least one, and whether any was left out. It reads sizes, no text."""
    versions = list(EntityVersion.objects.filter(identity=identity, placeholder=False))
    as_json = Cast(Func("text", function="to_json"), TextField())
    size = OctetLength(as_json)
    observations = ObservationVersion.objects.filter(graph.labelled, entity=identity).order_by("identity")
    lifetimes = list(observations.values_list("pk", size, "made_by", "retired_by"))
    states: list[_State] = []
    for number, sequence in reversed(list(enumerate(turns, 1))):
        for version in (each for each in versions if _held(each.made_by_id, each.retired_by_id, sequence)):
            sizes = {pk: size for pk, size, made, retired in lifetimes if _held(made, retired, sequence)}
            room -= ENTITY_FRAME + STAMP_TOKENS + tokens_in(version.name)
            room -= OBSERVATION_FRAME * len(sizes) + sum(sizes.values()) / BYTES_PER_TOKEN
            state = _State(number, version, list(sizes))
            if room < 0:
                return states[::-1] or [state], True
            states.append(state)
    return states[::-1], False


def relation_now(actor: Actor, key: RelationKey) -> tuple[RelationVersion, Stamp] | None:
    live = _between(actor, key, deleted_ends=False).filter(retired_by=None).first()
    return _relation_state(live, key) if live else None


def relation_history(actor: Actor, key: RelationKey, max_tokens: int | None) -> History[RelationVersion]:
    states: list[tuple[RelationVersion, Stamp]] = []
    room = max_tokens or math.inf
    for version in _between(actor, key, deleted_ends=True).order_by("-made_by_id").iterator(100):
        state = _relation_state(version, key)
        room -= STAMP_TOKENS + relation_tokens(version)
        if states and room < 0:
            return History(states[::-1], truncated=True)
        states.append(state)
    return History(states[::-1])


def _between(actor: Actor, key: RelationKey, *, deleted_ends: bool) -> QuerySet[RelationVersion]:
    def identities(name: str) -> list[int]:
        if deleted_ends:
            return _identities(actor, name, placeholders=True)
        return [entity.identity_id for entity in Snapshot.of(actor).called([name])]

    return RelationVersion.objects.filter(
        source__in=identities(key.source), target__in=identities(key.target), relation_type=key.relation_type
    ).select_related("identity", "made_by", "retired_by")


def _relation_state(version: RelationVersion, key: RelationKey) -> tuple[RelationVersion, Stamp]:
    version.source_name, version.target_name = key.source, key.target
    return version, _period(version.number, version.identity.created_at, version.made_by, version.retired_by)


def _identities(actor: Actor, name: str, *, placeholders: bool) -> list[int]:
    """The entities that have or had the name: the one that has it now, then the latest first."""
    former = EntityVersion.objects.filter(space=actor.space, name=name).order_by("-made_by_id")
    versions = [*Snapshot.of(actor).called([name]), *former]
    return list(dict.fromkeys(each.identity_id for each in versions if placeholders or not each.placeholder))


def _turning_points(graph: Snapshot, entity_ids: Collection[int]) -> dict[int, list[int]]:
    """The sequence numbers of the changes that touched each entity, in order."""
    lifetime = ("made_by", "retired_by")
    own = EntityVersion.objects.filter(identity__in=entity_ids, placeholder=False).values_list(
        "identity", *lifetime
    )
    observed = ObservationVersion.objects.filter(graph.labelled, entity__in=entity_ids).values_list(
        "entity", *lifetime
    )
    sequences: dict[int, set[int]] = defaultdict(set)
    for entity, *ends in own.union(observed):
        sequences[entity].update(filter(None, ends))
    return {entity: sorted(touched) for entity, touched in sequences.items()}


def _changes(sequences: Iterable[int]) -> dict[int, Change]:
    changes = Change.objects.only("sequence", "applied_at", "username", "agent", "imported_by")
    return changes.in_bulk(set(sequences), field_name="sequence")


def _stamp(turns: list[int], number: int, changes: dict[int, Change]) -> Stamp:
    ended = changes[turns[number]] if number < len(turns) else None
    return _period(number, cast("datetime", changes[turns[0]].applied_at), changes[turns[number - 1]], ended)


def _period(number: int, created_at: datetime, began: Change, ended: Change | None) -> Stamp:
    valid_to = ended.applied_at if ended else None
    return Stamp(number, created_at, cast("datetime", began.applied_at), valid_to, began.author)


def _held(made_by: int, retired_by: int | None, sequence: int) -> bool:
    return made_by <= sequence and (retired_by is None or sequence < retired_by)
