use std::{fmt::Display, time::Duration};

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Response, StatusCode, header};
use http_body_util::Full;
use serde_json::{Value, json};
use uuid::Uuid;

pub(super) type Outcome = Result<Reply, Refusal>;

/// A response, not yet serialised: that can wait until the world's lock is released.
pub(crate) struct Reply {
    status: StatusCode,
    headers: Vec<(HeaderName, String)>,
    body: Body,
}

enum Body {
    Json(Value),
    Raw(Bytes),
    Error(Refusal),
}

impl Reply {
    pub(super) fn json(body: Value) -> Self {
        Self::new(Body::Json(body))
    }

    pub(crate) fn raw(bytes: Bytes) -> Self {
        Self::new(Body::Raw(bytes))
    }

    pub(crate) fn data(data: Value) -> Self {
        Self::json(Value::from_iter([("data", data)]))
    }

    pub(super) fn created(data: Value) -> Self {
        Self::data(data).status(StatusCode::CREATED)
    }

    pub(super) fn no_content() -> Self {
        Self::raw(Bytes::new()).status(StatusCode::NO_CONTENT)
    }

    pub(crate) fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn header(mut self, name: HeaderName, value: impl Display) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub(crate) fn into_response(self) -> Response<Full<Bytes>> {
        let Self { status, mut headers, body } = self;
        let request_id = Uuid::new_v4().simple().to_string();
        let mut serialise = |json: &Value| {
            headers.push((header::CONTENT_TYPE, "application/json; charset=utf-8".to_owned()));
            Bytes::from(json.to_string())
        };
        let mut response = Response::new(Full::new(match body {
            Body::Raw(bytes) => bytes,
            Body::Json(json) => serialise(&json),
            Body::Error(refusal) => serialise(&refusal.envelope(&request_id)),
        }));
        *response.status_mut() = status;
        headers.push((HeaderName::from_static("x-request-id"), request_id));
        let valid = |(name, value)| Some((name, HeaderValue::try_from(value).ok()?));
        response.headers_mut().extend(headers.into_iter().filter_map(valid));
        response
    }

    fn new(body: Body) -> Self {
        Self { status: StatusCode::OK, headers: Vec::new(), body }
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let Refusal { status, retry_after, .. } = refusal;
        let reply = Self::new(Body::Error(refusal)).status(status);
        match retry_after {
            Some(seconds) => reply.header(header::RETRY_AFTER, seconds),
            None => reply,
        }
    }
}

/// An error in Band's envelope.
pub(crate) struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// A field, and what is wrong with it.
    details: Option<(String, String)>,
    /// In seconds.
    retry_after: Option<u64>,
}

impl Refusal {
    /// With the usual code for its status.
    pub(crate) fn plain(status: StatusCode, message: impl Into<String>) -> Self {
        let code = match status.as_u16() {
            400 => "bad_request",
            401 => "unauthorized",
            403 => "forbidden",
            404 => "not_found",
            409 => "conflict",
            413 => "payload_too_large",
            422 => "validation_error",
            429 => "rate_limited",
            503 => "service_unavailable",
            500.. => "internal_error",
            _ => "error",
        };
        Self { status, code, message: message.into(), details: None, retry_after: None }
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::plain(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::plain(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn not_found(what: &str) -> Self {
        Self::plain(StatusCode::NOT_FOUND, format!("{what} not found"))
    }

    pub(crate) fn conflict(message: &str) -> Self {
        Self::plain(StatusCode::CONFLICT, message)
    }

    /// A 422 about one field: a JSON Pointer if its shape is wrong, else its bare name.
    pub(super) fn invalid(field: &str, reason: impl Display) -> Self {
        let details = Some((field.to_owned(), reason.to_string()));
        Self { details, ..Self::plain(StatusCode::UNPROCESSABLE_ENTITY, "Validation failed") }
    }

    /// A 422 for a rule of posting, such as `mentions_required`. Band's SDK compares the whole
    /// message with the token.
    pub(super) fn broken_rule(token: &str) -> Self {
        Self::plain(StatusCode::UNPROCESSABLE_ENTITY, token)
    }

    /// A 422 for query parameters that do not go together.
    pub(super) fn clash(message: &str) -> Self {
        Self::plain(StatusCode::UNPROCESSABLE_ENTITY, message).code("invalid_params")
    }

    pub(crate) fn code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// Rounded up to whole seconds.
    pub(crate) fn retry_after(self, wait: Duration) -> Self {
        let seconds = wait.as_secs().saturating_add((wait.subsec_nanos() > 0).into());
        Self { retry_after: Some(seconds), ..self }
    }

    fn envelope(self, request_id: &str) -> Value {
        let mut error =
            json!({ "code": self.code, "message": self.message, "request_id": request_id });
        if let Some((field, reason)) = self.details {
            error["details"] = json!({ field: [reason] });
        }
        // Only the socket's refusal is known to repeat the header.
        if self.code == "too_many_requests" {
            error["retry_after"] = json!(self.retry_after);
        }
        Value::from_iter([("error", error)])
    }
}

/// Adds the fields of the object `more` to `object`.
pub(super) fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}
