//! The bubblewrap sandbox: the host's programs, read-only, and nothing else of the host.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use super::tenancy::{DOOR, ROOT, Tenancy};
use super::toolchains::{SYSTEM, Toolchains, entries, is_program};
use crate::workspace::environment::USER;
use crate::workspace::{HOME, SOURCE};

const PROGRAM: &str = "/.reviewrun/reviewrun";
/// The shim restores an install's files from here, and so need not copy them first.
const LAYERS: &str = "/.reviewrun/layers";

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
    add_root(&mut command, tenancy)?;
    for inside in ["/tmp", "/var/tmp"] {
        command.arg("--bind").arg(tenancy.path("tmp")).arg(inside);
    }
    command.arg("--ro-bind").arg(tenancy.path("door")).arg(DOOR);
    command.arg("--ro-bind").arg(env::current_exe()?).arg(PROGRAM);
    add_settings(&mut command, tenancy)?;
    add_toolchains(&mut command, tenancy)?;
    command.args(["--remount-ro", "/", "--chdir", ROOT, "--as-pid-1", PROGRAM, "shim", "--root", ROOT]);
    command.args((0..tenancy.layers.len()).map(|index| format!("--layer={LAYERS}/{index}")));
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

fn add_root(command: &mut Command, tenancy: &Tenancy) -> io::Result<()> {
    if tenancy.layers.is_empty() {
        command.arg("--bind").arg(tenancy.path("root")).arg(ROOT);
        return Ok(());
    }
    for (index, layer) in tenancy.layers.iter().enumerate() {
        command.arg("--ro-bind").arg(&layer.folder).arg(format!("{LAYERS}/{index}"));
    }
    for layer in &tenancy.layers {
        command.arg("--overlay-src").arg(&layer.folder);
    }
    fs::create_dir(tenancy.path("work"))?;
    command.arg("--overlay").arg(tenancy.path("root")).arg(tenancy.path("work")).arg(ROOT);
    Ok(())
}

fn add_settings(command: &mut Command, tenancy: &Tenancy) -> io::Result<()> {
    let is_needed = |entry: &fs::DirEntry| {
        SETTINGS.iter().any(|start| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
    };
    let settings = entries(Path::new("/etc")).filter(is_needed).map(|entry| entry.path());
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

fn add_toolchains(command: &mut Command, tenancy: &Tenancy) -> io::Result<()> {
    let toolchains = Toolchains::of_user();
    toolchains.furnish(&tenancy.path("root").join(HOME))?;
    // A host with a /workspace of its own must not put files into the checkout.
    let checkout = Path::new(ROOT).join(SOURCE);
    for path in toolchains.shared().filter(|path| !path.starts_with(&checkout)) {
        share(command, path);
    }
    for (index, shims) in toolchains.rewritten.iter().enumerate() {
        let copy = tenancy.path(&format!("shims-{index}"));
        fs::create_dir(&copy)?;
        for shim in entries(shims).filter(|shim| shim.metadata().is_ok_and(|it| is_program(&it))) {
            fs::copy(shim.path(), copy.join(shim.file_name()))?;
        }
        command.arg("--bind").arg(copy).arg(shims);
    }
    fs::write(tenancy.path("empty"), "")?;
    for path in toolchains.hidden() {
        match path.is_dir() {
            true => command.arg("--tmpfs").arg(path),
            false => command.arg("--ro-bind").arg(tenancy.path("empty")).arg(path),
        };
    }
    for (name, value) in &toolchains.variables {
        command.arg("--setenv").arg(name).arg(value);
    }
    Ok(())
}

fn share(command: &mut Command, path: &Path) {
    command.arg("--ro-bind-try").arg(path).arg(path);
}
