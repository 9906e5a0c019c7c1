"""Refuses, before any work is done, a request that is too large or that would only wait in a queue."""

from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graph.errors import GraphError, OutOfRange, StoreUnavailable
from graph.limits import CALL_BYTES

MOST_UNANSWERED_REQUESTS = 256
RETRY_AFTER = {"Retry-After": "1"}


class _BodyTooLarge(BaseException):
    """Not an Exception, so that the app that is reading the body does not turn it into a 500."""


def with_admission(app: ASGIApp) -> ASGIApp:
    # A request stops counting when its response begins, so open subscriptions take no room.
    unanswered: set[object] = set()

    async def admitting(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        if int(Headers(scope=scope).get("content-length", 0)) > CALL_BYTES:
            return await _too_large()(scope, receive, send)
        if len(unanswered) >= MOST_UNANSWERED_REQUESTS:
            return await _too_busy()(scope, receive, send)
        request = object()

        async def release_and_send(message: Message) -> None:
            unanswered.discard(request)
            await send(message)

        unanswered.add(request)
        try:
            await app(scope, _limited(receive), release_and_send)
        except* _BodyTooLarge:
            await _too_large()(scope, receive, send)
        finally:
            unanswered.discard(request)

    return admitting


def _limited(receive: Receive) -> Receive:
    """A body that comes in chunks declares no length."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > CALL_BYTES:
            raise _BodyTooLarge
        return message

    return counting


def _too_large() -> JSONResponse:
    error = OutOfRange("The request is larger than the limit of 16 MiB. Send it in parts.")
    return JSONResponse(_body(error), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def _too_busy() -> JSONResponse:
    error = StoreUnavailable("The server is too busy. Try again in a moment.")
    return JSONResponse(_body(error), error.status, RETRY_AFTER)


def _body(error: GraphError) -> dict[str, object]:
    return {"error": {"name": error.name, "number": error.number, "message": error.message, "data": {}}}
