"""Has the Letta adapter of Band's SDK give Letta the token in a header.

That adapter and Letta both repeat the server's URL in their errors. Those reach the room, the model
and the log, so the URL must hold no secret. The adapter has no setting for a header.
"""

import sys
from typing import TYPE_CHECKING

from band_mcp_rs._child import Json

if TYPE_CHECKING:
    from band.integrations.letta import LettaMCPBridge
    from band.integrations.mcp import BandMCPBackend


def adapt_bridge() -> None:
    """Changes the SDK's bridge to Letta, if the program has imported it."""
    module = sys.modules.get("band.integrations.letta.mcp")
    if module is not None:
        module.LettaMCPBridge._served_url = served_url
        module.LettaMCPBridge._registration_config = registration_config


def served_url(bridge: "LettaMCPBridge", backend: "BandMCPBackend") -> str:
    """The SDK's own URL, even where a program has replaced it with one that holds the token."""
    return bridge.advertised_url(backend.local_server.port)


def registration_config(bridge: "LettaMCPBridge", server_url: str) -> Json:
    config: Json = {"mcp_server_type": bridge._config.transport, "server_url": server_url}
    backend = bridge.backend.current
    server = backend.local_server if backend else None
    # An external server and the SDK's own have no token of ours.
    if headers := getattr(server, "_headers", None):
        config["custom_headers"] = headers
    return config
