//! Takes a sandbox from nothing to a checkout that is set up and cut off.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::thread;
use std::time::{Duration, Instant};

use socket2::Socket;

use super::cache::{CacheEntry, CacheLookup, Slot};
use super::proxy::Interceptor;
use super::wire::{CarriedPort, ShimRequest};
use super::{Checkout, HOME, SOURCE, Sandbox, Script, Side, Workspace, environment, proxy};
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{Reviewer, Service, WorkspaceConfig};
use crate::review::reason::Reason;
use crate::review::text;

const SERVICE_PAUSE: Duration = Duration::from_millis(50);

/// What an outcome should tell, however it ends.
#[derive(Default)]
pub struct Transcript {
    pub notes: Vec<String>,
    /// The end of the last script's output.
    pub output: Option<String>,
}

impl Transcript {
    /// The outcome of some work, with these notes. Its own output wins.
    pub fn into_outcome(self, result: Result<Outcome, Cause>) -> Outcome {
        let mut outcome = result.unwrap_or_else(Outcome::failed);
        outcome.notes.extend(self.notes);
        outcome.output = outcome.output.or(self.output).filter(|output| !output.trim().is_empty());
        outcome
    }
}

/// A new workspace with one side's whole checkout and its own install.
///
/// On success the services answer, `setup` has passed, and none of its processes or connections is left.
/// Drop an earlier workspace first. The base fails with `NoBase` if the source has none.
pub fn prepare(
    sandbox: &dyn Sandbox,
    reviewer: &Reviewer,
    side: Side,
    deadline: Instant,
    transcript: &mut Transcript,
) -> Result<Workspace, Cause> {
    let mut preparation = Preparation::new(sandbox, reviewer, deadline, transcript);
    let kept = preparation.kept(side);
    preparation.open(side, kept.as_deref())
}

pub(super) struct Preparation<'a> {
    pub sandbox: &'a dyn Sandbox,
    pub reviewer: &'a Reviewer,
    pub config: WorkspaceConfig,
    pub deadline: Instant,
    /// A script that is stopped at this time, if it is earlier, leaves the sandbox fit for another workspace.
    pub scripts_deadline: Instant,
    /// Keeps its scripts out of the log.
    pub is_quiet: bool,
    pub transcript: &'a mut Transcript,
}

/// A script that may reach `setupHosts`.
#[derive(Clone, Copy)]
pub(super) enum SetupStep {
    Install,
    Setup,
}

impl<'a> Preparation<'a> {
    pub fn new(
        sandbox: &'a dyn Sandbox,
        reviewer: &'a Reviewer,
        deadline: Instant,
        transcript: &'a mut Transcript,
    ) -> Self {
        let config = reviewer.workspace.clone().unwrap_or_default();
        Self { sandbox, reviewer, config, deadline, scripts_deadline: deadline, is_quiet: false, transcript }
    }

    pub fn open(&mut self, side: Side, kept: Option<&dyn CacheEntry>) -> Result<Workspace, Cause> {
        let mut workspace = self.start_installed(side, kept)?;
        self.lay_checkout(&mut workspace, Checkout::whole(side))?;
        for service in &self.config.services {
            await_service(&mut workspace, service)?;
        }
        if let Some(script) = self.config.setup.clone() {
            self.run_step(&mut workspace, SetupStep::Setup, &script)?;
        }
        Ok(workspace)
    }

    pub fn start(&self) -> Result<Workspace, Cause> {
        self.furnish(self.sandbox.start(self.reviewer, self.deadline)?)
    }

    pub fn furnish(&self, mut workspace: Workspace) -> Result<Workspace, Cause> {
        workspace.variables.extend(self.config.env.clone());
        let git_config = format!("{HOME}/.gitconfig");
        // An install may have added to it.
        if !workspace.exists(&git_config)? {
            workspace.write(&git_config, environment::GIT_CONFIG.as_bytes())?;
        }
        Ok(workspace)
    }

    pub fn find(&self, slot: &Slot) -> CacheLookup<'a> {
        let Some(cache) = self.sandbox.cache() else { return CacheLookup::Nothing };
        cache.find(self.reviewer, slot, self.scripts_deadline)
    }

    /// Unpacks the files, and enters the folder that scripts run in.
    pub fn lay_checkout(&self, workspace: &mut Workspace, checkout: Checkout) -> Result<(), Cause> {
        workspace.unpack(SOURCE, |out| self.sandbox.checkout(self.reviewer, checkout, out))?;
        let dir = self.reviewer.working_dir();
        match super::normalize(&dir) {
            Some(dir) if workspace.exists(&format!("{SOURCE}/{dir}/."))? => {
                workspace.dir = if dir.is_empty() { dir } else { format!("{dir}/") };
                Ok(())
            }
            _ => {
                let message = format!("the {} has no folder {dir} to run in; check `workspace.dir`", checkout.side);
                Err(Cause::new(Reason::NoSuchFolder, message))
            }
        }
    }

    pub fn script(&self) -> Script<'static> {
        let time_limit = self.scripts_deadline.saturating_duration_since(Instant::now());
        Script { time_limit: Some(time_limit), is_quiet: self.is_quiet, ..Script::default() }
    }

    pub fn run_step(&mut self, workspace: &mut Workspace, step: SetupStep, text: &str) -> Result<(), Cause> {
        let (name, reason, advice) = match step {
            SetupStep::Install => {
                ("install", Reason::InstallFailed, "see its output, and note that it sees only `install.inputs`")
            }
            SetupStep::Setup => ("setup", Reason::SetupFailed, "see its output"),
        };
        let (sandbox, hosts) = (self.sandbox, &self.config.setup_hosts);
        let (listener, port) = workspace.listen()?;
        let mut variables = environment::proxied(port, hosts, &workspace.variables);
        let registries = if hosts.is_empty() { None } else { sandbox.registries(self.reviewer)? };
        let interceptor = registries.map(Interceptor::new).transpose()?.flatten();
        let mut roots = sandbox.trusted_roots()?;
        if let Some(interceptor) = &interceptor {
            roots = Some(interceptor.trusted_roots(roots));
        }
        if let Some(roots) = roots {
            let file = format!("{HOME}/.ca-bundle.pem");
            workspace.write(&file, roots.as_bytes())?;
            variables.extend(environment::trusting(&format!("{}/{file}", workspace.root()), interceptor.is_some()));
        }
        let script = Script { text, variables, ..self.script() };
        let dial = |host: &str, port| sandbox.dial(host, port);
        let (ran, denials) = proxy::during(listener, hosts, &dial, interceptor.as_ref(), || workspace.run(script));
        self.transcript.notes.extend(denials.iter().map(|denial| format!("{name} {denial}")));
        let ran = ran?;
        let cause = match ran.ending.code() {
            Ok(0) => return workspace.kill_others(),
            Ok(code) => Cause::new(reason, format!("{name} exited with code {code}")),
            Err(cause) => Cause { message: format!("in {name}, {}", cause.message), ..cause },
        };
        self.transcript.output = Some(ran.output);
        let hint = if denials.is_empty() { advice.to_owned() } else { format!("it {}", text::some_of(&denials)) };
        Err(Cause { message: format!("{}; {hint}", cause.message), ..cause })
    }
}

fn await_service(workspace: &mut Workspace, service: &Service) -> Result<(), Cause> {
    let Some(port) = service.port else { return Ok(()) };
    while !workspace
        .call::<bool>(&ShimRequest::Listening { port, warm_up: service.needs().warm_up }, "reach a service")?
    {
        let last_words = workspace.tenancy.as_mut().and_then(|tenancy| tenancy.failure_of(&service.name));
        if last_words.is_some() || workspace.time_left().is_zero() {
            let message = format!(
                "service {} never answered on port {port}; check its image, `port`, `env` and `writable`. {}",
                service.name,
                last_words.unwrap_or_default(),
            );
            return Err(Cause::new(Reason::ServiceNotReady, message.trim_end()));
        }
        thread::sleep(SERVICE_PAUSE);
    }
    Ok(())
}

impl Workspace {
    /// A listener of ours, and the port on loopback by which the workload reaches it.
    pub fn listen(&mut self) -> Result<(Socket, u16), Cause> {
        let failed = |error: io::Error| {
            Cause::new(Reason::WorkspaceFailed, format!("cannot open a port for the sandbox: {error}"))
        };
        if let Some(tenancy) = &self.tenancy {
            let (listener, socket) = tenancy.listen().map_err(failed)?;
            let action = "open a port for the sandbox";
            let Some(carriers) = tenancy.carriers.clone() else {
                return Ok((listener, self.call(&ShimRequest::Forward { socket }, action)?));
            };
            let own_path = tenancy.listener_path();
            let port: CarriedPort = self.call(&ShimRequest::ForwardToCarriers, action)?;
            carriers.keep_one_ready(port.for_carriers, own_path);
            return Ok((listener, port.for_clients));
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        Ok((listener.into(), port))
    }
}
