//! Refusing a request with a JSON-RPC error, which an MCP client can show.

use std::borrow::Cow;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use rmcp::model::{ErrorData, ServerJsonRpcMessage};

#[derive(Debug, Clone)]
pub(super) struct Refusal(pub(super) StatusCode, Cow<'static, str>);

impl Refusal {
    pub(super) const fn new(status: StatusCode, message: &'static str) -> Self {
        Self(status, Cow::Borrowed(message))
    }

    /// Adds the name of the setting to look at, if the server has one.
    pub(super) fn naming(self, setting: Option<&str>) -> Self {
        let Some(setting) = setting else { return self };
        Self(self.0, format!("{} The server's setting is {setting}.", self.1).into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        let error = ServerJsonRpcMessage::error(ErrorData::invalid_request(message, None), None);
        (status, Json(error)).into_response()
    }
}
