"""A profile chooses which tools are listed, and a few behaviours. Unlisted tools can still be called."""

from collections.abc import Sequence
from dataclasses import dataclass

from graph.budget import GRAPH_REPLY_TOKENS
from graph.errors import InvalidInput
from mcp_server.errors import UnknownTool
from mcp_server.families import core, official
from mcp_server.tool import Tool

FAMILIES = (core.family, official.family)
TOOLS = {tool.name: tool for family in FAMILIES for tool in family.tools}


@dataclass(frozen=True)
class Profile:
    name: str
    tools: Sequence[Tool]
    max_tokens: int | None = GRAPH_REPLY_TOKENS  # of a graph reply
    refuses_blank_query: bool = False
    extends_existing_entities: bool = False
    shows_versions: bool = False


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("default", [*core.family.tools, *official.family.tools]),
        Profile("core", core.family.tools),
        Profile("official", official.family.tools, max_tokens=None),
        Profile("all", list(TOOLS.values())),
    )
}


def find_profile(name: str) -> Profile:
    if name not in PROFILES:
        raise InvalidInput(f"There is no profile {name[:100]!r}. Choose one of: {', '.join(PROFILES)}.")
    return PROFILES[name]


def find_tool(name: str) -> Tool:
    if name not in TOOLS:
        raise UnknownTool(name, list(TOOLS))
    return TOOLS[name]
