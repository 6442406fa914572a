//! Takes a sandbox from nothing to a checkout that is set up and cut off.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::thread;
use std::time::{Duration, Instant};

use socket2::Socket;

use super::wire::Request;
use super::{HOME, SOURCE, Sandbox, Script, Workspace, environment, proxy};
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{Reviewer, Service};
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

/// On success the services answer, `setup` has passed, and none of its processes or connections is left.
pub fn prepare(
    sandbox: &dyn Sandbox,
    reviewer: &Reviewer,
    deadline: Instant,
    transcript: &mut Transcript,
) -> Result<Workspace, Cause> {
    let config = reviewer.workspace.clone().unwrap_or_default();
    let mut workspace = sandbox.start(reviewer, deadline)?;
    workspace.variables.extend(config.env);
    workspace.write(&format!("{HOME}/.gitconfig"), environment::GIT_CONFIG.as_bytes())?;
    workspace.unpack(SOURCE, |out| sandbox.checkout(out))?;
    enter(&mut workspace, &format!("{}{}", reviewer.folder_prefix(), config.dir.unwrap_or_default()))?;
    for service in &config.services {
        await_service(&mut workspace, service)?;
    }
    if let Some(script) = &config.setup {
        set_up(&mut workspace, script, &config.setup_hosts, sandbox, transcript)?;
    }
    Ok(workspace)
}

fn enter(workspace: &mut Workspace, dir: &str) -> Result<(), Cause> {
    match super::normalize(dir) {
        Some(dir) if workspace.exists(&format!("{SOURCE}/{dir}/."))? => {
            workspace.dir = if dir.is_empty() { dir } else { format!("{dir}/") };
            Ok(())
        }
        _ => Err(Cause::new("NoSuchFolder", format!("the head has no folder {dir} to run in; check `workspace.dir`"))),
    }
}

fn await_service(workspace: &mut Workspace, service: &Service) -> Result<(), Cause> {
    let Some(port) = service.port else { return Ok(()) };
    while !workspace.call::<bool>(&Request::Listening { port, warm_up: service.needs().warm_up }, "reach a service")? {
        let last_words = workspace.tenancy.as_mut().and_then(|tenancy| tenancy.failure_of(&service.name));
        if last_words.is_some() || workspace.time_left().is_zero() {
            let message = format!(
                "service {} never answered on port {port}; check its image, `port`, `env` and `writable`. {}",
                service.name,
                last_words.unwrap_or_default(),
            );
            return Err(Cause::new("ServiceNotReady", message.trim_end()));
        }
        thread::sleep(SERVICE_PAUSE);
    }
    Ok(())
}

fn set_up(
    workspace: &mut Workspace,
    script: &str,
    hosts: &[String],
    sandbox: &dyn Sandbox,
    transcript: &mut Transcript,
) -> Result<(), Cause> {
    let (listener, port) = workspace.listen()?;
    let mut variables = environment::proxied(port, hosts, &workspace.variables);
    if let Some(roots) = sandbox.trusted_roots()? {
        let file = format!("{HOME}/.ca-bundle.pem");
        workspace.write(&file, roots.as_bytes())?;
        variables.extend(environment::TRUST.map(|name| (name.to_owned(), format!("{}/{file}", workspace.root()))));
    }
    let (ran, denials) = proxy::during(listener, hosts, &|host, port| sandbox.dial(host, port), || {
        workspace.run(Script { text: script, variables, ..Script::default() })
    });
    transcript.notes.extend(denials.iter().map(|denial| format!("setup {denial}")));
    let ran = ran?;
    let cause = match ran.ending.code() {
        Ok(0) => return workspace.kill_others(),
        Ok(code) => Cause::new("SetupFailed", format!("setup exited with code {code}")),
        Err(cause) => Cause { message: format!("in setup, {}", cause.message), ..cause },
    };
    transcript.output = Some(ran.output);
    let hint = if denials.is_empty() { "see its output".to_owned() } else { format!("it {}", text::some_of(&denials)) };
    Err(Cause { message: format!("{}; {hint}", cause.message), ..cause })
}

impl Workspace {
    /// A listener of ours, and the port on loopback by which the workload reaches it.
    pub fn listen(&mut self) -> Result<(Socket, u16), Cause> {
        let failed =
            |error: io::Error| Cause::new("WorkspaceFailed", format!("cannot open a port for the sandbox: {error}"));
        if let Some(tenancy) = &self.tenancy {
            let (listener, socket) = tenancy.listen().map_err(failed)?;
            return Ok((listener, self.call(&Request::Forward { socket }, "open a port for the sandbox")?));
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        Ok((listener.into(), port))
    }
}
