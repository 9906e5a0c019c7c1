"""One call of a tool: its turn among its caller's calls, its result, and its line in the log."""

import asyncio
import logging
import time
from typing import get_args

import mcp_types as types

from graph.errors import FilesWanted
from graph.lib.checkout import META_KEY
from mcp_server.profiles import PROFILES, TOOLS
from mcp_server.tools.context import Context
from mcp_server.tools.errors import UnknownTool, failure
from mcp_server.tools.threads import in_thread, in_writer_thread

LOGGER_NAME = "memory-mcp"  # as triepod's server calls its own
LEVELS: tuple[types.LoggingLevel, ...] = get_args(types.LoggingLevel)
logger = logging.getLogger(__name__)


class ToolCall:
    def __init__(self, context: Context, params: types.CallToolRequestParams) -> None:
        self._context, self._params = context, params
        context.reported_checkout = (params.meta or {}).get(META_KEY)
        self._tool = PROFILES[context.profile.name].tools.get(params.name) or TOOLS.get(params.name)
        self.name = self._tool.name if self._tool else "unknown"
        self.writes = self._tool is not None and not self._tool.annotations.read_only_hint

    def run(self) -> types.CallToolResult:
        """Blocks, and waits for no other call."""
        if self._tool is None:
            return failure(UnknownTool(self._params.name, list(TOOLS)))
        return self._tool.call(self._context, self._params.arguments or {})

    async def run_in_turn(self) -> types.CallToolResult:
        """Every call waits for the caller's earlier writes. Only a write makes later calls wait."""
        caller = self._context.caller
        async with caller.turn:
            if write := caller.running_write:
                await asyncio.shield(asyncio.wrap_future(write))
            if self.writes:
                with caller.writing():
                    return await in_writer_thread(self.run)
        return await in_thread(self.run)

    def log(
        self, result: types.CallToolResult, least: types.LoggingLevel | None
    ) -> types.LoggingMessageNotification | None:
        """One line a call, which holds no text of the memory. Returns it if the client wants it too."""
        context = self._context
        context.caller.last_backend = context.backend
        level: types.LoggingLevel
        if result.meta:
            outcome = result.meta["error"]["name"]
            level = "debug" if outcome == FilesWanted.name else "error"
        elif context.backend == "file":
            level, outcome = "warning", "answered from the spool"
        elif context.change:
            level, outcome = "info", f"change {context.change} is {context.status}"
        else:
            level, outcome = "debug", "done"
        line = f"{self.name}: {outcome} ({(time.perf_counter() - context.started) * 1000:.0f} ms)"
        logger.info("%s", line)
        if not least or LEVELS.index(level) < LEVELS.index(least):
            return None
        entry = types.LoggingMessageNotificationParams(level=level, logger=LOGGER_NAME, data=line)
        return types.LoggingMessageNotification(params=entry)
