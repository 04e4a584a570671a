"""A server on the Python SDK 2.x: on the port that its argument names, or else on stdio."""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("sdk2", log_level="WARNING")


@server.tool()
def echo(message: str) -> str:
    """Return the message."""
    return message


@server.tool()
def protocol(context: Context) -> str:
    """Return the protocol version that this call was made in."""
    return str(context.protocol_version)


@server.tool()
def pid() -> int:
    """Return the id of this process."""
    return os.getpid()


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
