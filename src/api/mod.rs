//! The custom resources, and the names and settings that the operator's parts share.

#![expect(clippy::duplicated_attributes, reason = "clippy takes the keys of separate print columns for repeats")]

mod archive;
pub mod client;
mod cluster_policy;
pub mod conditions;
pub mod crds;
mod dispute;
pub mod installed;
pub mod names;
mod organization;
mod policy;
mod pull_request;
mod record;
mod report;
mod repository;
mod run;
pub mod settings;
pub mod shown;
mod status;
mod waiver;

pub use self::archive::{Archived, ReviewArchive, ReviewArchiveSpec};
pub use self::cluster_policy::{ClusterReviewPolicy, ClusterReviewPolicySpec};
pub use self::dispute::{ReviewDispute, ReviewDisputeSpec};
pub use self::organization::{ReviewOrganization, ReviewOrganizationSpec, ReviewOrganizationStatus, Selection};
pub use self::policy::{ReviewPolicy, ReviewPolicySpec};
pub use self::pull_request::{Merge, PullRequestRecord, PullRequestRef, PullRequestStatus};
pub use self::record::{CurrentRun, ReviewRecord, ReviewRecordSpec};
pub use self::report::{ReviewReport, ReviewReportSpec};
pub use self::repository::{
    Audit, BranchStatus, FollowUp, Intake, Mode, ReviewRepository, ReviewRepositorySpec, ReviewRepositoryStatus,
};
pub use self::run::{DEFAULT_BRANCH, GitSource, Retry, ReviewRun, ReviewRunSpec};
pub use self::status::{ReviewRunStatus, ReviewerStatus};
pub use self::waiver::{ReviewWaiver, ReviewWaiverSpec};

const INTERVAL_PATTERN: &str = "^([0-9]{1,3}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$";
