//! A `tests` reviewer with mutation off, against the suite by hand, on a change that edits only source code.

#[path = "../tests/support/mod.rs"]
mod helpers;
mod suites;
mod support;

use std::process::ExitCode;

use suites::{CARGO, MOCHA, PYTEST, Project, VITEST};
use support::{goals, record};

const RUNS: usize = 5;

fn main() -> ExitCode {
    suites::set_up();
    let mut worst: f64 = 0.0;
    for suite in [&PYTEST, &MOCHA, &VITEST, &CARGO] {
        let project = Project::new(suite);
        let (mut by_hand, mut reviewed) = (f64::MAX, f64::MAX);
        // They take turns, so that other work on the machine falls on both.
        for _ in 0..RUNS {
            by_hand = by_hand.min(project.test_by_hand().seconds);
            reviewed = reviewed.min(project.review("0s", "").0.seconds);
        }
        let runner = suite.runner;
        record(&[
            (&format!("{runner}ByHandSeconds"), by_hand),
            (&format!("{runner}ReviewSeconds"), reviewed),
            (&format!("{runner}ReviewOverByHand"), reviewed / by_hand),
        ]);
        worst = worst.max(reviewed / by_hand);
    }
    goals(&[("`tests` takes at most 1.2 times the suite by hand", worst <= 1.2)])
}
