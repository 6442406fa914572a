//! What a model may ask of the pristine repository: a file, a search, the log, blame.

use std::collections::BTreeMap;
use std::io::Read;
use std::process::Stdio;

use regex::RegexBuilder;
use serde::{Deserialize, Serialize};

use super::git;
use super::git::tree::{self, TreeListing};
use super::{Origin, Result, Source, disk, limits, names};
use crate::review::change::kind;
use crate::review::change::scope::Patterns;
use crate::review::text::{decode, head};

const SEARCHED_FILE_BYTES: u64 = 1 << 20;
const SEARCHED_BYTES: usize = 256 << 20;
const MATCHES: usize = 100;
const HISTORY_BYTES: u64 = 64 << 10;

/// Paths are from the repository's root. Links are never followed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Lookup {
    /// A whole text file, at the head or at the merge base.
    Read { path: String, at_base: bool },
    /// The head's lines that match a regular expression or, with none, the names of its files.
    Search { pattern: Option<String>, paths: Vec<String> },
    /// The commits up to the merge base that touched a path, or that added or removed a text, with their diffs.
    Log { path: Option<String>, text: Option<String> },
    /// The commits that last touched these lines, as they are at the merge base.
    Blame { path: String, first: u32, last: u32 },
    /// The messages of the change's own commits.
    Messages,
}

/// The text, or why the question has no answer.
pub type Looked = std::result::Result<String, String>;

pub(super) type FileReader<'a> = Box<dyn FnMut(&[u8], u64) -> Result<Option<Vec<u8>>> + 'a>;

impl Source {
    pub fn look(&self, lookup: &Lookup) -> Result<Looked> {
        let commits = &self.manifest.commits;
        let fork = commits.merge_base.as_str();
        match lookup {
            Lookup::Read { path, at_base } => self.text(path, *at_base),
            Lookup::Search { pattern, paths } => self.search(pattern.as_deref(), paths),
            Lookup::Log { path, text } => {
                let pickaxe = text.as_ref().map(|text| format!("-S{text}"));
                let mut arguments =
                    vec!["log", "-n8", "--no-merges", "-p", "--full-index", "--format=commit %h (%as)%n%B"];
                arguments.extend(pickaxe.as_deref().into_iter().chain([fork, "--"]).chain(path.as_deref()));
                match self.history(&arguments)? {
                    Ok(log) => Ok(Ok(self.secrets_behind(&log)?.mask_values(&log))),
                    Err(why) => Ok(Err(why)),
                }
            }
            Lookup::Blame { path, first, last } => {
                self.history(&["blame", "--date=short", &format!("-L{first},{last}"), fork, "--", path])
            }
            Lookup::Messages => {
                self.history(&["log", "--reverse", "--format=%B", &format!("{fork}..{}", commits.head)])
            }
        }
    }

    /// The matching text files at the tip of the base. Unlike [`Self::base_files`] it passes over links, since
    /// `CLAUDE.md` is often a link to `AGENTS.md`.
    pub fn base_texts(&self, wanted: &dyn Fn(&str) -> bool) -> Result<BTreeMap<String, String>> {
        let tree = match &self.origin {
            Origin::Git { trees, .. } => Some(trees.base.as_str()),
            Origin::Folder | Origin::Patch(_) => None,
        };
        let ((paths, mut read), mut room) = (self.files(tree, None)?, limits::BASE_BYTES);
        let mut texts = BTreeMap::new();
        for path in paths.iter().filter(|path| wanted(&names::to_text(path))) {
            let Some(bytes) = read(path, SEARCHED_FILE_BYTES)? else { continue };
            room.spend(bytes.len())?;
            texts.insert(names::to_text(path), decode(&bytes).into_owned());
        }
        Ok(texts)
    }

    fn text(&self, path: &str, at_base: bool) -> Result<Looked> {
        let side = if at_base { "base" } else { "head" };
        let missing = Err(format!("the {side} has no text file {path}"));
        let tree = match &self.origin {
            Origin::Git { trees, .. } => Some(if at_base { trees.merge_base.as_str() } else { &trees.head }),
            _ if at_base => return Ok(missing),
            _ => None,
        };
        let ((paths, mut read), name) = (self.files(tree, Some(path))?, names::to_bytes(path));
        let bytes = if paths.contains(&name) { read(&name, limits::FILE_BYTES)? } else { None };
        Ok(bytes.map_or(missing, |bytes| Ok(decode(&bytes).into_owned())))
    }

    fn search(&self, pattern: Option<&str>, paths: &[String]) -> Result<Looked> {
        let regex = pattern.map(|pattern| RegexBuilder::new(pattern).size_limit(1 << 20).build()).transpose();
        let (regex, wanted) = match (regex, Patterns::or_all(paths)) {
            (Ok(regex), Ok(wanted)) => (regex, wanted),
            (Err(error), _) => return Ok(Err(error.to_string())),
            (_, Err(error)) => return Ok(Err(error.to_string())),
        };
        let tree = if let Origin::Git { trees, .. } = &self.origin { Some(trees.head.as_str()) } else { None };
        let ((names, mut read), mut found, mut searched) = (self.files(tree, None)?, Vec::new(), 0);
        for (name, path) in
            names.iter().map(|name| (name, names::to_text(name))).filter(|(_, path)| wanted.matches(path))
        {
            match &regex {
                None => found.push(path),
                Some(regex) => {
                    let bytes = read(name, SEARCHED_FILE_BYTES)?.unwrap_or_default();
                    searched += bytes.len();
                    let text = decode(&bytes);
                    if text.lines().any(|line| regex.is_match(line)) {
                        // Masked whole: one line of a private key is not recognized alone.
                        let masked = crate::review::mask::mask(&text);
                        let lines =
                            (1..).zip(masked.lines()).filter(|(_, line)| regex.is_match(line)).take(MATCHES + 1);
                        found
                            .extend(lines.map(|(number, line)| format!("{path}:{number}: {}", head(line.trim(), 200))));
                    }
                }
            }
            if found.len() > MATCHES || searched > SEARCHED_BYTES {
                found.truncate(MATCHES);
                found.push("(stopped early: narrow the search)".to_owned());
                break;
            }
        }
        Ok(Ok(found.join("\n")))
    }

    /// The regular files of a tree, or on disk with none, and a way to read those that are text and not too large.
    pub(super) fn files(&self, tree: Option<&str>, only: Option<&str>) -> Result<(Vec<Vec<u8>>, FileReader<'_>)> {
        let take = |name: &[u8], limit: u64, size: u64, content: &mut dyn Read| {
            let bytes = (size <= limit).then(|| super::git::objects::read_up_to(size, content)).transpose()?;
            Ok(bytes.filter(|bytes| kind::is_text(&names::to_text(name), bytes)))
        };
        let Some(tree) = tree else {
            let only = only.map(names::to_bytes);
            let leads_there = move |path: &[u8]| only.as_ref().is_none_or(|only| names::is_within(only, path));
            let files = disk::walk(&self.root, leads_there, limits::TREE_ENTRIES)?;
            let names = files.into_iter().filter(|(_, found)| found.is_file()).map(|(name, _)| name).collect();
            let read = move |name: &[u8], limit| {
                let (size, mut content) = disk::open(&self.root.join(names::as_path(name)))?;
                take(name, limit, size, &mut content)
            };
            return Ok((names, Box::new(read)));
        };
        let mut objects = self.store.objects();
        let mut listing: TreeListing = match only {
            Some(path) => tree::find(&mut objects, tree, [path])?,
            None => tree::list(&mut objects, tree, &|_| true)?,
        };
        listing.retain(|_, entry| entry.mode.is_file());
        let names = listing.keys().cloned().collect();
        let read = move |name: &[u8], limit| {
            objects.stream(&listing[name].id, |size, content| take(name, limit, size, content))
        };
        Ok((names, Box::new(read)))
    }

    /// The start of what git prints. It stops when we stop reading.
    fn history(&self, arguments: &[&str]) -> Result<Looked> {
        let scratch = self.store.scratch.as_ref().filter(|_| !self.manifest.commits.merge_base.is_empty());
        let Some(scratch) = scratch else { return Ok(Err("this change has no history".to_owned())) };
        let mut command = scratch.git();
        // In a shallow clone, git must know where the history ends.
        command.envs(self.git_dir().map(|dir| ("GIT_SHALLOW_FILE", dir.join("shallow"))));
        command.arg("--literal-pathspecs").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null());
        if arguments.iter().any(|argument| argument.contains('\0')) {
            return Ok(Err("a path or text cannot hold a NUL".to_owned()));
        }
        let (mut process, mut output) = (command.spawn().map_err(git::not_started)?, Vec::new());
        _ = process.stdout.take().expect("it is piped").take(HISTORY_BYTES).read_to_end(&mut output);
        let has_failed = !process.wait().is_ok_and(|status| status.success()) && output.is_empty();
        Ok(if has_failed {
            Err("git found no such path or lines at the base".to_owned())
        } else {
            Ok(git::line(&output))
        })
    }
}
