"""The MCP client of the OpenAI Agents SDK, configured by `Sdk::OpenAiAgents`."""

import asyncio

from agents import Agent, RunContextWrapper, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp

from bridge import Json, connection, relay


async def main() -> None:
    set_tracing_disabled(True)
    async with MCPServerStreamableHttp(**connection()) as server:

        async def call(name: str, arguments: Json) -> Json:
            result = await server.call_tool(name, arguments)
            return dict(result.model_dump(mode="json", by_alias=True))

        # Asking an agent also converts every schema into the form that its model would get.
        agent = Agent(name="scout", mcp_servers=[server])
        tools = await agent.get_all_tools(RunContextWrapper(None))
        await relay(None, (tool.name for tool in tools), call)


asyncio.run(main())
