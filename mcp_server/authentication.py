"""Where a request to /mcp becomes an `Actor`."""

from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from graph.access import Actor
from graph.errors import GraphError
from mcp_server.errors import describe


class Unauthenticated(GraphError):
    name, number, status = "UNAUTHENTICATED", 1008, HTTPStatus.UNAUTHORIZED


def authenticate(request: Request) -> Actor:
    """The request's credential, in the space that `?space=` names. Runs in a thread, once a request."""
    raise Unauthenticated("Send a token as `Authorization: Bearer`.")


def refusal(request: Request, error: GraphError) -> Response:
    """The answer to a request that was turned away before MCP saw it."""
    headers = {"WWW-Authenticate": "Bearer"} if error.status == HTTPStatus.UNAUTHORIZED else {}
    return JSONResponse({"error": describe(error)}, error.status, headers)
