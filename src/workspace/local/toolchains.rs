//! Finds what the programs on the user's PATH need, and leaves out the credentials that live beside them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

/// Always there, read-only.
pub const SYSTEM: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];

pub struct Toolchains {
    pub paths: BTreeSet<PathBuf>,
    pub variables: BTreeMap<&'static str, OsString>,
}

impl Toolchains {
    pub fn of_user() -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        Self { paths: BTreeSet::new(), variables: [("PATH", path)].into() }
    }
}
