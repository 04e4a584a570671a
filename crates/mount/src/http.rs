//! rmcp's streamable HTTP client, wrapped to add our headers and to turn its errors into failures.

use std::{error::Error, io, iter::successors, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use http::{StatusCode, header::ACCEPT};
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId},
    transport::{
        StreamableHttpClientTransport,
        common::client_side_sse::ExponentialBackoff,
        streamable_http_client::{
            SseError, StreamableHttpClient, StreamableHttpClientTransportConfig,
            StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
        },
    },
};
use sse_stream::Sse;

use crate::{
    channel::{Alerts, Exchange},
    endpoint::{Endpoint, Headers},
    failure::{Failure, MAX_REPLY_BYTES},
    response,
    secrets::Secrets,
};

type Events = BoxStream<'static, Result<Sse, SseError>>;
type Outcome<T> = Result<T, StreamableHttpError<Failure>>;

pub(crate) async fn transport(
    endpoint: &Arc<Endpoint>,
    secrets: &Arc<Secrets>,
    alerts: &Arc<Alerts>,
) -> Result<StreamableHttpClientTransport<Http>, Failure> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
        // Otherwise rmcp sends a call again in a new session.
        .reinit_on_expired_session(false)
        // The engine limits calls. A limit here would queue a health check behind slow calls.
        .max_concurrent_requests(usize::MAX);
    // Resuming a stream repeats no call. It must give up, or a call to a dead server would never end.
    let mut resuming = ExponentialBackoff::default();
    (resuming.base_duration, resuming.max_times) = (Duration::from_millis(500), Some(2));
    config.retry_config = Arc::new(resuming);

    let http = Http {
        client: endpoint.client().await?,
        endpoint: Arc::clone(endpoint),
        secrets: Arc::clone(secrets),
        alerts: Arc::clone(alerts),
    };
    Ok(StreamableHttpClientTransport::with_client(http, config))
}

#[derive(Clone)]
pub(crate) struct Http {
    client: reqwest::Client,
    endpoint: Arc<Endpoint>,
    secrets: Arc<Secrets>,
    alerts: Arc<Alerts>,
}

impl Http {
    async fn add_headers(
        &self,
        mut headers: Headers,
        exchange: Option<&Exchange>,
    ) -> Outcome<Headers> {
        let rotated = self.endpoint.add_headers(&mut headers, &self.secrets).await;
        let rotated = rotated.map_err(StreamableHttpError::Client)?;
        if let Some(exchange) = exchange {
            exchange.rotated.lock().extend(rotated);
        }
        Ok(headers)
    }

    async fn post_call(
        &self,
        uri: &str,
        message: &ClientJsonRpcMessage,
        session: Option<&str>,
        headers: Headers,
        exchange: &Arc<Exchange>,
    ) -> Outcome<StreamableHttpPostResponse> {
        let mut request = self.client.post(uri).headers(headers.into_iter().collect());
        request = request.header(ACCEPT, "text/event-stream, application/json").json(message);
        if let Some(session) = session {
            request = request.header("mcp-session-id", session);
        }
        let response =
            request.send().await.map_err(|error| to_failure(StreamableHttpError::Client(error)))?;
        if session.is_some() && response.status() == StatusCode::NOT_FOUND {
            return Err(StreamableHttpError::SessionExpired);
        }
        response::read(response, Arc::clone(exchange)).await.map_err(StreamableHttpError::Client)
    }
}

impl StreamableHttpClient for Http {
    type Error = Failure;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _bearer: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let exchange = Exchange::of(&message).cloned();
        let headers = self.add_headers(headers, exchange.as_deref()).await?;
        let id = match &message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let response = match (&message, &exchange) {
            (JsonRpcMessage::Request(request), Some(exchange))
                if matches!(request.request, ClientRequest::CallToolRequest(_)) =>
            {
                self.post_call(&uri, &message, session.as_deref(), headers, exchange).await?
            }
            _ => {
                let mut limits = StreamableHttpResponseLimits::default();
                limits.max_json_response_size = MAX_REPLY_BYTES;
                limits.max_sse_event_size = MAX_REPLY_BYTES;
                let post = self.client.post_message_with_response_limits(
                    uri, message, session, None, headers, limits,
                );
                post.await.map_err(to_failure)?
            }
        };
        match (response, id) {
            (StreamableHttpPostResponse::Json(mut answer, session), Some(id)) => {
                set_response_id(&mut answer, id)?;
                Ok(StreamableHttpPostResponse::Json(answer, session))
            }
            (StreamableHttpPostResponse::Sse(events, session), _) => {
                Ok(StreamableHttpPostResponse::Sse(watch_size(events, exchange), session))
            }
            (response, _) => Ok(response),
        }
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _bearer: Option<String>,
        headers: Headers,
    ) -> Outcome<Events> {
        let headers = self.add_headers(headers, None).await?;
        let get = self.client.get_stream_with_max_sse_event_size(
            uri,
            session,
            last_event,
            None,
            headers,
            MAX_REPLY_BYTES,
        );
        get.await.map_err(to_failure).inspect_err(|error| {
            if !matches!(error, StreamableHttpError::ServerDoesNotSupportSse) {
                self.alerts.request_check();
            }
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _bearer: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        let headers = self.add_headers(headers, None).await?;
        self.client.delete_session(uri, session, None, headers).await.map_err(to_failure)
    }
}

/// The body of a POST's reply answers that POST, whatever id it gives. Refusals often give none, and
/// rmcp would keep waiting for one that matches.
fn set_response_id(answer: &mut rmcp::model::ServerJsonRpcMessage, id: RequestId) -> Outcome<()> {
    match answer {
        JsonRpcMessage::Response(response) => response.id = id,
        JsonRpcMessage::Error(error) => error.id = Some(id),
        _ => return Err(StreamableHttpError::Client(Failure::InvalidReply)),
    }
    Ok(())
}

/// rmcp ends a stream at an event that is too large, and says so only in the text of a private error.
fn watch_size(events: Events, exchange: Option<Arc<Exchange>>) -> Events {
    let note = move |error: &SseError| {
        if let Some(exchange) = &exchange
            && error.to_string().contains("exceeded the maximum size")
        {
            let _ = exchange.failure.set(Failure::TooLarge);
        }
    };
    events.inspect_err(note).boxed()
}

fn to_failure(error: StreamableHttpError<reqwest::Error>) -> StreamableHttpError<Failure> {
    use StreamableHttpError as E;
    E::Client(match error {
        E::SessionExpired => return E::SessionExpired,
        E::ServerDoesNotSupportSse => return E::ServerDoesNotSupportSse,
        E::Client(error) if error.is_connect() => Failure::Unreachable(why_unreachable(&error)),
        E::Client(error) => error.status().map_or(Failure::HungUp, Failure::Status),
        E::AuthRequired(_) => Failure::Status(StatusCode::UNAUTHORIZED),
        E::InsufficientScope(_) => Failure::Status(StatusCode::FORBIDDEN),
        E::HttpStatus(error) => {
            StatusCode::from_u16(error.status).map_or(Failure::InvalidReply, Failure::Status)
        }
        // For other statuses rmcp has only a text: "HTTP 404 Not Found: <body>".
        E::UnexpectedServerResponse(text) => (text.strip_prefix("HTTP "))
            .and_then(|rest| rest.get(..3)?.parse().ok())
            .map_or(Failure::InvalidReply, Failure::Status),
        E::ResponseBodyTooLarge { .. } => Failure::TooLarge,
        _ => Failure::InvalidReply,
    })
}

fn why_unreachable(error: &reqwest::Error) -> &'static str {
    let causes = successors(error.source(), |&cause| cause.source());
    let kind =
        causes.filter_map(|cause| cause.downcast_ref::<io::Error>()).last().map(io::Error::kind);
    let over_tls = error.url().is_some_and(|url| url.scheme() == "https");
    match kind {
        _ if error.is_dns() => "its host name does not resolve",
        _ if error.is_timeout() => "connecting to it timed out",
        Some(io::ErrorKind::ConnectionRefused) => "it refused the connection",
        Some(io::ErrorKind::InvalidData | io::ErrorKind::Other) if over_tls => {
            "the TLS handshake failed (check its certificate, and that it speaks https)"
        }
        _ => "it cannot be reached",
    }
}
