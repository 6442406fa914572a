//! The container sandbox: the policy's image under Podman or Docker, locked down as its pod would be.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use super::tenancy::{DOOR, ROOT, Tenancy};
use super::virtual_machine::{self, Carriers, SHIM};
use super::{ask, unprepared};
use crate::review::outcome::Cause;
use crate::review::policy::{Resources, Service, WorkspaceConfig};
use crate::review::reason::Reason;
use crate::workspace::Workspace;

const OWN_FILES: &str = "/.reviewrun/lib";
const POD_USER: &str = "--user=65532:65532";

pub struct Engine {
    pub program: &'static str,
    /// Makes the workload a user whose files we can remove.
    user: String,
}

impl Engine {
    pub fn find() -> Result<Self, String> {
        Self::probe("podman").or_else(|podman| Self::probe("docker").map_err(|docker| format!("{podman}; {docker}")))
    }

    fn probe(program: &'static str) -> Result<Self, String> {
        let info = ask(Command::new(program).arg("info"))?;
        let says = |wanted: &str| info.lines().any(|line| line.trim() == wanted);
        let (user, group) = (rustix::process::getuid(), rustix::process::getgid());
        let user = match () {
            () if says("rootless: true") => "--userns=keep-id".to_owned(),
            // Rootless Docker, where only the container's root is us.
            () if says("rootless") => "--user=0:0".to_owned(),
            () if user.is_root() => POD_USER.to_owned(),
            () => format!("--user={}:{}", user.as_raw(), group.as_raw()),
        };
        Ok(Self { program, user })
    }

    /// Pulls the image if it is not here yet.
    pub fn image_id(&self, image: &str) -> Option<String> {
        let inspect = || ask(Command::new(self.program).args(["image", "inspect", "--format={{.Id}}", "--", image]));
        let pull = || ask(Command::new(self.program).args(["pull", "--quiet", "--", image]));
        inspect().or_else(|_| pull().and_then(|_| inspect())).ok()
    }

    pub fn start(&self, mut tenancy: Tenancy, config: &WorkspaceConfig, deadline: Instant) -> Result<Workspace, Cause> {
        let image = config.image.as_deref().ok_or_else(|| {
            Cause::new(Reason::NoImage, "a container needs an image: set `workspace.image`, or use bubblewrap")
        })?;
        let workload = tenancy.name();
        let name_of = |service: &Service| format!("{workload}-{}", service.name);
        // Services first: Podman keeps a container whose network another one uses.
        for name in config.services.iter().map(name_of).chain([workload.clone()]) {
            tenancy.at_end(&[self.program, "rm", "--force", "--volumes", &name]).map_err(unprepared)?;
        }

        let mut command = self.run(&workload, config.resources.as_ref());
        command.args(["--interactive", "--network=none", "--log-driver=none", &self.user]);
        mount(&mut command, &tenancy.path("root"), ROOT, "rw");
        mount(&mut command, &tenancy.path("tmp"), "/tmp", "rw");
        if let Some(shim) = virtual_machine::linux_shim()? {
            enter_linux_shim(&mut command, &shim, &tenancy, image).map_err(unprepared)?;
            tenancy.carriers = Some(Carriers { engine: self.program, container: workload.clone() });
        } else {
            mount(&mut command, &tenancy.path("door"), DOOR, "ro");
            enter_shim(&mut command, image).map_err(unprepared)?;
        }
        let mut workspace = tenancy.attach(command, deadline)?;

        let tenancy = workspace.tenancy.as_mut().expect("it was attached by one");
        for service in &config.services {
            let command = self.service(&name_of(service), service, &workload);
            tenancy.start_service(&service.name, command).map_err(unprepared)?;
        }
        Ok(workspace)
    }

    fn run(&self, name: &str, resources: Option<&Resources>) -> Command {
        let mut command = Command::new(self.program);
        command.args(["run", "--rm", "--name", name, "--read-only", "--cap-drop=ALL", "--stop-timeout=0"]);
        command.args(["--security-opt=no-new-privileges", "--security-opt=label=disable"]);
        if let Some(memory) = resources.and_then(|resources| resources.memory.as_deref()) {
            let size = memory.trim_end_matches('i').to_lowercase();
            command.args(["--memory", &size, "--memory-swap", &size]);
        }
        if self.program == "podman" {
            // It would pass on the user's proxy variables, passwords and all.
            command.arg("--http-proxy=false");
        }
        command
    }

    fn service(&self, name: &str, service: &Service, workload: &str) -> Command {
        let mut command = self.run(name, service.resources.as_ref());
        command.args([POD_USER, &format!("--network=container:{workload}")]);
        let needs = service.needs();
        for folder in &needs.writable {
            command.arg(format!("--tmpfs={folder}:rw,exec,mode=1777"));
        }
        command.args(needs.env.iter().map(|(name, value)| format!("--env={name}={value}")));
        command.args(["--", &service.image]).args(&service.args);
        command
    }
}

fn mount(command: &mut Command, path: &Path, inside: &str, access: &str) {
    command.arg(format!("--volume={}:{inside}:{access}", path.display()));
}

fn enter_linux_shim(command: &mut Command, shim: &Path, tenancy: &Tenancy, image: &str) -> io::Result<()> {
    // The virtual machine sees the temporary folder, but perhaps not where programs are installed.
    let copy = tenancy.path("shim");
    fs::copy(shim, &copy)?;
    fs::set_permissions(&copy, Permissions::from_mode(0o755))?;
    mount(command, &copy, SHIM, "ro");
    command.args(["--entrypoint", SHIM, "--", image, "--root", ROOT]);
    Ok(())
}

/// Runs this very program with the loader and libraries that it runs with now, so that any image will do.
fn enter_shim(command: &mut Command, image: &str) -> io::Result<()> {
    let program = format!("{OWN_FILES}/reviewrun");
    mount(command, &std::env::current_exe()?, &program, "ro");
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mapped = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let mut words = vec![program];
    for library in mapped.collect::<std::collections::BTreeSet<_>>() {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        let Some((stem, version)) = name.split_once(".so.") else { continue };
        // A library is asked for by its major version alone.
        let inside = format!("{OWN_FILES}/{stem}.so.{}", version.split('.').next().unwrap_or_default());
        mount(command, library, &inside, "ro");
        if stem.starts_with("ld") {
            words.splice(..0, [inside, "--library-path".to_owned(), OWN_FILES.to_owned()]);
        }
    }
    command.args(["--entrypoint", &words[0], "--", image]).args(&words[1..]).args(["shim", "--root", ROOT]);
    Ok(())
}
