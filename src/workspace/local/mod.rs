//! The sandbox on a laptop: bubblewrap with the host's tools, or a container with the policy's image.

mod bubblewrap;
mod cache;
mod container;
mod tenancy;
mod toolchains;
mod versions;
mod virtual_machine;

use std::io::{self, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Instant;

pub use self::cache::LocalCache;
use self::container::Engine;
pub(super) use self::tenancy::Tenancy;
use super::cache::{Cache, CacheKey, CacheLookup, Layer, Slot};
use super::registry::{Registries, UserRegistries};
use super::{Checkout, DialError, Sandbox, Workspace};
use crate::platform::{HAS_NATIVE_CONTAINERS, SANDBOXES};
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::source::Source;

/// How to isolate code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum SandboxMode {
    /// bubblewrap where it works, or else a container
    #[default]
    Auto,
    /// bubblewrap, with this machine's tools
    #[value(alias = "bwrap")]
    Bubblewrap,
    /// Podman or Docker, with the policy's image
    Container,
    /// A scratch copy and nothing more: the code has all the user's rights.
    #[value(skip)]
    None,
}

/// Starts workspaces on this machine. The running program must answer to `shim`, as `reviewrun` does.
pub struct LocalSandbox<'a> {
    mode: SandboxMode,
    source: &'a Source,
    cache: Option<LocalCache>,
    bubblewrap: OnceLock<Result<(), String>>,
    engine: OnceLock<Result<Engine, String>>,
}

enum Isolation<'a> {
    Bubblewrap,
    Container(&'a Engine),
    None,
}

impl<'a> LocalSandbox<'a> {
    /// Nothing is probed before a reviewer needs it.
    pub fn new(mode: SandboxMode, source: &'a Source, cache: Option<LocalCache>) -> Self {
        Self { mode, source, cache, bubblewrap: OnceLock::new(), engine: OnceLock::new() }
    }

    /// What code runs in, in a few words. This probes the machine.
    pub fn describe(&self) -> String {
        match self.choose(false) {
            Ok(Isolation::Bubblewrap) => "bubblewrap".to_owned(),
            Ok(Isolation::Container(engine)) => engine.program.to_owned(),
            Ok(Isolation::None) => "no sandbox".to_owned(),
            Err(_) => "no working sandbox".to_owned(),
        }
    }

    /// The kind of sandbox, and the image or toolchains in it. `None` if nothing may be cached.
    fn tools(&self, reviewer: &Reviewer) -> Option<String> {
        let config = reviewer.workspace.clone().unwrap_or_default();
        match self.choose(!config.services.is_empty()).ok()? {
            Isolation::Bubblewrap => {
                let install = reviewer.install().map_or("", |install| &install.run);
                Some(format!("bubblewrap {}", versions::toolchain_versions(install)))
            }
            Isolation::Container(engine) => Some(format!("{} {}", engine.program, engine.image_id(reviewer.image()?)?)),
            // Its path differs each time, and its code could write to any entry.
            Isolation::None => None,
        }
    }

    fn key(&self, reviewer: &Reviewer, slot: &Slot) -> Option<CacheKey> {
        let repository = self.source.git_dir().unwrap_or(self.source.root()).canonicalize().ok()?;
        let mut setting = format!("{} {}", repository.display(), self.tools(reviewer)?);
        if !matches!(slot, Slot::Install(_)) {
            // The base's run may start more programs than its install.
            let setup = reviewer.workspace.as_ref().and_then(|workspace| workspace.setup.as_deref());
            let scripts = [setup, reviewer.building_script()].map(Option::unwrap_or_default).join("\n");
            setting += &versions::toolchain_versions(&scripts);
        }
        let registries = self.user_registries(reviewer).urls();
        CacheKey::of(slot, reviewer, self.source, &self.source.laptop_supplier(), &registries, &setting)
    }

    fn user_registries(&self, reviewer: &Reviewer) -> UserRegistries {
        match &reviewer.workspace {
            Some(config) if !config.setup_hosts.is_empty() => {
                UserRegistries::on(&config.setup_hosts, self.source.root())
            }
            _ => UserRegistries::default(),
        }
    }

    fn choose(&self, has_services: bool) -> Result<Isolation<'_>, Cause> {
        let no_services = || Err("`workspace.services` need Podman or Docker".to_owned());
        let bubblewrap = || match has_services {
            true => no_services(),
            false => self.bubblewrap.get_or_init(bubblewrap::probe).clone().map(|()| Isolation::Bubblewrap),
        };
        let container =
            || self.engine.get_or_init(Engine::find).as_ref().map(Isolation::Container).map_err(Clone::clone);
        let chosen = match self.mode {
            SandboxMode::Auto if !HAS_NATIVE_CONTAINERS => container(),
            SandboxMode::Auto => {
                bubblewrap().or_else(|first| container().map_err(|second| format!("{first}; {second}")))
            }
            SandboxMode::Bubblewrap => bubblewrap(),
            SandboxMode::Container => container(),
            SandboxMode::None if has_services => no_services(),
            SandboxMode::None => Ok(Isolation::None),
        };
        let remedy = match has_services {
            true => "Install one, and leave --sandbox at auto".to_owned(),
            false => format!("Install {SANDBOXES}, or pass --no-sandbox if you trust this code"),
        };
        chosen.map_err(|why| Cause::new(Reason::NoSandbox, format!("no sandbox to run code in: {why}. {remedy}")))
    }
}

impl Sandbox for LocalSandbox<'_> {
    fn start(&self, reviewer: &Reviewer, deadline: Instant) -> Result<Workspace, Cause> {
        let config = reviewer.workspace.clone().unwrap_or_default();
        let isolation = self.choose(!config.services.is_empty())?;
        let mut tenancy = Tenancy::new().map_err(unprepared)?;
        let command = match isolation {
            Isolation::Bubblewrap => bubblewrap::command(&tenancy).map_err(unprepared)?,
            Isolation::Container(engine) => return engine.start(tenancy, &config, deadline),
            Isolation::None => bare_command(&mut tenancy).map_err(unprepared)?,
        };
        tenancy.attach(command, deadline)
    }

    fn start_on(&self, reviewer: &Reviewer, layers: Vec<Layer>, deadline: Instant) -> Option<Workspace> {
        let has_services = reviewer.workspace.as_ref().is_some_and(|config| !config.services.is_empty());
        let Ok(Isolation::Bubblewrap) = self.choose(has_services) else { return None };
        let mut tenancy = Tenancy::new().ok()?;
        tenancy.layers = layers;
        // This fails before bubblewrap 0.11 and Linux 5.11, and on some file systems.
        let command = bubblewrap::command(&tenancy).ok()?;
        tenancy.attach(command, deadline).ok()
    }

    fn checkout(&self, reviewer: &Reviewer, checkout: Checkout, out: &mut dyn Write) -> Result<(), Cause> {
        let extras = checkout.gather(self.source, reviewer, &self.source.laptop_supplier())?;
        checkout.write(self.source, reviewer, &extras, out)
    }

    fn cache(&self) -> Option<&dyn Cache> {
        Some(self)
    }

    fn registries(&self, reviewer: &Reviewer) -> Result<Option<Box<dyn Registries>>, Cause> {
        Ok(Some(Box::new(self.user_registries(reviewer))))
    }

    fn dial(&self, host: &str, port: u16) -> Result<TcpStream, DialError> {
        super::dial::dial(host, port)
    }
}

impl Cache for LocalSandbox<'_> {
    fn find(&self, reviewer: &Reviewer, slot: &Slot, deadline: Instant) -> CacheLookup<'_> {
        let found = self.cache.as_ref().and_then(|cache| cache.find(&self.key(reviewer, slot)?, deadline).ok());
        found.unwrap_or(CacheLookup::Nothing)
    }
}

fn bare_command(tenancy: &mut Tenancy) -> io::Result<Command> {
    tenancy.door = tenancy.path("door");
    tenancy.is_bare = true;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["shim", "--root"]).arg(tenancy.path("root"));
    let toolchains = toolchains::Toolchains::of_user();
    toolchains.furnish(&tenancy.path("root").join(super::HOME))?;
    command.env_clear().envs(&toolchains.variables).env("TMPDIR", tenancy.path("tmp"));
    Ok(command)
}

fn unprepared(error: io::Error) -> Cause {
    Cause::new(Reason::SandboxFailed, format!("cannot prepare the sandbox: {error}; check that TMPDIR can be written"))
}

/// The standard output of a helper program, or its complaint.
fn ask(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("{program} is not installed"),
        _ => format!("{program} does not start ({error})"),
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let line = complaint.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    Err(format!("{program} does not work ({})", crate::review::text::head(line, 200)))
}
