"""The client of the Python SDK 2.x."""

import asyncio
from contextlib import AsyncExitStack

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from bridge import Json, connection, relay


async def connect(stack: AsyncExitStack, to: Json) -> Client:
    if to["type"] == "stdio":
        client = Client(
            StdioServerParameters(command=to["command"], args=to["args"], env=to["env"])
        )
    elif to["type"] == "sse":
        client = Client(sse_client(to["url"], headers=to["headers"]))
    else:
        http = httpx2.AsyncClient(headers=to["headers"], timeout=60)
        await stack.enter_async_context(http)
        client = Client(streamable_http_client(to["url"], http_client=http))
    return await stack.enter_async_context(client)


async def main() -> None:
    async with AsyncExitStack() as stack:
        client = await connect(stack, connection())

        async def call(name: str, arguments: Json) -> Json:
            return (await client.call_tool(name, arguments)).model_dump(mode="json", by_alias=True)

        tools = (await client.list_tools()).tools
        await relay(client.protocol_version, (tool.name for tool in tools), call)


asyncio.run(main())
