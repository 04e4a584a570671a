"""Lends a connected MCP client to `cargo xtask interop`, which holds the scenarios.

The first argument says how to connect. The first line of output names the protocol version and
the tools. Then each line of input is a call, and is answered by a line with its result.
"""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

Json = dict[str, Any]


def connection() -> Json:
    settings: Json = json.loads(sys.argv[1])
    return settings


async def relay(
    protocol: str | None, tools: Iterable[str], call: Callable[[str, Json], Awaitable[Json]]
) -> None:
    print(json.dumps({"protocol": protocol, "tools": list(tools)}), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        request = json.loads(line)
        print(json.dumps(await call(request["name"], request["arguments"])), flush=True)
