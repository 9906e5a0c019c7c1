"""Declares a route's input and output once, for both validation and OpenAPI.

    @endpoint(RevertReceipt, reviewed=True)
    def revert(self, uid: str, body: Action) -> Response: ...

A handler takes the path's parameters by name, and a `body` and a `query` as the models that annotate them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from http import HTTPStatus
from typing import Any, get_origin, get_type_hints

from pydantic import BaseModel, create_model
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from api.base import ApiViewSet
from api.pagination import PageQuery
from graph.errors import InvalidInput
from graph.inputs import Input, arguments_model

Handler = Callable[..., Response]


@dataclass(frozen=True)
class Declaration:
    query: type[BaseModel]
    body: type[BaseModel] | None
    reply: type[BaseSerializer[Any]] | None  # None: the view's serializer
    statuses: tuple[HTTPStatus, ...]
    reviewed: bool  # it answers 202 when its write is held for review
    conditional: bool  # it heeds If-Match

    @property
    def paged(self) -> bool:
        return issubclass(self.query, PageQuery)


def endpoint(
    reply: type[BaseSerializer[Any]] | None = None,
    *,
    statuses: tuple[HTTPStatus, ...] = (HTTPStatus.OK,),
    reviewed: bool = False,
    conditional: bool = False,
) -> Callable[[Handler], Any]:
    def declare(handler: Handler) -> Any:
        types = get_type_hints(handler)
        declared = Declaration(
            types.get("query", Input), types.get("body"), reply, statuses, reviewed, conditional
        )

        @wraps(handler)
        def handle(view: ApiViewSet, request: Request, **path: object) -> Response:
            given = {**path, "query": _query(declared, view)}
            if declared.body:
                given["body"] = _body(declared.body, request)
            return handler(view, **{name: value for name, value in given.items() if name in types})

        handle.declared = declared  # type: ignore[attr-defined]
        return handle

    return declare


def model_of(
    function: Callable[..., object], name: str, base: type[Input] = Input, only: tuple[str, ...] = ()
) -> Any:
    """A query or body of a graph function's keyword arguments, so that their rules stand in one place."""
    fields: dict[str, Any] = {
        argument: (field.annotation, field)
        for argument, field in arguments_model(function).model_fields.items()
        if argument in only or not only
    }
    return create_model(name, __base__=base, **fields)


def arguments_in(given: Input, besides: type[Input] = Input) -> dict[str, Any]:
    """What the caller set, to pass on to the function."""
    return given.given(*type(given).model_fields.keys() - besides.model_fields.keys())


def _body(model: type[BaseModel], request: Request) -> BaseModel:
    if not isinstance(request.data, dict):
        raise InvalidInput("The body must be a JSON object.")
    return model.model_validate(dict(request.data))


def _query(declared: Declaration, view: ApiViewSet) -> BaseModel:
    """An unknown parameter is refused: a misspelt filter, or a `?preview=true`, must never be ignored."""
    filters = view.filterset_class.base_filters if view.filterset_class and declared.paged else {}
    values: dict[str, object] = {}
    for name, given in view.request.query_params.lists():
        field = declared.query.model_fields.get(name)
        repeatable = field is not None and _is_list(field.annotation)
        if len(given) > 1 and not repeatable:
            raise InvalidInput(f"{name}: is given more than once")
        if name not in filters:
            values[name] = given if repeatable else given[0]
    return declared.query.model_validate(values)


def _is_list(annotation: object) -> bool:
    """Also a list that is optional, or annotated with its limits."""
    return get_origin(annotation) is list or any(map(_is_list, getattr(annotation, "__args__", ())))
