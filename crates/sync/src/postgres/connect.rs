//! Reaching PostgreSQL, and telling its passing errors from its lasting ones.

use std::error::Error as _;
use std::io;
use std::net::IpAddr;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Link, Result, fail, tls};

/// PostgreSQL cuts a longer name short without an error.
pub const NAME_BYTES_MAX: usize = 63;
const CONNECT_TIME_MAX: Duration = Duration::from_secs(10);
const SILENCE_MAX: Duration = Duration::from_secs(10);
const PROBES_MAX: u32 = 3;
/// The server drops a connection whose other end has vanished, and so frees its lock.
const SESSION_SETTINGS: &str = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 10; \
                                SET tcp_keepalives_count = 3; SET client_min_messages = warning";
/// Classes and codes: a broken connection, a deadlock, no resources, a shutdown, a standby, and a lock's timeout.
const PASSING_STATES: [&str; 8] = ["08000", "08006", "40", "53", "57P0", "25006", "25P03", "55P03"];

pub struct Address {
    config: Config,
    tls: MakeRustlsConnect,
    /// The connection's own, if none is given.
    pub schema: Option<String>,
    pub table: String,
    /// This process has held the table's lock before.
    pub was_claimed: AtomicBool,
}

impl Address {
    pub fn of(link: &Link) -> Result<Address> {
        // The client knows no mode stricter than `require`, under which the certificate and its name are checked here.
        let url = link.target.url.replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config = match url.parse() {
            Ok(config) => config,
            // After a bare `@` or `?`, the rest of a password could be taken for a host or an option, and be quoted.
            Err(_) if url.matches('@').count() > 1 || url.split_once('?').is_some_and(|(_, it)| it.contains('@')) => {
                fail!("the target is not a valid URL: in a user or a password, write ? as %3F, @ as %40 and / as %2F")
            }
            // So could the rest of one after a bare `&`.
            Err(_) if url.split_once('?').is_some_and(|(_, options)| is_bad_after_password(options)) => {
                fail!("the target has a bad option after its password; in a password, write & as %26")
            }
            Err(error) => return Err(error.into()),
        };
        if config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(name) if name.contains('@'))) {
            fail!("the target is not a valid URL: in a user or a password, write @ as %40");
        }
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_local =
                config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
            config.ssl_mode(if is_local && link.target.ca_file.is_none() {
                SslMode::Disable
            } else {
                SslMode::Require
            });
        }
        if let Some(password) = std::env::var("PGPASSWORD").ok().filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("stipple sync");
        }
        let connect_time_max = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME_MAX);
        config.connect_timeout(connect_time_max);
        // Probes are sent only on an idle connection, so they miss a server that vanishes during a write.
        let unanswered_max = config.get_tcp_user_timeout().copied().unwrap_or(SILENCE_MAX * (PROBES_MAX + 1));
        config.tcp_user_timeout(unanswered_max);
        config.keepalives_idle(SILENCE_MAX).keepalives_interval(SILENCE_MAX).keepalives_retries(PROBES_MAX);

        let (schema, table) = match link.target.table.as_deref() {
            Some(given) => given.split_once('.').map_or((None, given), |(schema, table)| (Some(schema), table)),
            None => (None, link.collection.as_str()),
        };
        schema.into_iter().chain([table]).try_for_each(check_name)?;
        let tls = MakeRustlsConnect::new(tls::config(link.target.ca_file.as_deref())?);
        Ok(Address {
            config,
            tls,
            schema: schema.map(str::to_owned),
            table: table.to_owned(),
            was_claimed: false.into(),
        })
    }

    pub async fn connect(&self) -> Result<Client> {
        // The client's own limit is for each host, and does not cover the login.
        let time_max = self.config.get_connect_timeout().unwrap_or(&CONNECT_TIME_MAX);
        let time_max = time_max.saturating_mul(self.config.get_hosts().len() as u32 + 1);
        let Ok(connected) = tokio::time::timeout(time_max, self.config.connect(self.tls.clone())).await else {
            return Err(Error::Passing("PostgreSQL: no answer".to_owned()));
        };
        let (client, connection) = connected?;
        // It ends with the client, whose calls report its failure.
        tokio::spawn(connection);
        client.batch_execute(SESSION_SETTINGS).await?;
        Ok(client)
    }
}

fn is_bad_after_password(options: &str) -> bool {
    let later = options.split('&').skip_while(|option| !option.starts_with("password=")).skip(1);
    later.map(|option| format!("postgresql://?{option}")).any(|url| url.parse::<Config>().is_err())
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        Host::Unix(_) => true,
    }
}

pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.len() > NAME_BYTES_MAX || name.contains('\0') {
        fail!("{name:?} cannot be a name in PostgreSQL, which has 1 to {NAME_BYTES_MAX} bytes");
    }
    Ok(())
}

/// A name as SQL, in which it can be nothing but a name.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Error {
        if let Some(refusal) = error.as_db_error() {
            let state = refusal.code().code();
            let detail = refusal.detail().into_iter().chain(refusal.where_()).map(|it| format!(" ({it})"));
            let message = format!("PostgreSQL: {}{}", refusal.message(), detail.collect::<String>()).replace('\n', " ");
            return Error::new(PASSING_STATES.iter().any(|passing| state.starts_with(passing)), message);
        }
        // A certificate that is refused shows as invalid data.
        let io = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        let may_pass = error.is_closed() || io.is_some_and(|io| io.kind() != io::ErrorKind::InvalidData);
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        let is_tls = !may_pass && error.to_string().contains("TLS");
        let hint = if is_tls { " (--ca-file names its authority, and sslmode=disable does without TLS)" } else { "" };
        Error::new(may_pass, format!("PostgreSQL: {error}{cause}{hint}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Target;

    fn address(url: &str) -> Result<Address> {
        let target = Target { url: url.to_owned(), table: None, topic: None, ca_file: None };
        Address::of(&Link { uri: String::new(), database: "a".to_owned(), collection: "b".to_owned(), target })
    }

    #[test]
    fn only_this_machine_goes_without_tls_unless_the_url_says_so() {
        for (url, mode) in [
            ("postgresql://localhost/d", SslMode::Disable),
            ("postgresql://[::1]:5/d", SslMode::Disable),
            ("postgresql:///d?host=/run/postgresql", SslMode::Disable),
            ("postgresql://localhost/d?sslmode=verify-full", SslMode::Require),
            ("postgresql://localhost,db.example.org/d", SslMode::Require),
            ("postgresql://localhost/d?hostaddr=192.0.2.1", SslMode::Require),
            ("postgresql://db.example.org/d?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(address(url).ok().unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn a_bad_url_never_shows_its_password() {
        for url in [
            "postgres://u:a@secret@h/d",
            "postgres://u:a@b?secret=1@h/d",
            "postgres://u:secret@h/d?sslmode=no",
            "postgres://u@h/d?password=a&secret=1",
        ] {
            let message = address(url).err().unwrap().to_string();
            assert!(!message.contains("secret"), "{message}");
        }
    }
}
