//! Ranges of keys as they travel, where an empty end stands for no bound.

use prost::bytes::Bytes;

use crate::KeyRange;

impl KeyRange {
    /// The bytes of `stipple_document::Key::max()`, which lie above every key.
    pub const END: &[u8] = &[0xFF];

    pub fn between(start: &[u8], end: &[u8]) -> KeyRange {
        let end = if end == KeyRange::END { &[] } else { end };
        KeyRange { start: Bytes::copy_from_slice(start), end: Bytes::copy_from_slice(end) }
    }

    /// The reverse of [`KeyRange::between`].
    pub fn bounds(&self) -> [&[u8]; 2] {
        [&self.start, if self.end.is_empty() { KeyRange::END } else { &self.end }]
    }
}
