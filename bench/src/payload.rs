//! Bytes to send, which may be far larger than the memory that they take.

use std::{convert::Infallible, iter, vec};

use bytes::Bytes;
use futures::stream::{self, Iter};
use http::{HeaderMap, HeaderValue, header};
use http_body_util::StreamBody;
use hyper::body::Frame;

const BLOCK_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, Default)]
pub(crate) struct Payload {
    pub(crate) parts: Vec<Bytes>,
    /// Whether HTTP keeps the length to itself.
    chunked: bool,
}

pub(crate) type Body = StreamBody<Iter<vec::IntoIter<Result<Frame<Bytes>, Infallible>>>>;

impl Payload {
    /// As many whole copies of `unit` as fit into `bytes`.
    pub(crate) fn repeating(unit: &str, bytes: usize) -> Self {
        let (copies, per_block) = (bytes / unit.len(), BLOCK_BYTES.div_ceil(unit.len()));
        let blocks = iter::repeat_n(Bytes::from(unit.repeat(per_block)), copies / per_block);
        let rest = unit.repeat(copies % per_block).into();
        Self { parts: blocks.chain([rest]).collect(), chunked: false }
    }

    pub(crate) fn between(mut self, head: &str, tail: &str) -> Self {
        self.parts.insert(0, head.to_owned().into());
        self.parts.push(tail.to_owned().into());
        self
    }

    pub(crate) fn chunked(self) -> Self {
        Self { chunked: true, ..self }
    }

    pub(crate) fn len(&self) -> usize {
        self.parts.iter().map(Bytes::len).sum()
    }

    /// A JSON body, which it describes in `headers`.
    pub(crate) fn into_body(self, headers: &mut HeaderMap) -> Body {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if !self.chunked {
            headers.insert(header::CONTENT_LENGTH, self.len().into());
        }
        let frames: Vec<_> = self.parts.into_iter().map(|part| Ok(Frame::data(part))).collect();
        StreamBody::new(stream::iter(frames))
    }
}

impl From<String> for Payload {
    fn from(text: String) -> Self {
        Self { parts: vec![text.into()], chunked: false }
    }
}
