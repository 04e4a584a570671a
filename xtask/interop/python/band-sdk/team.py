"""Several agents of Band's SDK in one process. TEAM holds the id and the key of each, as JSON.

The first hands each of its owner's messages over to the second, and says how long the answer took.
"""

import asyncio
import json
import os
import time

from agent import Repeater, require_sandbox
from band import Agent
from band.core.protocols import AgentToolsProtocol
from band.core.simple_adapter import SimpleAdapter
from band.core.types import PlatformMessage


class Asker(SimpleAdapter[object]):
    def __init__(self, teammate: str) -> None:
        super().__init__()
        self.teammate = teammate
        self.owner = ""
        self.asked_at = 0.0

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
        if msg.sender_id == self.teammate:
            took = (time.monotonic() - self.asked_at) * 1000
            await tools.send_message(f"The hand-over took {took}", mentions=[self.owner])
        else:
            self.owner, self.asked_at = msg.sender_id, time.monotonic()
            await tools.send_message("this", mentions=[self.teammate])


async def main() -> None:
    require_sandbox()
    team = json.loads(os.environ["TEAM"])
    adapters = [Asker(team[1][0]), *(Repeater("It") for _ in team[1:])]
    agents = [
        Agent.create(adapter=adapter, agent_id=agent_id, api_key=key)
        for adapter, (agent_id, key) in zip(adapters, team, strict=True)
    ]
    await asyncio.gather(*(agent.run() for agent in agents))


if __name__ == "__main__":
    asyncio.run(main())
