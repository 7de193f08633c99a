//! Inputs hold no checksums, or nearly every mutation would end at one. `seal` adds them, and `unseal` makes a seed.
//!
//! ```text
//! segment input  = data_bytes:u16 data SegmentHeader      without its page checksums
//! manifest input = Manifest                               with segment inputs for its inline segments
//! ```

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field};

const FOOTER_BYTES: usize = 16;
const PAGE_BYTES: usize = 64 << 10;

/// Field numbers, from the outermost message inward.
const PAGE_CHECKSUMS: u32 = 3;
const INLINE_SEGMENTS: [u32; 3] = [3, 4, 2];

pub fn seal_segment(input: &[u8]) -> Vec<u8> {
    let (length, rest) = input.split_first_chunk().unwrap_or((&[0; 2], &[]));
    let (data, fields) = rest.split_at(rest.len().min(u16::from_le_bytes(*length).into()));
    let checksums: Vec<u8> = data.chunks(PAGE_BYTES).flat_map(|page| crc32c::crc32c(page).to_le_bytes()).collect();
    let mut header = Vec::new();
    put_field(PAGE_CHECKSUMS, &checksums, &mut header);
    header.extend(fields);
    [data, &with_footer(&header, b"STPS")].concat()
}

pub fn unseal_segment(file: &[u8]) -> Vec<u8> {
    let (data, header) = without_footer(file);
    let length = u16::try_from(data.len()).expect("seeds are small");
    [&length.to_le_bytes(), data, &rewrite(header, &[PAGE_CHECKSUMS], &|_| Vec::new())].concat()
}

pub fn seal_manifest(input: &[u8]) -> Vec<u8> {
    with_footer(&rewrite(input, &INLINE_SEGMENTS, &seal_segment), b"STPM")
}

pub fn unseal_manifest(file: &[u8]) -> Vec<u8> {
    rewrite(without_footer(file).1, &INLINE_SEGMENTS, &unseal_segment)
}

pub fn with_footer(message: &[u8], magic: &[u8; 4]) -> Vec<u8> {
    [message, [message.len() as u32, crc32c::crc32c(message), 1].map(u32::to_le_bytes).as_flattened(), magic].concat()
}

/// The data and the message.
fn without_footer(file: &[u8]) -> (&[u8], &[u8]) {
    let (body, footer) = file.split_at(file.len() - FOOTER_BYTES);
    body.split_at(body.len() - u32::from_le_bytes(*footer.first_chunk().unwrap()) as usize)
}

fn put_field(number: u32, contents: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(contents.len() as u64, out);
    out.extend(contents);
}

/// Changes every field at `path` in a Protocol Buffers message. Whatever does not parse is kept as it is.
fn rewrite(mut message: &[u8], path: &[u32], change: &dyn Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let Some((&wanted, deeper)) = path.split_first() else { return change(message) };
    let mut out = Vec::new();
    loop {
        let mut rest = message;
        let Ok((number, kind)) = decode_key(&mut rest) else { break };
        let mut contents = rest;
        if skip_field(kind, number, &mut rest, DecodeContext::default()).is_err() {
            break;
        }
        if (number, kind) == (wanted, WireType::LengthDelimited) {
            let length = decode_varint(&mut contents).unwrap() as usize;
            put_field(number, &rewrite(&contents[..length], deeper, change), &mut out);
        } else {
            out.extend(&message[..message.len() - rest.len()]);
        }
        message = rest;
    }
    out.extend(message);
    out
}
