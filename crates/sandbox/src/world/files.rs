use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// One room's files.
#[derive(Default)]
pub(crate) struct Files {
    by_id: HashMap<Uuid, Arc<File>>,
    by_hash: HashMap<String, Arc<File>>,
}

pub(crate) struct File {
    pub id: Uuid,
    pub name: String,
    pub content_type: &'static str,
    pub sha256: String,
    pub bytes: Bytes,
}

impl Files {
    pub(crate) fn find(&self, id: &str) -> Option<&Arc<File>> {
        self.by_id.get(&id.parse().ok()?)
    }

    /// Equal bytes share one record, which keeps its first name.
    pub(crate) fn store(&mut self, file: File) -> Arc<File> {
        let stored = self.by_hash.entry(file.sha256.clone()).or_insert_with(|| Arc::new(file));
        self.by_id.insert(stored.id, Arc::clone(stored));
        Arc::clone(stored)
    }
}

impl File {
    pub(crate) fn new(name: &str, bytes: Bytes) -> Self {
        let sha256 = hex::encode(Sha256::digest(&bytes));
        Self {
            id: Uuid::new_v4(),
            name: name.to_owned(),
            content_type: sniff(&bytes),
            sha256,
            bytes,
        }
    }
}

fn sniff(bytes: &[u8]) -> &'static str {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
        [b'P', b'K', 3, 4, ..] => "application/zip",
        _ if !bytes.contains(&0) && str::from_utf8(bytes).is_ok() => "text/plain",
        _ => "application/octet-stream",
    }
}
