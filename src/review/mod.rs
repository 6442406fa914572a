//! What a review is and how it is decided. Pure: no files, network or clock.

pub mod base;
pub mod change;
pub mod checks;
pub mod conclusion;
pub mod cost;
pub mod digest;
pub mod evidence;
pub mod failure;
pub mod finding;
pub mod hosts;
pub mod judgement;
pub mod kind;
pub mod languages;
pub mod mask;
pub mod outcome;
pub mod outline;
pub mod policy;
pub mod record;
pub mod retrospective;
pub mod round;
pub mod scope;
pub mod search;
pub mod terms;
pub mod text;
pub mod verdict;
pub mod waiver;
