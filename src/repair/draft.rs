//! A model's edits, held in memory until our code accepts them.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::replacement::Replacement;
use crate::local::git;
use crate::review::change::scope::Patterns;
use crate::review::mask::{MASK, Masker};
use crate::workspace::normalize;

/// By path. `None` deletes the file.
pub type DraftFiles = BTreeMap<String, Option<String>>;

pub struct Draft {
    root: PathBuf,
    policy_files: Patterns,
    pub files: DraftFiles,
    /// Each file as it was on disk when the model first named it.
    originals: DraftFiles,
}

impl Draft {
    pub fn new(root: &Path, policy_files: Patterns) -> Self {
        Self { root: root.to_owned(), policy_files, files: DraftFiles::new(), originals: DraftFiles::new() }
    }

    /// The path in its plain form, if a model may write there, and whether the work tree has that file.
    pub fn admit(&mut self, path: &str) -> Result<(String, bool), String> {
        let is_inside = |inner: &String| {
            !inner.is_empty()
                && !path.starts_with('/')
                && !inner.split('/').any(|name| name.eq_ignore_ascii_case(".git"))
        };
        let path = normalize(path).filter(is_inside).ok_or("give a path from the repository's root")?;
        if self.policy_files.matches(&path) {
            return Err("the review policy is not yours to edit".to_owned());
        }
        if !self.originals.contains_key(&path) {
            let original = self.on_disk(&path)?;
            self.originals.insert(path.clone(), original);
        }
        let exists = self.originals[&path].is_some();
        Ok((path, exists))
    }

    /// Refuses what nobody would review.
    fn on_disk(&self, path: &str) -> Result<Option<String>, String> {
        let whole = self.root.join(path);
        let mut steps = whole.ancestors().take_while(|step| *step != self.root);
        if steps.any(|step| step.is_symlink() || step.join(".git").exists()) {
            return Err(format!("{path} is behind a link or in another repository"));
        }
        if git::ask_unhooked(&self.root, &["check-ignore", "--", &format!("./{path}")]).is_ok() {
            return Err(format!("git ignores {path}"));
        }
        match fs::read_to_string(whole) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| format!("cannot read {path}: {error}")),
        }
    }

    /// `path` was admitted.
    pub fn replace(&mut self, path: &str, old: &str, new: &str, masker: &Masker) -> Result<(), String> {
        let text = self.files.get(path).unwrap_or(&self.originals[path]).as_ref().ok_or("there is no such file")?;
        self.files.insert(path.to_owned(), Some(replaced(text, old, new, masker)?));
        Ok(())
    }

    /// Writes the edits to the work tree: none of them, if one does not fit on the disk, or if somebody has edited one
    /// of those files meanwhile.
    pub fn apply(&self) -> anyhow::Result<()> {
        for path in self.files.keys() {
            let is_untouched = self.on_disk(path).ok().as_ref() == self.originals.get(path);
            ensure!(is_untouched, "{path} changed while the model worked, so nothing was written; run it again");
        }
        let mut replacements = Vec::new();
        for (path, content) in &self.files {
            let prepared =
                content.as_ref().map(|text| Replacement::bytes(&self.root, Path::new(path), text.as_bytes()));
            replacements
                .push(prepared.transpose().with_context(|| format!("cannot write {path}; nothing was written"))?);
        }
        for (path, replacement) in self.files.keys().zip(replacements) {
            let written = match replacement {
                Some(replacement) => replacement.commit(),
                None if self.originals[path].is_some() => fs::remove_file(self.root.join(path)),
                None => Ok(()),
            };
            written.with_context(|| format!("cannot write {path}"))?;
        }
        Ok(())
    }
}

/// A model sees neither a file's line endings nor its secrets, and must still be able to name the place.
fn replaced(text: &str, old: &str, new: &str, masker: &Masker) -> Result<String, String> {
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let [old, new] = [old, new].map(|part| part.replace("\r\n", "\n").replace('\n', ending));
    let masked = masker.mask(text);
    let unmasked = || text.lines().zip(masked.lines()).find(|(_, shown)| shown.trim() == old.trim());
    let (old, new) = match text.contains(&old) {
        true => (old.as_str(), new.as_str()),
        false if old.contains(MASK) && new.contains(MASK) => {
            return Err(format!("`new` would write {MASK} over a secret; edit only the text beside it"));
        }
        false => (unmasked().ok_or("`old` is not in the file; copy it exactly")?.0.trim(), new.trim()),
    };
    match text.matches(old).count() {
        1 => Ok(text.replacen(old, new, 1)),
        _ => Err("`old` stands in several places; give more of it".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_line_endings_and_needs_one_place() {
        let replaced = |text, old, new| replaced(text, old, new, &Masker::default());
        assert_eq!(replaced("\u{feff}a\r\nb\r\nc\r\n", "a\nb", "x\ny").unwrap(), "\u{feff}x\r\ny\r\nc\r\n");
        assert!(replaced("a\na\n", "a", "b").is_err() && replaced("a\n", "z", "b").is_err());
    }

    #[test]
    fn a_line_with_a_secret_is_named_by_its_mask_which_is_never_written() {
        let text = "const token =\n  'q7Zr2mXv9LpT';\n";
        let edited = |new| replaced(text, "'********';", new, &Masker::default());
        assert_eq!(edited("env.TOKEN;").unwrap(), "const token =\n  env.TOKEN;\n");
        assert!(edited("'********'.trim();").is_err());
    }
}
