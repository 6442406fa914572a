//! The bubblewrap sandbox: the host's programs, read-only, and nothing else of the host.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use super::tenancy::{DOOR, ROOT, Tenancy};
use super::toolchains::{SYSTEM, Toolchains};
use crate::workspace::HOME;
use crate::workspace::environment::USER;

const PROGRAM: &str = "/.reviewrun/reviewrun";

/// What programs need of /etc, by the start of its name. The rest is left out, since credentials live there too.
const SETTINGS: [&str; 24] = [
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "debian_version",
    "fonts",
    "java",
    "ld.so",
    "ld-musl",
    "locale",
    "localtime",
    "lsb-release",
    "magic",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "perl",
    "php",
    "postgresql-common",
    "protocols",
    "python",
    "R",
    "services",
    "terminfo",
    "timezone",
];
const SINGLE_PATHS: [&str; 10] = [
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/ca-trust",
    "/etc/pki/java",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/maven/m2.conf",
    "/etc/maven/logging",
    "/sys/devices/system/cpu",
];

/// Whether this user may make the namespaces, which some systems and most containers forbid.
pub fn probe() -> Result<(), String> {
    super::ask(isolated().args(["/bin/sh", "-c", ":"])).map(drop)
}

pub fn command(tenancy: &Tenancy) -> io::Result<Command> {
    let mut command = isolated();
    command.arg("--bind").arg(tenancy.path("root")).arg(ROOT);
    command.arg("--bind").arg(tenancy.path("tmp")).arg("/tmp").args(["--symlink", "/tmp", "/var/tmp"]);
    command.arg("--ro-bind").arg(tenancy.path("door")).arg(DOOR);
    command.arg("--ro-bind").arg(env::current_exe()?).arg(PROGRAM);
    add_settings(&mut command, tenancy)?;
    let toolchains = Toolchains::of_user();
    for path in &toolchains.paths {
        share(&mut command, path);
    }
    for (name, value) in &toolchains.variables {
        command.arg("--setenv").arg(name).arg(value);
    }
    command.args(["--remount-ro", "/", "--chdir", ROOT, "--as-pid-1", PROGRAM, "shim", "--root", ROOT]);
    Ok(command)
}

fn isolated() -> Command {
    let mut command = Command::new("bwrap");
    command.args(["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent"]);
    command.args(["--clearenv", "--hostname", "localhost", "--proc", "/proc", "--dev", "/dev"]);
    for path in SYSTEM {
        match fs::read_link(path) {
            Ok(target) => _ = command.arg("--symlink").arg(target).arg(path),
            Err(_) => share(&mut command, Path::new(path)),
        }
    }
    command
}

fn add_settings(command: &mut Command, tenancy: &Tenancy) -> io::Result<()> {
    let is_needed = |entry: &fs::DirEntry| {
        SETTINGS.iter().any(|start| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
    };
    let settings = fs::read_dir("/etc")?.flatten().filter(is_needed).map(|entry| entry.path());
    for path in settings.chain(SINGLE_PATHS.map(Into::into)) {
        share(command, &path);
    }
    let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
    let files = [
        ("passwd", format!("{USER}:x:{user}:{group}::{ROOT}/{HOME}:/bin/sh\n")),
        ("group", format!("{USER}:x:{group}:\n")),
        ("hosts", "127.0.0.1 localhost\n::1 localhost\n".to_owned()),
    ];
    for (name, content) in files {
        fs::write(tenancy.path(name), content)?;
        command.arg("--ro-bind").arg(tenancy.path(name)).arg(format!("/etc/{name}"));
    }
    Ok(())
}

fn share(command: &mut Command, path: &Path) {
    command.arg("--ro-bind-try").arg(path).arg(path);
}
