//! Just enough of MongoDB's wire protocol to send ready-made messages and collect their answers. There is no
//! compression or discovery.

use std::os::fd::RawFd;

use anyhow::{Context, Result, bail, ensure};
use bson::{Document, RawBsonRef, RawDocument, doc};
use stipple_document::{DOCUMENT_DEPTH_MAX, Doc, DocBuf, Value, Writer};

use crate::address::Address;
use crate::socket::Socket;

const OP_MSG: i32 = 2013;
/// The header, the flags, and the kind of the first section.
const BODY_OFFSET: usize = 21;
const MESSAGE_BYTES_MAX: usize = 48_000_000;
/// Most commands fit in this.
const WRITTEN_BYTES: usize = 384;
const READ_BYTES_MIN: usize = 16 << 10;

pub fn message(database: &str, command: Document) -> Vec<u8> {
    assemble(database, command, |_| {})
}

/// A command with a sequence named `documents`, which `append` lays end to end.
pub fn message_with_documents(database: &str, command: Document, append: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    assemble(database, command, |bytes| {
        let start = bytes.len() + 1;
        bytes.extend(b"\x01\0\0\0\0documents\0");
        append(bytes);
        state_length(&mut bytes[start..]);
    })
}

/// A command whose fields `write` puts in place, which is quick enough to do while the clock runs.
pub fn written_message(database: &str, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(WRITTEN_BYTES);
    bytes.extend([0, 1, 0, OP_MSG, 0].map(i32::to_le_bytes).as_flattened());
    bytes.push(0);
    let mut command = Writer::after(bytes);
    write(&mut command);
    command.put("$db", database);
    bytes = command.into_buffer();
    state_length(&mut bytes);
    bytes
}

fn assemble(database: &str, command: Document, sections: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let command = command.to_vec().expect("no name holds a NUL");
    let mut bytes = written_message(database, |writer| _ = writer.elements(Doc::trusted(&command).body()));
    sections(&mut bytes);
    state_length(&mut bytes);
    bytes
}

fn state_length(bytes: &mut [u8]) {
    let length = bytes.len() as u32;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
}

fn stated_length(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

/// The successful replies to one request and its `getMore`s, as they arrived.
#[derive(Clone, Copy)]
pub struct Answer<'a>(pub &'a [u8]);

impl<'a> Answer<'a> {
    fn bodies(self) -> impl Iterator<Item = Result<Doc<'a>>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let reply;
            (reply, rest) = rest.split_at(stated_length(rest)?);
            Some(Doc::checked(&reply[BODY_OFFSET..], DOCUMENT_DEPTH_MAX).context("a reply is not BSON"))
        })
    }

    pub fn body(self) -> Result<Doc<'a>> {
        self.bodies().next().expect("an answer has a reply")
    }

    /// Checks a count that the reply to a write states.
    pub fn expect_count(self, name: &str, expected: usize) -> Result<()> {
        let found = number(self.body()?, name)?;
        ensure!(found == expected as f64, "wrong answer: a write reports {name}: {found}, not {expected}");
        Ok(())
    }

    /// What a cursor or an inline `mapReduce` gave.
    pub fn documents(self) -> Result<Vec<Doc<'a>>> {
        let mut documents = Vec::new();
        for body in self.bodies() {
            let body = body?;
            let holder = body.get("cursor").and_then(Value::as_doc).unwrap_or(body);
            let batch = ["firstBatch", "nextBatch", "results"].iter().find_map(|name| holder.get(name)?.as_array());
            for value in batch.with_context(|| format!("{body} holds no documents"))?.values() {
                documents.push(value.as_doc().with_context(|| format!("{value} is not a document"))?);
            }
        }
        Ok(documents)
    }
}

pub fn number(document: Doc, name: &str) -> Result<f64> {
    document.get(name).and_then(Value::to_f64).with_context(|| format!("{document} has no number '{name}'"))
}

/// A blocking socket with at most one request in flight.
pub struct Connection {
    stream: Socket,
    /// It only grows, so that a reply costs no allocation.
    buffer: Vec<u8>,
    filled_bytes: usize,
}

impl Connection {
    pub fn open(address: &Address) -> Result<Self> {
        let stream = Socket::open(address).with_context(|| format!("cannot connect to {address}"))?;
        let mut connection = Self { stream, buffer: Vec::new(), filled_bytes: 0 };
        if let Some(login) = &address.login {
            login.perform(&mut connection).with_context(|| format!("cannot log in to {address}"))?;
        }
        Ok(connection)
    }

    /// Takes and touches the memory for an answer of this size. Fresh pages can cost more than the answer does.
    pub fn make_room(&mut self, bytes: usize) {
        if self.buffer.len() < bytes + READ_BYTES_MIN {
            self.buffer.resize(bytes + READ_BYTES_MIN, 1);
        }
    }

    pub fn descriptor(&self) -> RawFd {
        self.stream.descriptor()
    }

    pub fn send(&mut self, message: &[u8]) -> Result<()> {
        self.filled_bytes = 0;
        Ok(self.stream.write_all(message)?)
    }

    /// Reads one reply, and says whether it ends the answer. If not, it has asked for the next.
    pub fn receive(&mut self) -> Result<bool> {
        let body = self.read_reply()?;
        let Some((cursor, namespace)) = open_cursor(body)? else { return Ok(true) };
        let (database, collection) = namespace.split_once('.').context("a cursor names no collection")?;
        let get_more = message(database, doc! {"getMore": cursor, "collection": collection});
        self.stream.write_all(&get_more)?;
        Ok(false)
    }

    fn read_reply(&mut self) -> Result<&RawDocument> {
        let start = self.filled_bytes;
        self.fill(start + BODY_OFFSET)?;
        let length = stated_length(&self.buffer[start..]).expect("the header is read");
        let is_message = self.buffer[start + 12..start + 16] == OP_MSG.to_le_bytes();
        ensure!(is_message && (BODY_OFFSET..=MESSAGE_BYTES_MAX).contains(&length), "the reply is not an OP_MSG");
        self.fill(start + length)?;
        ensure!(self.filled_bytes == start + length, "the server sent more than its reply");
        Ok(RawDocument::from_bytes(&self.buffer[start + BODY_OFFSET..self.filled_bytes])?)
    }

    pub fn answer(&self) -> Answer<'_> {
        Answer(&self.buffer[..self.filled_bytes])
    }

    pub fn exchange(&mut self, message: &[u8]) -> Result<Answer<'_>> {
        self.send(message)?;
        while !self.receive()? {}
        Ok(self.answer())
    }

    /// Leaves a cursor open.
    pub fn exchange_once(&mut self, message: &[u8]) -> Result<Answer<'_>> {
        self.send(message)?;
        open_cursor(self.read_reply()?)?;
        Ok(self.answer())
    }

    pub fn command(&mut self, database: &str, command: Document) -> Result<DocBuf> {
        let name = command.keys().next().expect("a command has a name").clone();
        Ok(self.exchange(&message(database, command)).and_then(Answer::body).context(name)?.to_buf())
    }

    fn fill(&mut self, end: usize) -> Result<()> {
        self.make_room(end);
        while self.filled_bytes < end {
            let read_bytes = self.stream.read(&mut self.buffer[self.filled_bytes..])?;
            ensure!(read_bytes > 0, "the server closed the connection");
            self.filled_bytes += read_bytes;
        }
        Ok(())
    }
}

/// Fails if the reply reports any error. It steps over the documents, so it costs the same for a reply of any size.
fn open_cursor(body: &RawDocument) -> Result<Option<(i64, &str)>> {
    let mut open = None;
    for element in body {
        let (name, value) = element?;
        let refusal = match (name.as_str(), value) {
            ("errmsg", _) => body,
            ("writeConcernError", RawBsonRef::Document(error)) => error,
            ("writeErrors", RawBsonRef::Array(errors)) => errors.get_document(0)?,
            ("cursor", RawBsonRef::Document(cursor)) => {
                let id = cursor.get_i64("id")?;
                if id != 0 {
                    open = Some((id, cursor.get_str("ns")?));
                }
                continue;
            }
            _ => continue,
        };
        bail!("the server refused: {}", refusal.get_str("errmsg")?);
    }
    Ok(open)
}
