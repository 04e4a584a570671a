"""An adapter in another language: spawn band-mcp on a free port, and call a tool over HTTP.

It needs no account and only Python's standard library:

    cargo build -p band-mcp
    python3 examples/spawn_adapter.py target/debug/band-mcp

A real adapter leaves out `--sandbox`, sets BAND_AGENT_KEY, and gives the URL and the token to its
agent's MCP client.
"""

import json
import os
import secrets
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str = field(repr=False)

    def call(self, tool: str, **arguments: object) -> str:
        """Call a tool. The server keeps no session, so one POST is the whole exchange."""
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        headers = {
            "Accept": "application/json, text/event-stream",
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
        }
        request = urllib.request.Request(self.url, json.dumps(message).encode(), headers)
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(request, timeout=60) as response:
            result = json.load(response)["result"]
        text: str = result["content"][0]["text"]
        if result["isError"]:
            raise RuntimeError(f"{tool} failed: {text}")
        return text


@contextmanager
def band_mcp(command: str, *options: str) -> Iterator[Endpoint]:
    """Run band-mcp for the length of a `with` block."""
    token = secrets.token_urlsafe()
    with subprocess.Popen(
        [command, "--transport", "http", "--host", "127.0.0.1", "--port", "0", *options],
        env=os.environ | {"BAND_MCP_TOKEN": token},
        stdout=subprocess.PIPE,
    ) as server:
        try:
            # The one line on stdout comes once the server listens, so there is nothing to poll.
            ready = server.stdout.readline() if server.stdout else b""
            if not ready:
                raise RuntimeError(f"band-mcp exited with status {server.wait()}")
            yield Endpoint(json.loads(ready)["url"], token)
        finally:
            server.terminate()


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "band-mcp"
    with band_mcp(command, "--sandbox", "--room-id", "lobby", "--tools", "inbox") as band:
        print(f"band-mcp listens on {band.url}")
        answer = band.call("band_ask", content="Is anyone there?", mentions=["@dana/echo"])
        for message in json.loads(answer)["messages"]:
            print(f"The answer: {message['content']}")


if __name__ == "__main__":
    main()
