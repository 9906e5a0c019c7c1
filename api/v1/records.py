"""What the routes of entities, observations and relations have in common."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.utils.functional import cached_property
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ApiViewSet
from api.pagination import KeysetPagination, PageQuery
from api.schema import IF_MATCH
from api.v1.bodies import AsOf, Deletions, Explained
from api.v1.filters import RecordFilters
from api.v1.replies import Receipt
from api.v1.writing import perform, receipt
from api.validation import validate_body
from graph.errors import InvalidInput, NotFound
from graph.inputs import Edit
from graph.models import Version
from graph.queries.snapshot import Snapshot
from graph.reads.history import versions_of
from graph.reads.records import in_full
from graph.writes.operation import Operation, Outcome

# An ETag in If-Match. Proxies that compress add `W/` to it, and shells drop its quotes.
VERSION_TAG = re.compile(r'\s*(?:W/)?"?([0-9]{1,9})"?\s*')


class RecordQuery(PageQuery, AsOf):
    pass


class VersionPagination(KeysetPagination):
    def fetch(self, queryset: QuerySet[Any], keys: list[int]) -> QuerySet[Any]:
        """Fetch by key alone. A version that was retired since the keys were read would fail the filters."""
        versions: QuerySet[Any] = queryset.model.objects.filter(pk__in=keys)
        return versions.order_by(*queryset.query.order_by)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["properties"]["hint"] = {
            "type": "string",
            "description": "What is near, if a filter matched nothing.",
        }
        return page


@extend_schema_view(list=extend_schema(summary="List, filter and order them."))
class RecordViewSet(ListModelMixin, ApiViewSet):
    model: ClassVar[type[Version]]
    filterset_class: type[RecordFilters]
    edit_operation: ClassVar[Operation[..., Any]]
    delete_operation: ClassVar[Operation[..., None]]
    pagination_class = VersionPagination
    query_models = {"list": RecordQuery, "retrieve": AsOf, "destroy": Explained, "history": PageQuery}

    @cached_property
    def graph(self) -> Snapshot:
        """The graph that this request reads: the present one, or the one at `?as_of=`."""
        return Snapshot.of(self.actor, getattr(self.query, "as_of", None))

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return self.model.objects.none()
        return self.records_in(self.graph)

    def paginate_queryset(self, queryset: Any) -> Any:
        page: Any = super().paginate_queryset(queryset)
        return in_full(page, self.graph.sequence)

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        response = super().list(request, *args, **kwargs)
        if not (response.data["results"] or self.query.cursor):
            filters = self.filterset_class(request.query_params, self.get_queryset(), request=request)
            if filters.is_valid() and (hint := filters.hint()):
                response.data["hint"] = hint
        return response

    def records_in(self, graph: Snapshot) -> QuerySet[Any]:
        return graph.versions(self.model)

    def find(self, graph: Snapshot, uid: str) -> QuerySet[Any]:
        return self.records_in(graph).filter(uid=uid)

    def retrieve(self, _request: Request, id: str, **_: Any) -> Response:
        """Read one, with its version as the ETag."""
        return self.record_response(self.graph, id)

    @extend_schema(parameters=[IF_MATCH], responses={204: None, 202: Receipt})
    def destroy(self, _request: Request, id: str, **_: Any) -> Response:
        """Delete one. It stays in the history, and a curator can revert this."""
        target = Edit(id=id, version=self.expected_version())
        outcome = perform(self.delete_operation.prepare(targets=[target]), self.actor, self.query)
        return receipt(outcome) if outcome.status == "pending" else Response(status=HTTPStatus.NO_CONTENT)

    @action(["GET"], detail=True, filter_backends=())
    def history(self, _request: Request, id: str, **_: Any) -> Response:
        """List its versions, newest first, even after it was deleted."""
        versions = versions_of(self.actor, self.model, id).order_by("-number")
        if not versions.exists():
            raise self.missing(id)
        page = self.paginate_queryset(versions)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(request=Deletions, responses={200: Receipt, 202: Receipt})
    @action(["POST"], detail=False, url_path="bulk-delete")
    def bulk_delete(self, request: Request, **_: Any) -> Response:
        """Delete many in one change, or none."""
        body = validate_body(request, Deletions)
        return receipt(perform(self.delete_operation.prepare(targets=body.items), self.actor, body))

    def edit(self, uid: str, patch: Any) -> Response:
        if patch.id not in ("", uid):
            raise InvalidInput("id: differs from the one in the path")
        edit = patch.model_copy(update={"id": uid, "version": self.expected_version(patch.version)})
        return self.written(perform(self.edit_operation.prepare(edits=[edit]), self.actor, patch), uid)

    def expected_version(self, otherwise: int | None = None) -> int | None:
        """The version that If-Match names. Of several it is the highest, since versions only rise."""
        header = self.request.headers.get("If-Match", "*")
        if header.strip() == "*":
            return otherwise
        tags = (VERSION_TAG.fullmatch(tag) for tag in header.split(","))
        return max((int(tag[1]) for tag in tags if tag), default=0)

    def record_response(self, graph: Snapshot, uid: str, status: int = HTTPStatus.OK) -> Response:
        found = in_full(self.find(graph, uid), graph.sequence)
        if not found:
            raise self.missing(uid)
        return Response(self.get_serializer(found[0]).data, status, headers={"ETag": f'"{found[0].number}"'})

    def written(self, outcome: Outcome[Any], uid: str, *, created: bool = False) -> Response:
        """Reply with the record as this write left it, whatever others have written since."""
        if outcome.status == "pending":
            return receipt(outcome)
        graph = Snapshot(self.actor.space, outcome.change.sequence if outcome.change else None)
        response = self.record_response(graph, uid, HTTPStatus.CREATED if created else HTTPStatus.OK)
        if created:
            response["Location"] = self.request.build_absolute_uri(f"{uid}/")
        return response

    def all_written(
        self, outcome: Outcome[Any], shape: type[Receipt], warnings: Sequence[str] = ()
    ) -> Response:
        """A receipt with the records that the write created or edited."""
        results: Sequence[Version] = []
        if outcome.change and outcome.status == "applied":
            graph = Snapshot(self.actor.space, outcome.change.sequence)
            made = self.records_in(graph).filter(made_by=graph.sequence).order_by("pk")
            results = in_full(made, graph.sequence)
        return receipt(outcome, shape, warnings, results=results)

    def missing(self, uid: str) -> NotFound:
        return NotFound(f"There is no {self.model.NOUN} with id {uid}.", id=uid)
