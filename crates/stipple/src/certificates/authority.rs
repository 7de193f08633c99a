//! A cluster's own certificate authority. Only the administrator's folder has its key.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use stipple_rpc::tls::Identity;
use time::{Duration, OffsetDateTime};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use super::{AUTHORITY, Pair, check, read_authority};
use crate::folder;

const AUTHORITY_LIFE: Duration = Duration::days(20 * 365);
/// Apple's systems refuse a server's certificate that lasts over 825 days.
pub const CERTIFICATE_LIFE: Duration = Duration::days(730);
/// A certificate must be valid at once on a host whose clock is behind.
const CLOCK_ERROR_MAX: Duration = Duration::days(1);

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    /// Makes a new one in `directory`, in place of any other.
    pub fn create(directory: &Path) -> Result<Self> {
        let key = KeyPair::generate()?;
        let parameters = authority_parameters(&key);
        write(&Pair::of(directory, AUTHORITY), &parameters.self_signed(&key)?, &key)?;
        Ok(Self { issuer: Issuer::new(parameters, key) })
    }

    /// `None` unless this is the administrator's folder.
    pub fn read(directory: &Path) -> Result<Option<Self>> {
        let files = Pair::of(directory, AUTHORITY);
        if !files.key.exists() {
            return Ok(None);
        }
        let read = || anyhow::Ok(KeyPair::from_pem(&std::fs::read_to_string(&files.key)?)?);
        let key = read().with_context(|| format!("cannot read {}", files.key.display()))?;
        let authority = Self { issuer: Issuer::new(authority_parameters(&key), key) };
        // Nodes would refuse whatever another key signed.
        check(&authority.command_line()?, &read_authority(directory)?, "localhost").with_context(|| {
            format!("{} and {} were not made together by Stipple", files.key.display(), files.certificate.display())
        })?;
        Ok(Some(authority))
    }

    /// Writes a new key for a node into `directory`, with a certificate for `hosts`.
    pub fn issue(&self, directory: &Path, node: &str, hosts: Vec<String>) -> Result<()> {
        let (certificate, key) = self.sign(&format!("Stipple node {node}"), hosts, CERTIFICATE_LIFE)?;
        write(&Pair::of(directory, node), &certificate, &key)
    }

    /// For one command. It is never stored, so it never needs renewing.
    pub fn command_line(&self) -> Result<Identity> {
        let (certificate, key) = self.sign("Stipple command line", vec!["localhost".to_owned()], Duration::days(30))?;
        Ok(Identity { chain: vec![certificate.into()], key: PrivatePkcs8KeyDer::from(key.serialize_der()).into() })
    }

    fn sign(&self, title: &str, hosts: Vec<String>, life: Duration) -> Result<(rcgen::Certificate, KeyPair)> {
        let mut parameters = named(CertificateParams::new(hosts)?, title, life);
        parameters.is_ca = IsCa::ExplicitNoCa;
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        parameters.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok((parameters.signed_by(&key, &self.issuer)?, key))
    }
}

/// The name follows from the key, so signing needs only that, and no two authorities share a name.
fn authority_parameters(key: &KeyPair) -> CertificateParams {
    let mut title = "Stipple authority ".to_owned();
    for byte in CertificateParams::default().key_identifier(key).iter().take(8) {
        _ = write!(title, "{byte:02x}");
    }
    let mut parameters = named(CertificateParams::default(), &title, AUTHORITY_LIFE);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    parameters
}

fn named(mut parameters: CertificateParams, title: &str, life: Duration) -> CertificateParams {
    let now = OffsetDateTime::now_utc();
    (parameters.not_before, parameters.not_after) = (now - CLOCK_ERROR_MAX, now + life);
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, title);
    parameters
}

fn write(files: &Pair, certificate: &rcgen::Certificate, key: &KeyPair) -> Result<()> {
    folder::write_privately(&files.key, &key.serialize_pem())?;
    folder::write_privately(&files.certificate, &certificate.pem())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::certificates::expiry;

    #[test]
    fn a_certificate_holds_for_its_hosts_its_authority_and_its_life() {
        let (own, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        Authority::create(own.path()).unwrap();
        Authority::create(other.path()).unwrap();
        let (authority, roots) = (Authority::read(own.path()).unwrap().unwrap(), read_authority(own.path()).unwrap());
        authority.issue(own.path(), "n1", vec!["a.test".to_owned(), "::1".to_owned()]).unwrap();
        let identity = Pair::of(own.path(), "n1").read().unwrap();
        let refusal = |identity, roots, host| check(identity, roots, host).unwrap_err().to_string();

        check(&identity, &roots, "a.test").unwrap();
        check(&identity, &roots, "::1").unwrap();
        assert_eq!(refusal(&identity, &roots, "b.test"), "it does not name b.test");
        let other_roots = read_authority(other.path()).unwrap();
        assert_eq!(refusal(&identity, &other_roots, "a.test"), "it is not signed by authority.crt");
        let left = expiry(&identity, &roots).unwrap() - OffsetDateTime::now_utc();
        assert_eq!(left.whole_days(), CERTIFICATE_LIFE.whole_days() - 1);

        let (certificate, key) = authority.sign("old", vec!["a.test".to_owned()], Duration::hours(-1)).unwrap();
        write(&Pair::of(own.path(), "old"), &certificate, &key).unwrap();
        let expired = Pair::of(own.path(), "old").read().unwrap();
        assert!(refusal(&expired, &roots, "a.test").starts_with("it expired on 2"));

        std::fs::copy(other.path().join("authority.key"), own.path().join("authority.key")).unwrap();
        assert!(Authority::read(own.path()).err().unwrap().to_string().contains("not made together"));
    }
}
