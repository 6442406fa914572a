//! The pod as a sandbox: the workload container beside us, and the gateway for all else.

use std::io::{self, Write};
use std::net::TcpStream;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::cache;
use super::canary::Canary;
use super::link::Link;
use super::registries::GatewayRegistries;
use crate::platform;
use crate::protocol::{self, CacheUse, CallError, SHIM_FOLDER, SHIM_NAME, SHIM_SOCKET};
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::workspace::cache::{Cache, CacheLookup, Slot};
use crate::workspace::registry::Registries;
use crate::workspace::{Checkout, DialError, Sandbox, Workspace, dial};

/// Where the workload can write, beside its root.
const SCRATCH: [&str; 3] = ["/tmp", "/dev/shm", "/dev/mqueue"];
/// The others are the whole pod's, and PostgreSQL would miss its files there.
const SCRATCH_BESIDE_SERVICES: [&str; 1] = ["/tmp"];

pub struct PodSandbox<'a> {
    link: &'a Link,
    /// An abstract socket: no path that the workload could replace.
    listener: UnixListener,
    /// The one connection that was made before any code ran. A later caller could be that code.
    shim: OnceLock<UnixStream>,
    /// Only a pod with a workload has one.
    canary: Option<Canary>,
    /// Whether the workload was ever given files of the repository.
    has_had_files: AtomicBool,
    /// The slots that were asked for, and what the first answers were. A reviewer also asks for what it has just made.
    asked: Mutex<(Vec<Slot>, CacheUse)>,
}

impl<'a> PodSandbox<'a> {
    pub fn new(link: &'a Link, run: &str) -> anyhow::Result<Self> {
        let listener = UnixListener::bind_addr(&platform::abstract_address(SHIM_SOCKET)?)?;
        listener.set_nonblocking(true)?;
        let mut canary = None;
        if Path::new(SHIM_FOLDER).exists() {
            canary = Some(Canary::start(Link::new(link.gateway, run)?));
            hand_over_shim()?;
        }
        Ok(Self {
            link,
            listener,
            shim: OnceLock::new(),
            canary,
            has_had_files: AtomicBool::new(false),
            asked: Mutex::default(),
        })
    }

    /// `None` if the canary has not told.
    pub fn isolated(&self) -> Option<bool> {
        self.canary.as_ref()?.result()
    }

    pub fn cache_use(&self) -> CacheUse {
        self.asked.lock().1
    }

    fn count_lookup(&self, slot: &Slot, found: &CacheLookup) {
        let (slots, used) = &mut *self.asked.lock();
        if slots.contains(slot) {
            return;
        }
        slots.push(slot.clone());
        match found {
            CacheLookup::Entry(_) => used.hits += 1,
            CacheLookup::Vacancy(_) => used.misses += 1,
            CacheLookup::Nothing => {}
        }
    }

    fn canary(&self) -> Result<&Canary, Cause> {
        self.canary
            .as_ref()
            .ok_or_else(|| Cause::new(Reason::NoSandbox, "this reviewer's pod has no container for code"))
    }

    fn accept(&self, deadline: Instant) -> Result<UnixStream, Cause> {
        while Instant::now() < deadline {
            match self.listener.accept() {
                Ok((stream, _)) => return Ok(stream),
                Err(_) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
        Err(Cause::new(Reason::TimedOut, "The workload container did not start within the timeout. Check its image."))
    }
}

fn has_services(reviewer: &Reviewer) -> bool {
    reviewer.workspace.as_ref().is_some_and(|workspace| !workspace.services.is_empty())
}

/// The workload has this folder read-only, and waits for the name. It must never run half a program.
fn hand_over_shim() -> io::Result<()> {
    let [unfinished, shim] = ["unfinished", SHIM_NAME].map(|name| Path::new(SHIM_FOLDER).join(name));
    std::fs::copy(std::env::current_exe()?.with_file_name(SHIM_NAME), &unfinished)?;
    std::fs::rename(unfinished, shim)
}

impl Sandbox for PodSandbox<'_> {
    fn start(&self, reviewer: &Reviewer, deadline: Instant) -> Result<Workspace, Cause> {
        let share =
            |shim: &UnixStream| shim.try_clone().map_err(|error| Cause::new(Reason::WorkloadLost, error.to_string()));
        let canary = self.canary()?.clone();
        let workspace = match self.shim.get() {
            Some(shim) => {
                let scratch = if has_services(reviewer) { &SCRATCH_BESIDE_SERVICES[..] } else { &SCRATCH };
                Workspace::attach_again(share(shim)?, scratch, deadline)?
            }
            None => {
                let shim = self.accept(deadline)?;
                Workspace::attach(share(self.shim.get_or_init(|| shim))?, deadline)?
            }
        };
        // A cached install can be restored while the canary is tried.
        Ok(workspace.guarded_by(move || canary.require_isolation()))
    }

    fn checkout(&self, _: &Reviewer, checkout: Checkout, out: &mut dyn Write) -> Result<(), Cause> {
        self.canary()?.require_isolation()?;
        self.has_had_files.store(true, Ordering::Relaxed);
        let path = format!("{}?side={}&inputs_only={}", protocol::CHECKOUT, checkout.side, checkout.inputs_only);
        let mut response = self.link.insist(async |client| client.get(self.link.gateway, &path).await)?;
        let cut_short = |error| Cause::new(Reason::CheckoutLost, CallError::unavailable(error).to_string());
        while let Some(chunk) = self.link.runtime.block_on(response.chunk()).map_err(cut_short)? {
            out.write_all(&chunk).map_err(|error| Cause::new(Reason::WorkloadLost, error.to_string()))?;
        }
        Ok(())
    }

    fn cache(&self) -> Option<&dyn Cache> {
        Some(self)
    }

    fn trusted_roots(&self) -> Result<Option<String>, Cause> {
        self.link.insist(async |client| client.get_json(self.link.gateway, protocol::ROOTS).await)
    }

    fn registries(&self, _: &Reviewer) -> Result<Option<Box<dyn Registries>>, Cause> {
        Ok(Some(Box::new(GatewayRegistries::ask(self.link)?)))
    }

    fn dial(&self, host: &str, port: u16) -> Result<TcpStream, DialError> {
        let unreachable =
            |error: &dyn std::fmt::Display| DialError::Unreachable(format!("through the gateway: {error}"));
        let headers = self.link.client.headers().map_err(|error| unreachable(&error))?;
        match dial::through(self.link.gateway, host, port, &headers).map_err(|error| unreachable(&error))? {
            (200, stream) => Ok(stream),
            (403, _) => Err(DialError::Refused("the chart's sandbox.setupHosts does not allow it".to_owned())),
            (422, _) => Err(DialError::Unreachable("its name is unknown, or is loopback or link-local".to_owned())),
            (status, _) => Err(unreachable(&format!("no connection ({status})"))),
        }
    }
}

impl Cache for PodSandbox<'_> {
    fn find(&self, reviewer: &Reviewer, slot: &Slot, deadline: Instant) -> CacheLookup<'_> {
        // A pod's services cannot be reset. The head could have left something there for the base, or the base for the head.
        if has_services(reviewer) && !matches!(slot, Slot::Install(_)) {
            return CacheLookup::Nothing;
        }
        let found = cache::find(self.link, slot, deadline);
        self.count_lookup(slot, &found);
        match found {
            CacheLookup::Vacancy(_) if has_services(reviewer) && self.has_had_files.load(Ordering::Relaxed) => {
                CacheLookup::Nothing
            }
            found => found,
        }
    }
}
