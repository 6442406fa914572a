//! Where a model edits and runs code: a draft of the files, laid over a fresh sandbox for each command.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::draft::{Draft, DraftFiles};
use super::{guard, require};
use crate::local::Subject;
use crate::model::{Tool, ToolError};
use crate::review::change::base::{Base, Overlay};
use crate::review::mask::{Masker, mask};
use crate::review::outcome::Cause;
use crate::review::policy::{Policy, ReportFormat, Reviewer};
use crate::review::text::tail;
use crate::source::Source;
use crate::workspace::local::{LocalCache, LocalSandbox, SandboxMode};
use crate::workspace::{self, Ending, Script, Side, Transcript, Workspace};

/// How long a model may work, with all that it runs.
pub const TIME_LIMIT: Duration = Duration::from_secs(4 * 3600);
const SHOWN_BYTES: usize = 6000;

pub struct RepairBench<'a> {
    pub source: &'a Source,
    /// The reviewer whose workspace and time limit commands get.
    reviewer: Reviewer,
    mode: SandboxMode,
    workspace: RefCell<Option<Workspace>>,
    pub(super) draft: RefCell<Draft>,
}

pub(super) struct Tried {
    pub passed: bool,
    /// Masked.
    pub output: String,
}

impl Tried {
    pub fn shown(&self) -> String {
        tail(self.output.trim_end(), SHOWN_BYTES)
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct NewTest {
    /// A new file, from the repository's root.
    pub path: String,
    #[serde(skip_serializing)]
    pub content: String,
    /// A script for sh that runs this file alone.
    pub command: String,
}

impl NewTest {
    pub(super) fn alone(&self) -> DraftFiles {
        DraftFiles::from([(self.path.clone(), Some(self.content.clone()))])
    }
}

#[derive(Deserialize, JsonSchema)]
struct RunCommand {
    /// A script for sh.
    command: String,
}

#[derive(Deserialize, JsonSchema)]
struct Replace {
    path: String,
    /// Text that stands exactly once in the file.
    old: String,
    new: String,
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
struct Delete {
    path: String,
}

/// The reviewer that runs the project's tests, as far as the policy tells.
pub fn test_reviewer(policy: &Policy) -> Option<&Reviewer> {
    let tests = policy.reviewers.iter().filter(|reviewer| {
        let report = reviewer.command.as_ref().map(|command| command.report.as_ref());
        !reviewer.uses_model() && report.is_some_and(|report| report.is_none_or(|it| it.format == ReportFormat::Junit))
    });
    let declared = policy.reviewers.iter().find(|reviewer| reviewer.tests.is_some());
    declared.or_else(|| tests.min_by_key(|reviewer| !reviewer.name.contains("test")))
}

impl<'a> RepairBench<'a> {
    /// No sandbox starts before a command needs it.
    pub fn new(subject: &'a Subject, mode: SandboxMode) -> anyhow::Result<Self> {
        let Subject { source, policy, .. } = subject;
        let reviewer = test_reviewer(policy).or(policy.reviewers.iter().find(|each| each.workspace.is_some()));
        let draft = Draft::new(source.root(), guard::policy_files(policy)?).into();
        Ok(Self { source, reviewer: reviewer.cloned().unwrap_or_default(), mode, workspace: None.into(), draft })
    }

    /// Runs the command on the head, or on `base`, with these files and nothing that an earlier command left.
    pub(super) fn run(&self, command: &str, files: &DraftFiles, base: Option<&Base>) -> Result<Tried, Cause> {
        let mut slot = self.workspace.borrow_mut();
        let workspace = match &mut *slot {
            Some(workspace) => workspace,
            empty => empty.insert(self.open()?),
        };
        let mut overlay = Overlay::default();
        for (path, content) in files {
            match content {
                Some(text) => overlay.write(path, text.as_str()),
                None => overlay.removed.push(path.clone()),
            }
        }
        workspace.restore_side(base, &[&overlay])?;
        let time_limit = Some(self.reviewer.time_limit());
        let ran = workspace.run(Script { text: command, time_limit, ..Script::default() })?;
        let (passed, ending) = match ran.ending {
            Ending::TimedOut => (false, "it timed out".to_owned()),
            ending => ending.code().map(|code| (code == 0, format!("exit code {code}")))?,
        };
        Ok(Tried { passed, output: format!("{}\n({ending})", mask(ran.output.trim_end())) })
    }

    fn open(&self) -> Result<Workspace, Cause> {
        let cache = LocalCache::of_user(false).map_err(workspace::cache::failed)?;
        let sandbox = LocalSandbox::new(self.mode, self.source, cache);
        let deadline = Instant::now() + TIME_LIMIT;
        let mut workspace =
            workspace::prepare(&sandbox, &self.reviewer, Side::Head, deadline, &mut Transcript::default())?;
        workspace.save()?;
        Ok(workspace)
    }

    pub(super) fn files(&self) -> DraftFiles {
        self.draft.borrow().files.clone()
    }

    /// The test with its path in plain form, if it overwrites nothing.
    pub(super) fn admit(&self, test: NewTest) -> Result<NewTest, ToolError> {
        let (path, exists) = self.draft.borrow_mut().admit(&test.path)?;
        require(!exists, format!("{path} exists; put the test in a new file"))?;
        Ok(NewTest { path, ..test })
    }

    /// Reading the repository, and `run`.
    pub(super) fn tools(&self) -> Vec<Tool<'_>> {
        let mut tools = crate::reviewers::agent::tools::reading(self.source);
        tools.push(Tool::new(
            "run",
            "Runs a script on your edits, in a sandbox with no network.",
            |RunCommand { command }| {
                Ok(self.run(&command, &self.files(), None).map_or_else(|cause| cause.message, |tried| tried.shown()))
            },
        ));
        tools
    }

    /// `allow` is given each path, and whether the work tree has that file.
    pub(super) fn editing<'t>(
        &'t self,
        allow: &'t dyn Fn(&str, bool) -> Result<(), ToolError>,
        masker: &'t Masker,
    ) -> [Tool<'t>; 3] {
        let admit = move |path: &str| -> Result<(String, bool), ToolError> {
            let (path, exists) = self.draft.borrow_mut().admit(path)?;
            allow(&path, exists).map(|()| (path, exists))
        };
        let done = || Ok("done".to_owned());
        [
            Tool::new("edit", "Replaces a text in a file.", move |Replace { path, old, new }| {
                let (path, _) = admit(&path)?;
                self.draft.borrow_mut().replace(&path, &old, &new, masker)?;
                done()
            }),
            Tool::new("create", "Writes a new file.", move |Create { path, content }| {
                let (path, exists) = admit(&path)?;
                require(!exists, "that file exists; use `edit`")?;
                self.draft.borrow_mut().files.insert(path, Some(content));
                done()
            }),
            Tool::new("delete", "Deletes a file.", move |Delete { path }| {
                let (path, _) = admit(&path)?;
                self.draft.borrow_mut().files.insert(path, None);
                done()
            }),
        ]
    }

    /// Writes the draft to the work tree so that it can be undone, and returns it as a patch that is not masked.
    pub(super) fn deliver(&self) -> anyhow::Result<String> {
        let (root, draft) = (self.source.root(), self.draft.borrow());
        if draft.files.is_empty() {
            return Ok(String::new());
        }
        let before = Checkpoint::before_editing(root)?;
        draft.apply()?;
        before.patch_until(&Checkpoint::take(root)?)
    }
}
