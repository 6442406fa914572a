//! Tells one failure of a program from another by what it printed.

use super::Finding;
use crate::review::digest::digest;
use crate::review::ids::Digest;
use crate::review::reason::Reason;
use crate::review::search::Search;

/// The rule of a command that failed with no report.
pub const COMMAND_FAILED: &str = "command-failed";
/// The rule of a difference between base and head that a new or edited test accounts for.
pub const CHANGED_BEHAVIOR: &str = "changed-behavior";

/// What differs between two runs that fail in the same way. Every other number counts.
static NOISE: Search = Search::new(
    &[],
    r"(?xi)
      \b\d{4}-\d\d-\d\d[T\x20]\d\d[:_]\d\d[:_]\d\d(?:[.,_]\d+)?Z?            # a date and time
    | \b\d\d:\d\d[:.]\d{2,}(?:[.,]\d+)?\b                                    # a time of day, or a stopwatch
    | \b(?:\d+h)?(?:\d+m)?\d+(?:[.,]\d+)?\x20?(?:(?:[num]|\xc2\xb5)?s|secs?|seconds?|minutes?)\b
    | \bduration_ms:?\x20[\d.]+
    | \b0x[0-9a-f]{9,16}\b                                                   # an address in memory
    | (?:\bpid|\(node|\bseed)[:=\x20]+\d+
    | '\x20\(\d+\)\x20panicked                                               # a thread's number
    | /(?:tmp|var/folders/[^/\s]+/[^/\s]+/T)/(?:pytest-of-[^/\s]+/)?[\w.-]+  # a temporary folder
    ",
);

/// Equal for two runs of a command that fail in the same way, however long they took and in whatever order their
/// lines came. When in doubt, two failures differ.
pub fn signature(exit_code: i32, output: &str) -> Digest {
    digest(&(exit_code, steady_lines(output)), 12)
}

/// Equal for two findings with one id that show the same failure or the same difference.
pub fn of_finding(finding: &Finding) -> Digest {
    if finding.rule == COMMAND_FAILED {
        // It names the whole output, of which the proof is only the end.
        return finding.fingerprint.clone();
    }
    let said = [Some(&finding.message), finding.proof.as_ref()].map(|text| text.map(|text| steady_lines(text)));
    digest(&(said, &finding.trigger, &finding.consequence, &finding.context), 12)
}

/// 0.2.0 gave every failed command one fingerprint. A stored finding takes that of the reported one with its failure.
pub fn migrate(stored: &mut Finding, reported: &[Finding]) {
    if stored.rule != COMMAND_FAILED || stored.fingerprint != digest("exit code", 12) {
        return;
    }
    let output = |finding: &Finding| finding.proof.as_deref().map(steady_lines);
    let is_the_same = |now: &&Finding| {
        now.reviewer == stored.reviewer && now.message.starts_with(&stored.message) && output(now) == output(stored)
    };
    if let Some(same) = reported.iter().find(is_the_same) {
        stored.fingerprint.clone_from(&same.fingerprint);
    }
}

/// Equal for two reviewers that did not finish for the same cause.
pub fn of_cause(reason: &Reason, message: &str) -> Digest {
    digest(&(reason, steady_lines(message)), 12)
}

/// The lines of some output without times and the like, sorted.
fn steady_lines(output: &str) -> Vec<String> {
    let mut lines: Vec<_> = output.lines().map(without_noise).filter(|line| !line.is_empty()).collect();
    lines.sort_unstable();
    lines
}

fn without_noise(line: &str) -> String {
    let mut steady = String::new();
    let mut start = 0;
    for noise in NOISE.ranges(line) {
        steady += &line[start..noise.start];
        start = noise.end;
    }
    steady += &line[start..];
    steady.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_addresses_and_order_do_not_make_another_failure() {
        let cases = [
            ("1 failed, 3 passed in 0.12s", "1 failed, 3 passed in 11.50s"),
            ("✖ rounds (1.2031ms)\n# duration_ms 41.3", "✖ rounds (12.9ms)\n# duration_ms 108"),
            ("--- FAIL: TestSum (0.00s)\ntook 12µs", "--- FAIL: TestSum (1m2.01s)\ntook 1.5ms"),
            ("2031-03-01T12:00:00.123Z failed at 12:00:01", "2031-03-02T08:15:59.9Z failed at 08:16:00"),
            ("<Cart object at 0x7f3a2c1b9d90>", "<Cart object at 0x7fe81b0c4a10>"),
            ("thread 'sum' (4101) panicked at a.rs:3", "thread 'sum' (77) panicked at a.rs:3"),
            ("no /tmp/pytest-of-dev/pytest-3/a.txt", "no /tmp/pytest-of-dev/pytest-14/a.txt"),
            ("a ... ok\nb ... FAILED\n", "b ... FAILED\r\n\r\na ... ok"),
        ];
        for (first, second) in cases {
            assert_eq!(signature(1, first), signature(1, second), "{first}");
        }
    }

    #[test]
    fn another_test_value_count_or_exit_code_makes_another_failure() {
        let cases = [
            ("FAIL rounding", "FAIL parsing"),
            ("expected 3, got 4", "expected 3, got 5"),
            ("expected 0xff, got 0x10", "expected 0xff, got 0x11"),
            ("1 failed in 0.1s", "2 failed in 0.1s"),
            ("2 suites failed", "3 suites failed"),
            ("FAIL rounding", "FAIL rounding\nFAIL rounding"),
        ];
        for (first, second) in cases {
            assert_ne!(signature(1, first), signature(1, second), "{first}");
        }
        assert_ne!(signature(1, ""), signature(2, ""));
    }
}
