//! Finds and reads the files of the checkout.

use ast_grep_language::SupportLang;

use super::trace::SYNTAX_DEPTH;
use crate::review::change::Side;
use crate::review::outcome::Cause;
use crate::reviewers::behavior::stage::Stage;
use crate::reviewers::syntax::{Node, Tree};

pub struct ParsedFile {
    pub path: String,
    pub text: String,
    tree: Tree,
}

impl ParsedFile {
    pub fn new(path: &str, text: &str, grammar: SupportLang) -> Option<Self> {
        // Both compilers read CRLF as LF, in strings too.
        let text = text.replace("\r\n", "\n");
        let tree = Tree::parse(&text, grammar).filter(|tree| tree.depth <= SYNTAX_DEPTH)?;
        Some(Self { path: path.to_owned(), text, tree })
    }

    pub fn read(stage: &mut Stage, path: &str, grammar: SupportLang) -> Result<Option<Self>, Cause> {
        Ok(read_plain(stage, path)?.and_then(|text| Self::new(path, &text, grammar)))
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root(&self.text)
    }
}

/// A file as the head has it, without probes.
pub fn read_plain(stage: &mut Stage, path: &str) -> Result<Option<String>, Cause> {
    match stage.files.iter().find(|file| file.path(Side::Head) == Some(path)) {
        Some(file) => Ok(Some(file.text(Side::Head).to_owned())),
        None => stage.read(path),
    }
}

/// The changed source files that the head has.
pub fn changed_paths(stage: &Stage) -> Vec<String> {
    stage.files.iter().filter_map(|file| file.path(Side::Head)).map(str::to_owned).collect()
}

/// Empty for the repository's root.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.to_owned() } else { format!("{folder}/{path}") }
}

/// The folder, then each above it.
pub fn upwards(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

/// The nearest folder, from this one up, that holds a file of this name, and that file's text.
pub fn nearest_with(stage: &mut Stage, folder: &str, name: &str) -> Result<Option<(String, String)>, Cause> {
    for folder in upwards(folder) {
        if let Some(text) = stage.read(&join(folder, name))? {
            return Ok(Some((folder.to_owned(), text)));
        }
    }
    Ok(None)
}

/// As one word of a script.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// The command that goes to a folder of the checkout.
pub fn enter(stage: &Stage, folder: &str) -> String {
    format!("cd {}", quoted(&format!("{}/{folder}", stage.checkout())))
}

/// The files in and below a folder whose names end in this way.
pub fn files_under(stage: &mut Stage, folder: &str, ending: &str) -> Result<Vec<String>, Cause> {
    let mut paths = stage.list(&[&format!("*{ending}")])?;
    paths.retain(|path| path.starts_with(&join(folder, "")));
    Ok(paths)
}

/// Those of the given options that the project's test command has, for our own command.
pub fn script_options(stage: &Stage, switches: &[&str], with_value: &[&str]) -> String {
    let words = stage.suite.as_ref().and_then(|suite| shlex::split(suite.script)).unwrap_or_default();
    let is_wanted = |index: usize| {
        let name = words[index].split('=').next().unwrap_or_default();
        let follows_one = index > 0 && with_value.contains(&words[index - 1].as_str());
        switches.contains(&name) || with_value.contains(&name) || follows_one
    };
    (0..words.len()).filter(|&index| is_wanted(index)).map(|index| quoted(&words[index])).collect::<Vec<_>>().join(" ")
}
