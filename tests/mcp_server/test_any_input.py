"""Any Unicode and any JSON, at every tool: the answer is a result or a named error."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from mcp_server.profiles import FAMILIES, PROFILES
from tests.fixtures import create, relate

EXAMPLES = 20
AWKWARD = [
    "ledger",
    "",
    " ",
    "\0",
    "\\",
    "%_",
    "'\"",
    "(*",
    "a:* & !",
    "../x",
    "[1,2]",
    "*",
    "İß\u202e",
    "x" * 600,
]
TIMES = ["0001-01-01T00:00:00+14:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "2026-01-05"]

texts = st.sampled_from(["ledger"]) | st.sampled_from(AWKWARD + TIMES) | st.text()
integers = st.integers(0, 3) | st.sampled_from([-1, 2**31, 2**63, 10**400])
numbers = integers | st.floats(0, 1) | st.floats(allow_nan=False, allow_infinity=False)
any_json = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
SCALARS = {"string": texts, "integer": integers, "number": numbers, "boolean": st.booleans()}


def shaped(schema, leaf):
    """Values of about the right shape, which get past validation more often than arbitrary JSON does."""
    if "properties" in schema:
        fields = {name: shaped(field, leaf) for name, field in schema["properties"].items()}
        required = {name: fields.pop(name) for name in schema.get("required", ())}
        return leaf(st.fixed_dictionaries(required, optional=fields))
    if "items" in schema:
        return leaf(st.lists(shaped(schema["items"], leaf), min_size=1, max_size=3))
    if "enum" in schema:
        return leaf(st.sampled_from(schema["enum"]))
    return leaf(SCALARS.get(schema["type"], st.dictionaries(texts, any_json, max_size=2)))


def profile_with(tool):
    return next(name for name, profile in PROFILES.items() if profile.tools.get(tool.name) is tool)


@pytest.mark.parametrize(
    "tool", [tool for family in FAMILIES for tool in family.tools], ids=lambda tool: tool.name
)
def test_no_input_crashes_a_tool(connect, owner, tool):
    create(owner, "ledger", "ledger", "retries three times")
    relate(owner, "ledger", "ledger", "ledger", confidence=0.5)
    client = connect(owner, profile_with(tool))
    well_typed = shaped(tool.input_schema, lambda values: values)
    ill_typed = shaped(tool.input_schema, lambda values: values | any_json).filter(
        lambda value: isinstance(value, dict)
    )

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(well_typed, ill_typed)
    def is_answered(first, second):
        for arguments in (first, second):
            result = client.result(tool.name, **arguments)
            assert not result.is_error or result.meta["error"]["name"] not in (
                "INTERNAL_ERROR",
                "STORE_UNAVAILABLE",
            )

    is_answered()
