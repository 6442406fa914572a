//! Why a change could not be read.

use std::path::{Path, PathBuf};

use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text::inert_line;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Messages quote names and git's own words: print them through [`Error::cause`], which makes them inert.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot run git ({0}); install it and put it on PATH")]
    GitMissing(String),
    #[error("{found} is too old; install git {}.{} or later", least[0], least[1])]
    GitTooOld { found: String, least: [u32; 2] },
    #[error("git failed: {0}; check the repository with `git status` and `git fsck`")]
    Git(String),
    #[error("cannot {action}: {problem}")]
    Io { action: String, problem: String },
    #[error("git finds no work tree at {0}, as in a bare or damaged repository; name a checkout, or a plain folder")]
    NotARepository(PathBuf),
    #[error(
        "git refuses {0} for its ownership: it is owned by another user; run as that user or, if you trust it, \
         run `git config --global --add safe.directory {0}`"
    )]
    ForeignOwner(PathBuf),
    #[error("there is no branch, tag or commit named {0}; check the spelling, and that it was pushed or fetched")]
    UnknownRef(String),
    #[error("{0:?} is not a valid name for a branch, tag or commit; give one that git accepts, not starting with -")]
    InvalidRef(String),
    #[error("cannot tell which branch is the base; name it with --base, or run `git remote set-head origin --auto`")]
    NoBase,
    #[error("{base} and {head} share no history, so they have no merge base; choose the branch that {head} left")]
    NoMergeBase { base: String, head: String },
    #[error(
        "this clone is shallow and stops short of the merge base of {base} and {head}; \
         run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`)"
    )]
    Shallow { base: String, head: String },
    #[error(
        "the repository lacks the object {0}; in a partial clone, `git diff BASE...HEAD` fetches those of a change \
         and `git fetch --refetch --no-filter` all of them; otherwise run `git fsck`"
    )]
    MissingObject(String),
    #[error("{excess}; {remedy}")]
    TooLarge { excess: &'static str, remedy: &'static str },
    #[error("the git cache is full of repositories in use; if this lasts, raise the chart's gateway.cacheSize")]
    CacheFull,
    #[error("the tree holds the entry {0:?}, which is unsafe to check out; remove it from the commit")]
    HostileTree(String),
    #[error("{0} is a symbolic link, and links are never followed; put the file itself there")]
    Link(String),
    #[error("git cannot read .gitmodules; `git config --file .gitmodules --list` shows the line to repair")]
    InvalidModules,
    #[error("a path pattern is wrong: {0}; write it as in .gitignore")]
    InvalidPattern(String),
    #[error("the diff is unreadable at line {line}: {problem}; make it again with `git diff` or `diff -u`")]
    InvalidPatch { line: usize, problem: String },
    #[error("{0} is not as the diff leaves it, so commands would run on other code; apply the diff first")]
    PatchNotApplied(String),
    #[error("the repository's address cannot be used: {0}")]
    InvalidRemote(&'static str),
    #[error("cannot reach {url}: {problem}; check the address, and that the server can be reached from here")]
    RepositoryUnreachable { url: String, problem: String },
    #[error("{0} has no git repository; check the address or, for a private one, the credential")]
    RepositoryNotFound(String),
    #[error("{0} refused access; check the address, and that a valid credential with read access covers it")]
    AuthenticationFailed(String),
    #[error(
        "{0} shows a host key that the credential's knownHosts does not list; add it there if it is the server's own"
    )]
    UnknownHostKey(String),
    #[error("{0} answers with a redirect, and redirects are not followed; use the address that it redirects to")]
    Redirected(String),
}

impl Error {
    pub const HISTORY_TOO_LARGE: Self = Self::TooLarge {
        excess: "the repository's history does not fit the git cache",
        remedy: "raise the chart's gateway.cacheSize",
    };

    pub fn cause(&self) -> Cause {
        let reason = match self {
            Self::GitMissing(_) | Self::GitTooOld { .. } => Reason::GitMissing,
            Self::Git(_) => Reason::GitFailed,
            Self::Io { .. } => Reason::SourceUnreadable,
            Self::NotARepository(_) => Reason::NotARepository,
            Self::ForeignOwner(_) => Reason::ForeignOwner,
            Self::UnknownRef(_) => Reason::UnknownRef,
            Self::InvalidRef(_) => Reason::InvalidRef,
            Self::NoBase => Reason::NoBase,
            Self::NoMergeBase { .. } | Self::Shallow { .. } => Reason::NoMergeBase,
            Self::MissingObject(_) => Reason::MissingObject,
            Self::TooLarge { .. } => Reason::TooLarge,
            Self::CacheFull => Reason::GitCacheFull,
            Self::HostileTree(_) => Reason::HostileTree,
            Self::Link(_) => Reason::LinkRefused,
            Self::InvalidModules => Reason::InvalidSubmodules,
            Self::InvalidPattern(_) => Reason::InvalidPattern,
            Self::InvalidPatch { .. } => Reason::InvalidPatch,
            Self::PatchNotApplied(_) => Reason::PatchNotApplied,
            Self::InvalidRemote(_) => Reason::InvalidRepository,
            Self::RepositoryUnreachable { .. } => Reason::RepositoryUnreachable,
            Self::RepositoryNotFound(_) => Reason::RepositoryNotFound,
            Self::AuthenticationFailed(_) => Reason::AuthenticationFailed,
            Self::UnknownHostKey(_) => Reason::UnknownHostKey,
            Self::Redirected(_) => Reason::RepositoryRedirected,
        };
        Cause::new(reason, inert_line(&self.to_string()))
    }
}

/// Says what was being done when input or output failed.
pub(super) trait Doing<T> {
    fn doing(self, action: &str) -> Result<T>;
    fn reading(self, path: &Path) -> Result<T>;
}

impl<T, E: std::fmt::Display> Doing<T> for Result<T, E> {
    fn doing(self, action: &str) -> Result<T> {
        self.map_err(|error| Error::Io { action: action.to_owned(), problem: error.to_string() })
    }

    fn reading(self, path: &Path) -> Result<T> {
        self.or_else(|error| Err(error).doing(&format!("read {}", path.display())))
    }
}
