//! Finds each pod's interface and address in the container runtime's CNI cache.
//!
//! The cache has them before the pod's first container starts; the pod's status, only after.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use serde_json::Value;
use tokio::sync::Notify;

use crate::rules::Link;

const CACHE: &str = "/var/lib/cni/results";

pub struct Links {
    by_file: HashMap<PathBuf, Link>,
}

impl Links {
    /// Notifies `changed` whenever a pod gains or loses its network.
    pub fn watch(changed: Arc<Notify>) -> Result<Self> {
        fs::create_dir_all(CACHE)?;
        let watcher = inotify::init(CreateFlags::CLOEXEC)?;
        let flags = WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO | WatchFlags::DELETE;
        inotify::add_watch(&watcher, CACHE, flags)?;
        let mut events = File::from(watcher);
        std::thread::spawn(move || {
            while events.read(&mut [0; 4096]).is_ok() {
                changed.notify_one();
            }
        });
        Ok(Self { by_file: HashMap::new() })
    }

    pub fn current(&mut self) -> Result<Vec<Link>> {
        let mut known = std::mem::take(&mut self.by_file);
        for entry in fs::read_dir(CACHE)? {
            let path = entry?.path();
            if let Some(link) = known.remove(&path).or_else(|| read(&path)) {
                self.by_file.insert(path, link);
            }
        }
        Ok(self.by_file.values().cloned().collect())
    }
}

/// A file that is half written or just removed gives nothing: another event follows.
fn read(path: &Path) -> Option<Link> {
    // Each pod has a second entry, for its loopback interface.
    if path.to_str()?.ends_with("-lo") {
        return None;
    }
    parse(&fs::read(path).ok()?)
}

fn parse(bytes: &[u8]) -> Option<Link> {
    let entry: Value = serde_json::from_slice(bytes).ok()?;
    let mut arguments = entry["cniArgs"].as_array()?.iter();
    let mut interfaces = entry["result"]["interfaces"].as_array()?.iter();
    let uid = &arguments.find(|pair| pair[0] == "K8S_POD_UID")?[1];
    let on_node = interfaces.find(|interface| interface["sandbox"].is_null())?;
    let address = entry["result"]["ips"][0]["address"].as_str()?;
    Some(Link {
        pod_uid: uid.as_str()?.to_owned(),
        interface: on_node["name"].as_str()?.to_owned(),
        address: address.split_once('/')?.0.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &[u8] = br#"{
        "cniArgs": [["K8S_POD_NAME", "web"], ["K8S_POD_UID", "1234"]],
        "result": {
            "interfaces": [{"name": "eth0", "sandbox": "/var/run/netns/cni-1"}, {"name": "veth12"}],
            "ips": [{"address": "10.245.0.7/22", "gateway": "10.245.0.1"}]
        }
    }"#;

    #[test]
    fn takes_the_nodes_end_of_the_link() {
        let link = parse(ENTRY).unwrap();
        assert_eq!(link.pod_uid, "1234");
        assert_eq!(link.interface, "veth12");
        assert_eq!(link.address.to_string(), "10.245.0.7");
    }

    #[test]
    fn a_half_written_entry_gives_nothing() {
        assert!(parse(&ENTRY[..ENTRY.len() / 2]).is_none());
    }
}
