"""What every route shares: a credential, a space, and an `Actor` made from the two."""

from typing import IO, Any

from rest_framework import parsers
from rest_framework.exceptions import ParseError
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request

from api.authentication import actor_of
from api.errors import invalid_fields
from graph.access import Actor
from graph.limits import storable


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], *args: Any, **kwargs: Any) -> Any:
        try:
            return super().parse(stream, *args, **kwargs)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None


class ApiView(GenericAPIView[Any]):
    """Acts in the space that the path names, or else in the credential's own."""

    parser_classes = (JSONParser,)
    actor: Actor

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if "Transfer-Encoding" in request.headers:
            # DRF takes a body of no declared length for an empty one, and would miss a `preview` in it.
            request.META["CONTENT_LENGTH"] = str(len(request.body))
        super().initial(request, *args, **kwargs)
        self.actor = actor_of(request, kwargs.get("slug"))
        in_query = [(name, value) for name, values in request.query_params.lists() for value in values]
        for name, value in [*kwargs.items(), *in_query]:
            try:
                storable(str(value))
            except ValueError as error:
                raise invalid_fields({name: [error]}) from None
