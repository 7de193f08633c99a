//! What keeps other web sites from using a visitor's browser against the node, whether or not logins are on.
//!
//! A page whose name was pointed at this node still sends that name as `Host`. Any other page gives itself away by
//! `Origin` or `Sec-Fetch-Site`. A browser too old for those cannot send JSON elsewhere without asking first, and no
//! answer ever says yes.

use std::net::IpAddr;

use hyper::HeaderMap;
use hyper::header::{CACHE_CONTROL, HOST, HeaderName, HeaderValue, ORIGIN};
use hyper::http::uri::Authority;
use stipple_document::{Result, bail};

use crate::reply::Response;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; \
    connect-src 'self'; worker-src 'self'; font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

static SHIELD: [(HeaderName, HeaderValue); 5] = [
    header("content-security-policy", POLICY),
    header("cross-origin-opener-policy", "same-origin"),
    header("cross-origin-resource-policy", "same-origin"),
    header("referrer-policy", "same-origin"),
    header("x-content-type-options", "nosniff"),
];

const fn header(name: &'static str, value: &'static str) -> (HeaderName, HeaderValue) {
    (HeaderName::from_static(name), HeaderValue::from_static(value))
}

pub struct Guard {
    hosts: Vec<String>,
    scheme: &'static str,
}

impl Guard {
    pub fn new(hosts: Vec<String>, is_tls: bool) -> Guard {
        Guard { hosts, scheme: if is_tls { "https://" } else { "http://" } }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<()> {
        let mut hosts = headers.get_all(HOST).iter();
        let host = hosts.next().filter(|_| hosts.next().is_none());
        let Some(authority) = host.and_then(|host| Authority::try_from(host.as_bytes()).ok()) else {
            bail!(BadValue, "a request needs one valid Host header")
        };
        if authority.as_str().contains('@') || !self.is_own(authority.host()) {
            bail!(Unauthorized, "the Host '{:.300}' is not a name of this node", authority.as_str());
        }
        let is_own_origin = |origin: &HeaderValue| {
            let rest = origin.as_bytes().strip_prefix(self.scheme.as_bytes());
            rest.is_some_and(|rest| rest.eq_ignore_ascii_case(authority.as_str().as_bytes()))
        };
        // Even a link is refused, since the address of a page of the console can hold a query.
        let is_own_site = |site: &HeaderValue| site == "same-origin" || site == "none";
        if !headers.get_all(ORIGIN).iter().all(is_own_origin)
            || !headers.get_all("sec-fetch-site").iter().all(is_own_site)
        {
            bail!(Unauthorized, "another site made this request; to open the console, enter its address yourself");
        }
        Ok(())
    }

    /// The port is not compared, since tunnels and containers change it.
    fn is_own(&self, name: &str) -> bool {
        match name.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || self.hosts.iter().any(|own| own.parse() == Ok(address)),
            Err(_) => {
                name.eq_ignore_ascii_case("localhost") || self.hosts.iter().any(|own| own.eq_ignore_ascii_case(name))
            }
        }
    }
}

/// Adds the headers that every answer has.
pub fn shield(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.extend(SHIELD.iter().cloned());
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_its_own_names_and_scheme() {
        let guard = Guard::new(["db.example.org", "10.0.0.7", "fd00::7"].map(String::from).into(), true);
        let passes = |headers: &[(&'static str, &'static str)]| {
            guard.check(&headers.iter().map(|(name, value)| header(name, value)).collect()).is_ok()
        };
        for host in ["DB.example.org:27017", "db.example.org", "10.0.0.7:1", "[fd00:0::7]:27017", "[::1]", "localhost"]
        {
            assert!(passes(&[("host", host)]), "{host}");
        }
        for host in ["example.org", "db.example.org.test", "10.0.0.8", "localhost.test", "a@localhost", ""] {
            assert!(!passes(&[("host", host)]), "{host}");
        }
        assert!(!passes(&[]) && !passes(&[("host", "localhost"), ("host", "example.org")]));
        assert!(passes(&[("host", "db.example.org:1"), ("origin", "https://db.example.org:1")]));
        assert!(!passes(&[("host", "db.example.org:1"), ("origin", "http://db.example.org:1")]));
    }
}
