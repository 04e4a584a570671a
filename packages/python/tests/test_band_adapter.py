"""Band's own ACP adapter, with the stand-in in place of its server, lives in the sandbox."""

import os
import sys
from pathlib import Path

import pytest
from band.integrations.acp import ACPClientAdapter, ACPClientAdapterConfig
from band.integrations.mcp import backends
from pydantic import BaseModel
from sdk_agent import in_band

from band_mcp_rs import Sandbox
from band_mcp_rs.compat import LocalMCPServer

pytestmark = pytest.mark.anyio


class PasswordInput(BaseModel):
    """Get the password."""


@pytest.mark.parametrize(("offer", "route"), [("http", "mcp"), ("sse", "sse")])
async def test_it_answers_a_mention_through_a_scripted_agent(
    offer, route, monkeypatch, tmp_path, wrap_binary
):
    monkeypatch.setattr(backends, "LocalMCPServer", LocalMCPServer)
    script = Path(__file__).with_name("acp_agent.py")
    config = ACPClientAdapterConfig(
        command=(sys.executable, "-B", str(script), offer),
        cwd=str(tmp_path),
        env={"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    adapter = ACPClientAdapter(config, additional_tools=[(PasswordInput, lambda: "swordfish")])

    async with Sandbox() as band:
        notes = wrap_binary()
        async with in_band(adapter, band) as ask:
            status, messages = await ask("The password?")

    # The SDK fails a turn whose reply it has not recorded.
    assert status == "processed", messages
    own = [one for one in messages if one["sender_id"] == band.agent_id]
    (reply,) = (one["content"] for one in own if one["message_type"] in ("text", "error"))
    assert reply.endswith(f"swordfish by {route}")
    assert (notes / "given").read_text().startswith("embed\n")
