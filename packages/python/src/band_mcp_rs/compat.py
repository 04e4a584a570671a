"""A stand-in for `LocalMCPServer` of Band's SDK, which this module does not import."""

import functools
import hmac
import random
import socket
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, create_model

from band_mcp_rs._arguments import validate
from band_mcp_rs._child import PROTOCOL, Json, RefusedCallError, Service, describe, logger
from band_mcp_rs._letta import adapt_bridge
from band_mcp_rs._results import to_block

__all__ = ["LocalMCPServer", "ToolRegistration"]

CHAT_ID = "chat_id"
MAX_DESCRIPTION_LENGTH = 1024
# The SDK's server sets no deadline, so this one is out of any turn's reach.
TIMEOUT_SECONDS = 24 * 60 * 60


class ToolRegistration(Protocol):
    """What the SDK's `MCPToolRegistration` has."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def input_model(self) -> type[BaseModel]: ...
    @property
    def execute(self) -> Callable[[dict[str, Any]], Awaitable[Any]]: ...
    @property
    def room_from_connection(self) -> bool: ...


class LocalMCPServer:
    """Serves the SDK's tool registrations on streamable HTTP and legacy SSE.

    Each call goes to its registration's `execute`, which does the work and records the turn's
    outcome. The SDK's adapters send no header, so each URL holds a secret, a different one for each
    room. Take URLs from the members: none can be built from `port`, and so `sse_path`, `http_path`
    and `message_path` have no effect. The Letta adapter repeats its URL in the room, so a start
    has that adapter send the secret in a header instead.
    """

    def __init__(
        self,
        name: str,
        tool_registrations: Sequence[ToolRegistration],
        *,
        host: str = "127.0.0.1",
        port_min: int = 50000,
        port_max: int = 60000,
        sse_path: str = "/sse",
        http_path: str = "/mcp",
        message_path: str = "/messages/",
        room_bound: bool = False,
        avoid_port: int | None = None,
    ) -> None:
        if port_min > port_max:
            raise ValueError(f"port_min, {port_min}, is above port_max, {port_max}")
        tools = [RegisteredTool(registration) for registration in tool_registrations]
        counts = Counter(tool.name for tool in tools)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"duplicate tool names: {', '.join(repeated)}")
        self._tools = {tool.name: tool for tool in tools}
        self._name = name
        self._host = host
        self._ports = (port_min, port_max, avoid_port)
        self._room_bound = room_bound
        self._service = Service(self._call)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.stop()

    async def start(self) -> None:
        """Returns once it listens, with new secrets. A running server stays as it is."""
        adapt_bridge()
        address = socket.gethostbyname(self._host) if ":" not in self._host else self._host
        settings = {
            "protocol": PROTOCOL,
            "name": self._name,
            "tools": [tool.declaration for tool in self._tools.values()],
            "timeout_seconds": TIMEOUT_SECONDS,
            "host": address,
            "advertise": None if self._host in (address, "") else self._host,
            "ports": port_ranges(*self._ports),
            "tokens_in_urls": True,
        }
        await self._service.start("start", settings)

    async def stop(self) -> None:
        """Frees the port. Calls in flight get five seconds."""
        await self._service.close()

    @property
    def is_running(self) -> bool:
        """False before `start`, after `stop`, and once the child process has died."""
        return self._service.is_running

    @property
    def port(self) -> int:
        """The port of the last start. Like the URLs, it can still be read after a stop."""
        return int(self._service.started["port"])

    @property
    def http_url(self) -> str:
        return str(self._endpoint(room_bound=False)["url"])

    @property
    def sse_url(self) -> str:
        return str(self._endpoint(room_bound=False)["sse_url"])

    @property
    def url(self) -> str:
        return self.sse_url

    def room_http_url(self, room_id: str) -> str:
        return f"{self._room_prefix(room_id)}/mcp"

    def room_sse_url(self, room_id: str) -> str:
        return f"{self._room_prefix(room_id)}/sse"

    @property
    def _headers(self) -> dict[str, str]:
        """With these, `/mcp` and `/sse` need no secret in the URL."""
        token = self._endpoint(room_bound=False)["token"]
        return {"Authorization": f"Bearer {token}"}

    def _endpoint(self, *, room_bound: bool) -> Any:  # noqa: ANN401
        if room_bound != self._room_bound:
            kind, members = (
                ("room-bound", "room_http_url or room_sse_url")
                if self._room_bound
                else ("multi-room", "http_url or sse_url")
            )
            raise ValueError(f"the server {self._name} is {kind}: use {members}")
        return self._service.started["endpoint"]

    def _room_prefix(self, room_id: str) -> str:
        """These members are not async, so the token is derived here as the server derives it."""
        shared, room = self._endpoint(room_bound=True), room_id.strip()
        token = hmac.digest(shared["token"].encode(), room.encode(), "sha256").hex()
        origin = shared["url"].partition("/token/")[0]
        return f"{origin}/token/{token}/rooms/{quote(room, safe='')}"

    async def _call(self, name: str, room: str | None, arguments: Json) -> Json:
        return await self._tools[name].run(room, arguments)


class RegisteredTool:
    """A registration, as the server is told of it and calls it."""

    def __init__(self, registration: ToolRegistration) -> None:
        self.name = registration.name
        self._registration = registration

    @functools.cached_property
    def declaration(self) -> Json:
        registration = self._registration
        schema = registration.input_model.model_json_schema()
        # The server lists `chat_id` itself, where no URL has chosen the room.
        lists_room = schema.get("properties", {}).pop(CHAT_ID, None) is not None
        schema["required"] = [name for name in schema.get("required", []) if name != CHAT_ID]
        if len(registration.description) > MAX_DESCRIPTION_LENGTH:
            logger.warning("%s: its description is cut at 1,024 characters", self.name)
        return {
            "name": self.name,
            "description": registration.description[:MAX_DESCRIPTION_LENGTH],
            # A registration does not say, and this is what MCP assumes of such a tool.
            "effect": "destroys",
            "input_schema": schema,
            "roomless": not (lists_room or registration.room_from_connection),
        }

    @functools.cached_property
    def _fields(self) -> type[BaseModel]:
        """The input's fields without its validators, which `execute` runs and must not run twice.

        It is made at the first call, to keep the start quick.
        """
        model = self._registration.input_model
        fields: Json = {
            name: (field.annotation, field)
            for name, field in model.model_fields.items()
            if name != CHAT_ID
        }
        config = ConfigDict(arbitrary_types_allowed=True, protected_namespaces=())
        return create_model(model.__name__, __config__=config, **fields)

    async def run(self, room: str | None, arguments: Json) -> Json:
        fields = self._fields.model_fields
        valid = validate(self._fields, arguments)
        keywords = {fields[name].alias or name: value for name, value in valid}
        if not self.declaration["roomless"]:
            keywords[CHAT_ID] = room
        try:
            result = await self._registration.execute(keywords)
        except Exception as error:
            # The two that the SDK raises for the model to read, and does not log as faults.
            kinds = {kind.__name__ for kind in type(error).__mro__}
            if kinds & {"ValueError", "BandToolError"}:
                raise RefusedCallError(describe(error)) from error
            raise
        parts = result if isinstance(result, list | tuple) else [result]
        return {"content": [to_block(part) for part in parts if part is not None]}


def port_ranges(first: int, last: int, avoid: int | None) -> list[tuple[int, int]]:
    """Each port once, from a random one on, so that an old server's clients seldom reach us."""
    if first == 0:
        return [(0, 0)]
    start = random.randint(first, last)
    ranges = [(start, last), (first, start - 1)]
    if avoid is not None and first <= avoid <= last:
        below = [(low, min(high, avoid - 1)) for low, high in ranges]
        above = [(max(low, avoid + 1), high) for low, high in ranges]
        ranges = [below[0], above[0], below[1], above[1], (avoid, avoid)]
    return [(low, high) for low, high in ranges if low <= high]
