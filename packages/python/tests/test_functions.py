"""The kinds of function and of parameter that authors give to FastMCP."""

from __future__ import annotations

import asyncio
import functools
import itertools
import json
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from uuid import UUID

import fastmcp
import pytest
from fastmcp.dependencies import Depends
from mcp.server.fastmcp import Context
from pydantic import BaseModel, Field, RootModel
from support import PATIENCE, in_lobby
from typing_extensions import TypedDict

from band_mcp_rs import tool

if TYPE_CHECKING:
    from fractions import Fraction

pytestmark = pytest.mark.anyio


def greet(key: Fraction, word: str, since: date) -> Fraction:
    """Greet."""
    return [key, word, since.year]


async def greet_later(key: Fraction, word: str, since: date) -> Fraction:
    """Greet."""
    return greet(key, word, since)


def keyless(word: str, since: date, *, room: Fraction) -> Fraction:
    """Greet."""
    return greet("hunter2", word, since)


def yields(word: str, since: date):
    """Greet."""
    yield from greet("hunter2", word, since)


async def yields_later(word: str, since: date):
    """Greet."""
    for part in greet("hunter2", word, since):
        yield part


def decorated(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


class Greeter:
    """A class."""

    def __call__(self, word: str, since: date) -> Fraction:
        """Greet."""
        return greet("hunter2", word, since)

    @classmethod
    async def of_class(cls, word: str, since: date):
        """Greet."""
        return greet("hunter2", word, since)


class LateGreeter:
    """Greet."""

    async def __call__(self, word: str, since: date):
        return greet("hunter2", word, since)


def named_partial():
    return functools.update_wrapper(functools.partial(greet, "hunter2"), greet)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("keyless", keyless),
        ("keyless", decorated(keyless)),
        ("keyless", functools.cache(keyless)),
        ("keyless", functools.partial(keyless, room="another")),
        ("greet", functools.partial(greet, "hunter2")),
        ("greet", functools.partial(greet, key="hunter2")),
        ("greet", functools.partial(decorated(greet), key="hunter2")),
        ("greet", named_partial()),
        ("greet", decorated(named_partial())),
        ("greet_later", functools.partial(greet_later, key="hunter2")),
        ("Greeter", Greeter()),
        ("Greeter", functools.partial(Greeter())),
        ("LateGreeter", LateGreeter()),
        ("of_class", Greeter.of_class),
        ("yields", yields),
        ("yields_later", yields_later),
    ],
)
async def test_any_callable_is_a_tool_that_hides_what_it_has_bound(name, function):
    async with in_lobby(tool(effect="reads")(function)) as client:
        (listed,) = (await client.list_tools()).tools
        answer = await client.call(name, word="Hi", since="2030-01-02", key="another")
    assert listed.description == "Greet."
    assert listed.inputSchema["properties"] == {
        "word": {"type": "string"},
        "since": {"type": "string", "format": "date"},
    }
    assert json.loads(answer) == ["hunter2", "Hi", 2030]


async def test_a_generator_without_end_stops_at_the_deadline():
    stopped = threading.Event()

    @tool(effect="reads")
    def count():
        try:
            for number in itertools.count():
                yield number
                stopped.wait(0.01)
        finally:
            stopped.set()

    async with in_lobby(count, timeout=1) as client:
        assert (await client.call("count")).startswith("!The call did not finish")
        assert await asyncio.to_thread(stopped.wait, PATIENCE)


class Colour(Enum):
    RED = "red"


@dataclass
class Point:
    x: int


class Span(TypedDict):
    first: date


class Tree(BaseModel):
    branches: list[Tree] = []


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: int


def taking(hint, **default):
    """A tool of the parameter `value`, and of another so that a model is not the only one."""

    def take(*, value, other=None):
        return repr(value)

    take.__annotations__ = {"value": hint}
    take.__kwdefaults__ |= default
    return take


@pytest.mark.parametrize(
    ("hint", "sent", "received"),
    [
        (bool, "true", True),
        (float, 2, 2.0),
        (int, 2**63, 2**63),
        (bytes, "raw", b"raw"),
        (Decimal, "1.10", Decimal("1.10")),
        (datetime, "2030-01-02T03:00:00", datetime(2030, 1, 2, 3)),
        (timedelta, "PT1H", timedelta(hours=1)),
        (UUID, str(UUID(int=1)), UUID(int=1)),
        (Path, "a/b", Path("a/b")),
        (Colour, "Red", Colour.RED),
        (Literal[1, 2], "2", 2),
        (int | None, None, None),
        (int | str, "7", "7"),
        (list[int], "[1, 2]", [1, 2]),
        (set[int], [1, 1], {1}),
        (tuple[int, str], [1, "a"], (1, "a")),
        (dict[int, date], {"1": "2030-01-02"}, {1: date(2030, 1, 2)}),
        (Any, {"a": [None]}, {"a": [None]}),
        (Point, {"x": "1"}, Point(1)),
        (Span, {"first": "2030-01-02"}, {"first": date(2030, 1, 2)}),
        (Tree, {"branches": [{"branches": [{}]}]}, Tree(branches=[Tree(branches=[Tree()])])),
        (Cat | Dog, {"kind": "dog", "tricks": 2}, Dog(kind="dog", tricks=2)),
        (list["Point"], [{"x": 1}], [Point(1)]),
    ],
)
async def test_an_argument_arrives_in_its_type(hint, sent, received):
    async with in_lobby(tool(effect="reads")(taking(hint))) as client:
        assert await client.call("take", value=sent) == repr(received)


@pytest.mark.parametrize(
    "function",
    [
        taking(Annotated[int, "How many"], value=3),
        taking(Annotated[int, Field(description="How many")], value=3),
        taking(Annotated[int, Field(default=3, description="How many")]),
        taking(int, value=Field(3, description="How many")),
        taking(int, value=Field(default_factory=lambda: 3, description="How many")),
    ],
)
async def test_an_argument_has_its_description_and_its_default(function):
    async with in_lobby(tool(effect="reads")(function)) as client:
        schema = (await client.schemas())["take"]
        assert await client.call("take") == "3"
    assert schema["properties"]["value"]["description"] == "How many"


class Size(BaseModel):
    width: int = 1


async def test_a_lone_model_keeps_its_default():
    async with in_lobby(tool(effect="reads")(taking(Size, value=Size(width=9)))) as client:
        assert "9" in await client.call("take")


def book(room: int): ...


def only_context(context: Context): ...


def only_list(numbers: RootModel[list[int]]): ...


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda **rest: None, r"cannot pass `\*\*rest`"),
        (lambda *rest: None, r"cannot pass `\*rest`"),
        (lambda first, /: None, "cannot pass `first`"),
        (Greeter.__call__, "is a method"),
        (greet, "greet cannot take `key`: .* name 'Fraction' is not defined"),
        (taking(sqlite3.Connection), "take cannot take `value`: .* as JSON.*Connection"),
        (taking(Callable[[], int]), "take cannot take `value`: .* as JSON"),
        (only_context, "cannot take `context`: only FastMCP supplies"),
        (taking(Context[Any, None] | None, value=None), "only FastMCP supplies"),
        (taking(fastmcp.Context), "only FastMCP supplies"),
        (taking(str, value=Depends(str)), "only FastMCP supplies"),
        (book, "cannot take `room` as a number"),
        (only_list, "must be of an object"),
    ],
)
def test_what_a_model_cannot_call_is_refused_at_once_with_the_reason(function, reason):
    with pytest.raises(TypeError, match=reason):
        tool(effect="reads")(function)
