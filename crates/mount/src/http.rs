//! rmcp's streamable HTTP client, wrapped to add our headers and to turn its errors into failures.

use std::{error::Error, io, iter::successors, sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use http::{
    StatusCode,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE},
};
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, JsonRpcRequest, RequestId},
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
    endpoint::{Endpoint, Headers},
    exchange::Exchange,
    failure::{Failure, MAX_REPLY_BYTES},
    response::{self, Reader},
    router::Router,
    secrets::Secrets,
};

type Events = BoxStream<'static, Result<Sse, SseError>>;
type Outcome<T> = Result<T, StreamableHttpError<Failure>>;

pub(crate) async fn transport(
    endpoint: &Arc<Endpoint>,
    secrets: &Arc<Secrets>,
    router: &Arc<Router>,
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
        router: Arc::clone(router),
    };
    Ok(StreamableHttpClientTransport::with_client(http, config))
}

#[derive(Clone)]
pub(crate) struct Http {
    client: reqwest::Client,
    endpoint: Arc<Endpoint>,
    secrets: Arc<Secrets>,
    router: Arc<Router>,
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

    /// Posts a request whose answer we read ourselves.
    async fn post_request(
        &self,
        uri: &str,
        message: &JsonRpcRequest<ClientRequest>,
        session: Option<&str>,
        headers: Headers,
        exchange: Arc<Exchange>,
    ) -> Outcome<StreamableHttpPostResponse> {
        let json = serde_json::to_vec(message)?;
        let mut request = (self.client.post(uri).headers(headers.into_iter().collect()))
            .header(ACCEPT, "text/event-stream, application/json")
            .header(CONTENT_TYPE, "application/json")
            .header(CONTENT_LENGTH, json.len());
        if let Some(session) = session {
            request = request.header("mcp-session-id", session);
        }
        // The body is first asked for once there is a connection. Until then, nothing was sent.
        let sender = Arc::clone(&exchange);
        let body = stream::once(async move {
            sender
                .begin_sending()
                .then_some(json)
                .ok_or(io::Error::from(io::ErrorKind::Interrupted))
        });
        let response = request.body(reqwest::Body::wrap_stream(body)).send().await;
        let response = response.map_err(|error| to_failure(StreamableHttpError::Client(error)))?;

        // Many servers answer 400 to a session that they do not know. For a call, it may mean other things.
        let is_unknown = response.status() == StatusCode::NOT_FOUND
            || (response.status() == StatusCode::BAD_REQUEST
                && matches!(message.request, ClientRequest::ListToolsRequest(_)));
        if session.is_some() && is_unknown {
            return Err(StreamableHttpError::SessionExpired);
        }
        let reader = Reader { exchange, router: Arc::clone(&self.router) };
        reader.read(response, &message.id).await.map_err(StreamableHttpError::Client)
    }

    fn through_router(&self, events: Events) -> Events {
        let router = Arc::clone(&self.router);
        events.map(move |event| Ok(response::route(event?, &router))).boxed()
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
        let id = match (&message, exchange) {
            (JsonRpcMessage::Request(request), Some(exchange)) => {
                return self
                    .post_request(&uri, request, session.as_deref(), headers, exchange)
                    .await;
            }
            (JsonRpcMessage::Request(request), None) => Some(request.id.clone()),
            _ => None,
        };
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_json_response_size = MAX_REPLY_BYTES;
        limits.max_sse_event_size = MAX_REPLY_BYTES;
        let post = self
            .client
            .post_message_with_response_limits(uri, message, session, None, headers, limits);
        let response = post.await.map_err(to_failure)?;
        match (response, id) {
            (StreamableHttpPostResponse::Json(mut answer, session), Some(id)) => {
                set_response_id(&mut answer, id)?;
                Ok(StreamableHttpPostResponse::Json(answer, session))
            }
            (StreamableHttpPostResponse::Sse(events, session), _) => {
                Ok(StreamableHttpPostResponse::Sse(self.through_router(events), session))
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
        get.await.map(|events| self.through_router(events)).map_err(to_failure).inspect_err(
            |error| {
                if !matches!(error, StreamableHttpError::ServerDoesNotSupportSse) {
                    self.router.alerts.request_check();
                }
            },
        )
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
