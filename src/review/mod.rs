//! What a review is and how it is decided. Pure: no files, network or clock.

pub mod change;
pub mod conclusion;
pub mod digest;
pub mod finding;
pub mod ids;
pub mod languages;
pub mod mask;
pub mod outcome;
pub mod policy;
pub mod pull;
pub mod reason;
pub mod record;
pub mod round;
pub mod search;
pub mod text;
pub mod verdict;
pub mod waiver;
