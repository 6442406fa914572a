//! The answer to "may this merge?".

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The exit code for bad usage or input, which no verdict has.
pub const EXIT_BAD_INPUT: u8 = 2;

/// The answer to "may this merge?". A later one outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Verdict {
    Pass,
    NeedsHuman,
    Inconclusive,
    MustFix,
    Cancelled,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::MustFix => 1,
            Self::Inconclusive | Self::Cancelled => 3,
            Self::NeedsHuman => 4,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
