"""An agent of Band's own SDK, in the sandbox."""

import asyncio
from contextlib import asynccontextmanager

import httpx
from band import Agent
from support import PATIENCE


@asynccontextmanager
async def in_band(adapter, band):
    """Runs `adapter`. What it yields asks it something, and gives the turn's mark and the room."""
    urls = {"rest_url": band.url, "ws_url": band.socket_url}
    agent = Agent.create(adapter=adapter, agent_id=band.agent_id, api_key=band.agent_key, **urls)
    lobby = f"{band.url}/api/v1/me/chats/lobby/messages"

    async def ask(content):
        question = {"content": content, "mentions": [{"id": band.agent_id}]}
        asked = (await dana.post(lobby, json={"message": question})).json()["data"]["id"]
        status = None
        while status not in ("processed", "failed"):
            await asyncio.sleep(0.05)
            messages = (await dana.get(lobby, params={"limit": 100})).json()["data"]
            (metadata,) = (one["metadata"] for one in messages if one["id"] == asked)
            status = metadata.get("delivery_status", {}).get(band.agent_id, {}).get("status")
        return status, messages

    async with (
        asyncio.timeout(PATIENCE),
        httpx.AsyncClient(headers={"X-API-Key": band.user_key}, trust_env=False) as dana,
        agent,
    ):
        yield ask
