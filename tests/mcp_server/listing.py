"""The tools and their schemas, for the tests that go through all of them."""

from mcp_server.profiles import FAMILIES, PROFILES

EVERY_TOOL = [tool for family in FAMILIES for tool in family.tools]


def profile_with(tool):
    """The first that lists it."""
    return next(name for name, profile in PROFILES.items() if profile.tools.get(tool.name) is tool)


def walk(schema, path=""):
    yield path, schema
    for name, field in schema.get("properties", {}).items():
        yield from walk(field, f"{path}.{name}".lstrip("."))
    if "items" in schema:
        yield from walk(schema["items"], f"{path}[]")
    for choice in schema.get("anyOf", ()):
        yield from walk(choice, path)
