//! Reaching Kafka, and telling its passing errors from its lasting ones.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rskafka::BackoffConfig;
use rskafka::client::error::{Error as KafkaError, ProtocolError};
use rskafka::client::{Client, ClientBuilder, Credentials, SaslConfig};
use tokio_rustls::rustls::ClientConfig;

use crate::{Error, Link, Result, fail, tls};

const PORT_DEFAULT: u16 = 9092;
const OFFSETS_SUFFIX: &str = ".stipple-offset";
const TOPIC_BYTES_MAX: usize = 249;
/// The client tries again by itself for this long, which covers a change of leader.
const RETRY_TIME: Duration = Duration::from_secs(1);
/// A broker may wait 30 s for its replicas.
const CALL_TIME_MAX: Duration = Duration::from_secs(45);

pub struct Address {
    brokers: Vec<String>,
    tls: Option<Arc<ClientConfig>>,
    sasl: Option<SaslConfig>,
    pub topic: String,
    pub offsets_topic: String,
    /// This process's rank among all that have written the topic, from its first write on.
    pub epoch: Arc<OnceLock<i64>>,
}

impl Address {
    /// Reads `kafka[s]://[USER:PASSWORD@]HOST[:PORT][,...][?sasl=MECHANISM]`.
    pub fn of(link: &Link) -> Result<Address> {
        let (scheme, rest) = link.target.url.split_once("://").unwrap_or_default();
        let (login, rest) = rest.rsplit_once('@').map_or((None, rest), |(login, rest)| (Some(login), rest));
        let (hosts, options) = rest.split_once('?').map_or((rest, None), |(hosts, options)| (hosts, Some(options)));
        let brokers = hosts.trim_end_matches('/').split(',').map(broker).collect::<Option<_>>();
        let Some(brokers) = brokers else { fail!("expected kafka://HOST:PORT,HOST:PORT, and the topic in --topic") };
        let tls = match (scheme, link.target.ca_file.as_deref()) {
            ("kafka", Some(_)) => fail!("--ca-file needs kafkas://, which uses TLS"),
            ("kafka", None) => None,
            (_, ca_file) => Some(Arc::new(tls::config(ca_file)?)),
        };
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = login.map(|login| login.split_once(':').unwrap_or((login, "")));
        let sasl = match (login.map(|(user, password)| Credentials::new(decoded(user), decoded(password))), options) {
            (None, None) => None,
            (Some(login), Some("sasl=scram-sha-256")) => Some(SaslConfig::ScramSha256(login)),
            (Some(login), Some("sasl=scram-sha-512")) => Some(SaslConfig::ScramSha512(login)),
            (Some(login), Some("sasl=plain")) if tls.is_some() => Some(SaslConfig::Plain(login)),
            _ => fail!(
                "Kafka's only option is ?sasl=, which goes with USER:PASSWORD@ and is scram-sha-256, scram-sha-512, \
                 or under kafkas:// plain"
            ),
        };
        let topic = link.target.topic.clone().unwrap_or_else(|| link.namespace());
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        let bytes_max = TOPIC_BYTES_MAX - OFFSETS_SUFFIX.len();
        if !(1..=bytes_max).contains(&topic.len()) || !topic.bytes().all(is_legal) || topic.ends_with(OFFSETS_SUFFIX) {
            fail!(
                "{topic:?} cannot be the topic: give --topic with up to {bytes_max} of a-z, A-Z, 0-9, '.', '_' and '-'"
            );
        }
        let offsets_topic = format!("{topic}{OFFSETS_SUFFIX}");
        Ok(Address { brokers, tls, sasl, topic, offsets_topic, epoch: Arc::default() })
    }

    pub async fn connect(&self) -> Result<Client> {
        let backoff = BackoffConfig { max_backoff: RETRY_TIME / 2, deadline: Some(RETRY_TIME), ..Default::default() };
        let mut builder = ClientBuilder::new(self.brokers.clone()).client_id("stipple-sync").backoff_config(backoff);
        if let Some(tls) = &self.tls {
            builder = builder.tls_config(tls.clone());
        }
        if let Some(sasl) = &self.sasl {
            builder = builder.sasl_config(sasl.clone());
        }
        call(builder.build()).await
    }
}

fn broker(given: &str) -> Option<String> {
    let (host, port) = match given.rsplit_once(':').filter(|_| !given.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (given, PORT_DEFAULT),
    };
    (!host.is_empty() && !host.contains('/')).then(|| format!("{host}:{port}"))
}

/// The client would wait for ever on a broker that has gone silent.
pub async fn call<T>(request: impl Future<Output = Result<T, KafkaError>>) -> Result<T> {
    Ok(tokio::time::timeout(CALL_TIME_MAX, request).await.unwrap_or(Err(KafkaError::Timeout))?)
}

impl From<KafkaError> for Error {
    fn from(error: KafkaError) -> Error {
        use ProtocolError::*;
        match &error {
            KafkaError::ServerError { protocol_error: cause, request, .. } => {
                let may_pass = matches!(
                    cause,
                    UnknownTopicOrPartition
                        | LeaderNotAvailable
                        | NotLeaderOrFollower
                        | RequestTimedOut
                        | BrokerNotAvailable
                        | ReplicaNotAvailable
                        | NetworkException
                        | NotEnoughReplicas
                        | NotEnoughReplicasAfterAppend
                        | KafkaStorageError
                        | OffsetNotAvailable
                );
                let hint = if *cause == MessageTooLarge { "; raise the topic's max.message.bytes" } else { "" };
                Error::new(may_pass, format!("Kafka: {cause} for {request:?}{hint}"))
            }
            KafkaError::InvalidResponse(_) => Error::Lasting(format!("Kafka: {error}")),
            // The client does not tell a refused login or certificate from a broker that is down.
            _ => Error::Passing(format!("Kafka: {error}")),
        }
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
    fn a_url_gives_brokers_and_a_login() {
        let given = address("kafkas://u:p%2F@?@one,[::1],[::2]:1/?sasl=plain").ok().unwrap();
        assert_eq!(given.brokers, ["one:9092", "[::1]:9092", "[::2]:1"]);
        assert!(
            matches!(given.sasl, Some(SaslConfig::Plain(login)) if login.password == "p/@?") && given.tls.is_some()
        );
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for rest in ["", "h:x", "h/topic", "h?acks=1", "u:secret@h", "u:secret@h?sasl=plain", "h?sasl=scram-sha-256"] {
            assert!(!address(&format!("kafka://{rest}")).err().unwrap().to_string().contains("secret"), "{rest}");
        }
    }
}
