"""Every published schema must load in every client, and keep the promises of earlier releases."""

import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from mcp_server.profiles import FAMILIES, PROFILES

RELEASED = Path(__file__).parent / "released_tools.json"
EVERY_TOOL = [tool for family in FAMILIES for tool in family.tools]
OFFICIAL_READS = {"read_graph", "search_nodes", "open_nodes"}


def walk(schema, path=""):
    yield path, schema
    for name, field in schema.get("properties", {}).items():
        yield from walk(field, f"{path}.{name}".lstrip("."))
    if "items" in schema:
        yield from walk(schema["items"], f"{path}[]")
    for choice in schema.get("anyOf", ()):
        yield from walk(choice, path)


@pytest.mark.parametrize("tool", EVERY_TOOL, ids=lambda tool: tool.name)
def test_schemas_stay_within_what_every_client_loads(tool):
    definition = tool.definition
    assert definition.description
    assert None not in definition.annotations.model_dump(exclude={"title"}).values()
    for schema in (definition.input_schema, definition.output_schema):
        Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"
        assert not {"anyOf", "oneOf", "allOf"} & schema.keys()
        for path, node in walk(schema):
            assert not {"$ref", "$defs", "$schema"} & node.keys(), path
            assert node.get("type") != "array" or "type" in node["items"], path
    assert all("type" in node for _, node in walk(definition.input_schema))
    assert all("additionalProperties" not in node for _, node in walk(definition.output_schema))


def test_the_default_profile_keeps_to_its_budget(connect, owner):
    listed = connect(owner).list_tools()
    assert len(listed.tools) == 14
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) <= 20_000


def test_an_unlisted_tool_can_still_be_called(connect, owner):
    client = connect(owner, "core")
    assert list(client.tools()) == ["remember", "recall", "forget", "explore", "briefing"]
    assert client.call("get_graph_summary")["entityCount"] == 0


def test_the_official_tools_have_the_official_hints(connect, owner):
    for name, tool in connect(owner, "official").tools().items():
        reads, deletes = name in OFFICIAL_READS, name.startswith("delete_")
        assert tool.annotations.model_dump(exclude_none=True) == {
            "read_only_hint": reads,
            "destructive_hint": deletes,
            "idempotent_hint": reads or deletes,
            "open_world_hint": False,
        }


def arguments_of(tool):
    """{path: type}, with ? after the type of an optional one, and an enum's values after that."""
    nodes = dict(walk(tool.input_schema))
    required = {
        f"{path}.{name}".lstrip(".") for path, node in nodes.items() for name in node.get("required", ())
    }
    return {
        path: " ".join(
            [node["type"] + ("" if path in required or path.endswith("[]") else "?"), *node.get("enum", ())]
        )
        for path, node in nodes.items()
        if path
    }


def breaks(released, now):
    """What a client that was written against `released` could no longer send."""
    for path, promised in released.items():
        (kind, *values), (kind_now, *values_now) = promised.split(), now.get(path, "gone").split()
        if kind_now not in (kind, f"{kind}?") or (
            values_now and not (values and set(values) <= set(values_now))
        ):
            yield f"{path}: was {promised}, is {now.get(path, 'gone')}"
    for path in now.keys() - released.keys():
        parent = path.rpartition(".")[0]
        if "?" not in now[path] and not path.endswith("[]") and (not parent or parent in released):
            yield f"{path}: is new and required"


@pytest.mark.parametrize(
    ("now", "broken"),
    [
        ({"a": "string?", "b": "string? x y z", "c": "object?", "c.d": "string"}, []),
        ({"b": "string? x y"}, ["a"]),
        ({"a": "integer", "b": "string x y"}, ["a", "b"]),
        ({"a": "string", "b": "string? x", "c": "string"}, ["b", "c"]),
    ],
)
def test_the_comparison_tells_a_break_from_growth(now, broken):
    assert [found.partition(":")[0] for found in breaks({"a": "string", "b": "string? x y"}, now)] == broken


def test_no_released_tool_or_argument_has_gone_or_become_required():
    released = json.loads(RELEASED.read_text())
    now = {
        "profiles": {name: list(profile.tools) for name, profile in PROFILES.items()},
        "arguments": {f"{tool.family.title}: {tool.name}": arguments_of(tool) for tool in EVERY_TOOL},
    }
    for profile, tools in released["profiles"].items():
        assert set(tools) <= set(now["profiles"][profile])
    for tool, arguments in released["arguments"].items():
        assert list(breaks(arguments, now["arguments"][tool])) == [], tool
    if os.environ.get("UPDATE_GENERATED"):
        RELEASED.write_text(json.dumps(now, indent=1) + "\n")
    assert json.loads(RELEASED.read_text()) == now, (
        "The tools have grown. Run this again with UPDATE_GENERATED=1."
    )
