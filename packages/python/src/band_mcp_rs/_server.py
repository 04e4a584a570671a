"""The server as a value."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from band_mcp_rs._child import PROTOCOL, Json, Service
from band_mcp_rs._tools import Tool

Group = Literal["contacts", "memory", "tasks", "inbox", "files"]
"""Band's tools that are offered only when asked for."""

Sdk = Literal["claude", "gemini-cli", "google-adk", "openai-agents"]
"""An agent SDK whose MCP configuration an `Endpoint` can give."""


@dataclass(frozen=True)
class Endpoint:
    """Where an agent connects. It sends the token as `Authorization: Bearer <token>`."""

    url: str
    sse_url: str
    token: str = field(repr=False)
    _configs: dict[str, Json] = field(repr=False, compare=False)

    @property
    def headers(self) -> dict[str, str]:
        """The headers that a client must send."""
        return {"Authorization": f"Bearer {self.token}"}

    def config(self, sdk: Sdk) -> dict[str, Any]:
        """This endpoint as `sdk` wants it. The result holds the token, so do not log it."""
        if sdk not in self._configs:
            raise ValueError(f"there is no SDK {sdk!r}; choose from {', '.join(self._configs)}")
        return copy.deepcopy(self._configs[sdk])


@dataclass(frozen=True)
class Activity:
    """The start or the end of a call, with secrets redacted."""

    room: str | None
    block: dict[str, Any]
    """An `mcp_tool_use` or an `mcp_tool_result`, as model providers write them."""
    posts: bool
    """Whether the tool posts to the room itself, so that the call needs no reporting there."""
    missed: int
    """How many events have been lost so far, because the event loop fell behind."""


class LocalServer:
    """Serves Band's tools and `tools` to agents, from a child process that ends with this one.

    Use it with `async with`, or call `start` and `close`.

    Args:
        agent_key: Offers Band's tools for that agent.
        user_key: Offers Band's tools for that person.
        base_url: The platform; by default `BAND_BASE_URL`, or else Band's own.
        groups: Band's tools to offer beside the core ones.
        deny: Band's tools to leave out, by name or glob.
        tools: The adapter's own tools.
        name: What clients know the server as.
        timeout: The seconds that a call may take; by default 50.
        push: Hears of messages on the agent's one socket, rather than by polling.
        narrate: Shows each call in its room.
        on_activity: Called at the start and the end of each call; sync or async.
        host: The IP address to listen on.
        port: The port, or a range to take the first free one of; by default any.
        advertise: The host to put into URLs, for an agent in a container.
    """

    def __init__(
        self,
        *,
        agent_key: str | None = None,
        user_key: str | None = None,
        base_url: str | None = None,
        groups: Iterable[Group] = (),
        deny: Iterable[str] = (),
        tools: Iterable[Tool[..., Any]] = (),
        name: str = "band",
        timeout: float | None = None,
        push: bool = False,
        narrate: bool = False,
        on_activity: Callable[[Activity], object] | None = None,
        host: str = "127.0.0.1",
        port: int | range = 0,
        advertise: str | None = None,
    ) -> None:
        tools = list(tools)
        for given in tools:
            if not isinstance(given, Tool):
                raise TypeError(f"{given!r} is not a tool: decorate it with @tool(effect=...)")
        self._tools = {tool.name: tool for tool in tools}
        self._settings = {
            "protocol": PROTOCOL,
            "agent_key": agent_key,
            "user_key": user_key,
            "base_url": base_url,
            "groups": names(groups),
            "deny": names(deny),
            "tools": [tool._declaration for tool in tools],
            "name": name,
            "timeout_seconds": timeout,
            "push": push,
            "narrate": narrate,
            "activity": on_activity is not None,
            "host": host,
            "ports": port_ranges(port),
            "advertise": advertise,
        }

        def report(event: Json) -> object:
            activity = Activity(event["room"], event["block"], event["posts"], event["missed"])
            return on_activity(activity) if on_activity else None

        self._service = Service(self._call, report)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def start(self) -> None:
        """Returns once it listens. After a `close` or a crash, it has new tokens and no rooms."""
        await self._service.start("start", self._settings)

    async def close(self) -> None:
        """Frees the port. Calls in flight get five seconds. It may be called more than once."""
        await self._service.close()

    @property
    def is_running(self) -> bool:
        """False before `start`, after `close`, and once the child process has died."""
        return self._service.is_running

    @property
    def endpoint(self) -> Endpoint:
        """The endpoint that all rooms share, where each tool asks for `chat_id`."""
        self._service.require_child()
        return to_endpoint(self._service.started["endpoint"])

    async def open_room(self, room: str) -> Endpoint:
        """An endpoint that is pinned to `room`, with a token that is good for no other."""
        return to_endpoint(await self._service.require_child().request("open_room", {"room": room}))

    async def close_room(self, room: str) -> bool:
        """Revokes the room's token and ends its streams. Returns whether it was open."""
        closed = await self._service.require_child().request("close_room", {"room": room})
        return bool(closed["was_open"])

    async def _call(self, name: str, room: str | None, arguments: Json) -> Json:
        return await self._tools[name]._run(room, arguments)


def names(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def port_ranges(port: int | range) -> list[tuple[int, int]]:
    if isinstance(port, int):
        return [(port, port)]
    return [(port[0], port[-1])] if port and port.step == 1 else [(one, one) for one in port]


def to_endpoint(described: Json) -> Endpoint:
    return Endpoint(
        described["url"], described["sse_url"], described["token"], described["configs"]
    )
