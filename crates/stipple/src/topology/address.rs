//! Where a node is reached: an IP address or a DNS name, and a port. Nothing is looked up until it is used.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::{fmt, io, vec};

use anyhow::{Context, Error, Result, ensure};
use serde::Deserialize;
use tokio_rustls::rustls::pki_types::DnsName;

/// In one spelling, so that equal hosts compare equal. It is safe as a file name, and within quotes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct HostName(String);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    host: HostName,
    port: u16,
}

impl HostName {
    pub fn loopback() -> Self {
        Self("127.0.0.1".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.0.parse().ok()
    }

    /// Any other name may come to stand for any address.
    pub fn is_loopback(&self) -> bool {
        self.0 == "localhost" || self.ip().is_some_and(|ip| ip.is_loopback())
    }

    pub fn at(&self, port: u16) -> Address {
        Address { host: self.clone(), port }
    }
}

impl FromStr for HostName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unbracketed = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(ip) = unbracketed.parse::<IpAddr>() {
            ensure!(!ip.is_unspecified() && !ip.is_multicast(), "{ip} is not the address of one host");
            return Ok(Self(ip.to_canonical().to_string()));
        }
        let is_name = DnsName::try_from(text).is_ok() && !text.ends_with('.');
        ensure!(is_name, "{text:?} is not an IP address or a DNS name, with no port");
        Ok(Self(text.to_ascii_lowercase()))
    }
}

impl TryFrom<String> for HostName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Address {
    pub fn host(&self) -> &HostName {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (host, port) = text.rsplit_once(':').context("an address is written host:port")?;
        Ok(Self { host: host.parse()?, port: port.parse()? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.ip() {
            Some(ip) => SocketAddr::new(ip, self.port).fmt(formatter),
            None => write!(formatter, "{}:{}", self.host, self.port),
        }
    }
}

impl ToSocketAddrs for Address {
    type Iter = vec::IntoIter<SocketAddr>;

    fn to_socket_addrs(&self) -> io::Result<Self::Iter> {
        (self.host.as_str(), self.port).to_socket_addrs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_spelling_and_a_host_is_never_a_path() {
        for (text, spelling) in [("DB-1.Example:5", "db-1.example:5"), ("[0::1]:5", "[::1]:5"), ("10.0.0.1:5", "")] {
            let expected = if spelling.is_empty() { text } else { spelling };
            assert_eq!(text.parse::<Address>().unwrap().to_string(), expected);
        }
        assert_eq!("[2001:DB8::1]".parse::<HostName>().unwrap().as_str(), "2001:db8::1");
        for text in [
            "[a]",
            "[::1]:5",
            "",
            ".",
            "..",
            "a/b",
            "a:27017",
            "a b",
            "a\"",
            "-a",
            "a.",
            "0.0.0.0",
            "::",
            "10.0.0.256",
            "*.a",
        ] {
            assert!(text.parse::<HostName>().is_err(), "{text}");
        }
    }
}
