"""The second half of docs/tools.md is generated from what the server lists."""

import json
import os

from mcp_server.profiles import FAMILIES, PROFILES
from tests.mcp_server.listing import profile_with, walk
from tests.processes import ROOT

PAGE = ROOT / "docs" / "tools.md"
MARKER = "<!-- Generated from here on: UPDATE_GENERATED=1 pytest tests/mcp_server/test_reference.py -->\n"


def test_the_reference_shows_what_the_server_lists(connect, owner):
    listed = {name: connect(owner, name).tools() for name in PROFILES}
    sections = [
        "## Tools by profile",
        table(
            ["Profile", "Tools"],
            [
                [f"`{name}`", ", ".join(f"`{tool}`" for tool in tools)]
                for name, tools in listed.items()
                if name != "all"
            ],
        ),
    ]
    for family in FAMILIES:
        sections.append(f"## Tools: {family.title}")
        for tool in family.tools:
            sections += describe(listed[profile_with(tool)][tool.name])
    page = PAGE.read_text().partition(MARKER)[0] + MARKER + "\n" + "\n\n".join(sections) + "\n"
    if os.environ.get("UPDATE_GENERATED"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page, "The page is stale. Run this again with UPDATE_GENERATED=1."


def describe(tool):
    hints = tool.annotations
    effect = "Reads" if hints.read_only_hint else "Deletes" if hints.destructive_hint else "Writes"
    nodes = dict(walk(tool.input_schema))
    required = {
        f"{path}.{name}".lstrip(".") for path, node in nodes.items() for name in node.get("required", ())
    }
    rows = [
        [
            f"`{path}`",
            type_of(node),
            "required" if path in required else default_of(node),
            node.get("description", ""),
        ]
        for path, node in nodes.items()
        if path and not path.endswith("[]")
    ]
    arguments = [table(["Argument", "Type", "Default", "Meaning"], rows)] if rows else []
    return [
        f"### {tool.name}",
        tool.description,
        *arguments,
        f"{effect}. Returns `{shape(tool.output_schema)}`.",
    ]


def table(head, rows):
    lines = [
        " | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, ["---"] * len(head), *rows)
    ]
    return "\n".join(f"| {line} |" for line in lines)


def type_of(node):
    if "items" in node:
        return f"list of {node['items']['type']}s"
    if "enum" in node:
        return ", ".join(f"`{value}`" for value in node["enum"])
    bounds = "".join(
        f" {word} {node[key]:,}" for word, key in (("from", "minimum"), ("to", "maximum")) if key in node
    )
    return node["type"] + bounds


def default_of(node):
    return f"`{json.dumps(node['default'])}`" if node.get("default", "") not in ("", []) else ""


def shape(node):
    """Such as {name, tags?: []}: the keys, with ? after those that may be absent."""
    if "items" in node:
        return f"[{shape(node['items'])}]"
    if not node.get("properties"):
        return ""
    keys = [
        name
        + ("" if name in node.get("required", ()) else "?")
        + (f": {inner}" if (inner := shape(field)) else "")
        for name, field in node["properties"].items()
    ]
    return "{" + ", ".join(keys) + "}"
