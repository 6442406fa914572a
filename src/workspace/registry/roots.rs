//! The certificate authorities that this process trusts.

use std::path::PathBuf;
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::workspace::environment::TRUST;

/// The system's, and those in the files that the usual variables name and in `more`.
pub fn of_this_machine(more: &[PathBuf]) -> Vec<CertificateDer<'static>> {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    let named = TRUST.iter().filter_map(env::var_os).map(PathBuf::from);
    for pem in named.chain(more.iter().cloned()).filter_map(|path| fs::read(path).ok()) {
        roots.extend(CertificateDer::pem_slice_iter(&pem).flatten());
    }
    roots.sort_by(|a, b| a[..].cmp(&b[..]));
    roots.dedup();
    roots.retain(|root| RootCertStore::empty().add(root.clone()).is_ok());
    roots
}

pub fn as_pem(root: &CertificateDer) -> String {
    let lines: Vec<_> = root.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
}
