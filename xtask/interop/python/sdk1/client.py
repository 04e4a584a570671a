"""The client of the Python SDK 1.x."""

import asyncio
from contextlib import AsyncExitStack

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from bridge import Json, connection, relay


async def connect(stack: AsyncExitStack, to: Json) -> ClientSession:
    enter = stack.enter_async_context
    if to["type"] == "stdio":
        command = StdioServerParameters(command=to["command"], args=to["args"], env=to["env"])
        read, write = await enter(stdio_client(command))
    elif to["type"] == "sse":
        read, write = await enter(sse_client(to["url"], headers=to["headers"]))
    else:
        http = await enter(httpx.AsyncClient(headers=to["headers"], timeout=60))
        read, write, _ = await enter(streamable_http_client(to["url"], http_client=http))
    return await enter(ClientSession(read, write))


async def main() -> None:
    async with AsyncExitStack() as stack:
        session = await connect(stack, connection())

        async def call(name: str, arguments: Json) -> Json:
            return (await session.call_tool(name, arguments)).model_dump(mode="json", by_alias=True)

        protocol = (await session.initialize()).protocolVersion
        tools = (await session.list_tools()).tools
        await relay(str(protocol), (tool.name for tool in tools), call)


asyncio.run(main())
