"""A tool call from a client of the protocol's handshake revisions, as one plain exchange.

The SDK's way leads through its streams and tasks, validates the request twice and copies the result three
times. That takes longer than many a tool does. Any other request, or a malformed one, is the SDK's to answer.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import mcp_types as types
import pydantic_core
from pydantic import BaseModel, ValidationError

PLAIN_PARAMS = {"name", "arguments", "_meta"}


class PlainCall(NamedTuple):
    id: types.RequestId
    params: types.CallToolRequestParams

    def reply(self, result: types.CallToolResult) -> bytes:
        return _encode(id=self.id, result=_members(result))


def plain_call(message: types.JSONRPCMessage) -> PlainCall | None:
    match message:
        case types.JSONRPCRequest(method="tools/call", params=dict(given)) if given.keys() <= PLAIN_PARAMS:
            with suppress(ValidationError):
                params = types.CallToolRequestParams.model_validate(given, by_name=False)
                if types.PROTOCOL_VERSION_META_KEY not in (params.meta or ()):
                    return PlainCall(message.id, params)
    return None


def notice(notification: types.LoggingMessageNotification) -> bytes:
    return _encode(**_members(notification))


def _members(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(by_alias=True, exclude_none=True, exclude={"result_type"})  # of later revisions


def _encode(**members: object) -> bytes:
    return pydantic_core.to_json({"jsonrpc": "2.0", **members})
