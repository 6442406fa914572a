//! What each kind of reviewer must be given.

use super::{Kind, Reviewer};

/// What a reviewer needs beside the changed files in its scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// A sandbox, since it runs the change's code.
    pub workspace: bool,
    /// The base's side of every changed file.
    pub base: bool,
    /// A model, and a briefing for it.
    pub model: bool,
    /// The diff, and what it found in earlier rounds.
    pub history: bool,
}

impl Reviewer {
    pub fn needs(&self) -> Needs {
        match self.kind() {
            None | Some(Kind::Rules(_)) => Needs::default(),
            Some(Kind::Command(command)) => {
                Needs { workspace: true, base: true, model: command.model.is_some(), history: true }
            }
            Some(Kind::Tests(_) | Kind::Behavior(_)) => {
                Needs { workspace: true, base: true, model: false, history: true }
            }
            Some(Kind::Agent(_)) => {
                let runs_code = self.workspace.is_some();
                Needs { workspace: runs_code, base: runs_code, model: true, history: true }
            }
        }
    }

    pub fn runs_code(&self) -> bool {
        self.needs().workspace
    }

    pub fn uses_model(&self) -> bool {
        self.needs().model
    }
}
