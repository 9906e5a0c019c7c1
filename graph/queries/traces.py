"""Recognises what a purge erases, wherever it was copied to: facts, proposals, queued writes and files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.contrib.postgres.fields import ArrayField
from django.db import connection
from django.db.models import BooleanField, Func, Model, Q, QuerySet, TextField, Value
from django.utils.functional import cached_property

from graph.lib.normal_form import normal_form
from graph.lib.secrets import credentials_in

# A shorter text could be part of another by chance, so it only matches whole.
DISTINCTIVE_CHARACTERS = 12
# Postgres compares each pattern with each row. Past this many texts, stored rows only match whole.
MOST_PATTERNS = 50
PATTERN_CHARACTERS = 200
MASK = "[erased]"

# What the fields of diffs and of operations' arguments hold. A field that ends in `_id` holds an id too.
TEXT_FIELDS = {"text", "texts", "observations"}
ID_FIELDS = {"id", "ids", "replaces", "also_replaces", "replaced_by", "keep", "drop"}
NAME_FIELDS = {"name", "names", "aliases", "entity", "from", "to", "target"}
LABEL_FIELDS = {"entity_type", "relation_type", "kind", "tags", "author"}

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Traces:
    texts: set[str] = field(default_factory=set)
    credentials: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # of entities
    ids: set[str] = field(default_factory=set)
    name_forms: set[str] = field(default_factory=set)  # the normal forms that mean those entities alone

    def __or__(self, other: "Traces") -> "Traces":
        return Traces(**{name: getattr(self, name) | getattr(other, name) for name in Traces.__annotations__})

    def found_in(self, record: Mapping[str, Any]) -> bool:
        """Whether the fields of a fact, a diff or an argument hold what is erased, or refer to it."""
        for name, value in record.items():
            # A relation's `source` is an entity, and a fact's is where it came from.
            is_name = name in NAME_FIELDS or (name == "source" and "target" in record)
            strings = set(strings_in(value)) - {""}
            if is_name:
                found = any(each in self.names or normal_form(each) in self.name_forms for each in strings)
            elif name in ID_FIELDS or name.endswith("_id"):
                found = bool(strings & self.ids)
            elif name in TEXT_FIELDS and strings & self.texts:
                found = True
            else:
                found = name not in LABEL_FIELDS and any(self._quoted_in(each) for each in strings)
            if found:
                return True
        return self.has_credential(record)

    def has_credential(self, value: object) -> bool:
        return any(credential in each for each in strings_in(value) for credential in self.credentials)

    def candidates(self, rows: QuerySet[M], text: str, *others: str) -> QuerySet[M]:
        """The rows for which `found_in` may be true of these columns."""
        quotes = self.distinctive if len(self.distinctive) <= MOST_PATTERNS else set()
        escape = connection.ops.prep_for_like_query
        patterns = [f"%{escape(each[:PATTERN_CHARACTERS])}%" for each in quotes | self.credentials]
        joined = Func(Value(" "), text, *others, function="concat_ws", output_field=TextField())
        any_pattern = Func(Value(patterns, ArrayField(TextField())), function="ANY")
        quoting = Func(joined, any_pattern, function="", arg_joiner=" LIKE ", output_field=BooleanField())
        return rows.filter(Q(**{f"{text}__in": self.texts - {""}}) | quoting)

    def masked(self, content: str, *, sparing: str = "") -> str:
        """The content without the erased texts and credentials, except for those that `sparing` has too."""
        for each in sorted({*self._quoted_in(content), *self.credentials}, key=len, reverse=True):
            if each not in sparing:
                content = content.replace(each, MASK)
        return content

    def masked_json(self, value: Any) -> Any:
        match value:
            case dict():
                return {self.masked(key): self.masked_json(item) for key, item in value.items()}
            case list():
                return [self.masked_json(item) for item in value]
        return self.masked(value) if isinstance(value, str) else value

    @cached_property
    def distinctive(self) -> set[str]:
        return {text for text in self.texts if len(text.strip()) >= DISTINCTIVE_CHARACTERS}

    def _quoted_in(self, content: str) -> list[str]:
        return [text for text in self.distinctive if text in content and _quotes(content, text)]


def strings_in(value: object) -> Iterator[str]:
    """Every string in a JSON value, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from strings_in(item)


def credentials_among(value: object) -> set[str]:
    """The credentials in any string of a JSON value."""
    return {credential for text in strings_in(value) for credential in credentials_in(text)}


def _quotes(content: str, text: str) -> bool:
    """Whether the text stands in the content as whole words: "port 8081" does not quote "port 80"."""
    start = content.find(text)
    while start >= 0:
        if not (_splits_a_word(content, start) or _splits_a_word(content, start + len(text))):
            return True
        start = content.find(text, start + 1)
    return False


def _splits_a_word(content: str, position: int) -> bool:
    """Only ASCII counts, since some scripts put no spaces between words."""
    around = content[max(position - 1, 0) : position + 1]
    return 0 < position < len(content) and around.isascii() and around.isalnum()
