"""The OpenAPI description, and the promise that nothing in it goes away.

After adding a route or a field: UPDATE_GENERATED=1 pytest tests/api/test_schema.py
"""

import json
import os
from pathlib import Path

from django.core.management import call_command
from drf_spectacular.drainage import reset_generator_stats

from tests.api.client import openapi

SURFACE = Path(__file__).with_name("surface.json")


def surface():
    """Each route's parameters, body and replies, and the fields of each shape."""
    described = {}
    for path, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            described[f"{method.upper()} {path}"] = [
                *(f"?{each['name']}" for each in operation.get("parameters", []) if each["in"] == "query"),
                *(f"<{shape(body)}" for body in operation.get("requestBody", {}).get("content", {}).values()),
                *(
                    f"{status}:{shape(reply.get('content', {}).get('application/json', {}))}"
                    for status, reply in operation["responses"].items()
                    if status.isdigit()
                ),
            ]
    for name, schema in openapi()["components"]["schemas"].items():
        described[name] = schema.get("properties") or schema["enum"]
    return {name: sorted(parts) for name, parts in sorted(described.items())}


def shape(content):
    return content.get("schema", {}).get("$ref", "").rpartition("/")[2]


def test_the_description_is_valid_and_has_no_warnings(tmp_path):
    reset_generator_stats()
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert all(operation["summary"] for path in openapi()["paths"].values() for operation in path.values())


def test_only_lists_are_described_with_filters():
    assert "?pinned" in surface()["GET /api/v1/spaces/{slug}/observations/"]
    assert "?pinned" not in surface()["PATCH /api/v1/spaces/{slug}/observations/{id}/"]


def test_anyone_can_fetch_the_description(client):
    assert client.get("/api/schema/").json()["paths"].keys() == openapi()["paths"].keys()


def test_no_route_method_or_field_has_gone():
    promised = {name: parts.split() for name, parts in json.loads(SURFACE.read_text()).items()}
    current = surface()
    gone = [
        f"{name} {part}" for name in promised for part in promised[name] if part not in current.get(name, [])
    ]
    assert gone == [], "Clients rely on these."
    if os.environ.get("UPDATE_GENERATED"):
        SURFACE.write_text(
            json.dumps({name: " ".join(parts) for name, parts in current.items()}, indent=1) + "\n"
        )
    else:
        assert current == promised, "Record what is new: UPDATE_GENERATED=1 pytest tests/api/test_schema.py"
