//! What well-known server images need to run without root on a read-only file system.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Service;

pub struct ServiceNeeds {
    pub writable: BTreeSet<String>,
    pub env: BTreeMap<String, String>,
    pub warm_up: Option<WarmUp>,
}

/// For a server that opens its port before it can serve: what to say to it, and what its answer holds until it can.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WarmUp {
    pub question: String,
    pub not_yet: String,
}

struct Known {
    /// Words in the image's name.
    names: &'static [&'static str],
    writable: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
    warm_up: Option<(&'static str, &'static str)>,
}

const KNOWN: [Known; 3] = [
    // initdb must own its folder, and root owns a volume's top.
    Known {
        names: &["postgres", "postgis", "pgvector", "timescaledb"],
        writable: &["/var/lib/postgresql/data", "/var/run/postgresql"],
        env: &[("PGDATA", "/var/lib/postgresql/data/db")],
        // A startup packet, and the code for "the database system is starting up".
        warm_up: Some(("\0\0\0\x17\0\x03\0\0user\0postgres\0\0", "57P03")),
    },
    Known { names: &["mysql", "mariadb"], writable: &["/var/lib/mysql", "/var/run/mysqld"], env: &[], warm_up: None },
    Known { names: &["redis", "valkey"], writable: &["/data"], env: &[], warm_up: Some(("PING\r\n", "LOADING")) },
];

impl Service {
    /// Its own folders and variables, with those that its image is known to need.
    pub fn needs(&self) -> ServiceNeeds {
        let image = self.image.rsplit('/').next().unwrap_or_default();
        let known = KNOWN.iter().find(|known| known.names.iter().any(|name| image.starts_with(name)));
        let writable = known.iter().flat_map(|known| known.writable).chain(&["/tmp"]).map(ToString::to_string);
        let env = known.iter().flat_map(|known| known.env).map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let warm_up = known.and_then(|known| known.warm_up);
        ServiceNeeds {
            warm_up: warm_up.map(|(question, not_yet)| WarmUp { question: question.into(), not_yet: not_yet.into() }),
            writable: writable.chain(self.writable.clone()).collect(),
            env: env.chain(self.env.clone()).collect(),
        }
    }
}
