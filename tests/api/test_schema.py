from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from tests.api.client import openapi


def test_anyone_can_fetch_a_valid_description_made_with_no_warnings(client):
    described = client.get("/api/schema/").json()
    assert not GENERATOR_STATS
    validate_schema(described)
    assert all(operation["summary"] for path in described["paths"].values() for operation in path.values())


def test_only_lists_are_described_with_filters():
    def parameters(method, path):
        return [
            each["name"]
            for each in openapi()["paths"][f"/api/v1/spaces/{{slug}}/{path}"][method]["parameters"]
        ]

    assert "pinned" in parameters("get", "observations/")
    assert "pinned" not in parameters("patch", "observations/{id}/")
