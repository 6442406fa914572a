//! What a name may mean at a remote, and where the mirror stores each meaning.

use crate::review::digest::digest;
use crate::source::{Error, Result, git};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FetchRequest {
    /// A full commit id.
    Commit(String),
    /// A branch, a tag, a full ref or an abbreviated commit id.
    Name(String),
    /// Every branch and tag.
    Everything,
    /// Every tag, under its own name.
    Tags,
}

/// The ref that holds a commit. That it exists proves the commit's history whole, which its object alone does not.
pub fn kept(id: &str) -> String {
    format!("refs/kept/{id}")
}

impl FetchRequest {
    pub fn parse(name: &str) -> Result<Self> {
        match name {
            _ if git::is_object_id(name) => Ok(Self::Commit(name.to_ascii_lowercase())),
            _ if is_ref_name(name) => Ok(Self::Name(name.to_owned())),
            _ => Err(Error::InvalidRef(name.to_owned())),
        }
    }

    pub fn is_commit(&self) -> bool {
        matches!(self, Self::Commit(_))
    }

    /// A name is asked for as a pattern, since git fails a whole fetch for one exact ref that is missing. So one fetch
    /// tries every meaning, and prunes those that are gone.
    pub fn refspecs(&self) -> Vec<String> {
        match self {
            Self::Commit(id) => vec![format!("+{id}:{}", kept(id))],
            Self::Everything => ["heads", "tags"].map(|kind| format!("+refs/{kind}/*:refs/all/{kind}/*")).into(),
            Self::Tags => vec!["+refs/tags/*:refs/tags/*".to_owned()],
            Self::Name(name) if name == "HEAD" => vec![format!("+HEAD:{}", stored(name))],
            Self::Name(name) => {
                let refs = meanings(name).into_iter().map(|full| format!("+{full}*:{}*", stored(&full)));
                refs.chain(if may_abbreviate(name) { Self::Everything.refspecs() } else { vec![] }).collect()
            }
        }
    }

    /// The revisions to try after a fetch, in order.
    pub fn places(&self) -> Vec<String> {
        match self {
            Self::Commit(id) => vec![kept(id)],
            Self::Everything | Self::Tags => vec![],
            Self::Name(name) => {
                let refs = meanings(name).into_iter().map(|full| stored(&full));
                refs.chain(may_abbreviate(name).then(|| name.clone())).collect()
            }
        }
    }
}

/// Git itself prefers the tag, which would let whoever can push a tag named `main` choose the policy.
fn meanings(name: &str) -> Vec<String> {
    match name == "HEAD" || name.starts_with("refs/") {
        true => vec![name.to_owned()],
        false => vec![format!("refs/heads/{name}"), format!("refs/tags/{name}")],
    }
}

/// A folder for each ref, so that a deleted branch `a` never stands in the way of a new `a/b`.
fn stored(full_name: &str) -> String {
    format!("refs/named/{}/ref", digest(full_name, 32))
}

fn may_abbreviate(name: &str) -> bool {
    (4..40).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The rules of `git check-ref-format`, without starting a process.
fn is_ref_name(name: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    let is_special = |character: char| character.is_ascii_control() || " ~^:?*[\\".contains(character);
    let is_odd = name.starts_with('-') || name.ends_with('.') || name.contains("..") || name.contains("@{");
    name.len() <= 1024 && name.split('/').all(is_part) && !name.contains(is_special) && !is_odd
}
