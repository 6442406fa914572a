//! The kinds of finding that a `tests` reviewer raises.

use crate::review::finding::{Finding, Severity, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestRule {
    Failed,
    AlreadyFailing,
    Flaky,
    Weakened,
    Dropped,
    Removed,
    ExpectationChanged,
    NotRun,
    Disarmed,
    NoFailingTest,
    UntestedCode,
    UntestedChange,
}

impl TestRule {
    pub const ALL: [Self; 12] = [
        Self::Failed,
        Self::AlreadyFailing,
        Self::Flaky,
        Self::Weakened,
        Self::Dropped,
        Self::Removed,
        Self::ExpectationChanged,
        Self::NotRun,
        Self::Disarmed,
        Self::NoFailingTest,
        Self::UntestedCode,
        Self::UntestedChange,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::Failed => "test-failed",
            Self::AlreadyFailing => "already-failing",
            Self::Flaky => "flaky-test",
            Self::Weakened => "test-weakened",
            Self::Dropped => "test-dropped",
            Self::Removed => "test-removed",
            Self::ExpectationChanged => "expectation-changed",
            Self::NotRun => "tests-not-run",
            Self::Disarmed => "tests-disarmed",
            Self::NoFailingTest => "no-failing-test",
            Self::UntestedCode => "untested-code",
            Self::UntestedChange => "untested-change",
        }
    }

    /// Unless the policy gives another.
    pub fn severity(self) -> Severity {
        match self {
            Self::Failed | Self::Weakened | Self::NotRun | Self::Disarmed | Self::NoFailingTest => Severity::Critical,
            Self::Dropped | Self::ExpectationChanged | Self::UntestedCode | Self::UntestedChange => Severity::Warning,
            Self::AlreadyFailing | Self::Flaky | Self::Removed => Severity::Info,
        }
    }

    /// Whether the author may have meant it. If it blocks, it then takes a person and not a repair.
    pub fn may_be_meant(self) -> bool {
        matches!(self, Self::Weakened | Self::Dropped | Self::Removed | Self::ExpectationChanged)
    }

    pub fn is_open_in(self, finding: &Finding) -> bool {
        finding.rule == self.id() && finding.state == State::Open
    }
}
