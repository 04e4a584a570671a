"""The MCP client of Google's Agent Development Kit, configured by `Sdk::GoogleAdk`."""

import asyncio

from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.llm_agent import LlmAgent
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.tools.mcp_tool.mcp_session_manager import StreamableHTTPConnectionParams
from google.adk.tools.mcp_tool.mcp_toolset import McpToolset
from google.adk.tools.tool_context import ToolContext

from bridge import Json, connection, relay


async def tool_context() -> ToolContext:
    sessions = InMemorySessionService()
    session = await sessions.create_session(app_name="interop", user_id="dana")
    return ToolContext(
        InvocationContext(
            invocation_id="1",
            agent=LlmAgent(name="scout"),
            session=session,
            session_service=sessions,
        )
    )


async def main() -> None:
    toolset = McpToolset(connection_params=StreamableHTTPConnectionParams(**connection()))
    context, request = await tool_context(), LlmRequest()

    async def call(name: str, arguments: Json) -> Json:
        result: Json = await request.tools_dict[name].run_async(
            args=arguments, tool_context=context
        )
        return result

    try:
        # Filling a request converts every schema into the form that the model would get.
        for tool in await toolset.get_tools():
            await tool.process_llm_request(tool_context=context, llm_request=request)
        await relay(None, request.tools_dict, call)
    finally:
        await toolset.close()


asyncio.run(main())
