//! MongoDB's message framing, without I/O. Whatever [`parse`] returns is well-formed BSON within the limits.
//!
//! ```text
//! message  = length:i32 request_id:i32 response_to:i32 opcode:i32 (OP_MSG | OP_QUERY)
//! OP_MSG   = flags:u32 (0x00 document | 0x01 length:i32 name:cstring document*)+ crc32c:u32?
//! OP_QUERY = flags:u32 namespace:cstring skip:i32 limit:i32 document document?
//! ```

use stipple_document::{Code, DOCUMENT_BYTES_MAX, DOCUMENT_DEPTH_MAX, Doc, Error, Result, Value, bail};

pub const HEADER_BYTES: usize = 16;
pub const MESSAGE_BYTES_MAX: usize = 48_000_000;
pub const BATCH_STATEMENTS_MAX: usize = 100_000;
/// A command has room for a document of the greatest size and depth, and for the fields around it.
const COMMAND_BYTES_MAX: usize = DOCUMENT_BYTES_MAX + (16 << 10);
const COMMAND_DEPTH_MAX: usize = DOCUMENT_DEPTH_MAX + 4;

const OP_REPLY: i32 = 1;
const OP_QUERY: i32 = 2004;
const OP_MSG: i32 = 2013;

const CHECKSUM_PRESENT: u32 = 1;
const MORE_TO_COME: u32 = 1 << 1;
const EXHAUST_ALLOWED: u32 = 1 << 16;
/// A receiver must refuse a message with one of these bits that it does not know.
const REQUIRED_FLAGS: u32 = 0xFFFF;

/// What is needed to answer a message, even one that does not parse.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub request_id: i32,
    opcode: i32,
    flags: u32,
}

/// A command, and the batches that travel beside it. No command takes more than two.
#[derive(Debug)]
pub struct Message<'a> {
    pub body: Doc<'a>,
    pub sequences: [Option<Sequence<'a>>; 2],
    /// Set for OP_QUERY, whose body has no `$db`.
    pub database: Option<&'a str>,
}

/// Stands for an array field of the body.
#[derive(Debug)]
pub struct Sequence<'a> {
    pub name: &'a str,
    /// Laid end to end.
    pub documents: &'a [u8],
    pub count: usize,
}

impl<'a> Message<'a> {
    pub fn alone(body: Doc<'a>, database: Option<&'a str>) -> Message<'a> {
        Message { body, sequences: [None, None], database }
    }
}

impl Header {
    /// Reads the start of a message. Missing bytes count as zero.
    pub fn read(frame: &[u8]) -> Header {
        let word =
            |at: usize| frame.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |word| i32::from_le_bytes(*word));
        let opcode = word(12);
        Header { request_id: word(4), opcode, flags: if opcode == OP_MSG { word(16) as u32 } else { 0 } }
    }

    pub fn wants_reply(self) -> bool {
        self.flags & MORE_TO_COME == 0
    }

    pub fn allows_exhaust(self) -> bool {
        self.flags & EXHAUST_ALLOWED != 0
    }

    /// How many bytes of a reply come before its document.
    pub fn reply_prefix_bytes(self) -> usize {
        HEADER_BYTES + if self.opcode == OP_QUERY { 20 } else { 5 }
    }

    /// Fills in the zeroed prefix of a reply that is otherwise complete.
    pub fn seal_reply(self, reply: &mut [u8], reply_id: i32, more_to_come: bool) {
        let length = reply.len() as i32;
        let mut put = |at: usize, word: i32| reply[at..at + 4].copy_from_slice(&word.to_le_bytes());
        put(0, length);
        put(4, reply_id);
        put(8, self.request_id);
        if self.opcode == OP_QUERY {
            put(12, OP_REPLY);
            // The number of documents, after the flags, a cursor id and a position.
            put(32, 1);
        } else {
            put(12, OP_MSG);
            put(16, if more_to_come { MORE_TO_COME as i32 } else { 0 });
        }
    }
}

/// The length that a message claims. After an error, nothing tells where the next message starts.
pub fn frame_bytes(start: [u8; 4]) -> Result<usize> {
    let length = i32::from_le_bytes(start);
    if !(HEADER_BYTES as i32..=MESSAGE_BYTES_MAX as i32).contains(&length) {
        bail!(ProtocolError, "message length {length} is not between {HEADER_BYTES} and {MESSAGE_BYTES_MAX}");
    }
    Ok(length as usize)
}

pub fn parse(frame: &[u8]) -> Result<Message<'_>> {
    let header = Header::read(frame);
    match header.opcode {
        OP_MSG => parse_message(frame, header.flags),
        OP_QUERY => parse_query(frame),
        opcode => bail!(ProtocolError, "opcode {opcode} is not supported; send OP_MSG"),
    }
}

/// An OP_MSG that holds this body.
pub fn frame(body: &[u8]) -> Vec<u8> {
    let length = HEADER_BYTES + 5 + body.len();
    [[length as i32, 0, 0, OP_MSG, 0].map(i32::to_le_bytes).as_flattened(), &[0], body].concat()
}

/// Checks a command's body, or one of its statements.
pub fn command(bytes: &[u8]) -> Result<Doc<'_>> {
    if bytes.len() > COMMAND_BYTES_MAX {
        bail!(BSONObjectTooLarge, "command of {} bytes is larger than the limit of {COMMAND_BYTES_MAX}", bytes.len());
    }
    Doc::checked(bytes, COMMAND_DEPTH_MAX)
}

/// Checks a document that is to be stored as it is.
pub fn storable(bytes: &[u8]) -> Result<Doc<'_>> {
    Doc::storable(bytes)
}

fn parse_message(mut frame: &[u8], flags: u32) -> Result<Message<'_>> {
    if flags & REQUIRED_FLAGS & !(CHECKSUM_PRESENT | MORE_TO_COME) != 0 {
        bail!(40429, "OP_MSG has unknown required flags: {flags:#x}");
    }
    if flags & CHECKSUM_PRESENT != 0 {
        let (covered, checksum) = frame.split_last_chunk().ok_or_else(truncated)?;
        if crc32c::crc32c(covered) != u32::from_le_bytes(*checksum) {
            bail!(288, "OP_MSG checksum does not match its contents");
        }
        frame = covered;
    }
    let mut sections = frame.get(HEADER_BYTES + 4..).ok_or_else(truncated)?;
    let mut body = None;
    let mut sequences = [None, None];
    while let Some((&kind, rest)) = sections.split_first() {
        let section;
        (section, sections) = split_sized(rest)?;
        match kind {
            0 if body.is_some() => bail!(40430, "OP_MSG has more than one body"),
            0 => body = Some(command(section)?),
            1 => match sequences.iter_mut().find(|place| place.is_none()) {
                Some(place) => *place = Some(parse_sequence(&section[4..])?),
                None => bail!(ProtocolError, "OP_MSG has more than two document sequences"),
            },
            _ => bail!(40432, "OP_MSG has a section of unknown kind {kind}"),
        }
    }
    let Some(body) = body else { bail!(40587, "OP_MSG has no body") };
    Ok(Message { body, sequences, database: None })
}

fn parse_sequence(section: &[u8]) -> Result<Sequence<'_>> {
    let (name, documents) = split_name(section)?;
    // An insert's documents are stored as they come, so this one pass holds them to the stricter limits.
    let check = if name == "documents" { storable } else { command };
    Ok(Sequence { name, documents, count: count_documents(documents, check)? })
}

/// Checks documents that are laid end to end.
pub fn count_documents(mut documents: &[u8], check: fn(&[u8]) -> Result<Doc<'_>>) -> Result<usize> {
    let mut count = 0;
    while !documents.is_empty() {
        let document;
        (document, documents) = split_sized(documents)?;
        check(document)?;
        count += 1;
    }
    Ok(count)
}

fn parse_query(frame: &[u8]) -> Result<Message<'_>> {
    let (namespace, rest) = split_name(frame.get(HEADER_BYTES + 4..).ok_or_else(truncated)?)?;
    let query = command(split_sized(rest.get(8..).ok_or_else(truncated)?)?.0)?;
    let body = query.get("$query").and_then(Value::as_doc).unwrap_or(query);
    match (namespace.strip_suffix(".$cmd"), body.fields().next()) {
        (database @ Some(_), Some(("hello" | "isMaster" | "ismaster", _))) => Ok(Message::alone(body, database)),
        _ => bail!(UnsupportedOpQueryCommand, "OP_QUERY is only for the handshake; the driver may need an upgrade"),
    }
}

/// Splits off something that starts with its own length.
fn split_sized(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let length = bytes.first_chunk().map(|length| u32::from_le_bytes(*length) as usize);
    length.filter(|&length| length >= 5).and_then(|length| bytes.split_at_checked(length)).ok_or_else(truncated)
}

fn split_name(bytes: &[u8]) -> Result<(&str, &[u8])> {
    let end = bytes.iter().position(|&byte| byte == 0).ok_or_else(truncated)?;
    let Ok(name) = str::from_utf8(&bytes[..end]) else { bail!(ProtocolError, "a name in the message is not UTF-8") };
    Ok((name, &bytes[end + 1..]))
}

#[cold]
fn truncated() -> Error {
    Error::new(Code::InvalidBSON, "a length in the message does not fit the bytes that follow it")
}

#[cfg(test)]
pub mod tests {
    use bson::{RawDocumentBuf, rawdoc};
    use proptest::prelude::*;
    use stipple_document::Docs;

    use super::*;

    fn framed(opcode: i32, payload: &[u8]) -> Vec<u8> {
        let length = (HEADER_BYTES + payload.len()) as i32;
        [[length, 7, 0, opcode].map(i32::to_le_bytes).as_flattened(), payload].concat()
    }

    pub fn message(flags: u32, body: &RawDocumentBuf, documents: &[RawDocumentBuf]) -> Vec<u8> {
        let mut payload = [&flags.to_le_bytes()[..], &[0], body.as_bytes()].concat();
        if !documents.is_empty() {
            let sequence = documents.iter().fold(b"documents\0".to_vec(), |all, one| [&all, one.as_bytes()].concat());
            payload.extend([&[1][..], &(sequence.len() as i32 + 4).to_le_bytes(), &sequence].concat());
        }
        if flags & CHECKSUM_PRESENT == 0 {
            return framed(OP_MSG, &payload);
        }
        let mut frame = framed(OP_MSG, &[&payload[..], &[0; 4]].concat());
        let (covered, checksum) = frame.split_last_chunk_mut().unwrap();
        *checksum = crc32c::crc32c(covered).to_le_bytes();
        frame
    }

    pub fn query(body: &RawDocumentBuf) -> Vec<u8> {
        framed(OP_QUERY, &[&[0; 4][..], b"admin.$cmd\0", &[0; 8], body.as_bytes()].concat())
    }

    fn insert(flags: u32) -> Vec<u8> {
        let documents = [rawdoc! {"_id": 1, "a": [1.5, "x", {"b": null}]}, rawdoc! {"_id": "two"}];
        message(flags, &rawdoc! {"insert": "c", "$db": "d"}, &documents)
    }

    fn nested(levels: usize) -> RawDocumentBuf {
        (1..levels).fold(rawdoc! {}, |inner, _| rawdoc! {"a": inner})
    }

    fn code(frame: &[u8]) -> Code {
        parse(frame).unwrap_err().code
    }

    #[test]
    fn reads_a_body_and_a_sequence() {
        for flags in [0, CHECKSUM_PRESENT, MORE_TO_COME | EXHAUST_ALLOWED] {
            let frame = insert(flags);
            let message = parse(&frame).unwrap();
            assert_eq!(message.body.get("insert").unwrap().as_str(), Some("c"));
            assert_eq!(
                message.sequences[0].as_ref().map(|sequence| (sequence.name, sequence.count)),
                Some(("documents", 2))
            );
            assert_eq!(Header::read(&frame).wants_reply(), flags & MORE_TO_COME == 0);
        }
    }

    #[test]
    fn refuses_a_bad_checksum_and_unknown_flags() {
        let mut frame = insert(CHECKSUM_PRESENT);
        frame[30] ^= 1;
        assert_eq!(code(&frame), Code(288));
        assert_eq!(code(&insert(1 << 5)), Code(40429));
    }

    #[test]
    fn holds_documents_to_the_limits() {
        let insert = |document| message(0, &rawdoc! {"insert": "c"}, &[document]);
        assert!(parse(&insert(nested(200))).is_ok());
        assert_eq!(code(&insert(nested(201))), Code::Overflow);
        assert_eq!(code(&message(0, &nested(1000), &[])), Code::Overflow);
        assert_eq!(code(&insert(rawdoc! {"a": "x".repeat(DOCUMENT_BYTES_MAX)})), Code::BSONObjectTooLarge);
    }

    #[test]
    fn takes_only_the_handshake_as_a_query() {
        assert_eq!(parse(&query(&rawdoc! {"$query": {"isMaster": 1}})).unwrap().database, Some("admin"));
        assert_eq!(code(&query(&rawdoc! {"find": "c"})), Code::UnsupportedOpQueryCommand);
    }

    /// Visits every value, which panics if a malformed one was let through.
    fn walk(document: Doc) {
        document.fields().filter_map(|(_, value)| value.as_container()).for_each(walk);
    }

    fn check(frame: &[u8]) {
        let Ok(message) = parse(frame) else { return };
        walk(message.body);
        for sequence in message.sequences.iter().flatten() {
            assert_eq!(Docs::trusted(sequence.documents).inspect(|&document| walk(document)).count(), sequence.count);
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(4000))]

        #[test]
        fn arbitrary_bytes_never_panic(bytes in prop::collection::vec(prop_oneof![0..12u8, any::<u8>()], 0..60)) {
            [bytes.clone(), framed(OP_MSG, &bytes), framed(OP_QUERY, &bytes)].iter().for_each(|frame| check(frame));
        }

        #[test]
        fn mutated_messages_never_panic(edits in prop::collection::vec(any::<(usize, u8)>(), 1..4), keep in 0..400usize) {
            for mut frame in [insert(0), query(&rawdoc! {"isMaster": 1, "client": {"a": "b"}})] {
                let length = frame.len();
                edits.iter().for_each(|&(at, byte)| frame[at % length] = byte);
                frame.truncate(keep);
                check(&frame);
            }
        }
    }
}
