"""A server on the Python SDK 1.x, with sessions, on the port that its argument names."""

import sys
from typing import Any

from mcp.server.fastmcp import Context, FastMCP

server = FastMCP("sdk1", port=int(sys.argv[1]), log_level="WARNING")


@server.tool()
def echo(message: str) -> str:
    """Return the message."""
    return message


@server.tool()
def session(context: Context[Any, Any, Any]) -> str:
    """Return the id of the session that this call belongs to."""
    request = context.request_context.request
    return str(request.headers["mcp-session-id"]) if request else ""


server.run("streamable-http")
