"""A tool is a typed function. Its signature gives the schemas, and its docstring the description."""

import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_type_hints

import mcp_types as types
import pydantic_core
from django.utils.functional import cached_property
from pydantic import BaseModel, Field, ValidationError, create_model

from graph.errors import GraphError, InvalidInput, translating_errors
from graph.lib.json_size import count_values
from graph.limits import CALL_ITEMS, CALL_VALUES, check_value_count
from mcp_server.tools import schemas
from mcp_server.tools.context import OUT_OF_REACH, Context
from mcp_server.tools.errors import Unexpected, failure, invalid_arguments

logger = logging.getLogger(__name__)


def _hints(*, read_only: bool, destructive: bool, idempotent: bool) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        read_only_hint=read_only,
        destructive_hint=destructive,
        idempotent_hint=idempotent,
        open_world_hint=False,
    )


READS = _hints(read_only=True, destructive=False, idempotent=True)
WRITES = _hints(read_only=False, destructive=False, idempotent=False)
DELETES = _hints(read_only=False, destructive=True, idempotent=True)


def about(description: str, **constraints: Any) -> Any:
    """Describe an argument to the model: `limit: Annotated[int, about("At most this many.", ge=1)] = 10`."""
    return Field(description=description, **constraints)


def as_json(result: Any) -> str:
    return pydantic_core.to_json(result, indent=2).decode()


def as_compact_json(result: Any) -> str:
    return pydantic_core.to_json(result).decode()


def text_of(key: str) -> Callable[[Any], str]:
    """The text is one member of the result: a message as it is, anything else as JSON."""
    return lambda result: result[key] if isinstance(result[key], str) else as_json(result[key])


@dataclass(frozen=True)
class Tool:
    """One tool. Its schemas are built on first use, so that the handshake does not wait for them."""

    function: Callable[..., Any]
    annotations: types.ToolAnnotations
    text: Callable[[Any], str]
    family: "Family"

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def definition(self) -> types.Tool:
        return types.Tool(
            name=self.name,
            title=self.name.replace("_", " ").title(),
            description=" ".join((self.function.__doc__ or "").split()),
            input_schema=self.input_schema,
            output_schema=schemas.output_schema(self._types["return"]),
            annotations=self.annotations,
        )

    @cached_property
    def input_schema(self) -> schemas.Schema:
        return schemas.input_schema(self._arguments, closed=self.family.strict)

    def call(self, context: Context, arguments: dict[str, Any]) -> types.CallToolResult:
        """From the arguments as they were sent, to the result that goes on the wire."""
        try:
            with translating_errors():
                result = pydantic_core.to_jsonable_python(self._run(context, arguments))
        except GraphError as error:
            return failure(error)
        except Exception:
            logger.exception("The tool %s failed", self.name)
            return failure(Unexpected())
        context.warn_of_replayed_writes()
        if OUT_OF_REACH in context.warnings:  # First in the text, or a model takes the rest for complete.
            result = {"warning": OUT_OF_REACH, **result}
        texts = [self.text(result)]
        if context.status != "applied":
            result |= {"status": context.status, "change": context.change}
        if context.warnings:
            result["warnings"] = context.warnings
            texts.append("\n".join(context.warnings))
        return types.CallToolResult(
            content=[types.TextContent(text=text) for text in texts], structured_content=result
        )

    def _run(self, context: Context, arguments: dict[str, Any]) -> Any:
        try:
            checked = self._arguments.model_validate(
                tidy_arguments(arguments, self.input_schema),
                extra="forbid" if self.family.strict else "ignore",
            )
        except ValidationError as error:
            raise invalid_arguments(self.name, self.input_schema, error) from None
        context.shows_versions |= self.family.shows_versions
        return self.function(context, **vars(checked))

    @cached_property
    def _types(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        _context, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (self._types[each.name], ... if each.default is each.empty else each.default)
            for each in parameters
        }
        return create_model(self.name, __config__={"allow_inf_nan": False}, **fields)


class Family:
    """The tools that one system offers. Use it as a decorator: `@family.tool(READS)`.

    A `strict` family refuses an unknown argument. The others drop it, as the servers that they replace do.
    """

    def __init__(self, title: str, *, strict: bool = False, shows_versions: bool = False) -> None:
        self.title = title
        self.strict = strict
        self.shows_versions = shows_versions
        self.tools: list[Tool] = []

    def tool(
        self, annotations: types.ToolAnnotations, *, text: Callable[[Any], str] = as_json
    ) -> Callable[[Callable[..., Any]], Tool]:
        """The function takes a `Context` and returns the structured result. `text` makes the text of that."""

        def register(function: Callable[..., Any]) -> Tool:
            self.tools.append(Tool(function, annotations, text, self))
            return self.tools[-1]

        return register


def tidy_arguments(arguments: dict[str, Any], schema: schemas.Schema) -> Any:
    """Undo two habits of clients: lists and objects sent as JSON text, and null for "not given".

    Text is never decoded where the schema asks for a string.
    """
    values_in_text = 0  # the transport's limit on values did not see inside strings

    def decode(text: str) -> Any:
        nonlocal values_in_text
        values_in_text += count_values(text.encode(errors="replace"), CALL_VALUES)
        check_value_count(values_in_text)
        with suppress(ValueError):  # Validation then reports the text as having the wrong type.
            return pydantic_core.from_json(text, allow_inf_nan=False)
        return text

    def tidy(value: Any, node: schemas.Schema) -> Any:
        if isinstance(value, str) and node.get("type") in ("array", "object"):
            value = decode(value)
        if isinstance(value, list | dict) and len(value) > CALL_ITEMS:  # refused before each is looked at
            raise InvalidInput(
                f"A list or object has more than the limit of {CALL_ITEMS:,} items in one call."
            )
        if isinstance(value, list) and "items" in node:
            return [tidy(item, node["items"]) for item in value]
        if isinstance(value, dict) and (fields := node.get("properties")):
            return {
                name: tidy(item, fields.get(name, {}))
                for name, item in value.items()
                if item is not None or name not in fields
            }
        return value

    return tidy(arguments, schema)
