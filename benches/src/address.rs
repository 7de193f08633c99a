//! Which server to race, and how to be let in. Neither a refusal nor the address as it is shown holds a password.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::login::Login;

#[derive(Clone)]
pub struct Address {
    /// `host:port`.
    pub place: String,
    pub tls: Option<Arc<ClientConfig>>,
    pub login: Option<Login>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(!text.starts_with("mongodb+srv:"), "mongodb+srv is not supported");
        let text = text.strip_prefix("mongodb://").unwrap_or(text);
        ensure!(!text.contains("://"), "an address is HOST:PORT or mongodb://HOST:PORT");
        let (login, text) = match text.split_once('@') {
            Some((account, rest)) => {
                ensure!(!rest.contains('@'), "only one @ may stand in an address: write others as %40");
                let (user, password) = account.split_once(':').context("a user needs a password")?;
                (Some(Login { user: decoded(user)?, password: decoded(password)? }), rest)
            }
            None => (None, text),
        };
        let (place, options) = text.split_once('?').unwrap_or((text, ""));
        let (mut wants_tls, mut authority) = (None, None);
        for (name, value) in options.split('&').map(|option| option.split_once('=').unwrap_or((option, ""))) {
            match name.to_lowercase().as_str() {
                "" | "directconnection" => {}
                "tls" | "ssl" => wants_tls = Some(value.parse().context("tls is true or false")?),
                "tlscafile" => authority = Some(decoded(value)?),
                _ => bail!("the address option '{name}' is not supported"),
            }
        }
        ensure!(wants_tls.is_none_or(|tls: bool| tls == authority.is_some()), "tls=true and tlsCAFile go together");
        let (host, database) = place.split_once('/').unwrap_or((place, ""));
        ensure!(database.is_empty(), "an address cannot name a database: use --database");
        ensure!(!host.is_empty() && !host.contains(','), "an address must name one host");
        let has_port = host.contains(':') && !host.ends_with(']');
        let place = if has_port { host.to_owned() } else { format!("{host}:27017") };
        let tls = authority.map(|path| trusting(&path).with_context(|| format!("cannot use {path}"))).transpose()?;
        Ok(Self { place, tls, login })
    }

    pub fn host(&self) -> &str {
        self.place.rsplit_once(':').expect("it has a port").0.trim_matches(['[', ']'])
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(formatter)
    }
}

fn decoded(text: &str) -> Result<String> {
    Ok(percent_encoding::percent_decode_str(text).decode_utf8()?.into_owned())
}

fn trusting(authority: &str) -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(authority)? {
        roots.add(certificate?)?;
    }
    let config = ClientConfig::builder_with_provider(stipple_rpc::tls::provider());
    Ok(config.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_one_host_and_never_shows_its_password() {
        for (text, outcome) in [
            ("db:30", "db:30"),
            ("mongodb://db/", "db:27017"),
            ("mongodb://[::1]/?directConnection=true", "[::1]:27017"),
            ("mongodb://ann:secret@db", "db:27017"),
            ("mongodb://ann:a@secret@db", "%40"),
            ("mongodb://db/?tls=true", "tlsCAFile"),
            ("mongodb+srv://db", "not supported"),
            ("mongodb://db/?replicaSet=secret", "'replicaSet'"),
            ("mongodb://db/survey", "--database"),
            ("http://db:30", "HOST:PORT"),
            ("a:1,b:2", "one host"),
        ] {
            let found = Address::parse(text).map_or_else(|error| error.to_string(), |address| address.to_string());
            assert!(found.contains(outcome) && !found.contains("secret"), "{text}: {found}");
        }
    }
}
