//! Finds what the programs on the user's PATH need, and leaves out the credentials that live beside them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

use crate::workspace::environment::TRUST;

/// Always there, read-only.
pub const SYSTEM: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
const PROGRAM_FOLDERS: [&str; 4] = ["bin", "sbin", "shims", "condabin"];
/// What an installation keeps beside its `bin`. Its settings and caches are not among these.
const PARTS: [&str; 13] = [
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "pyvenv.cfg",
    "ssl/cacert.pem",
    "x86_64-conda-linux-gnu",
    "aarch64-conda-linux-gnu",
    "boot",
    "conf/logging",
    "Cellar",
    "opt",
];
/// What a version manager, such as pyenv, keeps beside its `shims`.
const MANAGER_PARTS: [&str; 9] =
    ["bin", "libexec", "plugins", "installs", "versions", "version", "pyenv.d", "rbenv.d", "nodenv.d"];
/// Only Go's and Java's own folders hold these, and they need all that is around them.
const WHOLE_IF_PRESENT: [&str; 2] = ["pkg/tool", "lib/jrt-fs.jar"];
const CREDENTIALS: [&str; 6] = ["credentials", "credentials.toml", "etc/npmrc", "pip.conf", ".condarc", ".npmrc"];
/// These choose a toolchain, and nothing else.
const SELECTORS: [&str; 4] = ["JAVA_HOME", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"];
const LOOSE_PROGRAMS: usize = 200;
const LINK_HOPS: usize = 16;

#[derive(Default)]
pub struct Toolchains {
    pub variables: BTreeMap<&'static str, OsString>,
    /// Folders of shims that their version manager rewrites after each install, and fails if it cannot.
    pub rewritten: BTreeSet<PathBuf>,
    home: PathBuf,
    needed: BTreeSet<PathBuf>,
    secret: BTreeSet<PathBuf>,
    visited: BTreeSet<PathBuf>,
}

impl Toolchains {
    /// Found once, since that follows every link on PATH.
    pub fn of_user() -> &'static Self {
        static FOUND: LazyLock<Toolchains> = LazyLock::new(Toolchains::find);
        &FOUND
    }

    fn find() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let mut found = Self { home: home.canonicalize().unwrap_or(home), ..Self::default() };
        let path = env::var_os("PATH").unwrap_or_default();
        // A relative entry would let the change's own files pose as tools.
        let folders: Vec<_> = env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
        found.variables.insert("PATH", env::join_paths(&folders).unwrap_or_default());
        found.variables.insert("LANG", "C.UTF-8".into());
        found.variables.extend(SELECTORS.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        let java = env::var_os("JAVA_HOME").map(|java| Path::new(&java).join("bin")).filter(|bin| bin.is_absolute());
        for folder in folders.iter().chain(&java) {
            found.add_folder(&lexical(folder));
        }
        let rustup = env::var_os("RUSTUP_HOME").map_or_else(|| found.home.join(".rustup"), PathBuf::from);
        if rustup.is_absolute() && rustup.is_dir() {
            found.add_parts(&rustup, &["toolchains", "settings.toml", "update-hashes"]);
            found.variables.insert("RUSTUP_HOME", rustup.into());
        }
        for (name, file) in
            TRUST.into_iter().filter_map(|name| Some((name, fs::canonicalize(env::var_os(name)?).ok()?)))
        {
            let holds = |text: &[u8], what: &str| memchr::memmem::find(text, what.as_bytes()).is_some();
            if fs::read(&file).is_ok_and(|text| holds(&text, "BEGIN CERTIFICATE") && !holds(&text, "PRIVATE KEY")) {
                found.variables.insert(name, file.clone().into());
                found.needed.insert(file);
            }
        }
        found
    }

    /// What to show besides [`SYSTEM`]. None lies inside another.
    pub fn shared(&self) -> impl Iterator<Item = &PathBuf> {
        self.needed.iter().filter(|path| !path.parent().is_some_and(|parent| self.shows(parent)))
    }

    /// What to cover up inside that.
    pub fn hidden(&self) -> impl Iterator<Item = &PathBuf> {
        let is_copied = |path: &Path| self.rewritten.iter().any(|shims| path.starts_with(shims));
        self.secret.iter().filter(move |path| self.shows(path) && !is_copied(path))
    }

    /// Lets Python find what `pip install --user` put in the real home folder, and still install in the new one.
    pub fn furnish(&self, home: &Path) -> io::Result<()> {
        for python in entries(&self.home.join(".local/lib")) {
            let packages = Path::new(".local/lib").join(python.file_name()).join("site-packages");
            let real = self.home.join(&packages);
            if real.is_dir() && self.shows(&real) {
                fs::create_dir_all(home.join(&packages))?;
                fs::write(home.join(packages).join("user.pth"), real.as_os_str().as_encoded_bytes())?;
            }
        }
        Ok(())
    }

    fn shows(&self, path: &Path) -> bool {
        is_system(path) || path.ancestors().any(|folder| self.needed.contains(folder))
    }

    fn add_folder(&mut self, folder: &Path) {
        let Ok(real) = folder.canonicalize() else { return };
        if self.home.starts_with(&real) || !self.visited.insert(folder.to_owned()) {
            return;
        }
        self.add_folder(&real);
        let entries: Vec<_> = entries(folder).collect();
        match folder.parent().filter(|_| is_program_folder(folder)) {
            Some(prefix) => {
                self.add(folder);
                self.add_installation(prefix, folder.ends_with("shims"));
                let stray = entries.iter().filter(|entry| folder == real && !is_system(folder) && is_stray(entry));
                self.secret.extend(stray.map(fs::DirEntry::path));
            }
            // Such a folder may hold anything besides.
            None if entries.len() <= LOOSE_PROGRAMS => {
                let programs = entries.iter().filter(|entry| entry.metadata().is_ok_and(|it| is_program(&it)));
                programs.for_each(|program| self.add(&program.path()));
            }
            None => {}
        }
        for link in entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            self.follow(link.path());
        }
    }

    fn add_installation(&mut self, prefix: &Path, has_shims: bool) {
        let real = prefix.canonicalize().unwrap_or_default();
        let credentials = CREDENTIALS.iter().map(|name| real.join(name));
        self.secret.extend(credentials.filter(|path| path.symlink_metadata().is_ok_and(|it| it.is_file())));
        if self.home.starts_with(&real) {
            return;
        }
        if prefix.ends_with(".local") {
            // Its `share` is every application's data, keyrings included.
            self.add_parts(prefix, &["lib"]);
        } else if has_shims {
            self.add_parts(prefix, &MANAGER_PARTS);
            if prefix.join("versions").is_dir() && prefix == real {
                self.rewritten.insert(prefix.join("shims"));
            }
        } else if WHOLE_IF_PRESENT.iter().any(|mark| prefix.join(mark).exists()) {
            self.add(prefix);
        } else {
            self.add_parts(prefix, &PARTS);
        }
    }

    /// pipx, uv, npm and venvs all link a program to an installation elsewhere.
    fn follow(&mut self, link: PathBuf) {
        let next = |link: &PathBuf| Some(lexical(&link.parent()?.join(fs::read_link(link).ok()?)));
        let hops: Vec<_> = std::iter::successors(Some(link), next).take(LINK_HOPS).collect();
        if !hops.last().is_some_and(|end| end.metadata().is_ok_and(|it| is_program(&it))) {
            return;
        }
        for hop in hops.iter().filter(|hop| !is_system(hop) && !hop.starts_with("/etc")) {
            let Some(folder) = hop.parent() else { continue };
            match hop.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
                Some(modules) => self.add(modules),
                None if is_program_folder(folder) => self.add_folder(folder),
                None => self.add(hop),
            }
        }
    }

    fn add_parts(&mut self, prefix: &Path, parts: &[&str]) {
        parts.iter().for_each(|part| self.add(&prefix.join(part)));
    }

    fn add(&mut self, path: &Path) {
        if !is_system(path) && path.canonicalize().is_ok_and(|real| !self.home.starts_with(real)) {
            self.needed.insert(path.to_owned());
        }
    }
}

pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn is_program_folder(folder: &Path) -> bool {
    folder.file_name().and_then(OsStr::to_str).is_some_and(|name| PROGRAM_FOLDERS.contains(&name))
}

pub fn is_program(metadata: &fs::Metadata) -> bool {
    metadata.is_file() && metadata.permissions().mode() & 0o111 != 0
}

/// A socket, or something like `.env` or `.git`, among programs.
fn is_stray(entry: &fs::DirEntry) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_data = |it: fs::Metadata| !it.is_symlink() && !is_program(&it);
    entry.file_type().is_ok_and(|kind| kind.is_socket()) || is_hidden && entry.metadata().is_ok_and(is_data)
}

/// Without `..`, and with its links left as they are.
fn lexical(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(component),
        }
    }
    plain
}
