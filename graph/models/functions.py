"""Database functions that Django has no class for."""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db.models import BooleanField, Expression, F, Func, IntegerField, Q, TextField, Value


def normal_tags(tags: str | Expression) -> "Func[Any]":
    """`graph.lib.normal_form` in the database, where a migration defines it."""
    return Func(tags, function="graph_normal_tags", output_field=ArrayField(TextField()))


def matches_path(field: str, json_path: str) -> Q:
    """Rows in whose JSON the path finds something. Unlike a key lookup it is never null, so it negates."""
    test = {"template": "(%(expressions)s::jsonpath)", "arg_joiner": " @? "}
    return Q(Func(F(field), Value(json_path), output_field=BooleanField(), **test))


class OctetLength(Func):
    """A text's size in bytes. Unlike its length, Postgres knows that without reading a long one."""

    function = "octet_length"
    output_field = IntegerField()
