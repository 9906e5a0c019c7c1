import time
from typing import Any

from django.conf import settings
from mcp.server import ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from prometheus_client import Histogram

from mcp_server.profiles import TOOLS

TOOL_SECONDS = Histogram(
    "commonplace_tool_seconds",
    "Time to answer an MCP tool call.",
    ["tool", "outcome"],
    buckets=settings.LATENCY_BUCKETS,
)


async def time_tools(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    started = time.perf_counter()
    result = await call_next(ctx)
    if ctx.method == "tools/call" and ctx.params and isinstance(result, dict):
        tool = ctx.params["name"] if ctx.params["name"] in TOOLS else "unknown"
        time_tool(tool, started, failed=bool(result.get("isError")))
    return result


def time_tool(tool: str, started: float, *, failed: bool) -> None:
    TOOL_SECONDS.labels(tool, "error" if failed else "ok").observe(time.perf_counter() - started)
