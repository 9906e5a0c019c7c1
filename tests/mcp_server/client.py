"""A real MCP client with a blocking interface, for servers in this process or outside it."""

from contextlib import ExitStack, contextmanager

import anyio
import jsonschema_rs
import mcp_types as types
import pytest
from anyio.from_thread import start_blocking_portal
from django.db import connections
from mcp import Client

from mcp_server.profiles import PROFILES, TOOLS
from mcp_server.protocol.server import build_server
from mcp_server.tools import threads
from mcp_server.tools.context import Caller
from tests.processes import PATIENCE_SECONDS

CLIENT = types.Implementation(name="test-client", version="1")


@pytest.fixture
def connect(db, monkeypatch):
    """`connect(actor, "core")` gives a client of a server in this process, acting as that actor.

    Instead of an actor, it takes a `LocalOwner`, a URL or `commonplace.stdio(...)`. `mode="legacy"` chooses
    the protocol with a handshake.
    """
    _share_the_tests_transaction(monkeypatch)
    with ExitStack() as stack:
        yield lambda target, profile="default", **options: stack.enter_context(
            McpClient(_server_for(target, profile), **options)
        )


def _server_for(target, profile):
    if not hasattr(target, "space"):
        return target
    caller = Caller(target, PROFILES[profile])
    return build_server(lambda _request: caller)


def _share_the_tests_transaction(monkeypatch):
    """Tools run in other threads, whose own connections would not see the test's uncommitted rows."""
    shared, with_own_connection = connections["default"], threads.with_connection

    def with_connection(work):
        if not shared.in_atomic_block:
            return with_own_connection(work)
        connections["default"] = shared
        shared.inc_thread_sharing()
        try:
            return work()
        finally:
            shared.dec_thread_sharing()
            del connections["default"]

    monkeypatch.setattr(threads, "with_connection", with_connection)


class McpClient(ExitStack):
    def __init__(self, server, **options):
        super().__init__()
        self.notifications = []
        self.portal = self.enter_context(start_blocking_portal())
        options = {"client_info": CLIENT, "message_handler": self._receive, "cache": None, **options}
        client = Client(server, validate_tool_results=False, read_timeout_seconds=PATIENCE_SECONDS, **options)
        try:
            self.sdk = self.enter_context(self.portal.wrap_async_context_manager(client))
        except BaseException:
            self.close()
            raise

    def __getattr__(self, name):
        """Any other method of the SDK's client, such as `read_resource`."""
        return lambda *args, **kwargs: self.portal.call(lambda: getattr(self.sdk, name)(*args, **kwargs))

    def result(self, tool, /, **arguments):
        """The whole result. Unless it is an error, it fits the tool's output schema, listed or not."""
        result = self.call_tool(tool, arguments)
        if not result.is_error:
            schema = TOOLS[tool].definition.output_schema
            jsonschema_rs.Draft202012Validator(schema).validate(result.structured_content)
        return result

    def call(self, tool, /, **arguments):
        """The structured result of a call that must succeed."""
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def texts(self, tool, /, **arguments):
        return [block.text for block in self.result(tool, **arguments).content]

    def error(self, tool, /, **arguments):
        """{name, number, message, data} of a call that must fail."""
        result = self.result(tool, **arguments)
        assert result.is_error, result.structured_content
        return result.meta["error"]

    def tools(self):
        return {tool.name: tool for tool in self.list_tools().tools}

    @contextmanager
    def listening(self, uri):
        """Subscribe as newer revisions do. Yields a function for the next event, or None at the end."""

        async def next_event():
            with anyio.fail_after(PATIENCE_SECONDS):
                return await anext(events, None)

        with self.portal.wrap_async_context_manager(self.sdk.listen(resource_subscriptions=[uri])) as events:
            yield lambda: self.portal.call(next_event)

    async def _receive(self, message):
        self.notifications.append(message)
