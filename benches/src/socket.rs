//! A blocking socket to a server, with or without TLS.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

use anyhow::Result;
use tokio_rustls::rustls::ClientConnection;

use crate::address::Address;

/// A server that says nothing for this long counts as failed.
pub const SILENCE_MAX: Duration = Duration::from_secs(600);
/// Rustls alone would make a system call for every 4 KiB.
const TLS_READ_BYTES: usize = 64 << 10;

pub struct Socket {
    stream: BufReader<TcpStream>,
    tls: Option<ClientConnection>,
}

impl Socket {
    pub fn open(address: &Address) -> Result<Self> {
        let mut stream = TcpStream::connect(&address.place)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(SILENCE_MAX))?;
        stream.set_write_timeout(Some(SILENCE_MAX))?;
        let Some(config) = address.tls.clone() else {
            return Ok(Self { stream: BufReader::with_capacity(0, stream), tls: None });
        };
        let mut tls = ClientConnection::new(config, address.host().to_owned().try_into()?)?;
        tls.complete_io(&mut stream)?;
        Ok(Self { stream: BufReader::with_capacity(TLS_READ_BYTES, stream), tls: Some(tls) })
    }

    pub fn descriptor(&self) -> RawFd {
        self.stream.get_ref().as_raw_fd()
    }

    pub fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let stream = self.stream.get_mut();
        let Some(tls) = &mut self.tls else { return stream.write_all(bytes) };
        while !bytes.is_empty() {
            bytes = &bytes[tls.writer().write(bytes)?..];
            while tls.wants_write() {
                tls.write_tls(stream)?;
            }
        }
        Ok(())
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.stream.get_mut().read(buffer) };
        while tls.wants_read() && tls.read_tls(&mut self.stream)? > 0 {
            tls.process_new_packets().map_err(io::Error::other)?;
        }
        tls.reader().read(buffer)
    }
}
