"""Commonplace's own tools."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from graph import search, writes
from graph.inputs import NewMemory, NewRelation
from graph.limits import (
    CITES,
    Batch,
    FilledName,
    FilledText,
    Id,
    Moment,
    Name,
    Query,
    Reason,
    Repos,
    Source,
    Tags,
    Until,
)
from graph.reads import explore as exploring
from graph.replies import briefing as briefings
from graph.replies.briefing import Why
from graph.replies.memories import (
    STORED_DATA,
    Similar,
    advice,
    compact,
    compact_recall_reply,
    explored,
    memory_receipts,
    queued_receipts,
    serialize_memory,
    unfollowed,
)
from graph.spool import answers
from graph.writes import cites
from mcp_server.families import shapes
from mcp_server.families.shapes import Relation
from mcp_server.tools.context import Context
from mcp_server.tools.tool import DELETES, READS, WRITES, Family, about, as_compact_json

family = Family("Commonplace", strict=True)

TRUNCATED = "Truncated to fit max_tokens. Raise it to see more."
MaxTokens = Annotated[int, about("The reply's size.", ge=1, le=1_000_000)]
ChangeReason = Annotated[Reason | None, about("Why, for the history.")]
Spaces = Annotated[Batch[Name] | None, about('Spaces to read instead of this one, or ["*"] for all.')]


class MemoryInput(BaseModel, defer_build=True):
    text: Annotated[FilledText, about("One fact that makes sense on its own.")]
    entity: Annotated[Name | None, about("Who or what it is about. Reuse known names.")] = None
    entity_type: Annotated[Name | None, about("For a new entity, such as person or service.")] = None
    tags: Tags = []
    source: Annotated[Source, about("Where it came from: a file, URL or conversation.")] = ""
    observed_at: Annotated[Moment | None, about("When it was true, in ISO 8601. Default: now.")] = None
    replaces: Annotated[Id | None, about("The id of the memory that this one makes stale.")] = None
    scope: Annotated[
        Literal["repo", "team"] | None,
        about("team: true beyond this repository, as of people, the company or all code."),
    ] = None
    cites: Annotated[
        list[FilledName], about("Files that it describes, from the repository's top.", max_length=CITES)
    ] = []


class Memory(TypedDict):
    id: str
    entity: str
    text: str
    observed_at: datetime
    author: str
    repo: NotRequired[str]


class Hit(Memory):
    score: float
    kind: NotRequired[Literal["episode"]]
    space: NotRequired[str]
    source: NotRequired[str]
    tags: NotRequired[list[str]]
    verified: NotRequired[bool]
    disputed: NotRequired[bool]
    cites: NotRequired[list[str]]
    code_changed: NotRequired[bool]
    outdated_by: NotRequired[str]
    replaced: NotRequired[list[dict[str, str]]]
    decision: NotRequired[str]


class Highlight(Memory):
    why: Why
    kind: NotRequired[Literal["episode"]]


class MemoryReceipt(TypedDict):
    id: str
    entity: str
    status: Literal["stored", "duplicate", "pending", "queued"]
    similar: NotRequired[list[Similar]]
    inherited: NotRequired[list[str]]
    space: NotRequired[str]


class Remembered(TypedDict):
    memories: list[MemoryReceipt]
    advice: NotRequired[str]
    change: str | None


class Forgotten(TypedDict):
    forgotten: list[str]
    not_found: list[str]
    inherited: NotRequired[list[str]]
    change: str | None


class Confirmed(TypedDict):
    confirmed: list[str]
    not_found: list[str]
    change: str | None


class RecallReply(TypedDict):
    note: str
    memories: list[Hit]
    relations: list[Relation]
    truncated: bool
    weak: bool
    other_repos: NotRequired[list[str]]


class Neighbour(TypedDict):
    name: str
    entityType: str
    distance: int
    memories: list[Memory]
    memory_count: int


class Explored(TypedDict):
    note: str
    entities: list[Neighbour]
    relations: list[Relation]
    paths: NotRequired[list[list[str]]]
    next_offset: NotRequired[int]
    truncated: bool


class Briefed(TypedDict):
    note: str
    memories: list[Highlight]
    truncated: bool


@family.tool(WRITES, text=as_compact_json)
def remember(
    context: Context, memories: Batch[MemoryInput], relations: Batch[NewRelation] | None = None
) -> Remembered:
    """Store facts that will matter in a later session: decisions, preferences, causes, how things work.
    Leave out secrets, passing state and what the code already says. Recall first. If a fact has changed, pass
    the old one's id as `replaces`. Missing entities are created. `similar` lists facts that yours may
    replace: `forget` those that are now untrue, with `replaced_by`.
    """
    new = [_new_memory(context, memory) for memory in memories]
    call = writes.remember.prepare(memories=new, relations=relations)
    result = context.write(call)
    context.warn(unfollowed(new))
    if result is None:
        receipts = queued_receipts(call.uid, new)
    else:
        context.warn(*result.relations.warnings)
        receipts = memory_receipts(context.actor, result, context.status)
    return cast("Remembered", {"memories": receipts, **advice(receipts), "change": context.change})


@family.tool(READS, text=as_compact_json)
def recall(
    context: Context,
    query: Annotated[Query, about("A question, some words or an identifier.")],
    limit: Annotated[int | None, Field(ge=1, le=1000), about("Default 10, or 3 if weak.")] = None,
    max_tokens: MaxTokens = 2000,
    entity: Name | None = None,
    entity_type: Name | None = None,
    tags: Annotated[Tags | None, about("Only memories with all of these.")] = None,
    since: Annotated[Moment | None, about("Only those observed from then on. Times are ISO 8601.")] = None,
    until: Annotated[Until | None, about("A day, month or year includes itself.")] = None,
    as_of: Annotated[Until | None, about("Search what the store held then.")] = None,
    spaces: Spaces = None,
    repos: Annotated[Repos | None, about('Other repositories to search too, or ["*"] for all.')] = None,
) -> RecallReply:
    """Search the memory by meaning and words, best first. Use it before you ask the user, assume or store
    something. `weak` means that nothing matched well; `other_repos` then names those with a good match.
    `outdated_by` is the id of a newer fact that probably replaces this one. `code_changed` means that a file
    it cites has changed. Check such a fact, then `confirm`, replace or `forget` it.
    """
    wanted: dict[str, Any] = {"query": query, "limit": limit, "max_tokens": max_tokens, "entity": entity}
    wanted |= {"entity_type": entity_type, "tags": tags, "since": since, "until": until, "as_of": as_of}
    found = context.read(
        lambda actor: search.recall(
            actor, **wanted, spaces=spaces, repos=repos, look_elsewhere=True, episodes=True
        ),
        lambda queued: answers.recall(queued, **wanted),
        repos,
    )
    context.warn(found.notice, found.hint, TRUNCATED if found.truncated else "")
    return cast("RecallReply", compact_recall_reply(found, name_spaces=bool(spaces)))


@family.tool(DELETES, text=as_compact_json)
def forget(
    context: Context,
    ids: Annotated[Batch[Id], about("From recall.")],
    replaced_by: Annotated[Id | None, about("The id of the newer memory that takes their place.")] = None,
    reason: ChangeReason = None,
) -> Forgotten:
    """Delete memories that are outdated or no longer wanted. A curator can undo it."""
    successor = {"replaced_by": replaced_by} if replaced_by else {}
    result = context.write(writes.forget.prepare(ids=ids, **successor), reason=reason)
    if result is None:
        return {"forgotten": ids, "not_found": [], "change": context.change}
    reply: Forgotten = {"forgotten": result.deleted, "not_found": result.not_found, "change": context.change}
    if result.inherited:
        reply["inherited"] = list(result.inherited)
    return reply


@family.tool(WRITES, text=as_compact_json)
def confirm(context: Context, ids: Batch[Id], reason: ChangeReason = None) -> Confirmed:
    """Say that you checked these memories and they are still true. It clears `outdated_by` and
    `code_changed`.
    """
    result = context.write(writes.confirm.prepare(ids=ids), reason=reason)
    if result is None:
        return {"confirmed": ids, "not_found": [], "change": context.change}
    return {"confirmed": result.confirmed, "not_found": result.not_found, "change": context.change}


@family.tool(READS, text=as_compact_json)
def explore(
    context: Context,
    entity: Name,
    depth: Annotated[int, about("How many relations away to look.", ge=1, le=5)] = 1,
    to: Annotated[Name | None, about("Find the shortest paths to this entity instead.")] = None,
    offset: Annotated[int, about("The next_offset of the last page.", ge=0, le=100_000)] = 0,
) -> Explored:
    """See an entity's facts and what it is connected to, or how it is connected to another."""
    found = context.read(
        lambda actor: explored(
            actor, exploring.explore(actor, entity=entity, depth=depth, to=to, offset=offset)
        ),
        lambda queued: answers.explore(queued, entity),
    )
    result: Explored = {
        "note": STORED_DATA,
        "entities": [_neighbour(each) for each in found.entities],
        "relations": [shapes.relation(each) for each in found.relations],
        "truncated": found.truncated,
    }
    if to is not None:
        result["paths"] = found.paths
    if found.next_offset is not None:
        result["next_offset"] = found.next_offset
        context.warn(
            f"Truncated. The entity has {found.entities[0].observation_count:,} memories and "
            f"{found.relation_count:,} relations. For more, repeat the call with offset {found.next_offset}."
        )
    elif found.truncated:
        context.warn("Truncated: the search stopped at its limit, so there may be more.")
    return result


@family.tool(READS, text=as_compact_json)
def briefing(
    context: Context,
    topic: Annotated[Query | None, about("What you are about to work on.")] = None,
    max_tokens: MaxTokens = 1500,
    spaces: Spaces = None,
) -> Briefed:
    """Call this as you start a task. It gives pinned, recent and much-used facts, and those on a topic."""
    found = context.read(
        lambda actor: briefings.briefing(actor, topic=topic, max_tokens=max_tokens, spaces=spaces),
        lambda queued: answers.briefing(queued, max_tokens),
    )
    context.warn(TRUNCATED if found.truncated else "")
    memories = [
        cast(
            "Highlight",
            compact(serialize_memory(item.observation, item.text, item.space if spaces else None))
            | {"why": item.why},
        )
        for item in found.items
    ]
    return {"note": STORED_DATA, "memories": memories, "truncated": found.truncated}


def _new_memory(context: Context, memory: MemoryInput) -> NewMemory:
    fields = memory.model_dump(exclude_unset=True)
    if memory.cites:
        fields["cites"] = cites.seen(context.checkout, memory.cites)
    return NewMemory(**fields)


def _neighbour(reached: exploring.Reached) -> Neighbour:
    for observation in reached.observations:
        observation.entity_name = reached.entity.name
    return {
        "name": reached.entity.name,
        "entityType": reached.entity.entity_type,
        "distance": reached.distance,
        "memories": [
            cast("Memory", compact(serialize_memory(each, each.text))) for each in reached.observations
        ],
        "memory_count": reached.observation_count,
    }
