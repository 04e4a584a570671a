import asyncio
import json
import logging
import sys
import threading
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field
from support import PATIENCE, connect, hanging, happens, in_lobby, post

from band_mcp_rs import LocalServer, Sandbox, ServerError, tool

pytestmark = pytest.mark.anyio


@tool(effect="writes")
async def note(
    text: Annotated[str, Field(min_length=1)],
    stars: int = Field(default=1, description="How good"),
    schema: Literal["a", "b"] | None = None,
    *,
    room: str,
):
    """Keep a note."""
    return {"room": room, "text": text, "stars": stars, "schema": schema}


@pytest.mark.parametrize("transport", ["url", "sse_url"])
async def test_band_s_tools_work_beside_one_made_from_hints(transport, caplog):
    async with Sandbox() as band:
        keys = {"agent_key": band.agent_key, "base_url": band.url}
        choice = {"groups": ["inbox"], "deny": ["band_reply"]}
        async with in_lobby(note, transport=transport, **keys, **choice) as client:
            schemas = await client.schemas()
            asked = await client.call("band_ask", content="Hello", mentions=["echo"])
            noted = await client.call("note", text="a", stars="3", schema="B")
            refused = await client.call("note", text="")
    assert "band_reply" not in schemas
    assert schemas["note"]["required"] == ["text"]
    assert schemas["note"]["properties"] == {
        "text": {"type": "string", "minLength": 1},
        "stars": {"type": "integer", "default": 1, "description": "How good"},
        "schema": {"type": "string", "enum": ["a", "b"]},
    }
    assert "You said: Hello" in asked
    assert json.loads(noted) == {"room": "lobby", "text": "a", "stars": 3, "schema": "b"}
    assert refused == "!`text`: String should have at least 1 character."
    assert not errors(caplog)


async def test_a_model_gives_the_arguments_and_the_description():
    class Trip(BaseModel, strict=True):
        """Plan a trip."""

        day: date

    class Agency:
        def plan(self, trip: Trip):
            return trip.model_copy(update={"day": trip.day.replace(day=2)})

    plan = tool(effect="reads")(Agency().plan)
    async with in_lobby(plan) as client:
        (listed,) = (await client.list_tools()).tools
        assert await client.call("plan", day="2030-01-01") == '{"day":"2030-01-02"}'
    assert (listed.description, listed.annotations.readOnlyHint) == ("Plan a trip.", True)
    assert plan(Trip(day=date(2030, 1, 1))).day.day == 2


async def cancels_itself():
    raise asyncio.CancelledError


async def fails_in_a_group():
    async def fail():
        raise ExceptionGroup("inner", [OSError("no disk"), TimeoutError()])

    async with asyncio.TaskGroup() as group:
        group.create_task(fail())


def errors(caplog):
    return [record for record in caplog.records if record.levelno >= logging.ERROR]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda: None, "Done."),
        (lambda: "half \ud800", "half \ufffd"),
        (lambda: asyncio.sleep(0, [1]), "[1]"),
        (lambda: 1 / 0, "!division by zero"),
        (lambda: {}["city"], "!KeyError('city')"),
        (lambda: object(), "!The tool ran, but its result cannot be sent"),
        (lambda: sys.exit("enough"), "!enough"),
        (lambda: next(iter(())), "!StopIteration"),
        (cancels_itself, "!CancelledError"),
        (lambda: pytest.fail("not so"), "!not so"),
        (fails_in_a_group, "!no disk; TimeoutError"),
    ],
)
async def test_whatever_a_tool_returns_or_raises_is_an_answer(function, expected, caplog):
    async with in_lobby(tool(effect="reads", name="it")(function)) as client:
        answer = await client.call("it")
    assert answer.startswith(expected)
    assert [bool(record.exc_info) for record in errors(caplog)] == [True] * expected.startswith("!")


async def test_large_and_foreign_text_passes_both_ways_in_many_calls_at_once():
    texts = [f"{n}é\u2028\r\n🦀" * n * 50_000 for n in range(1, 5)]
    async with in_lobby(tool(effect="reads", name="echo")(lambda text: text)) as client:
        echoed = await asyncio.gather(*(client.call("echo", text=text) for text in texts))
    assert [one == other for one, other in zip(echoed, texts, strict=True)] == [True] * 4


async def test_sync_tools_block_neither_the_loop_nor_each_other():
    all_here = threading.Barrier(40, timeout=PATIENCE)
    async with in_lobby(tool(effect="reads", name="meet")(lambda: all_here.wait())) as client:
        places = await asyncio.gather(*(client.call("meet") for _ in range(40)))
    assert sorted(map(int, places)) == list(range(40))


async def test_an_ordered_tool_runs_alone_in_its_room():
    steps = []

    @tool(effect="writes", ordered=True)
    async def write():
        steps.append("in")
        await asyncio.sleep(0.02)
        steps.append("out")

    async with in_lobby(write) as client:
        await asyncio.gather(*(client.call("write") for _ in range(5)))
    assert steps == ["in", "out"] * 5


async def test_a_client_that_hangs_up_cancels_the_tool(caplog):
    caplog.set_level(logging.DEBUG, "band_mcp_rs")
    hang, began, ended = hanging()
    async with LocalServer(tools=[hang], timeout=10 * PATIENCE) as server:
        endpoint = await server.open_room("lobby")
        call = asyncio.create_task(post(endpoint.url, endpoint.headers, "hang"))
        await happens(began)
        call.cancel()
        await happens(ended)
    assert "the tool hang" not in caplog.text


async def test_the_deadline_reaches_a_sync_tool():
    told = threading.Event()

    @tool(effect="reads")
    def hang(cancelled: threading.Event):
        if cancelled.wait(PATIENCE):
            told.set()

    async with in_lobby(hang, timeout=1) as client:
        assert (await client.call("hang")).startswith("!The call did not finish within 1 s")
        assert await asyncio.to_thread(told.wait, PATIENCE)


async def test_each_room_has_its_own_token_until_it_is_closed():
    async with LocalServer(tools=[note]) as server:
        one, other = await server.open_room("one"), await server.open_room("other")
        assert one.config("claude")["mcpServers"]["band"]["headers"] == one.headers
        assert one.token not in repr(one)
        assert (await post(one.url, one.headers)).status_code == 200
        assert (await post(other.url, one.headers)).status_code == 401
        async with connect(server.endpoint.url, server.endpoint.headers) as shared:
            assert '"room":"third"' in await shared.call("note", text="a", chat_id="third")
        assert [await server.close_room("one") for _ in range(2)] == [True, False]
        assert (await post(one.url, one.headers)).status_code == 401


async def test_activity_is_told_also_to_a_listener_that_raises():
    seen = []

    async def listen(activity):
        seen.append((activity.room, activity.block["type"]))
        raise ValueError("careless")

    async with in_lobby(note, on_activity=listen) as client:
        await client.call("note", text="a")
    assert seen == [("lobby", "mcp_tool_use"), ("lobby", "mcp_tool_result")]


async def test_mistakes_are_named():
    with pytest.raises(TypeError, match="decorate it"):
        LocalServer(tools=[print])
    with pytest.raises(ServerError, match="two tools are named"):
        await LocalServer(tools=[note, note]).start()
    with pytest.raises(ServerError, match=r"missing\.toml"):
        await Sandbox(world="missing.toml").start()
