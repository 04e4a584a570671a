"""What a tool returns, as the result of its call."""

import base64
from typing import Any, cast

from pydantic import BaseModel
from pydantic_core import to_json

from band_mcp_rs._child import Json
from band_mcp_rs._plain import to_plain

MCP_PACKAGES = {"mcp", "mcp_types"}
RESULT_FIELDS = {"content", "structuredContent", "isError", "is_error", "resultType", "_meta"}
# Each type of MCP's content blocks, and the field that holds its substance.
BLOCK_FIELDS = {
    "text": "text",
    "image": "data",
    "audio": "data",
    "resource": "resource",
    "resource_link": "uri",
}
# FastMCP's `Image`, `Audio` and `File` each have one of these.
BLOCK_MAKERS = ["to_image_content", "to_audio_content", "to_resource_content"]


def to_result(returned: object) -> Json:
    """A result in MCP's own form stays as it is. Any other value becomes content blocks."""
    try:
        result = in_mcp_form(returned)
        if result is None:
            return {"content": to_blocks(returned)}
        return cast(Json, to_plain(result))
    except (OSError, ValueError) as error:
        # Without these words, a model would run a write again.
        raise ValueError(f"The tool ran, but its result cannot be sent: {error}") from error


def in_mcp_form(value: Any) -> Json | None:  # noqa: ANN401
    if is_result_dict(value):
        # The Claude Agent SDK has its tools spell this field in snake case.
        result = {"isError": value.get("is_error", False), **value}
        result["content"] = [own_block(block) or block for block in value["content"]]
        return result
    if is_mcp_model(value) and "content" in type(value).model_fields:
        structured = getattr(value, "structuredContent", None)
        # A dump would turn a NaN in there into null.
        return dump(value) | ({"structuredContent": structured} if structured else {})
    if hasattr(type(value), "to_mcp_result"):  # FastMCP's `ToolResult`.
        return {
            "content": [dump(block) for block in value.content],
            "structuredContent": value.structured_content,
            "isError": getattr(value, "is_error", False),
            "_meta": getattr(value, "meta", None),
        }
    return None


def is_result_dict(value: object) -> bool:
    """Data may have a field `content` too, so all of the dict must fit."""
    if not isinstance(value, dict) or not value.keys() <= RESULT_FIELDS:
        return False
    content = value.get("content")
    if not isinstance(content, list) or value == {"content": []}:
        return False
    return all(is_block(block) or own_block(block) for block in content)


def is_block(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return any(value.get("type") == kind and field in value for kind, field in BLOCK_FIELDS.items())


def to_blocks(returned: object) -> list[Json]:
    """A list is data, unless it holds a block such as an image."""
    if returned is None:
        return [to_block("Done.")]
    if isinstance(returned, list | tuple) and any(map(own_block, returned)):
        parts = [part for part in returned if part is not None]
        return [part if is_block(part) else to_block(part) for part in parts]
    return [to_block(returned)]


def to_block(part: object) -> Json:
    if block := own_block(part):
        return block
    if isinstance(part, bytes | bytearray):
        return bytes_block(part)
    text = part if isinstance(part, str) else to_json(to_plain(part)).decode()
    return {"type": "text", "text": text}


def own_block(part: object) -> Json | None:
    """The block that a dict of media, or an object of `mcp` or of FastMCP, stands for."""
    for maker in BLOCK_MAKERS:
        if hasattr(type(part), maker):
            return dump(getattr(part, maker)())
    if is_mcp_model(part) and is_block(block := dump(part)):
        return block
    if isinstance(part, dict) and is_block(part) and "mimeType" in part:
        return part
    return None


def bytes_block(data: bytes | bytearray) -> Json:
    try:
        return {"type": "text", "text": data.decode()}
    except UnicodeDecodeError:
        resource = {
            "uri": "tool:result",
            "mimeType": "application/octet-stream",
            "blob": base64.b64encode(data).decode(),
        }
        return {"type": "resource", "resource": resource}


def is_mcp_model(value: object) -> bool:
    return isinstance(value, BaseModel) and comes_from(type(value), MCP_PACKAGES)


def comes_from(kind: type, packages: set[str]) -> bool:
    """Tells by name, so that this package need not import the others."""
    return any(base.__module__.partition(".")[0] in packages for base in kind.__mro__)


def dump(model: object) -> Json:
    return cast(BaseModel, model).model_dump(mode="json", by_alias=True, exclude_none=True)
