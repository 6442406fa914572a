//! Where a round took place, which decides how each command about it is spelled.

/// Each method gives a command that works as it stands, or `None` where there is no such command.
#[derive(Clone, Debug)]
pub enum Venue {
    /// A branch on this machine, with a ledger.
    Branch {
        /// The command that reviews it again.
        review: String,
        /// The repository's folder, if the user stands outside it.
        folder: Option<String>,
    },
    /// A review on this machine that left no ledger, such as that of a diff.
    Unrecorded { review: String },
    /// A CI job that takes its decisions from a pull request's comments.
    Job,
    /// A run in a cluster, of a repository's revisions.
    Run {
        run: RunAddress,
        /// The command that submits the change again, without the cluster's options.
        submit: String,
    },
    /// A run in a cluster, of a pull request.
    PullRequest { run: RunAddress },
}

/// How the command line finds a run.
#[derive(Clone, Debug)]
pub struct RunAddress {
    /// The run's name or, once the run is deleted, its record's.
    pub name: String,
    pub is_deleted: bool,
    /// Such as `-n shop`.
    pub options: String,
}

pub const REVIEW: &str = "reviewrun review";

impl Default for Venue {
    fn default() -> Self {
        Self::Unrecorded { review: REVIEW.to_owned() }
    }
}

/// The word as a shell needs it.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.replace('\0', ""), |quoted| quoted.into_owned())
}

impl Venue {
    /// A branch that is reviewed against this base, or else the default one.
    pub fn branch(base: Option<&str>) -> Self {
        Self::Branch { review: review_against(base), folder: None }
    }

    pub fn unrecorded(base: Option<&str>) -> Self {
        Self::Unrecorded { review: review_against(base) }
    }

    /// For a review on this machine that `command` started. `repository` is set if it was one of several.
    pub fn started_by(self, command: &str, repository: Option<&str>) -> Self {
        let review = command.to_owned();
        match self {
            Self::Branch { .. } => {
                let folder = repository.filter(|folder| *folder != ".").map(str::to_owned);
                Self::Branch { review, folder }
            }
            Self::Unrecorded { .. } => Self::Unrecorded { review },
            other => other,
        }
    }

    /// For a user who reaches the cluster with these options.
    pub fn reached_with(mut self, options: &str) -> Self {
        if let Self::Run { run, .. } | Self::PullRequest { run } = &mut self {
            options.clone_into(&mut run.options);
        }
        self
    }

    /// Whether people decide by commenting on the pull request.
    pub fn takes_comments(&self) -> bool {
        matches!(self, Self::Job | Self::PullRequest { .. })
    }

    /// Reviews the repaired code. On a pull request the push does that.
    pub fn review(&self) -> Option<String> {
        match self {
            Self::Branch { review, .. } | Self::Unrecorded { review } => Some(review.clone()),
            Self::Run { run, submit } => Some(format!("{submit} {}", run.options)),
            Self::Job | Self::PullRequest { .. } => None,
        }
    }

    /// Reviews the same code again.
    pub fn retry(&self) -> Option<String> {
        match self {
            Self::Run { run, .. } if !run.is_deleted => Some(format!("reviewrun retry {} {}", run.name, run.options)),
            Self::PullRequest { .. } => Some("/reviewrun retry".to_owned()),
            Self::Branch { .. } | Self::Unrecorded { .. } | Self::Job | Self::Run { .. } => self.review(),
        }
    }

    pub fn approve(&self) -> Option<String> {
        match self {
            Self::Job | Self::PullRequest { .. } => Some("/reviewrun approve".to_owned()),
            Self::Run { run, .. } => Some(format!("reviewrun approve {} {}", run.name, run.options)),
            Self::Branch { .. } | Self::Unrecorded { .. } => self.on_the_ledger("approve"),
        }
    }

    pub fn waive(&self, id: &str) -> Option<String> {
        if self.takes_comments() {
            return Some(format!("/reviewrun waive {id} REASON"));
        }
        self.on_the_ledger(&format!("waive {id} --reason REASON"))
    }

    pub fn excuse(&self, reviewer: &str) -> Option<String> {
        if self.takes_comments() {
            return None;
        }
        self.on_the_ledger(&format!("waive --reviewer {} --reason REASON", quoted(reviewer)))
    }

    pub fn explain(&self, id: &str) -> Option<String> {
        self.on_the_ledger(&format!("explain {id}"))
    }

    /// `arguments` are a finding's id and any options.
    pub fn proof(&self, arguments: &str) -> Option<String> {
        self.on_the_ledger(&format!("proof {arguments}"))
    }

    pub fn log(&self, reviewer: &str) -> Option<String> {
        let (Self::Run { run, .. } | Self::PullRequest { run }) = self else { return None };
        if run.is_deleted {
            return None;
        }
        Some(format!("reviewrun logs {} {reviewer} --full {}", run.name, run.options))
    }

    fn on_the_ledger(&self, arguments: &str) -> Option<String> {
        match self {
            Self::Branch { folder: None, .. } => Some(format!("reviewrun {arguments}")),
            Self::Branch { folder: Some(folder), .. } => {
                Some(format!("(cd {} && reviewrun {arguments})", quoted(folder)))
            }
            Self::Run { run, .. } | Self::PullRequest { run } => {
                Some(format!("reviewrun {arguments} --run {} {}", run.name, run.options))
            }
            Self::Unrecorded { .. } | Self::Job => None,
        }
    }
}

fn review_against(base: Option<&str>) -> String {
    match base {
        Some(base) => format!("{REVIEW} --base {}", quoted(base)),
        None => REVIEW.to_owned(),
    }
}
