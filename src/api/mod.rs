//! The custom resources, and the names and settings that the operator's parts share.

pub mod client;
pub mod conditions;
pub mod crds;
mod dispute;
pub mod installed;
pub mod names;
mod policy;
mod record;
mod report;
mod run;
pub mod settings;
mod status;
mod waiver;

pub use self::dispute::{ReviewDispute, ReviewDisputeSpec};
pub use self::policy::{ReviewPolicy, ReviewPolicySpec};
pub use self::record::{CurrentRun, ReviewRecord, ReviewRecordSpec};
pub use self::report::{ReviewReport, ReviewReportSpec};
pub use self::run::{GitSource, Retry, ReviewRun, ReviewRunSpec};
pub use self::status::{ReviewRunStatus, ReviewerStatus};
pub use self::waiver::{ReviewWaiver, ReviewWaiverSpec};
