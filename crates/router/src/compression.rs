//! Compressed messages. One is never inflated past the size that it claims, which is held to the limit of any message.
//!
//! ```text
//! OP_COMPRESSED = opcode:i32 inflated_bytes:i32 compressor:u8 bytes
//! ```

use std::io::{self, Read, Write};

use stipple_document::{Code, Error, Result, bail};

use crate::wire::{HEADER_BYTES, MESSAGE_BYTES_MAX};

const OP_COMPRESSED: i32 = 2012;
pub const PREFIX_BYTES: usize = HEADER_BYTES + 9;
/// A smaller reply fits in one packet anyway, and drivers take plain replies at any time.
pub const REPLY_BYTES_MIN: usize = 1 << 10;
/// Snappy's densest element writes 64 bytes for 3.
const SNAPPY_RATIO_MAX: usize = 22;
/// The quickest level, since a reply is compressed while its client waits.
const ZSTD_LEVEL: i32 = 1;

/// Each has the number that stands for it in a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compressor {
    Noop = 0,
    Snappy = 1,
    Zlib = 2,
    Zstd = 3,
}

impl Compressor {
    pub const ALL: [(&str, Compressor); 4] =
        [("noop", Self::Noop), ("snappy", Self::Snappy), ("zlib", Self::Zlib), ("zstd", Self::Zstd)];

    /// Wraps a whole message.
    pub fn compress(self, message: &[u8]) -> Vec<u8> {
        let (header, plain) = message.split_at(HEADER_BYTES);
        let claim = (plain.len() as i32).to_le_bytes();
        let mut wrapped = [&header[..12], &OP_COMPRESSED.to_le_bytes(), &header[12..], &claim, &[self as u8]].concat();
        self.deflate(plain, &mut wrapped).expect("writing to memory cannot fail");
        let length = wrapped.len() as i32;
        wrapped[..4].copy_from_slice(&length.to_le_bytes());
        wrapped
    }

    fn deflate(self, plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Noop => out.write_all(plain),
            Self::Snappy => out.write_all(&snap::raw::Encoder::new().compress_vec(plain)?),
            Self::Zlib => {
                flate2::bufread::ZlibEncoder::new(plain, flate2::Compression::fast()).read_to_end(out).map(drop)
            }
            Self::Zstd => out.write_all(&zstd::bulk::compress(plain, ZSTD_LEVEL)?),
        }
    }

    /// Appends about `claimed_bytes` at most. Memory is touched only as the input bears the claim out.
    fn inflate(self, packed: &[u8], claimed_bytes: usize, out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Noop => out.write_all(packed),
            Self::Snappy if claimed_bytes > packed.len() * SNAPPY_RATIO_MAX => Err(io::ErrorKind::UnexpectedEof.into()),
            Self::Snappy => {
                let start = out.len();
                out.resize(start + claimed_bytes, 0);
                let written_bytes = snap::raw::Decoder::new().decompress(packed, &mut out[start..])?;
                out.truncate(start + written_bytes);
                Ok(())
            }
            Self::Zlib => {
                flate2::bufread::ZlibDecoder::new(packed).take(claimed_bytes as u64 + 1).read_to_end(out).map(drop)
            }
            Self::Zstd => {
                out.reserve_exact(claimed_bytes);
                let mut rest = io::Cursor::new(out);
                rest.set_position(HEADER_BYTES as u64);
                zstd::bulk::Decompressor::new()?.decompress_to_buffer(packed, &mut rest).map(drop)
            }
        }
    }
}

/// The length that a message claims to have once it is inflated, if these bytes start a compressed one.
#[inline]
pub fn inflated_bytes(start: &[u8]) -> Option<usize> {
    let prefix: &[u8; PREFIX_BYTES] = start.first_chunk()?;
    let claim = u32::from_le_bytes([prefix[20], prefix[21], prefix[22], prefix[23]]);
    (prefix[12..16] == OP_COMPRESSED.to_le_bytes()).then_some(HEADER_BYTES + claim as usize)
}

/// The message inside a compressed one, which claims to be of `length` bytes.
pub fn inflate(frame: &[u8], length: usize) -> Result<(Vec<u8>, Compressor)> {
    if length > MESSAGE_BYTES_MAX {
        bail!(ProtocolError, "a compressed message of {length} bytes is over the limit of {MESSAGE_BYTES_MAX}");
    }
    let (prefix, packed) = frame.split_at(PREFIX_BYTES);
    let Some((name, compressor)) = Compressor::ALL.into_iter().find(|(_, known)| *known as u8 == prefix[24]) else {
        bail!(ProtocolError, "no compressor has the number {}", prefix[24])
    };
    let mut message = [&(length as i32).to_le_bytes(), &prefix[4..12], &prefix[16..20]].concat();
    let invalid = |error| Error::new(Code::ProtocolError, format!("the message is not valid {name}: {error}"));
    compressor.inflate(packed, length - HEADER_BYTES, &mut message).map_err(invalid)?;
    if message.len() != length {
        bail!(ProtocolError, "a compressed message does not hold the {length} bytes that it claims");
    }
    Ok((message, compressor))
}

#[cfg(test)]
pub mod tests {
    use bson::rawdoc;
    use proptest::prelude::*;

    use super::*;
    use crate::wire::tests::message;

    pub fn inflated(frame: &[u8]) -> Result<(Vec<u8>, Compressor)> {
        inflate(frame, inflated_bytes(frame).unwrap())
    }

    #[test]
    fn holds_a_message_to_the_size_that_it_claims() {
        let plain = message(1, &rawdoc! {"ping": "x".repeat(100_000)}, &[]);
        for (_, compressor) in Compressor::ALL {
            let frame = compressor.compress(&plain);
            assert_eq!(inflated(&frame).unwrap(), (plain.clone(), compressor));
            for claim in [HEADER_BYTES, plain.len() - 1, plain.len() + 1, MESSAGE_BYTES_MAX, u32::MAX as usize] {
                assert_eq!(inflate(&frame, claim).unwrap_err().code, Code::ProtocolError);
            }
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(500))]

        #[test]
        fn mutated_messages_never_panic(edits in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
            for (_, compressor) in Compressor::ALL {
                let mut frame = compressor.compress(&message(0, &rawdoc! {"ping": "ab".repeat(40)}, &[]));
                let length = frame.len() - HEADER_BYTES;
                edits.iter().for_each(|&(at, byte)| frame[HEADER_BYTES + at % length] = byte);
                if let Ok((message, _)) = inflated(&frame) {
                    prop_assert_eq!(Some(message.len()), inflated_bytes(&frame));
                }
            }
        }
    }
}
