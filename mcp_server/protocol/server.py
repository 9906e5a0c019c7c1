"""The MCP server, the same on every transport. A transport only says who is calling."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import mcp_types as types
from django.conf import settings
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_server.profiles import PROFILES, Profile
from mcp_server.protocol import prompts
from mcp_server.protocol.calls import ToolCall
from mcp_server.protocol.notices import ChangeFeed, Request
from mcp_server.protocol.resources import Resources, can_subscribe
from mcp_server.tools.context import Caller, Context


def build_server(caller_of: Callable[[Request], Caller]) -> Server[ChangeFeed]:
    def context_of(request: Request) -> Context:
        hello = request.session.client_params
        return Context(caller_of(request), hello.client_info.name if hello else "")

    def profile_of(request: Request) -> Profile:
        return PROFILES[caller_of(request).profile.name]

    async def list_tools(request: Request, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.definition for tool in profile_of(request).tools.values()])

    async def call_tool(request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await _call_and_log(request, context_of(request), params)

    async def set_level(request: Request, params: types.SetLevelRequestParams) -> types.EmptyResult:
        caller_of(request).log_level = params.level
        return types.EmptyResult()

    async def complete_handshake(ctx: Request, call_next: CallNext) -> HandlerResult:
        """Add what differs by request: the profile's instructions, and what the transport can do."""
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            result["instructions"] = profile_of(ctx).instructions
            if ctx.method == "initialize" and ctx.params:
                caller_of(ctx).greeted_as = ctx.params["clientInfo"]["name"]
                result["capabilities"]["resources"]["subscribe"] = can_subscribe(ctx)
        return result

    server = Server(
        "commonplace",
        title="Commonplace",
        version=settings.COMMONPLACE_VERSION,
        lifespan=_background_tasks,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda _name: None,  # the SDK needs it only for arguments sent as HTTP headers
    )
    server.middleware[:] = [complete_handshake]  # in place of the SDK's tracing, which we do not use
    server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, set_level)
    Resources(context_of).add_to(server)
    prompts.add_to(server)
    return server


async def _call_and_log(
    request: Request, context: Context, params: types.CallToolRequestParams
) -> types.CallToolResult:
    call = ToolCall(context, params)
    result = await call.run_in_turn()
    least: Any = context.caller.log_level
    if request.protocol_version in MODERN_PROTOCOL_VERSIONS:  # These name the level in each request.
        least = (request.meta or {}).get(types.LOG_LEVEL_META_KEY)
    if notice := call.log(result, least):
        await request.session.send_notification(notice, request.request_id)
    return result


@asynccontextmanager
async def _background_tasks(_server: Server[ChangeFeed]) -> AsyncIterator[ChangeFeed]:
    async with anyio.create_task_group() as tasks:
        yield ChangeFeed(tasks)
        tasks.cancel_scope.cancel()
