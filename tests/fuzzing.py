"""Any Unicode and any JSON, for the seeded tests that throw them at each door.

For a longer run: FUZZ_EXAMPLES=200 FUZZ_SEED=2 pytest tests/*/test_any_input.py tests/api/test_fuzzing.py
"""

import json
import os

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

KNOWN = "ledger"  # Tests store something under this name, so that calls get past "not found".
AWKWARD = ["", " ", "\0", "\\", "%_", "'\"", "(*", "a:* & !", "../x", "[1,2]", "*", "İß\u202e", "x" * 600]
TIMES = ["0001-01-01T00:00:00+14:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "2026-01-05"]

texts = st.sampled_from([KNOWN]) | st.sampled_from(AWKWARD + TIMES) | st.text()
integers = st.integers(0, 3) | st.sampled_from([-1, 2**31, 2**63, 10**400])
numbers = integers | st.floats(0, 1) | st.floats(allow_nan=False, allow_infinity=False)
any_json = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
any_object = st.dictionaries(texts, any_json, max_size=2)
SCALARS = {"string": texts, "integer": integers, "number": numbers, "boolean": st.booleans()}


def fuzz(examples, *strategies):
    """Runs the function that it decorates at once, with that many examples."""

    def run(check):
        options = settings(
            max_examples=int(os.environ.get("FUZZ_EXAMPLES", examples)),
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )

        @seed(int(os.environ.get("FUZZ_SEED", "1")))
        @options
        @given(st.tuples(*strategies))
        def check_each(example):
            check(*example)

        check_each()

    return run


def well_typed(schema):
    """Values of the schema's shape, which get past validation far more often than arbitrary JSON does."""
    if "properties" in schema:
        fields = {name: well_typed(field) for name, field in schema["properties"].items()}
        required = {name: fields.pop(name) for name in schema.get("required", ())}
        return st.fixed_dictionaries(required, optional=fields)
    if "items" in schema:
        return st.lists(well_typed(schema["items"]), min_size=1, max_size=3)
    return st.sampled_from(schema["enum"]) if "enum" in schema else SCALARS.get(schema["type"], any_object)


@st.composite
def damaged(draw, container):
    """A copy in which one part, at any depth, is any JSON, is JSON in a string, or has an unknown key."""
    keys = list(container) if isinstance(container, dict) else list(range(len(container)))
    if isinstance(container, dict):
        keys.append(draw(texts))
    key, copy = draw(st.sampled_from(keys)), container.copy()
    part = copy.get(key) if isinstance(copy, dict) else copy[key]
    deeper = damaged(part) if part and isinstance(part, dict | list) else st.nothing()
    copy[key] = draw(deeper | any_json | st.just(json.dumps(part)))
    return copy


def whole_and_damaged(values):
    return values.flatmap(lambda value: st.tuples(st.just(value), damaged(value)))
