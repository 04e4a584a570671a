//! Refusing a request with a JSON-RPC error, which an MCP client can show.

use std::borrow::Cow;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, StatusCode, header};
use rmcp::model::{ErrorData, ServerJsonRpcMessage};

#[derive(Debug, Clone)]
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    message: Cow<'static, str>,
    challenge: Option<&'static str>,
}

impl Refusal {
    pub(super) const fn new(status: StatusCode, message: &'static str) -> Self {
        Self { status, message: Cow::Borrowed(message), challenge: None }
    }

    /// Sets `WWW-Authenticate`.
    pub(super) const fn with_challenge(mut self, challenge: &'static str) -> Self {
        self.challenge = Some(challenge);
        self
    }

    /// Adds the name of the setting to look at, if the server has one.
    pub(super) fn naming(self, setting: Option<&str>) -> Self {
        let Some(setting) = setting else { return self };
        self.advising(&format!("The server's setting is {setting}."))
    }

    pub(super) fn advising(self, advice: &str) -> Self {
        Self { message: format!("{} {advice}", self.message).into(), ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self { status, message, challenge } = self;
        let error = ServerJsonRpcMessage::error(ErrorData::invalid_request(message, None), None);
        let mut response = (status, Json(error)).into_response();
        let retry = (status == StatusCode::SERVICE_UNAVAILABLE).then_some("1");
        for (name, value) in [(header::WWW_AUTHENTICATE, challenge), (header::RETRY_AFTER, retry)] {
            response.headers_mut().extend(value.map(|it| (name, HeaderValue::from_static(it))));
        }
        response
    }
}
