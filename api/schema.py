"""The OpenAPI description, worked out from each handler's declaration."""

from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from typing import Any, cast

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension, OpenApiSerializerExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from api.base import ApiViewSet
from api.endpoint import Declaration
from api.v1.replies import Failure, Receipt

IF_MATCH = OpenApiParameter(
    "If-Match",
    location=OpenApiParameter.HEADER,
    description="The ETag that you read. If someone has changed it since, the answer is 412.",
)


class AutoSchema(openapi.AutoSchema):
    """A handler with no `@endpoint` is described as drf-spectacular always does."""

    @property
    def declared(self) -> Declaration | None:
        handler = getattr(self.view, getattr(self.view, "action", None) or self.method.lower(), None)
        return getattr(handler, "declared", None)

    def get_tags(self) -> list[str]:
        return [getattr(self.view, "section", "spaces")]

    def get_operation_id(self) -> str:
        action, basename = getattr(self.view, "action", ""), getattr(self.view, "basename", "")
        return f"{basename}_{action}".replace("-", "_") if action else str(super().get_operation_id())

    def get_summary(self) -> str:
        return str(super().get_description()).partition("\n\n")[0]

    def get_description(self) -> str:  # type: ignore[override]
        return str(super().get_description()).partition("\n\n")[2]

    def get_override_parameters(self) -> list[Any]:
        if not self.declared:
            return []
        return [*_parameters(self.declared.query), *[IF_MATCH] * self.declared.conditional]

    def get_filter_backends(self) -> list[Any]:
        filtered = self._is_list_view() and getattr(self.view, "filterset_class", None)
        return [DjangoFilterBackend] if filtered else []

    def get_request_serializer(self) -> Any:
        return self.declared.body if self.declared else super().get_request_serializer()

    def get_response_serializers(self) -> Any:
        if not self.declared:
            return super().get_response_serializers()
        reply: Any = self.declared.reply or cast("ApiViewSet", self.view).get_serializer_class()
        responses = {
            status.value: OpenApiResponse(None if status == HTTPStatus.NO_CONTENT else reply, status.phrase)
            for status in self.declared.statuses
        }
        if self.declared.reviewed:
            held = reply if issubclass(reply, Receipt) else Receipt
            responses[HTTPStatus.ACCEPTED.value] = OpenApiResponse(held, "Held for review")
        return responses

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        failure = {"application/json": {"schema": self.resolve_serializer(Failure, direction).ref}}
        return {
            **super()._get_response_bodies(direction),
            "4XX": {"description": "Refused. Nothing was written", "content": failure},
            "5XX": {"description": "The server or its database failed", "content": failure},
        }

    def _get_request_for_media_type(self, serializer: Any, direction: Any = "request") -> Any:
        """A model says itself which fields are required, so a PATCH needs no `Patched…` copy of it."""
        if self.declared and self.declared.body:
            required = any(field.is_required() for field in self.declared.body.model_fields.values())
            return self.resolve_serializer(serializer, direction).ref, required
        return super()._get_request_for_media_type(serializer, direction)  # type: ignore[no-untyped-call]

    def _is_list_view(self, serializer: Any = None) -> bool:
        return self.declared.paged if self.declared else bool(super()._is_list_view(serializer))


class PlainSchema(GenerateJsonSchema):
    """Without titles, which repeat the names, or empty defaults: an edit keeps what it leaves out."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        default = schema.get("default")
        return super().default_schema(schema) if default else self.generate_inner(schema["schema"])


class InputSchema(OpenApiSerializerExtension):  # type: ignore[no-untyped-call]
    target_class = "graph.inputs.Input"
    match_subclasses = True
    priority = 1  # the built-in one describes a model as it is written out, not as it is read

    def get_name(self, auto_schema: Any, direction: Any) -> str:
        return str(self.target.__name__)

    def get_identity(self, auto_schema: Any, direction: Any) -> str:
        """The same whether it is a whole body or a part of one."""
        return self.get_name(auto_schema, direction)

    def map_serializer(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        schema: dict[str, Any] = self.target.model_json_schema(
            ref_template="#/components/schemas/{model}", schema_generator=PlainSchema
        )
        for name, part in schema.pop("$defs", {}).items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, part, name)  # type: ignore[no-untyped-call]
            auto_schema.registry.register_on_missing(component)
        return schema


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "api.authentication.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "From `commonplace token create`."}


@cache
def description() -> dict[str, Any]:
    """Made once: it takes most of a second, and anyone may ask for it."""
    return cast("dict[str, Any]", SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]


@require_safe
def serve_description(_request: HttpRequest) -> JsonResponse:
    return JsonResponse(description())


def only_v1(endpoints: list[tuple[str, str, str, Any]]) -> list[tuple[str, str, str, Any]]:
    return [each for each in endpoints if each[0].startswith("/api/v1/")]


def _parameters(model: type[BaseModel]) -> Iterator[OpenApiParameter]:
    schema = model.model_json_schema(schema_generator=PlainSchema)
    for name, field in schema["properties"].items():
        description = field.pop("description", "")
        field.update(field.pop("anyOf", [{}])[0])  # a parameter is left out, never null
        for part in (field, field.get("items", {})):
            if reference := part.pop("$ref", None):
                part.update(schema["$defs"][reference.rpartition("/")[2]])
        yield OpenApiParameter(
            name, field, required=name in schema.get("required", []), description=description
        )
