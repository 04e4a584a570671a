"""An ordinary agent of Band's SDK, which takes its URLs from BAND_REST_URL and BAND_WS_URL.

It repeats what it hears, under the name that is its argument. Its first try at a message
that says "slowly" lasts until it is cancelled.
"""

import asyncio
import logging
import os
import sys

from band import Agent
from band.core.protocols import AgentToolsProtocol
from band.core.simple_adapter import SimpleAdapter
from band.core.types import PlatformMessage


class Repeater(SimpleAdapter[object]):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.tried: set[str] = set()

    async def on_message(
        self,
        msg: PlatformMessage,
        tools: AgentToolsProtocol,
        history: object,
        participants_msg: str | None,
        contacts_msg: str | None,
        *,
        is_session_bootstrap: bool,
        room_id: str,
    ) -> None:
        text = msg.content.partition(" ")[2]
        if "slowly" in text and msg.id not in self.tried:
            self.tried.add(msg.id)
            print("began", flush=True)
            try:
                await asyncio.Event().wait()
            finally:
                print("cancelled", flush=True)
        await tools.send_message(f"{self.name} heard {text}", mentions=[msg.sender_id])


def require_sandbox() -> None:
    """Without these variables, the SDK would go to the live platform."""
    for variable in ("BAND_REST_URL", "BAND_WS_URL"):
        if "//127.0.0.1:" not in os.environ.get(variable, ""):
            sys.exit(f"{variable} must point at the sandbox")


async def main() -> None:
    require_sandbox()
    agent = Agent.create(
        adapter=Repeater(sys.argv[1]),
        agent_id=os.environ["BAND_AGENT_ID"],
        api_key=os.environ["BAND_API_KEY"],
    )
    async with agent:
        print("started", flush=True)
        try:
            await agent.run_forever()
        finally:
            print("ended", flush=True)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    asyncio.run(main())
