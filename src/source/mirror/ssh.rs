//! Has git use ssh with one key, and trust no host but the pinned ones.

use std::fs::OpenOptions;
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;

use url::Url;

use crate::source::error::Doing;
use crate::source::git::USE_TEMPORARY_FILE;
use crate::source::{Result, ScratchFolder, address};

/// It has no `Debug`, so it cannot end in a log.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SshLogin {
    pub private_key: String,
    /// In the form of ssh's `known_hosts`.
    pub known_hosts: String,
}

impl SshLogin {
    /// The files last as long as the folder that is returned. With no `pinned` address, the way leads through a proxy.
    pub(super) fn configure(&self, git: &mut Command, url: &Url, pinned: Option<SocketAddr>) -> Result<ScratchFolder> {
        let folder = ScratchFolder::new("ssh").doing(USE_TEMPORARY_FILE)?;
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
            // ssh takes no key with CRLF, or without its last newline.
            text.lines().filter(|line| !line.is_empty()).try_for_each(|line| writeln!(file, "{}", line.trim()))?;
            std::io::Result::Ok(path.display().to_string())
        };
        let (host, port) = (url.host_str().unwrap_or_default(), address::port(url));
        let way = match pinned {
            Some(pinned) => format!("HostName={}", pinned.ip()),
            None => {
                let program = std::env::current_exe().doing("find this program")?;
                format!("ProxyCommand={} tunnel {host} {port}", program.display())
            }
        };
        let options = [
            format!("IdentityFile={}", write("key", &self.private_key).doing(USE_TEMPORARY_FILE)?),
            format!("UserKnownHostsFile={}", write("hosts", &self.known_hosts).doing(USE_TEMPORARY_FILE)?),
            format!("HostKeyAlias={}", if port == 22 { host.to_owned() } else { format!("[{host}]:{port}") }),
            way,
        ];
        let fixed = [
            "StrictHostKeyChecking=yes",
            "GlobalKnownHostsFile=none",
            "UpdateHostKeys=no",
            "CheckHostIP=no",
            "IdentitiesOnly=yes",
            "BatchMode=yes",
            "ConnectTimeout=20",
            "ServerAliveInterval=30",
        ];
        let options = options.iter().map(String::as_str).chain(fixed).flat_map(|option| ["-o", option]);
        let ssh = shlex::try_join(["ssh", "-F", "none"].into_iter().chain(options)).doing("start ssh")?;
        git.envs([("GIT_SSH_COMMAND", &*ssh), ("GIT_SSH_VARIANT", "ssh"), ("GIT_ALLOW_PROTOCOL", "ssh")]);
        Ok(folder)
    }
}
