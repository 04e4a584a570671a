"""Band's own Letta adapter and Letta's own client, between the sandbox and a scripted Letta."""

import json
import logging
import os
import signal
from urllib.parse import urlsplit

import pytest
from band.adapters.letta import LettaAdapter, LettaAdapterConfig, LettaMCPConfig
from band.integrations.letta import LettaMCPBridge
from band.integrations.mcp import backends
from letta_server import Letta
from sdk_agent import in_band
from support import post

from band_mcp_rs import Sandbox, ServerError
from band_mcp_rs.compat import LocalMCPServer

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setattr(backends, "LocalMCPServer", LocalMCPServer)


@pytest.fixture
async def letta():
    async with Letta().running() as letta:
        yield letta


@pytest.fixture
async def band():
    async with Sandbox() as band:
        yield band


@pytest.fixture
async def adapter_for(letta):
    adapters = []

    def make(**settings):
        config = LettaAdapterConfig(
            base_url=letta.url,
            org_scoped=False,
            consolidate_memory_on_cleanup=False,
            mcp=LettaMCPConfig(**settings),
        )
        adapters.append(LettaAdapter(config))
        return adapters[-1]

    yield make
    # The adapter leaves its server and its client open when it stops.
    for adapter in adapters:
        await adapter._mcp.backend.close(final=True)
        await adapter._client.close()


def server_of(adapter):
    return adapter._mcp.backend.current.local_server


@pytest.mark.parametrize(
    ("settings", "host", "path"),
    [
        ({"transport": "sse"}, "127.0.0.1", "/sse"),
        ({"transport": "streamable_http"}, "127.0.0.1", "/mcp"),
        (
            {"transport": "streamable_http", "bind_host": "0.0.0.0", "advertised_host": "adapter"},
            "adapter",
            "/mcp",
        ),
    ],
)
async def test_it_answers_through_a_url_that_is_of_no_use_alone(
    settings, host, path, adapter_for, letta, band
):
    async with in_band(adapter_for(**settings), band) as ask:
        status, messages = await ask("Anyone there?")
        url = urlsplit(letta.registration["server_url"])
        without_header = await post(f"http://127.0.0.1:{url.port}{url.path}")
    assert status == "processed", messages
    assert any(message["content"].endswith(" Hello") for message in messages)
    assert (url.hostname, url.path) == (host, path)
    assert without_header.status_code == 401


@pytest.mark.parametrize("asks_for_token_in_url", [False, True])
@pytest.mark.parametrize("fails_at", ["a tool call", "a new registration"])
async def test_an_error_shows_the_room_and_the_log_no_token(
    fails_at, asks_for_token_in_url, adapter_for, letta, band, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG, "band")
    if asks_for_token_in_url:
        monkeypatch.setattr(
            LettaMCPBridge, "_served_url", lambda _, backend: backend.local_server.sse_url
        )
    adapter = adapter_for()
    async with in_band(adapter, band) as ask:
        letta.is_cut_off = True
        letta.has_lost_its_tools = fails_at == "a new registration"
        _, messages = await ask("Anyone there?")
        token = urlsplit(server_of(adapter).sse_url).path.split("/")[2]
    for shown in (json.dumps(messages), caplog.text):
        assert letta.registration["server_url"] in shown
        assert token not in shown


async def test_letta_gets_the_token_of_a_server_that_replaces_a_dead_one(
    adapter_for, band, wrap_binary
):
    notes, adapter = wrap_binary(), adapter_for()
    async with in_band(adapter, band) as ask:
        os.kill(int((notes / "pid").read_text()), signal.SIGKILL)
        with pytest.raises(ServerError):
            await server_of(adapter)._service.require_child().request("open_room", {"room": "a"})
        status, messages = await ask("Anyone there?")
    assert status == "processed", messages


async def test_an_external_server_is_not_sent_a_token(adapter_for, letta, band):
    async with LocalMCPServer("other", []) as other:
        adapter = adapter_for(mode="external", server_url=other.sse_url)
        async with in_band(adapter, band):
            assert letta.registration == {"mcp_server_type": "sse", "server_url": other.sse_url}
