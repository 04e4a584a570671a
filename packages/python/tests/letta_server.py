"""The part of Letta's API that Band's adapter uses, with a script in place of a model."""

import asyncio
import socket
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from support import connect


class Letta:
    """In each turn it calls `band_get_participants`, and then answers with `band_send_message`."""

    def __init__(self):
        self.url = None
        self.registration = None
        self.is_cut_off = False
        self.has_lost_its_tools = False

    @asynccontextmanager
    async def running(self):
        routes = [
            Route("/v1/mcp-servers/", lambda _: JSONResponse([])),
            Route("/v1/mcp-servers/", self.register, methods=["POST"]),
            Route("/v1/mcp-servers/{id}", self.register, methods=["PATCH"]),
            Route("/v1/mcp-servers/{id}/tools", self.list_tools),
            Route("/v1/agents/", lambda _: JSONResponse({"id": "agent"}), methods=["POST"]),
            Route("/v1/agents/{id}/tools/attach/{tool}", self.attach, methods=["PATCH"]),
            Route("/v1/agents/{id}/messages", self.take_turn, methods=["POST"]),
        ]
        config = uvicorn.Config(Starlette(routes=routes), log_config=None, ws="none")
        server = uvicorn.Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield self
            finally:
                server.should_exit = True
                await serving

    def connect(self):
        """Like Letta, it sends the registration's headers, and names the URL when it fails."""
        url = urlsplit(self.registration["server_url"])
        if self.is_cut_off:
            raise ConnectionError(f"Failed to connect to MCP server at '{url.geturl()}'.")
        on_loopback = url._replace(netloc=f"127.0.0.1:{url.port}").geturl()
        headers = {"Host": url.netloc, **self.registration.get("custom_headers", {})}
        return connect(on_loopback, headers)

    async def register(self, request):
        self.registration = (await request.json())["config"]
        return JSONResponse({"id": "server", **self.registration})

    async def list_tools(self, _):
        try:
            async with self.connect() as client:
                return JSONResponse([{"id": name, "name": name} for name in await client.schemas()])
        except ConnectionError as error:
            return JSONResponse({"detail": str(error)}, status_code=400)

    async def attach(self, _):
        return JSONResponse({}, status_code=404 if self.has_lost_its_tools else 200)

    async def take_turn(self, _):
        looked = await self.call("band_get_participants")
        answered = await self.call("band_send_message", content="Hello", mentions=["@dana"])
        return JSONResponse({"messages": [*looked, *answered], "usage": {}})

    async def call(self, name, **arguments):
        try:
            async with self.connect() as client:
                output = await client.call(name, chat_id="lobby", **arguments)
        except ConnectionError as error:
            output = str(error)
        call = {"tool_call_id": name, "name": name, "arguments": "{}"}
        result = {"tool_call_id": name, "tool_return": output, "status": "success"}
        stamp = {"id": name, "date": "2030-01-01T00:00:00Z"}
        return [
            {"message_type": "tool_call_message", "tool_call": call, **stamp},
            {"message_type": "tool_return_message", **result, **stamp},
        ]
