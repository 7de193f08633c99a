//! A bare socket, for what a driver would refuse to send or would change on the way.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};

use bson::{Document, RawDocumentBuf};

use super::{WAIT_MAX, number};

const OP_MSG: i32 = 2013;

/// An OP_MSG with a body, and with a sequence named `documents` unless that is empty.
pub fn message(body: &[u8], documents: &[u8]) -> Vec<u8> {
    let mut sections = [&[0], body].concat();
    if !documents.is_empty() {
        let length = (4 + b"documents\0".len() + documents.len()) as i32;
        sections.extend([&[1], &length.to_le_bytes()[..], b"documents\0", documents].concat());
    }
    [[20 + sections.len() as i32, 1, 0, OP_MSG, 0].map(i32::to_le_bytes).as_flattened(), &sections].concat()
}

pub struct Wire(TcpStream);

impl Wire {
    pub fn connect(address: impl ToSocketAddrs) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(WAIT_MAX)).unwrap();
        Self(stream)
    }

    /// Sends any bytes, and returns the body of the reply.
    pub fn exchange(&mut self, bytes: &[u8]) -> RawDocumentBuf {
        self.0.write_all(bytes).unwrap();
        let mut prefix = [0; 21];
        self.0.read_exact(&mut prefix).expect("the server answers");
        RawDocumentBuf::from_reader(&mut self.0).unwrap()
    }

    /// Runs a command that must succeed in full.
    #[track_caller]
    pub fn succeed(&mut self, command: RawDocumentBuf) -> Document {
        let reply = Document::try_from(self.exchange(&message(command.as_bytes(), &[]))).unwrap();
        assert!(number(&reply["ok"]) == 1.0 && !reply.contains_key("writeErrors"), "{command:?} failed: {reply}");
        reply
    }

    /// The error in the reply, whether it is that of the command or of its first write.
    pub fn outcome(&mut self, bytes: &[u8]) -> stipple_client::Result<()> {
        // It stays raw, because a string that is not UTF-8 is echoed as it came.
        let reply = self.exchange(bytes);
        let error = reply.get_array("writeErrors").map_or(&*reply, |errors| errors.get_document(0).unwrap());
        let Ok(code) = error.get_i32("code") else { return Ok(()) };
        Err(stipple_client::Error::Refused { code, message: error.get_str("errmsg").unwrap().to_owned() })
    }
}
