"""Commonplace's own MCP tools, as routes."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import fields
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ApiViewSet
from api.v1.bodies import Action, NewObservation, NewRelation
from api.v1.replies import Link, Memory, Receipt, Reply, texts
from api.v1.writing import receipt
from api.validation import arguments_in, model_of, validate_body
from graph import search, writes
from graph.kinds import calls
from graph.limits import Batch, Id
from graph.reads.explore import explore
from graph.replies.briefing import briefing
from graph.replies.memories import (
    advice,
    explored,
    memory_receipts,
    recall_reply,
    serialize_memory,
    unfollowed,
)

RECALL_ARGUMENTS = (
    *("query", "limit", "max_tokens", "entity", "entity_type", "tags", "kinds", "source"),
    *("since", "until", "as_of", "spaces", "repos", "mode"),
)
OUTDATED_BY = "The id of a newer observation that probably replaces it."
CODE_CHANGED = "A file that it cites differed when an agent last looked."
Question: Any = model_of(search.recall, "Question", only=RECALL_ARGUMENTS)
BriefingQuery: Any = model_of(briefing, "BriefingQuery")
ExploreQuery: Any = model_of(explore, "ExploreQuery")


class Remembering(Action):
    memories: Batch[NewObservation]
    relations: Batch[NewRelation] | None = None


class Forgetting(Action):
    ids: Batch[Id]
    replaced_by: Id | None = None


class Confirming(Action):
    ids: Batch[Id]


class Replaced(Reply):
    id = fields.CharField()
    text = fields.CharField(help_text="Its beginning.")


class Similar(Replaced):
    entity = fields.CharField()


@extend_schema_serializer(component_name="Stored")
class MemoryReceipt(Reply):
    id = fields.CharField()
    entity = fields.CharField()
    status = fields.ChoiceField(["stored", "duplicate", "pending", "preview"])
    similar = Similar(many=True, default=list, help_text="Up to three facts that this one may replace.")
    inherited = texts(default=list, help_text="The fields that it took over from the one that it replaces.")
    space = fields.CharField(required=False, help_text="Only if the call replaced a memory of another space.")


class Remembered(Receipt):
    memories = MemoryReceipt(many=True, help_text="One for each that was sent, in order.")
    advice = fields.CharField(required=False, help_text="What to do about `similar`, if any has one.")


class Forgotten(Receipt):
    forgotten = texts()
    not_found = texts()
    inherited = texts(default=list, help_text="The fields that `replaced_by` took over from them.")


class Confirmed(Receipt):
    confirmed = texts()
    not_found = texts()


# From here to `Briefing`, the serializers only describe replies that graph.replies.memories builds.
class Found(Memory):
    """An observation that a search found in one of several spaces. Its text may be an excerpt."""

    space = fields.CharField()
    kind = fields.CharField(help_text="An `episode` is a turn of one of your own past conversations.")
    code_changed = fields.BooleanField(help_text=CODE_CHANGED)
    outdated_by = fields.CharField(allow_null=True, help_text=OUTDATED_BY)
    replaced = Replaced(many=True, help_text="What it replaced, if the query names that.")


class Hit(Found):
    score = fields.FloatField()
    excerpt = fields.BooleanField()
    explanation = fields.DictField(child=fields.FloatField(), help_text="Each signal's share of the score.")


@extend_schema_serializer(component_name="Recalled")
class RecallReply(Reply):
    memories = Hit(many=True)
    relations = Link(many=True)
    truncated = fields.BooleanField()
    weak = fields.BooleanField(help_text="None of them is a good match.")
    other_repos = texts(help_text="If it is weak, the other repositories that hold a good match.")
    notice = fields.CharField(help_text="Why it ran on words alone, if it did.")
    hint = fields.CharField(help_text="What is near, if the filters matched nothing.")


class BriefingItem(Found):
    why = fields.ChoiceField(["pinned", "topic", "recent", "used", "last_conversation"])


class Briefing(Reply):
    memories = BriefingItem(many=True)
    truncated = fields.BooleanField()


class Note(Memory):
    """An observation under its entity."""

    entity = None  # type: ignore[assignment]
    code_changed = fields.BooleanField(help_text=CODE_CHANGED)
    outdated_by = fields.CharField(allow_null=True, help_text=OUTDATED_BY)


class Reached(Reply):
    id = fields.CharField(source="entity.uid")
    name = fields.CharField(source="entity.name")
    entity_type = fields.CharField(source="entity.entity_type")
    placeholder = fields.BooleanField(source="entity.placeholder", help_text="Only relations name it so far.")
    distance = fields.IntegerField()
    observations = Note(many=True)
    observation_count = fields.IntegerField()


class Exploration(Reply):
    entities = Reached(many=True)
    relations = Link(many=True)
    paths = fields.ListField(child=texts())
    relation_count = fields.IntegerField()
    next_offset = fields.IntegerField(allow_null=True)
    truncated = fields.BooleanField()


@extend_schema(tags=["memory"])
class MemoryViewSet(ApiViewSet):
    query_models = {"recall": Question, "briefing": BriefingQuery, "explore": ExploreQuery}

    @extend_schema(request=Remembering, responses={200: Remembered, 202: Remembered})
    @action(["POST"], detail=False)
    def remember(self, request: Request, **_: Any) -> Response:
        """Store facts and relations in one change. Missing entities are created."""
        body = validate_body(request, Remembering)
        call = writes.remember.prepare(**arguments_in(body, besides=Action))
        outcome = calls.run(call, self.actor.because(body.reason), preview=body.preview)
        memories = memory_receipts(self.actor, outcome.result, outcome.status)
        warnings = [*outcome.result.relations.warnings, *filter(None, [unfollowed(body.memories)])]
        return receipt(outcome, Remembered, warnings, memories=memories, **advice(memories))

    @extend_schema(request=Forgetting, responses={200: Forgotten, 202: Forgotten})
    @action(["POST"], detail=False)
    def forget(self, request: Request, **_: Any) -> Response:
        """Delete observations by id, and say which were not there. `replaced_by` takes their place."""
        body = validate_body(request, Forgetting)
        call = writes.forget.prepare(**arguments_in(body, besides=Action))
        outcome = calls.run(call, self.actor.because(body.reason), preview=body.preview)
        done = outcome.result
        return receipt(
            outcome, Forgotten, forgotten=done.deleted, not_found=done.not_found, inherited=done.inherited
        )

    @extend_schema(request=Confirming, responses={200: Confirmed, 202: Confirmed})
    @action(["POST"], detail=False)
    def confirm(self, request: Request, **_: Any) -> Response:
        """Say that these observations were checked, and are still true."""
        body = validate_body(request, Confirming)
        call = writes.confirm.prepare(ids=body.ids)
        outcome = calls.run(call, self.actor.because(body.reason), preview=body.preview)
        return receipt(outcome, Confirmed, **asdict(outcome.result))

    @extend_schema(responses=RecallReply)
    @action(["GET"], detail=False)
    def recall(self, _request: Request, **_: Any) -> Response:
        """Find the observations that best answer a question, best first.

        `since` and `until` filter `observed_at`, and `as_of` reads the past. `spaces=*` searches all that
        this credential can read.
        """
        return self._recall(self.query)

    @extend_schema(request=Question, responses=RecallReply)
    @recall.mapping.post
    def recall_by_post(self, request: Request, **_: Any) -> Response:
        """The same, for a question that is too long or too private for a URL."""
        body = validate_body(request, Question)
        return self._recall(body)

    @extend_schema(responses=Briefing)
    @action(["GET"], detail=False)
    def briefing(self, _request: Request, **_: Any) -> Response:
        """What an agent should know as it starts: pinned, recent and much-used facts."""
        found = briefing(self.actor, **arguments_in(self.query))
        memories = [
            serialize_memory(each.observation, each.text, each.space) | {"why": each.why}
            for each in found.items
        ]
        return Response({"memories": memories, "truncated": found.truncated})

    @extend_schema(responses=Exploration)
    @action(["GET"], detail=False)
    def explore(self, _request: Request, **_: Any) -> Response:
        """An entity's neighbourhood, or the shortest paths from it to the entity `to`."""
        found = explore(self.actor, **arguments_in(self.query))
        return Response(Exploration(found if self.query.as_of else explored(self.actor, found)).data)

    def _recall(self, question: Question) -> Response:
        return Response(
            recall_reply(
                search.recall(self.actor, **arguments_in(question), look_elsewhere=True, episodes=True)
            )
        )
