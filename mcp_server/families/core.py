"""Commonplace's own tools."""

from typing import Annotated, Literal, NotRequired

from pydantic import BaseModel
from typing_extensions import TypedDict

from graph import writes
from graph.inputs import NewMemory, NewRelation
from graph.limits import Batch, FilledText, Id, Moment, Name, Reason, Source, Tags
from graph.writes.memories import DEFAULT_ENTITY, memory_id
from mcp_server.context import Context
from mcp_server.tool import DELETES, WRITES, Family, about, as_compact_json

family = Family("Commonplace", strict=True)


class MemoryInput(BaseModel, defer_build=True):
    text: Annotated[FilledText, about("One fact that makes sense on its own.")]
    entity: Annotated[Name | None, about("Who or what it is about. Reuse known names.")] = None
    entity_type: Annotated[Name | None, about("For a new entity, such as person or service.")] = None
    tags: Tags = []
    source: Annotated[Source, about("Where it came from: a file, URL or conversation.")] = ""
    observed_at: Annotated[Moment | None, about("When it was true, in ISO 8601. Default: now.")] = None
    replaces: Annotated[Id | None, about("The id of the memory that this one makes stale.")] = None


class Similar(TypedDict):
    id: str
    text: str


class Stored(TypedDict):
    id: str
    entity: str
    status: Literal["stored", "duplicate", "pending", "queued"]
    similar: NotRequired[list[Similar]]


class Remembered(TypedDict):
    memories: list[Stored]
    change: str | None


class Forgotten(TypedDict):
    forgotten: list[str]
    not_found: list[str]
    change: str | None


@family.tool(WRITES, text=as_compact_json)
def remember(
    context: Context, memories: Batch[MemoryInput], relations: Batch[NewRelation] | None = None
) -> Remembered:
    """Store facts that will matter in a later session: decisions, preferences, causes, how things work.
    Leave out secrets, passing state and what the code already says. Recall first. If a fact has changed, pass
    the old one's id as `replaces`. Missing entities are created.
    """
    new = [NewMemory(**memory.model_dump(exclude_unset=True)) for memory in memories]
    call = writes.remember.prepare(memories=new, relations=relations)
    result = context.write(call)
    if result is None:
        queued: list[Stored] = [
            {
                "id": memory_id(call.uid, position),
                "entity": memory.entity or DEFAULT_ENTITY,
                "status": "queued",
            }
            for position, memory in enumerate(new)
        ]
        return {"memories": queued, "change": context.change}
    context.warn(*result.relations.warnings)
    stored: list[Stored] = [
        {
            "id": each.observation.uid,
            "entity": each.observation.entity_name,
            "status": "duplicate"
            if each.duplicate
            else "pending"
            if context.status == "pending"
            else "stored",
        }
        for each in result.memories
    ]
    return {"memories": stored, "change": context.change}


@family.tool(DELETES, text=as_compact_json)
def forget(
    context: Context,
    ids: Annotated[Batch[Id], about("From recall.")],
    reason: Annotated[Reason | None, about("Why, for the history.")] = None,
) -> Forgotten:
    """Delete memories that are no longer wanted. A curator can undo it. To correct one, use remember."""
    result = context.write(writes.forget.prepare(ids=ids), reason=reason)
    if result is None:
        return {"forgotten": ids, "not_found": [], "change": context.change}
    return {"forgotten": result.deleted, "not_found": result.not_found, "change": context.change}
