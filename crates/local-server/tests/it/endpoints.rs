//! An endpoint, as an agent SDK gets it.

use band_mcp_local_server::{LocalServer, Sdk};

use crate::support::{Adapter, ping, room, status};

#[tokio::test]
async fn each_sdks_configuration_holds_what_it_takes_to_get_in() {
    let server = Adapter::new().serve().await;
    let deck = server.open_room(&room("deck"));

    for (sdk, url, headers) in [
        (Sdk::Claude, "/mcpServers/band/url", "/mcpServers/band/headers"),
        (Sdk::GeminiCli, "/mcpServers/band/httpUrl", "/mcpServers/band/headers"),
        (Sdk::OpenAiAgents, "/params/url", "/params/headers"),
        (Sdk::GoogleAdk, "/url", "/headers"),
    ] {
        let config = deck.config(sdk);
        let [url, authorization] = [url, &format!("{headers}/Authorization")]
            .map(|pointer| config.pointer(pointer).unwrap().as_str().unwrap());
        assert_eq!(status(ping(url, None).header("authorization", authorization)).await, 200);
    }
    assert_eq!(deck.config(Sdk::Claude)["mcpServers"]["band"]["type"], "http");
    assert_eq!(deck.config(Sdk::OpenAiAgents)["client_session_timeout_seconds"], 60);
    assert_eq!(deck.config(Sdk::GoogleAdk)["timeout"], 60);
}

#[tokio::test]
async fn no_debug_form_shows_a_token() {
    let builder = LocalServer::builder(&Adapter::new().engine).token("open-sesame");
    let unstarted = format!("{builder:?}");
    let server = builder.start().await.unwrap();
    let deck = server.open_room(&room("deck"));

    let shown = format!("{:?}", (unstarted, &server, server.endpoint(), &deck));

    assert!(!shown.contains("sesame") && !shown.contains(deck.token().unwrap()), "{shown}");
}
