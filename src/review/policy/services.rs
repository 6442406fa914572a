//! What well-known server images need to run without root on a read-only file system.

use std::collections::{BTreeMap, BTreeSet};

use super::Service;

pub struct Needs {
    pub writable: BTreeSet<String>,
    pub env: BTreeMap<String, String>,
}

struct Known {
    /// Words in the image's name.
    names: &'static [&'static str],
    writable: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
}

const KNOWN: [Known; 3] = [
    // initdb must own its folder, and root owns a volume's top.
    Known {
        names: &["postgres", "postgis", "pgvector", "timescaledb"],
        writable: &["/var/lib/postgresql/data", "/var/run/postgresql"],
        env: &[("PGDATA", "/var/lib/postgresql/data/db")],
    },
    Known { names: &["mysql", "mariadb"], writable: &["/var/lib/mysql", "/var/run/mysqld"], env: &[] },
    Known { names: &["redis", "valkey"], writable: &["/data"], env: &[] },
];

impl Service {
    /// Its own folders and variables, with those that its image is known to need.
    pub fn needs(&self) -> Needs {
        let image = self.image.rsplit('/').next().unwrap_or_default();
        let known = KNOWN.iter().find(|known| known.names.iter().any(|name| image.starts_with(name)));
        let writable = known.iter().flat_map(|known| known.writable).chain(&["/tmp"]).map(ToString::to_string);
        let env = known.iter().flat_map(|known| known.env).map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Needs { writable: writable.chain(self.writable.clone()).collect(), env: env.chain(self.env.clone()).collect() }
    }
}
