//! The tools that a reviewing model has. Those that read see only the pristine repository.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::lab::{Lab, LabRun, check_new_file};
use super::{RepositoryReader, prompt};
use crate::model::{Tool, ToolError};
use crate::review::mask::{Masker, mask};
use crate::review::text::tail;
use crate::reviewers::behavior::{self, ComparisonScope};
use crate::source::Lookup;
use crate::workspace::{Ending, normalize};

const READ_LINES: usize = 300;
const RUN_LIMIT: Duration = Duration::from_secs(180);
const RUN_OUTPUT_BYTES: usize = 8000;

#[derive(Deserialize, JsonSchema)]
struct ReadTool {
    path: String,
    /// The first line to show.
    line: Option<u32>,
    /// Read it as it was before the change.
    base: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct SearchTool {
    /// A regular expression. Without it, files are listed.
    pattern: Option<String>,
    /// A .gitignore pattern of the files to look in.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Log {
    path: Option<String>,
    /// Only commits that added or removed this text.
    text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct BlameTool {
    path: String,
    first: u32,
    last: u32,
}

#[derive(Deserialize, JsonSchema)]
struct RunTool {
    /// A script for sh.
    command: String,
    /// A file to write first, such as a test.
    path: Option<String>,
    content: Option<String>,
    /// Run it on the code as it was before the change.
    base: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Compare {
    /// One function's name, or one file's path.
    only: Option<String>,
    /// The command of the project's tests, to take real arguments from.
    test: Option<String>,
}

/// `read`, `search`, `log` and `blame`. A file is masked whole, before any part of it is taken.
pub fn reading(repository: &dyn RepositoryReader) -> Vec<Tool<'_>> {
    let look = move |lookup: Lookup| -> Result<String, ToolError> { Ok(repository.look(&lookup)??) };
    let inside = |path: &str| {
        normalize(path).filter(|path| !path.is_empty()).ok_or("give a path from the repository's root".to_owned())
    };
    vec![
        Tool::new("read", "Shows 300 lines of a file.", move |ReadTool { path, line, base }| {
            let text = look(Lookup::Read { path: inside(&path)?, at_base: base.unwrap_or(false) })?;
            let shown = prompt::numbered(&text, line.unwrap_or(1) as usize, READ_LINES);
            Ok(format!("{shown}(the file has {} lines)", text.lines().count()))
        }),
        Tool::new("search", "Searches the files at the head.", move |SearchTool { pattern, path }| {
            look(Lookup::Search { pattern, paths: path.into_iter().filter(|path| !path.is_empty()).collect() })
        }),
        Tool::new("log", "Shows the last commits before the change, with their diffs.", move |Log { path, text }| {
            let log = look(Lookup::Log { path: path.and_then(|path| inside(&path).ok()), text })?;
            Ok(Masker::default().mask_diff(&log))
        }),
        Tool::new(
            "blame",
            "Shows which commit last touched these lines of the base.",
            move |BlameTool { path, first, last }| {
                let path = inside(&path)?;
                // The code comes from the whole file: out of context, a secret would not be recognized.
                let code = mask(&look(Lookup::Read { path: path.clone(), at_base: true })?);
                let blame = look(Lookup::Blame { path, first: first.min(last), last: first.max(last) })?;
                let code = (1..).zip(code.lines()).skip_while(|&(number, _)| number < first.min(last));
                let lines = code.zip(blame.lines()).filter_map(|((number, code), line)| {
                    Some(format!("{} {number}) {code}\n", line.split_once(&format!(" {number}) "))?.0))
                });
                Ok(lines.collect())
            },
        ),
    ]
}

pub(super) fn running<'a>(lab: &'a Lab) -> Vec<Tool<'a>> {
    let description = "Runs a script in a sandbox with no network. Each call starts from a fresh checkout.";
    let run = Tool::new("run", description, |RunTool { command, path, content, base }| {
        let (path, at_base) = (path.as_deref().map(check_new_file).transpose()?, base.unwrap_or(false));
        if at_base && !lab.has_base() {
            return Err("this change has no base to run".to_owned().into());
        }
        let file = path.as_deref().zip(content.as_deref());
        let ran = lab.run(&LabRun { command: &command, file, at_base, time_limit: Some(RUN_LIMIT) })?;
        let ending = match ran.ending {
            Ending::TimedOut => "it timed out".to_owned(),
            ending => format!("exit code {}", ending.code()?),
        };
        Ok(format!("{}\n({ending})", tail(mask(&ran.output).trim_end(), RUN_OUTPUT_BYTES)))
    });
    let description =
        "Calls changed Python and JavaScript functions on base and head with edge inputs, and shows differences.";
    let probe = Tool::new("probe", description, |Compare { only, test }| {
        let probe = ComparisonScope { only: only.as_deref(), test: test.as_deref(), ..ComparisonScope::default() };
        let probed = behavior::probe(&mut *lab.fresh()?, lab.task, &probe).map_err(|cause| cause.message)?;
        let probed = probed.sealed("probe");
        let differences: Vec<_> =
            probed.findings.iter().map(|finding| (prompt::described(finding), &finding.proof)).collect();
        Ok(json!({"differences": differences, "unfinished": probed.cause, "notes": probed.notes}).to_string())
    });
    vec![run, probe]
}
