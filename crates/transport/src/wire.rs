//! JSON-RPC messages as bytes.

use std::{borrow::Cow, fmt};

use band_mcp_sanitize::{
    MAX_JSON_VALUES, escape_line_ends, exceeds_value_limit, replace_lone_surrogates,
};
use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

/// The largest request, on any transport.
pub(crate) const MAX_REQUEST_BYTES: usize = 8 * 1024 * 1024;
pub(crate) const TOO_LARGE: &str = "The request is larger than the limit of 8 MiB.";
const TOO_DEEP: &str = "The request reaches the limit of 128 levels of nesting.";

/// A message that could not be read, as the error that answers it.
pub(crate) type Rejection = Box<ServerJsonRpcMessage>;

pub(crate) fn decode(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Rejection> {
    let bytes = without_bom(bytes);
    check_size(bytes)?;
    let normalized = normalize(bytes);
    // Arguments that came as JSON text were not counted above.
    normalized.as_deref().map_or(Ok(()), check_size)?;
    let bytes = normalized.as_deref().unwrap_or(bytes);
    serde_json::from_slice(bytes).map_err(|_| {
        let error = match serde_json::from_slice(bytes) {
            Ok(Value::Array(_)) => ErrorData::invalid_request(
                "Batches are not supported: send each message by itself.",
                None,
            ),
            Ok(_) => ErrorData::invalid_request("This is not a JSON-RPC 2.0 message.", None),
            Err(error) if is_too_deep(&error) => ErrorData::parse_error(TOO_DEEP, None),
            Err(error) => ErrorData::parse_error(format!("This is not JSON: {error}."), None),
        };
        Box::new(ServerJsonRpcMessage::error(error, leading_id(bytes)))
    })
}

/// Whether a message has a method and no id. Its sender expects no answer, whatever else is wrong with it.
pub(crate) fn is_notification(message: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Envelope {
        #[serde(rename = "method")]
        _method: String,
        #[serde(default, rename = "id", deserialize_with = "is_present")]
        has_id: bool,
    }
    fn is_present<'de, D: Deserializer<'de>>(id: D) -> Result<bool, D::Error> {
        IgnoredAny::deserialize(id).map(|_| true)
    }

    let message = without_bom(message).trim_ascii_start();
    message.starts_with(b"{")
        && serde_json::from_slice(message).is_ok_and(|it: Envelope| !it.has_id)
}

/// Refuses, unparsed, a request that would take too much memory.
pub(crate) fn check_size(message: &[u8]) -> Result<(), Rejection> {
    if !exceeds_value_limit(message) {
        return Ok(());
    }
    let error = match serde_json::from_slice::<Value>(&message[..MAX_JSON_VALUES]) {
        Err(error) if is_too_deep(&error) => ErrorData::parse_error(TOO_DEEP, None),
        _ => ErrorData::invalid_request(
            "The request is over the limit of 200,000 JSON keys and values.",
            None,
        ),
    };
    Err(Box::new(ServerJsonRpcMessage::error(error, leading_id(message))))
}

fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion limit")
}

/// The message in a form that rmcp can read, if it is in another that clients send.
pub(crate) fn normalize(message: &[u8]) -> Option<Vec<u8>> {
    let mended = replace_lone_surrogates(message);
    normalize_arguments(&mended).or(match mended {
        Cow::Owned(mended) => Some(mended),
        Cow::Borrowed(_) => None,
    })
}

/// The call with an object for `arguments`, if it has a null or an object as JSON text there.
/// Clients send both, and rmcp refuses both.
fn normalize_arguments(message: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Request<'a> {
        #[serde(borrow)]
        method: Cow<'a, str>,
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        arguments: &'a RawValue,
    }

    let Request { method, params } = serde_json::from_slice(message).ok()?;
    let given = params.arguments.get();
    if method != "tools/call" || given.starts_with('{') {
        return None;
    }
    let text = serde_json::from_str::<Option<String>>(given).ok()?.filter(|text| !text.is_empty());
    let object: &RawValue = serde_json::from_str(text.as_deref().unwrap_or("{}")).ok()?;
    let start = given.as_ptr().addr() - message.as_ptr().addr();
    let mended = replace_lone_surrogates(object.get().as_bytes());
    let parts = [&message[..start], &mended, &message[start + given.len()..]];
    object.get().starts_with('{').then(|| parts.concat())
}

/// Refuses a request of which only both ends were kept. With its id, the client need not time out.
pub(crate) fn too_large(head: &[u8], tail: &[u8]) -> Rejection {
    let id = leading_id(without_bom(head)).or_else(|| trailing_id(tail));
    Box::new(ServerJsonRpcMessage::error(ErrorData::invalid_request(TOO_LARGE, None), id))
}

/// One message on one line, without its end.
pub(crate) fn encode(message: &ServerJsonRpcMessage) -> serde_json::Result<String> {
    let json = serde_json::to_string(message)?;
    Ok(match escape_line_ends(&json) {
        Cow::Owned(escaped) => escaped,
        Cow::Borrowed(_) => json,
    })
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// The message's id, if it comes before whatever is wrong with the rest.
fn leading_id(bytes: &[u8]) -> Option<RequestId> {
    struct IdVisitor<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for IdVisitor<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key::<String>()? {
                if key == "id" {
                    let id = map.next_value()?;
                    // The id counts only if something follows it: a number that was cut short
                    // could be another request's id.
                    map.next_key::<IgnoredAny>()?;
                    *self.0 = Some(id);
                    break;
                }
                map.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(IdVisitor(&mut id));
    id
}

/// The id of a message that ends in it, as the TypeScript client's do.
fn trailing_id(tail: &[u8]) -> Option<RequestId> {
    let tail = String::from_utf8_lossy(tail);
    let (_, rest) = tail.rsplit_once("\"id\":")?;
    serde_json::from_str(rest.trim_end().strip_suffix('}')?).ok()
}
