"""Likely duplicates and conflicts."""

from functools import partial
from typing import Any

from django.db.models import QuerySet
from rest_framework.decorators import action
from rest_framework.fields import CharField, FloatField, IntegerField
from rest_framework.response import Response

from api.base import ApiViewSet
from api.endpoint import endpoint, model_of
from api.pagination import KeysetPagination, PageQuery
from api.v1.bodies import Action, Previewable
from api.v1.replies import Memory, Named, Receipt, Reply
from api.v1.writing import decided
from graph import curation
from graph.models import Suggestion

Resolution: Any = model_of(curation.resolve_conflict, "Resolution", Action)


class Suggested(Reply):
    id = IntegerField(source="suggestion.pk")
    score = FloatField(source="suggestion.score")
    why = CharField(source="suggestion.why")


class Duplicate(Suggested):
    first = Named()
    second = Named()


class Conflict(Suggested):
    first = Memory()
    second = Memory()


class SuggestionPages(KeysetPagination):
    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["properties"]["scanning"] = {"type": "boolean", "description": "A worker is still looking."}
        return page


class SuggestionViewSet(ApiViewSet):
    section = "curation"
    lookup_value_converter = "int"
    pagination_class = SuggestionPages

    def scanned(self, suggestions: QuerySet[Suggestion], query: PageQuery) -> Response:
        caught_up = curation.scan(self.actor)
        response = self.page(suggestions, query, partial(curation.pairs, self.actor))
        response.data["scanning"] = not caught_up
        return response


class DuplicateViewSet(SuggestionViewSet):
    serializer_class = Duplicate

    @endpoint()
    def list(self, query: PageQuery) -> Response:
        """List pairs of entities that may be one, likeliest first. `entities/merge/` merges a pair."""
        return self.scanned(curation.duplicates(self.actor), query)

    @action(["POST"], detail=True)
    @endpoint(Receipt)
    def dismiss(self, id: int, body: Previewable) -> Response:
        """Say that they are two. The pair is never suggested again."""
        return decided(body, lambda: curation.dismiss(self.actor, id))


class ConflictViewSet(SuggestionViewSet):
    serializer_class = Conflict

    @endpoint()
    def list(self, query: PageQuery) -> Response:
        """List close facts of one entity that differ, likeliest first."""
        return self.scanned(curation.conflicts(self.actor), query)

    @action(["POST"], detail=True)
    @endpoint(Receipt, reviewed=True)
    def resolve(self, id: int, body: Resolution) -> Response:
        """Keep the first, the second or both, or mark both as disputed."""
        actor = self.actor.because(body.reason)
        return decided(body, lambda: curation.resolve_conflict(actor, id, keep=body.keep))
