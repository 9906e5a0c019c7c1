from typing import Any

from django.db.models import QuerySet, Value
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from api.pagination import KeysetPagination, PageQuery
from api.schema import AS_PREVIEWED, IF_MATCH
from api.v1.bodies import NewObservations, ObservationCreation, ObservationEdits, ObservationPatch, Purging
from api.v1.filters import ObservationFilters
from api.v1.purging import PurgeReceipt, purge
from api.v1.records import RecordViewSet, VersionPagination
from api.v1.replies import Observation, Receipt
from api.v1.standing import Standing, Telling
from api.v1.writing import perform
from api.validation import validate_body
from graph import writes
from graph.models import ObservationVersion
from graph.models.functions import OctetLength
from graph.queries.snapshot import Snapshot
from graph.reads import use
from graph.reads.history import versions_of
from graph.reads.standing import standing_of
from graph.reads.told import told_of


class ObservationsReceipt(Receipt):
    results = Observation(many=True, help_text="Those that were created or edited.")


class ObservationPagination(VersionPagination):
    def leading(self, queryset: QuerySet[Any], most: int) -> QuerySet[Any]:
        return use.leading(queryset, most)

    def fetch(self, queryset: QuerySet[Any], keys: list[int]) -> QuerySet[Any]:
        versions = use.with_recalls(ObservationVersion.objects.filter(pk__in=keys))
        return versions.order_by(*queryset.query.order_by)


@extend_schema(tags=["observations"])
class ObservationViewSet(RecordViewSet):
    model = ObservationVersion
    serializer_class = Observation
    filterset_class = ObservationFilters
    pagination_class = ObservationPagination
    edit_operation = writes.edit_observations
    delete_operation = writes.delete_observations_by_id
    query_models = {**RecordViewSet.query_models, "told": PageQuery}
    row_size: Any = OctetLength("text")

    def records_in(self, graph: Snapshot) -> QuerySet[Any]:
        return use.with_recalls(super().records_in(graph))

    @extend_schema(request=ObservationCreation, responses={201: Observation, 200: Observation, 202: Receipt})
    def create(self, request: Request, **_: Any) -> Response:
        """Store a fact, and create its entity if that is missing.

        If the entity already has this text, the answer is 200 with that observation.
        """
        body = validate_body(request, ObservationCreation)
        outcome = perform(writes.remember.prepare(memories=[body]), self.actor, body)
        stored = outcome.result.memories[0]
        return self.written(outcome, stored.observation.uid, created=not stored.duplicate)

    @extend_schema(
        request=ObservationPatch, parameters=[IF_MATCH], responses={200: Observation, 202: Receipt}
    )
    def partial_update(self, request: Request, id: str, **_: Any) -> Response:
        """Reword, tag, pin, verify or dispute it, or move it to another entity."""
        body = validate_body(request, ObservationPatch)
        return self.edit(id, body)

    @extend_schema(request=NewObservations, responses={200: ObservationsReceipt, 202: ObservationsReceipt})
    @action(["POST"], detail=False, url_path="bulk-create")
    def bulk_create(self, request: Request, **_: Any) -> Response:
        """Store many in one change, or none."""
        body = validate_body(request, NewObservations)
        outcome = perform(writes.remember.prepare(memories=body.items), self.actor, body)
        return self.all_written(outcome, ObservationsReceipt)

    @extend_schema(request=ObservationEdits, responses={200: ObservationsReceipt, 202: ObservationsReceipt})
    @action(["POST"], detail=False, url_path="bulk-edit")
    def bulk_edit(self, request: Request, **_: Any) -> Response:
        """Edit or move many in one change, or none."""
        body = validate_body(request, ObservationEdits)
        outcome = perform(writes.edit_observations.prepare(edits=body.items), self.actor, body)
        return self.all_written(outcome, ObservationsReceipt)

    @extend_schema(responses=Standing)
    @action(["GET"], detail=True)
    def standing(self, _request: Request, id: str, **_: Any) -> Response:
        """What it replaced, what replaced or may outdate it, and the files it cites, even after a delete."""
        return Response(Standing(standing_of(self.actor, self.latest(id))).data)

    @extend_schema(responses=Telling(many=True))
    @action(["GET"], detail=True, filter_backends=(), row_size=Value(0))
    def told(self, request: Request, id: str, **_: Any) -> Response:
        """Who got it in the last 30 days, latest first. All but curators see only their own agents."""
        page = KeysetPagination()
        tellings = page.paginate_queryset(told_of(self.actor, self.latest(id).uid), request, self)
        return page.get_paginated_response(Telling(tellings, many=True).data)

    def latest(self, uid: str) -> ObservationVersion:
        if version := versions_of(self.actor, ObservationVersion, uid).last():
            return version
        raise self.missing(uid)

    @extend_schema(request=Purging, parameters=[AS_PREVIEWED], responses=PurgeReceipt)
    @action(["POST"], detail=True)
    def purge(self, request: Request, id: str, **_: Any) -> Response:
        """Erase it for good, with its history."""
        body = validate_body(request, Purging)
        return purge(request, self.actor, body, id, observation=id)
