"""The stdio transport.

The SDK's own leaves some broken requests unanswered, reads lines of any length, alters bytes that are not
UTF-8, drops calls in flight when the input ends, and crosses threads three times a call.
"""

import asyncio
import codecs
import json
import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import anyio
import mcp_types as types
import pydantic_core
from anyio.abc import ObjectSendStream
from mcp.server import Server
from mcp.shared.message import SessionMessage

from graph.limits import CALL_BYTES

TOO_LARGE = f"A request may hold at most {CALL_BYTES // 2**20} MiB. Send it in several smaller calls."
EDGE_BYTES = 4096

# A request's id comes before or after its params, with only plain members between it and the brace.
_ID = rb'\s*"id"\s*:\s*(-?[1-9]\d{0,99}|0|"[ !#-\[\]-~]*")\s*'
_MEMBER = rb'\s*"\w+"\s*:\s*"[^"\\]*"\s*'
LEADING_ID = re.compile(rb"\s*\{(?:%b,)*%b[,}]" % (_MEMBER, _ID))
TRAILING_ID = re.compile(rb",%b(?:,%b)*\}\s*$" % (_ID, _MEMBER))


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take stdin and stdout for the protocol. From now on a stray print or a child process gets stderr."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return source, sink


async def serve_stdio(server: Server[Any], source: BinaryIO, sink: BinaryIO) -> None:
    """Serve one client until its input has ended and each of its calls is answered."""
    wire = Wire(sink)
    loop = asyncio.get_running_loop()

    def read() -> None:
        try:
            for message in read_messages(source):
                loop.call_soon_threadsafe(wire.receive, message)
        finally:
            with suppress(RuntimeError):  # The loop is gone if the server stopped first.
                loop.call_soon_threadsafe(wire.end_input)

    threading.Thread(target=read, name="mcp-stdin", daemon=True).start()
    await server.run(wire.incoming, wire, server.create_initialization_options())


class Refusal(types.JSONRPCError):
    """Our answer to a line that is not a message."""


def read_messages(source: BinaryIO) -> Iterator[types.JSONRPCMessage]:
    while line := source.readline(CALL_BYTES + 1):
        if len(line) > CALL_BYTES and not line.endswith(b"\n"):
            yield _refuse(types.INVALID_REQUEST, TOO_LARGE, line[:EDGE_BYTES] + _skip_to_end(source, line))
        elif not line.isspace():
            yield _parse(line.removeprefix(codecs.BOM_UTF8))


def _skip_to_end(source: BinaryIO, start: bytes) -> bytes:
    """Read the rest of a line without keeping it, and return its last bytes."""
    tail = start[-EDGE_BYTES:]
    while not tail.endswith(b"\n") and (more := source.readline(2**20)):
        tail = (tail + more)[-EDGE_BYTES:]
    return tail


def _parse(line: bytes) -> types.JSONRPCMessage:
    try:
        decoded = pydantic_core.from_json(line, allow_inf_nan=False)
    except ValueError as error:
        return _refuse(types.PARSE_ERROR, f"The request is not valid JSON in UTF-8: {error}", line)
    try:
        # Left to the union, a request with a bad id would pass as a notification, which gets no answer.
        match decoded:
            case {"id": _, "method": str(method)} if not method.startswith("notifications/"):
                return types.JSONRPCRequest.model_validate(decoded)
        return types.jsonrpc_message_adapter.validate_python(decoded, by_name=False)
    except ValueError:
        expected = "one object with jsonrpc '2.0', a method, a string or integer id, and an object as params"
        return _refuse(types.INVALID_REQUEST, f"A request must be {expected}.", line)


def _refuse(code: int, message: str, line: bytes) -> Refusal:
    """Answer under the request's id where it can be made out: a client waits for that id."""
    found = LEADING_ID.match(line[:EDGE_BYTES]) or TRAILING_ID.search(line[-EDGE_BYTES:])
    request_id = json.loads(found[1]) if found else None
    return Refusal(jsonrpc="2.0", id=request_id, error=types.ErrorData(code=code, message=message))


class Wire(ObjectSendStream[SessionMessage]):
    """The server's two streams. It reads `incoming`, which stays open while a call awaits its answer."""

    def __init__(self, sink: BinaryIO) -> None:
        self._sink = sink
        self._inbox, self.incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._unanswered: set[str] = set()
        self._input_ended = False

    def receive(self, message: types.JSONRPCMessage) -> None:
        match message:
            case Refusal():
                self._write(message)
                return
            case types.JSONRPCRequest() if message.method != "subscriptions/listen":
                self._unanswered.add(str(message.id))
            case types.JSONRPCNotification(
                method="notifications/cancelled", params={"requestId": request_id}
            ):
                self._unanswered.discard(str(request_id))
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            self._inbox.send_nowait(SessionMessage(message))

    def end_input(self) -> None:
        self._input_ended = True
        self._close_when_done()

    async def send(self, item: SessionMessage) -> None:
        self._write(item.message)
        if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
            self._unanswered.discard(str(item.message.id))
            self._close_when_done()

    async def aclose(self) -> None:
        self._inbox.close()

    def _write(self, message: types.JSONRPCMessage) -> None:
        try:
            self._sink.write(message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
            self._sink.flush()
        except BrokenPipeError:
            self._inbox.close()

    def _close_when_done(self) -> None:
        if self._input_ended and not self._unanswered:
            self._inbox.close()
