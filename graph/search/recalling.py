"""`recall`, the one ranked search behind every door: what it covers, and what goes with its hits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from django.db.models import Q
from pydantic import Field, InstanceOf

from graph.access import Actor
from graph.embeddings.query import QueryEmbedder
from graph.embeddings.spec import EmbeddingError
from graph.errors import EmptyQuery
from graph.inputs import validate_arguments
from graph.layouts.mem0 import expired, has_expired
from graph.limits import Batch, Metadata, Moment, Name, Query, Repos, Source, Tags, Until, Weight
from graph.models import Kind, Space, Telling
from graph.models.episodes import EPISODE
from graph.queries import sql
from graph.queries.filters import Filters
from graph.queries.snapshot import Snapshot
from graph.search import cited_code, tellings, usage
from graph.search.episodes import hits as episode_hits
from graph.search.finding import Finder
from graph.search.fitting import within_budget
from graph.search.question import begin_encoding
from graph.search.results import USUAL_HITS, WEAK_SCORE, Hit, Recalled, within_limit
from graph.search.scope import Scope

MEANING_WEIGHTS = {"words": 0.0, "meaning": 1.0}  # by mode
SPACES_HINTED = 3
HITS_ELSEWHERE = 10
MANY_WAITING, MOST_COUNTED = 50, 1000  # passages that have no vector yet
COUNT_WAITING = f"""
    SELECT count(*)
    FROM unnest({sql.any_length("%s::bigint[]")}) AS space, LATERAL (
        SELECT FROM graph_embeddingjob WHERE space_id = space LIMIT {MOST_COUNTED}
    ) AS j
"""


@validate_arguments
def recall(
    actor: Actor,
    *,
    query: Query,
    limit: Annotated[int, Field(ge=1, le=1000)] | None = None,
    max_tokens: Annotated[int, Field(ge=1)] | None = 2000,
    entity: Name | None = None,
    entities: Batch[Name] | None = None,
    entity_type: Name | None = None,
    entity_types: Batch[Name] | None = None,
    tags: Tags | None = None,
    any_tags: Tags | None = None,
    kinds: list[Kind | Literal["episode"]] | None = None,
    metadata: Metadata | None = None,
    source: Source | None = None,
    since: Moment | None = None,
    until: Until | None = None,
    where: InstanceOf[Q] | None = None,
    as_of: Until | None = None,
    spaces: Batch[Name] | None = None,
    mode: Literal["hybrid", "words", "meaning"] = "hybrid",
    meaning_weight: Weight | None = None,
    count_reads: bool = True,
    repos: Repos | None = None,
    look_elsewhere: bool = False,
    show_expired: bool = False,
    episodes: bool = False,
) -> Recalled:
    """The observations that best answer the query, best first.

    `limit` is 10 if not given, or 3 for a weak result.
    Filters apply before it does. `where` is one more filter, on `ObservationVersion`. A `meaning_weight`
    replaces the fitted ranking with a blend of two scores: by words alone (0) and by the vector alone (1).
    With `look_elsewhere`, a weak result costs a second search, which fills `other_repos`.
    With `episodes`, or that kind, the actor's own join in, unless a filter needs what they lack.
    """
    if not query.strip():
        raise EmptyQuery("query: must not be blank")
    filters = Filters(
        entities=_listed(entity, entities),
        entity_types=_listed(entity_type, entity_types),
        tags=tuple(tags or ()),
        any_tags=tuple(any_tags or ()),
        source=source or None,
        since=since,
        until=until,
    )
    condition = (Q(metadata__contains=metadata) if metadata else Q()) & (where or Q())
    searched = [kind.value for kind in Kind if (kind in kinds if kinds else kind != Kind.SESSION)]
    opened = actor.readable(spaces) if searched else []
    graphs = [Snapshot.of(replace(actor, space=space), as_of, repos) for space in opened]
    reads_private = not spaces or any(space.private_to_id == actor.user.pk for space in opened)
    wants_own = (EPISODE in kinds if kinds else episodes and reads_private) and not (condition or as_of)
    most = limit or USUAL_HITS

    def scope_of(graph: Snapshot, *also: Q) -> Scope:
        return Scope.of(graph, searched, Q(*also) & condition & filters.condition(graph))

    def search(finder: Finder) -> Recalled:
        begin_encoding(query, finder.embedder)
        own = episode_hits.scope_of(actor, repos, filters) if wants_own else None
        hits = within_limit(finder.current(scopes, most), limit)
        # Few searches meet an expired memory, so only those pay for the filter.
        if not show_expired and any(has_expired(hit.observation, as_of) for hit in hits):
            hits = within_limit(finder.current([scope_of(g, ~expired(as_of)) for g in graphs], most), limit)
        if own:
            turns = episode_hits.find(actor, own, query, most, finder.embedder, by_words=finder.by_words)
            hits = within_limit(episode_hits.merged(hits, turns, most, max_tokens), limit)
        notice = _backlog_notice(finder.embedder, {*opened, own.space} if own else opened)
        found = within_budget(hits, graphs, max_tokens, notice)
        if not own and all(scope.is_empty for scope in scopes):
            found = replace(found, hint=_hint(filters, graphs))
        if not (look_elsewhere and found.weak):
            return found
        wider = [scope_of(replace(graph, labels=None)) for graph in graphs if _hides_facts(graph)]
        return replace(found, other_repos=_other_repos(finder.ranked(wider, HITS_ELSEWHERE), graphs))

    scopes = list(map(scope_of, graphs))
    recalled = _falling_back_on_words(search, query, MEANING_WEIGHTS.get(mode, meaning_weight))
    if as_of is None:
        cited_code.mark(actor, (hit.observation for hit in recalled.hits))
    if count_reads and as_of is None:
        _log(actor, query, recalled, opened)
    return recalled


def _falling_back_on_words(
    search: Callable[[Finder], Recalled], query: str, weight: float | None
) -> Recalled:
    try:
        return search(Finder(query, None if weight == 0 else QueryEmbedder(), weight))
    except EmbeddingError as error:
        return replace(search(Finder(query, None, None)), notice=f"Searched by words alone. {error}")


def _log(actor: Actor, query: str, recalled: Recalled, searched: list[Space]) -> None:
    tellings.note(actor, (hit.observation for hit in recalled.hits), Telling.Via.RECALL)
    good = [hit for hit in recalled.hits if hit.score >= WEAK_SCORE and not hit.episode]
    usage.count_reads([hit.observation.identity_id for hit in good])
    if recalled.weak and actor.space in searched:
        usage.note_miss(actor, actor.space, query)


def _hides_facts(graph: Snapshot) -> bool:
    if graph.labels is None:
        return False
    return replace(graph, labels=None).observations().filter(~graph.labelled, repo__gt="").exists()


def _other_repos(found: Sequence[Hit], graphs: list[Snapshot]) -> list[str]:
    """The labels of the good matches that the snapshots hide, best first."""
    seen = {graph.space.pk: graph.labels or () for graph in graphs}
    good = [hit.observation for hit in found if hit.score >= WEAK_SCORE]
    return list(dict.fromkeys(each.repo for each in good if each.repo not in seen[each.space_id]))


def _backlog_notice(embedder: QueryEmbedder | None, spaces: Iterable[Space]) -> str:
    if not (embedder and embedder.has_backlog):
        return ""
    [(waiting,)] = sql.prepared(COUNT_WAITING, [sql.array(space.pk for space in spaces)])
    if waiting < MANY_WAITING:
        return ""
    count = f"{MOST_COUNTED:,}+" if waiting >= MOST_COUNTED else str(waiting)
    return f"{count} passages are not embedded yet, so a question in other words may miss them."


def _hint(filters: Filters, graphs: list[Snapshot]) -> str:
    if len(graphs) == 1:
        return filters.hint(graphs[0])
    hints = {graph.space.slug: filters.hint(graph) for graph in graphs[:SPACES_HINTED]}
    return " ".join(f"In {slug}: {hint}" for slug, hint in hints.items() if hint)


def _listed(one: str | None, several: list[str] | None) -> tuple[str, ...]:
    return (*([one] if one else []), *(several or []))
