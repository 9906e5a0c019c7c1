"""Streamable HTTP at /mcp. It is stateless, so any replica can answer any request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import cast

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from mcp.server.streamable_http import check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.authentication import RUN_HEADER, repo_in
from api.idempotency import KEY_HEADER, with_request_id
from graph.access import Actor, check_slug
from graph.errors import GraphError, translating_errors
from graph.limits import CALL_BYTES
from mcp_server.profiles import find_profile
from mcp_server.protocol.calls import ToolCall
from mcp_server.protocol.server import build_server
from mcp_server.tools.context import Caller, Context, LocalOwner, wait_for_database
from mcp_server.tools.threads import in_thread
from mcp_server.transports import authentication, messages
from mcp_server.transports.exchange import plain_call
from mcp_server.transports.metrics import time_tool, time_tools

JSON = "application/json"
PATHS = ("/mcp", "/mcp/")
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]


def with_mcp(app: ASGIApp, *, profile: str = "default", owner: LocalOwner | None = None) -> ASGIApp:
    """Serve /mcp, and pass the rest on. With `owner`, a loopback request that has no token acts as them."""
    endpoint = Endpoint(profile, owner)
    lifespan = Router(lifespan=lambda _app: endpoint.running())

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        chosen = lifespan if scope["type"] == "lifespan" else endpoint if scope["path"] in PATHS else app
        await chosen(scope, receive, send)

    return application


class Endpoint:
    def __init__(self, profile: str, owner: LocalOwner | None) -> None:
        self._profile = profile
        self._owner = owner

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        server = build_server(lambda request: cast("Request", request.request).state.caller)
        server.middleware.append(time_tools)
        manager = partial(
            StreamableHTTPSessionManager, server, stateless=True, max_request_body_size=CALL_BYTES
        )
        # Newer revisions answer in plain JSON too, and turn to a stream only when they have a notice to send.
        self._plain, self._streaming = manager(json_response=True), manager(json_response=False)
        async with self._plain.run(), self._streaming.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with suppress(ClientDisconnect):
            if response := await self._admit(request) or await self._answer(request):
                await response(scope, receive, send)
            else:
                await self._manager_for(request).handle_request(
                    scope, _replaying(await request.body(), receive), send
                )

    async def _answer(self, request: Request) -> Response | None:
        """None leaves the request to the SDK."""
        return _check_body(await request.body()) or await _answer_tool_call(request)

    def _manager_for(self, request: Request) -> StreamableHTTPSessionManager:
        modern = request.headers.get("mcp-protocol-version") in MODERN_PROTOCOL_VERSIONS
        streams = modern and "text/event-stream" in request.headers.get("accept", "")
        return self._streaming if streams else self._plain

    async def _admit(self, request: Request) -> Response | None:
        owner = self._owner if "authorization" not in request.headers and _is_local(request) else None
        hosts, origins = (
            (LOOPBACK_HOSTS, []) if owner else (settings.ALLOWED_HOSTS, settings.MEMORY_MCP_ORIGINS)
        )
        if refusal := _check_hosts(request, hosts, origins):
            return refusal
        try:
            identity = (
                _as_owner(request, owner) if owner else await in_thread(partial(_authenticate, request))
            )
            if (key := request.headers.get(KEY_HEADER)) and isinstance(identity, Actor):
                identity = with_request_id(identity, key, await request.body())
            request.state.caller = Caller(
                identity, find_profile(request.query_params.get("profile") or self._profile)
            )
        except GraphError as error:
            return authentication.refusal(request, error)
        return None


def _check_body(body: bytes) -> Response | None:
    if refusal := messages.refuse_too_many_values(body):
        return Response(messages.encode(refusal), HTTPStatus.BAD_REQUEST, media_type=JSON)
    return None


async def _answer_tool_call(request: Request) -> Response | None:
    """A reply in plain JSON has no room for notices."""
    version = request.headers.get("mcp-protocol-version")
    accepts_json, _ = check_accept_headers(request)
    is_json = request.headers.get("content-type", "").partition(";")[0] == JSON
    if not (request.method == "POST" and version in HANDSHAKE_PROTOCOL_VERSIONS and accepts_json and is_json):
        return None
    if not (asked := plain_call(messages.parse(await request.body()))):
        return None
    context = Context(request.state.caller, client="")
    call = ToolCall(context, asked.params)
    result = await call.run_in_turn()
    call.log(result, least=None)
    time_tool(call.name, context.started, failed=result.is_error)
    return Response(asked.reply(result), media_type=JSON)


def _replaying(body: bytes, receive: Receive) -> Receive:
    """The SDK reads the body again, and then listens for the client's leaving."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _authenticate(request: Request) -> Actor:
    with translating_errors():
        wait_for_database()
        return authentication.authenticate(request)


def _is_local(request: Request) -> bool:
    """Uvicorn has put a proxy's client in the proxy's place."""
    return request.client is not None and request.client.host in ("127.0.0.1", "::1")


def _as_owner(request: Request, owner: LocalOwner) -> LocalOwner:
    space = request.query_params.get("space") or owner.space
    run = request.headers.get(RUN_HEADER) or owner.run
    check_slug(space)
    repo = repo_in(request.headers, request.query_params) or owner.repo
    is_same = (space, run, repo) == (owner.space, owner.run, owner.repo)
    return owner if is_same else LocalOwner(space, run, repo=repo)


def _check_hosts(request: Request, allowed: list[str], other_origins: list[str]) -> Response | None:
    """A web page must not reach the server through its visitor's browser, under any name."""

    def is_allowed(authority: str) -> bool:
        return validate_host(split_domain_port(authority)[0], allowed)

    if not is_allowed(request.headers.get("host", "")):
        return PlainTextResponse("This Host is not in MEMORY_ALLOWED_HOSTS.", HTTPStatus.MISDIRECTED_REQUEST)
    origin = request.headers.get("origin")
    if origin not in (None, *other_origins) and not is_allowed(str(origin).partition("://")[2]):
        return PlainTextResponse("This Origin is not in MEMORY_MCP_ORIGINS.", HTTPStatus.FORBIDDEN)
    return None
