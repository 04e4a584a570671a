"""The kinds of result that authors return to FastMCP."""

import json
import math
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

import pytest
from fastmcp.tools import ToolResult
from fastmcp.utilities import types as fastmcp
from mcp.server.fastmcp import Image
from mcp.types import CallToolResult, ImageContent, TextContent
from pydantic import BaseModel, Field, PlainSerializer, SecretStr
from support import in_lobby

from band_mcp_rs import tool

pytestmark = pytest.mark.anyio

CAPTION = {"type": "text", "text": "A chart"}
PICTURE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
SOUND = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
LINK = {"type": "resource_link", "uri": "file:///a.txt", "name": "a"}
FILE = {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "A"}}
BYTES = bytes(3)


async def result_of(returned):
    async with in_lobby(tool(effect="reads", name="it")(lambda: returned)) as client:
        result = await client.call_tool("it")
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


@dataclass
class Mean:
    value: float


class Reading(BaseModel):
    level: float = Field(serialization_alias="Level")
    extras: dict[str, Any]


class Login(BaseModel, frozen=True):
    password: SecretStr = SecretStr("hunter2")
    key: Annotated[str, PlainSerializer(lambda _: "hidden", when_used="json")] = "hunter2"


class ObjectId:
    def __str__(self):
        return "5f1d"


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (False, False),
        ([], []),
        (("a", 2**70), ["a", 2**70]),
        ({date(2030, 1, 2): {Decimal("1.10")}}, {"2030-01-02": ["1.10"]}),
        (map(abs, [-1]), [1]),
        ({"id": ObjectId()}, {"id": "5f1d"}),
        ({Login()}, [{"password": "**********", "key": "hidden"}]),
        (math.nan, "NaN"),
        ([math.inf, -math.inf, None], ["Infinity", "-Infinity", None]),
        (Mean(math.nan), {"value": "NaN"}),
        (
            [Reading(level=math.nan, extras={"peak": (math.inf,), "low": None})],
            [{"Level": "NaN", "extras": {"peak": ["Infinity"], "low": None}}],
        ),
        ({"content": []}, {"content": []}),
        ({"content": "Hi"}, {"content": "Hi"}),
        ({"content": [{"type": "row"}]}, {"content": [{"type": "row"}]}),
        ({"id": 7, "content": [CAPTION]}, {"id": 7, "content": [CAPTION]}),
    ],
)
async def test_data_goes_as_json_and_loses_nothing(returned, expected):
    (block,) = (await result_of(returned))["content"]
    assert json.loads(block["text"]) == expected


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ({"content": [CAPTION, PICTURE, SOUND, LINK, FILE]}, [CAPTION, PICTURE, SOUND, LINK, FILE]),
        ({"content": [ImageContent(**PICTURE)]}, [PICTURE]),
        (CallToolResult(content=[CAPTION, PICTURE]), [CAPTION, PICTURE]),
        (ToolResult([TextContent(**CAPTION), ImageContent(**PICTURE)]), [CAPTION, PICTURE]),
        (ImageContent(**PICTURE), [PICTURE]),
        (Image(data=BYTES), [PICTURE]),
        (["A chart", fastmcp.Image(data=BYTES)], [CAPTION, PICTURE]),
        (iter(["A chart", Image(data=BYTES)]), [CAPTION, PICTURE]),
        (fastmcp.Audio(data=BYTES), [SOUND]),
        (b"A chart", [CAPTION]),
        (PICTURE, [PICTURE]),
        ([CAPTION, PICTURE], [CAPTION, PICTURE]),
    ],
)
async def test_mcp_s_own_forms_reach_the_client_as_blocks(returned, expected):
    assert (await result_of(returned))["content"] == expected


@pytest.mark.parametrize("returned", [b"\xff\xff\xff", fastmcp.File(data=b"\xff\xff\xff")])
async def test_binary_data_is_a_resource(returned):
    (block,) = (await result_of(returned))["content"]
    assert block["resource"]["blob"] == "////"


@pytest.mark.parametrize(
    "returned",
    [
        {"content": [], "structuredContent": {"n": 1}},
        CallToolResult(content=[], structuredContent={"n": 1}),
        ToolResult(structured_content={"n": 1}),
    ],
)
async def test_structured_content_reaches_both_the_client_and_its_model(returned):
    result = await result_of(returned)
    assert result["structuredContent"] == json.loads(result["content"][0]["text"]) == {"n": 1}


async def test_structured_content_keeps_a_number_that_json_lacks():
    result = await result_of(CallToolResult(content=[], structuredContent={"n": math.nan}))
    assert result["structuredContent"] == {"n": "NaN"}


@pytest.mark.parametrize(
    ("returned", "reason"),
    [
        ({"content": [CAPTION], "isError": True}, "A chart"),
        ({"content": [CAPTION], "is_error": True}, "A chart"),
        (CallToolResult(content=[CAPTION], isError=True), "A chart"),
        (ToolResult("A chart", is_error=True), "A chart"),
        ({"content": [{"type": "image", "data": "AAAA"}]}, "needs text in `mimeType`"),
        ({"chart": Image(data=BYTES)}, "`Image` has no form in JSON"),
        (Image(path="missing.png"), "The tool ran, but its result cannot be sent: [Errno 2]"),
    ],
)
async def test_a_failed_result_gives_its_reason(returned, reason):
    result = await result_of(returned)
    assert result["isError"]
    assert reason in result["content"][0]["text"]
