//! The one word that tells a program why: in a cause, a reviewer's row or a condition.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::verdict::Verdict;

macro_rules! reasons {
    ($($name:ident,)*) => {
        /// Each is stored and sent as its own name, so a name must never change.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Reason {
            $($name,)*
            /// A word that another version wrote. Only [`Reason::from`] should make one.
            Other(String),
        }

        impl Reason {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$name => stringify!($name),)*
                    Self::Other(word) => word,
                }
            }
        }

        impl From<&str> for Reason {
            fn from(word: &str) -> Self {
                match word {
                    $(stringify!($name) => Self::$name,)*
                    other => Self::Other(other.to_owned()),
                }
            }
        }
    };
}

reasons! {
    // The verdicts
    Pass, NeedsHuman, Inconclusive, MustFix, Cancelled,
    // A round and its reviewers
    BlockerIgnored, Crashed, Excused, FindingNeedsHuman, Held, NoReviewers, NotReviewed, NotSelected, NothingBlocking,
    NothingToReview, PolicyChanged, ProtectedPaths, RaisedUnderOtherTerms, RequiredCheckFailed, RequiredCheckMissing,
    RequiredCheckNotRun, ReviewerGone, Running, Skipped, TimedOut, Unfinished, Waiting, WaitingForChecks,
    // Reading a change
    AuthenticationFailed, ForeignOwner, GitCacheFull, GitFailed, GitMissing, HostileTree, InvalidPatch, InvalidPattern,
    InvalidRef, InvalidRepository, InvalidSubmodules, LfsFileMissing, LinkRefused, MissingObject, NewSubmodule, NoBase,
    NoMergeBase, NotARepository, PatchNotApplied, RepositoryNotFound, RepositoryRedirected, RepositoryUnreachable,
    SourceUnreadable, TooLarge, UnknownHostKey, UnknownRef,
    // Models
    AgentFailed, BudgetExhausted, CodeMasked, ContextFull, FilesUnread, FindingUnplaced, InvalidPolicy,
    ModelAnswerUnusable, ModelOutOfQuota, ModelRateLimited, ModelRefused, ModelRejected, ModelStopped,
    ModelUnauthorized, ModelUnavailable, ModelUnreachable, NoModelKey, PromptCut, RequirementUnmet, WorkspaceFailed,
    // Workspaces
    CacheFailed, CheckoutLost, InstallFailed, NetworkPolicyNotEnforced, NoImage, NoSandbox, NoSuchFolder, OutOfMemory,
    SandboxFailed, SecondDefaultRoute, ServiceNotReady, SetupFailed, UploadFailed, WorkloadLost,
    // Reviewers
    BaseFailed, NoStore, NoTestPassed, NotLoaded, OverBudget, ProbesFail, ReportUnreadable, TestsCannotFail,
    TestsCutShort, TestsDoNotLoad, TestsFailed, TooManyHits, ToolFailed, UnexplainedFailure,
    // Forges and their repositories
    Admitting, ApprovalNotRequired, BadCredential, BranchNotFound, CheckCanBeMissing, CheckNotPinned, CheckNotRequired,
    Clean, Duplicate, Findings, ForkWaits, GitHubRefused, GitHubUnavailable, GitLabRefused, GitLabUnavailable,
    GiteaRefused, GiteaUnavailable, HeadMoved, InvalidUrl, MissingPermission, NoCredential, NoRepositories, NotGated,
    NotInstalled, Observing, Published, RateLimited, Reporting, RepositoriesNotReady,
    RepositoriesNotRequired, RepositoryNotBound, Required, RunsRefused, Superseded,
    Unbound, UngatedCommits,
    // The gateway
    AddressForbidden, ApiUnavailable, ArchiveUnreadable, CanaryDown, GatewayError, GatewayUnavailable, HostRefused,
    HostUnknown, HostUnreachable, ModelUrlForbidden, NoSuchFile, NotIsolated, NotReadable, NotYourModel, NotYourRun,
    PodNotRecorded, RegistryRefused, RunEnded, StoreUnavailable, UnknownCaller, UnknownRequest, UrlForbidden, WrongKey,
    // A run and its pods
    AccessDenied, Allowed, ApiRefused, CanaryBlocked, CannotStart, CleaningUp, CleanupRefused, DeadlineExceeded,
    DiskFull, ForeignNamespace, ImageNotAllowed, ImagePullFailed, InProgress, InlinePolicyForbidden, NoSandboxNeeded,
    NoWorkload, NotReported, NothingCreated, PodLost, PodRefused, PolicyNotFound, Queued, RecordDeleted, ReportLost,
    ResourcesNotAllowed, Reviewing, SandboxDeleted, SandboxGone, SandboxRefused, SandboxStuck, StatusDamaged,
    Unschedulable, WaitingForImage, WaitingForNode,
    // The command line
    NotConverging, PullRequestNotReady, RepairChangedTests, RepairRefused, RepairerFailed, RoundsSpent, Stopped,
    StoreFailed, Timeout,
}

/// No reason yet, as in the row of a reviewer that has not been planned.
impl Default for Reason {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl From<Verdict> for Reason {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::NeedsHuman => Self::NeedsHuman,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::MustFix => Self::MustFix,
            Verdict::Cancelled => Self::Cancelled,
        }
    }
}

/// Kubernetes' own `Condition` holds its reason as a string.
impl PartialEq<Reason> for String {
    fn eq(&self, reason: &Reason) -> bool {
        self == reason.as_str()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Reason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|word| Self::from(word.as_str()))
    }
}

/// Any string, so that the API server takes the words of a newer version.
impl JsonSchema for Reason {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_word_is_written_as_it_was_read_whether_or_not_it_is_known() {
        let unknown = Reason::Other("FromANewerVersion".to_owned());
        for (word, reason) in [("PodLost", Reason::PodLost), ("FromANewerVersion", unknown), ("", Reason::default())] {
            assert_eq!(serde_json::from_value::<Reason>(json!(word)).unwrap(), reason);
            assert_eq!(json!(reason), json!(word));
        }
    }
}
