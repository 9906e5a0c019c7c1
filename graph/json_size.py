"""Counts the values in JSON without parsing it. Parsed, 16 MiB of `[[], [], …]` takes 300 MB and seconds."""

from graph.errors import InvalidInput
from graph.limits import CALL_ITEMS

CALL_VALUES = 25 * CALL_ITEMS

# Outside a string, each of these but the quote stands before a value, or opens an empty list or object.
_MARKS = b'",[{'
_ALL_BUT_MARKS = bytes(set(range(256)) - set(_MARKS))


def count_values(utf8: bytes) -> int:
    """The values at any depth. An empty list or object counts twice, and past the limit it is only rough."""
    unescaped = utf8.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(None, _ALL_BUT_MARKS)
    # A value has at most four quotes, with those of its key. What is left unsplit is over the limit anyway.
    outside_strings = marks.split(b'"', 4 * (CALL_VALUES + 1))[::2]
    return sum(map(len, outside_strings))


def check_value_count(count: int) -> None:
    if count > CALL_VALUES:
        raise InvalidInput(
            f"The call has more than the limit of {CALL_VALUES:,} JSON values, counting those inside lists "
            f"and objects. Send it in parts of at most {CALL_ITEMS:,} items."
        )
