//! Leaves the result where the CI system shows it.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::Context;

use super::environment::{Job, System};
use crate::render::{Format, Report, annotations};

/// In the checkout, since GitLab takes artifacts from nowhere else.
const GITLAB_FOLDER: &str = ".reviewrun-reports";

impl Job {
    /// `root` is the checkout's.
    pub fn leave_reports(&self, root: &Path, report: &Report) -> anyhow::Result<()> {
        let markdown = Format::Markdown.render(std::slice::from_ref(report));
        match &self.system {
            System::Actions { summary, .. } => {
                // The runner reads both streams, and standard output may be a JSON document.
                std::io::stderr().write_all(annotations::workflow_commands(report).as_bytes())?;
                let Some(path) = summary else { return Ok(()) };
                let appended = OpenOptions::new()
                    .create(true)
                    .append(true)
                    .open(path)
                    .and_then(|mut file| file.write_all(markdown.as_bytes()));
                appended.with_context(|| format!("cannot write the job's summary to {}", path.display()))
            }
            System::GitLab { .. } => {
                let folder = root.join(GITLAB_FOLDER);
                let files = [
                    (".gitignore", "*\n".to_owned()),
                    ("summary.md", markdown),
                    ("code-quality.json", annotations::code_quality(report)),
                ];
                replace_folder(&folder, &files)
                    .with_context(|| format!("cannot write the job's reports to {}", folder.display()))
            }
        }
    }

    /// For the job's log. A test's output must not be taken for a command to the runner.
    pub fn as_plain_text(&self, text: &str) -> anyhow::Result<String> {
        if matches!(self.system, System::GitLab { .. }) {
            return Ok(text.to_owned());
        }
        let word = format!("reviewrun-{:016x}", getrandom::u64()?);
        Ok(format!("::stop-commands::{word}\n{}\n::{word}::\n", text.trim_end()))
    }
}

/// The change may have put links there, so nothing that exists is written to.
fn replace_folder(folder: &Path, files: &[(&str, String)]) -> std::io::Result<()> {
    if folder.symlink_metadata().is_ok() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir(folder)?;
    files.iter().try_for_each(|(name, content)| fs::write(folder.join(name), content))
}
