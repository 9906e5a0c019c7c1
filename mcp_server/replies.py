"""One tool call, from its name and arguments to the result that goes on the wire."""

import logging
from typing import Any

import mcp_types as types
from pydantic_core import to_jsonable_python

from graph.errors import GraphError, translating_errors
from mcp_server.context import OUT_OF_REACH, Context
from mcp_server.errors import Unexpected, failure
from mcp_server.profiles import find_tool

logger = logging.getLogger(__name__)


def answer(context: Context, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    try:
        with translating_errors():
            tool = find_tool(name, context.profile)
            result = to_jsonable_python(tool.run(context, arguments))
    except GraphError as error:
        return failure(error)
    except Exception:
        logger.exception("The tool %s failed", name)
        return failure(Unexpected())
    if OUT_OF_REACH in context.warnings:  # It leads the text too, since what follows looks like the whole.
        result = {"warning": OUT_OF_REACH, **result}
    texts = [tool.text(result)]
    if context.status != "applied":
        result |= {"status": context.status, "change": context.change}
    if context.warnings:
        result["warnings"] = context.warnings
        texts.append("\n".join(context.warnings))
    return types.CallToolResult(
        content=[types.TextContent(text=text) for text in texts], structured_content=result
    )
