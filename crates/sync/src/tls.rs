//! TLS to a target, whose certificate and name are always checked.

use std::path::Path;
use std::sync::Arc;

use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::{Result, fail};

pub fn config(ca_file: Option<&Path>) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    match ca_file {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(path) => match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
            Ok(certificates) => _ = roots.add_parsable_certificates(certificates),
            Err(error) => fail!("cannot read {}: {error}", path.display()),
        },
    }
    if let Some(path) = ca_file.filter(|_| roots.is_empty()) {
        fail!("{} holds no certificate", path.display());
    }
    let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().expect("the provider has the default versions");
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
