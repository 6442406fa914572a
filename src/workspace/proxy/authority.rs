//! A certificate authority that lasts for one script, so that the proxy can read requests to registries.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use tokio_rustls::TlsAcceptor;

use crate::model::http::install_crypto;

/// Its key signs one certificate and is then dropped.
pub struct Authority {
    /// What a client must trust, in PEM.
    pub certificate: String,
    pub acceptor: TlsAcceptor,
}

impl Authority {
    pub fn for_hosts(mut hosts: Vec<String>) -> anyhow::Result<Self> {
        let mut root = CertificateParams::default();
        root.distinguished_name.push(DnType::CommonName, "reviewrun setup authority");
        root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate()?)?;

        // Through a proxy, npm checks the certificate of an IP address against this name.
        hosts.push("localhost".to_owned());
        let mut server = CertificateParams::new(hosts)?;
        server.distinguished_name.push(DnType::CommonName, "reviewrun setup proxy");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 refuses a certificate without it.
        server.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let server = server.signed_by(&key, &root)?;

        install_crypto();
        let provider = CryptoProvider::get_default().expect("it was just installed");
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![server.into()], key.into())?;
        Ok(Self { certificate: root.pem(), acceptor: Arc::new(config).into() })
    }
}
