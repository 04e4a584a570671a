//! Cutting a byte stream into messages, a line each, in bounded memory.

use std::io;

use bytes::{Buf, BytesMut};
use rmcp::model::ClientJsonRpcMessage;
use tokio_util::codec::Decoder;

use crate::wire::{self, MAX_REQUEST_BYTES, Rejection};

/// How much of each end of an oversized line is kept, to find its id.
const KEPT_BYTES: usize = 512;

/// Decodes a message from each line. A bad line gives a rejection, unless it is a notification, and the
/// stream goes on after it.
#[derive(Debug, Default)]
pub(crate) struct LineDecoder {
    /// How far the buffer is known to hold no line end.
    searched: usize,
    /// The start of the oversized line that is being skipped.
    oversized: Option<Vec<u8>>,
}

type Frame = Result<ClientJsonRpcMessage, Rejection>;

impl LineDecoder {
    fn frame(&mut self, line: &[u8]) -> Option<Frame> {
        self.searched = 0;
        let line = line.trim_ascii_end();
        let tail = &line[line.len().saturating_sub(KEPT_BYTES)..];
        match self.oversized.take() {
            Some(head) => Some(Err(wire::too_large(&head, tail))),
            None if line.len() > MAX_REQUEST_BYTES => {
                Some(Err(wire::too_large(&line[..KEPT_BYTES], tail)))
            }
            None if wire::without_bom(line).is_empty() => None,
            None => Some(wire::decode(line))
                .filter(|frame| frame.is_ok() || !wire::is_notification(line)),
        }
    }
}

impl Decoder for LineDecoder {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Frame>> {
        while let Some(offset) = buffer[self.searched..].iter().position(|&byte| byte == b'\n') {
            let line = buffer.split_to(self.searched + offset + 1);
            if let Some(frame) = self.frame(&line) {
                return Ok(Some(frame));
            }
        }
        if self.oversized.is_none() && buffer.len() > MAX_REQUEST_BYTES + "\r".len() {
            self.oversized = Some(buffer[..KEPT_BYTES].to_vec());
        }
        if self.oversized.is_some() {
            buffer.advance(buffer.len().saturating_sub(KEPT_BYTES));
        }
        self.searched = buffer.len();
        Ok(None)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Frame>> {
        match self.decode(buffer)? {
            None => Ok(self.frame(&buffer.split())),
            frame => Ok(frame),
        }
    }
}
