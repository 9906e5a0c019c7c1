"""The stdio transport.

The SDK's own leaves some broken requests unanswered, reads lines of any length, alters bytes that are not
UTF-8, drops calls in flight when the input ends, and crosses threads three times a call.
"""

import asyncio
import codecs
import gc
import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import BinaryIO

import anyio
import mcp_types as types
from anyio.abc import ObjectSendStream
from mcp.server.runner import modern_error_data
from mcp.shared.message import SessionMessage

from graph.lib import gc_pressure
from graph.limits import CALL_BYTES
from mcp_server.protocol.calls import ToolCall
from mcp_server.protocol.server import build_server
from mcp_server.tools.context import Caller, Context
from mcp_server.tools.threads import with_connection
from mcp_server.transports.exchange import PlainCall, notice, plain_call
from mcp_server.transports.messages import EDGE_BYTES, Refusal, encode, parse, refuse

TOO_LARGE = f"The request is larger than the limit of {CALL_BYTES // 2**20} MiB. Send it in parts."


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take stdin and stdout for the protocol. From now on a stray print or a child process gets stderr."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return source, sink


async def serve_stdio(caller: Caller, source: BinaryIO, sink: BinaryIO) -> None:
    """Serve one client until its input has ended and each of its calls is answered."""
    server, wire = build_server(lambda _request: caller), Wire(caller, sink)

    def read() -> None:
        try:
            for message in read_messages(source):
                wire.receive(message)
        finally:
            wire.end_input()

    threading.Thread(target=read, name="mcp-stdin", daemon=True).start()
    await server.run(wire.incoming, wire, server.create_initialization_options())


def read_messages(source: BinaryIO) -> Iterator[types.JSONRPCMessage]:
    """Blocks, so it runs on a thread of its own."""
    while line := source.readline(CALL_BYTES + 1):
        if gc_pressure.collection_due(len(line)):
            gc.collect()
        if len(line) > CALL_BYTES and not line.endswith(b"\n"):
            yield refuse(line[:EDGE_BYTES] + _skip_to_end(source, line), types.INVALID_REQUEST, TOO_LARGE)
        elif not line.isspace():
            yield parse(line.removeprefix(codecs.BOM_UTF8))


def _skip_to_end(source: BinaryIO, start: bytes) -> bytes:
    """Read the rest of a line without keeping it, and return its last bytes."""
    tail = start[-EDGE_BYTES:]
    while not tail.endswith(b"\n") and (more := source.readline(2**20)):
        tail = (tail + more)[-EDGE_BYTES:]
    return tail


class Wire(ObjectSendStream[SessionMessage]):
    """The server's two streams. It reads `incoming`, which stays open while a call awaits its answer.

    Most tool calls come alone. Those go from the reading thread to one that answers them, past the server.
    """

    def __init__(self, caller: Caller, sink: BinaryIO) -> None:
        self._caller, self._sink = caller, sink
        self._loop = asyncio.get_running_loop()
        self._inbox, self.incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._lone_calls = ThreadPoolExecutor(1, thread_name_prefix="mcp-call")
        self._lone: PlainCall | None = None  # while it runs
        self._cancelled: PlainCall | None = None
        self._sending = threading.Lock()
        self._unanswered: set[str] = set()  # by the server
        self._input_ended = False

    def receive(self, message: types.JSONRPCMessage) -> None:
        """On the reading thread."""
        # A cancelled call awaits no answer, but may still run.
        is_alone = not (self._unanswered or self._lone or self._caller.running_write)
        if is_alone and (client := self._caller.greeted_as) is not None and (asked := plain_call(message)):
            self._begin_alone(asked, ToolCall(Context(self._caller, client), asked.params))
            return
        match message:
            case Refusal():
                self._write(encode(message))
                return
            case types.JSONRPCRequest() if message.method != "subscriptions/listen":
                self._unanswered.add(str(message.id))
            case types.JSONRPCNotification(
                method="notifications/cancelled", params={"requestId": request_id}
            ):
                self._unanswered.discard(str(request_id))
                if (lone := self._lone) and str(lone.id) == str(request_id):
                    self._cancelled = lone
        self._on_loop(partial(self._hand_to_server, message))

    def end_input(self) -> None:
        self._input_ended = True
        self._close_when_done()

    async def send(self, item: SessionMessage) -> None:
        if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
            self._unanswered.discard(str(item.message.id))
        self._write(encode(item.message))

    async def aclose(self) -> None:
        self._inbox.close()

    def _hand_to_server(self, message: types.JSONRPCMessage) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            self._inbox.send_nowait(SessionMessage(message))

    def _begin_alone(self, asked: PlainCall, call: ToolCall) -> None:
        self._lone, turn = asked, ExitStack()
        if call.writes:
            turn.enter_context(self._caller.writing())
        self._lone_calls.submit(self._answer_alone, asked, call, turn)

    def _answer_alone(self, asked: PlainCall, call: ToolCall, turn: ExitStack) -> None:
        try:
            with turn:
                result = with_connection(call.run)
            logged = call.log(result, self._caller.log_level)
            lines = [*([notice(logged)] if logged else []), asked.reply(result)]
        except Exception as error:  # noqa: BLE001  (the SDK logs it, and the client must get an answer)
            lines = [encode(types.JSONRPCError(jsonrpc="2.0", id=asked.id, error=modern_error_data(error)))]
        self._lone = None  # before the reply, which the next call may follow at once
        self._write(*(() if self._cancelled is asked else lines))

    def _write(self, *lines: bytes) -> None:
        try:
            with self._sending:
                self._sink.writelines(line + b"\n" for line in lines)
                self._sink.flush()
        except OSError:  # The client is gone.
            self._on_loop(self._inbox.close)
        self._close_when_done()

    def _close_when_done(self) -> None:
        if self._input_ended and not (self._unanswered or self._lone):
            self._on_loop(self._inbox.close)

    def _on_loop(self, step: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop is gone if the server stopped first.
            self._loop.call_soon_threadsafe(step)
