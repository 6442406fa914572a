//! Mutation against mutmut, Stryker and cargo-mutants, each told to mutate only the lines that the change adds.

#[path = "../tests/support/mod.rs"]
mod helpers;
mod suites;
mod support;

use std::process::ExitCode;

use regex::Regex;
use suites::{CARGO, MOCHA, PYTEST, Project, Suite};
use support::{best_of, goals, record};

/// The seconds that it took, and the number of its mutants.
type Rival = fn(&Project, &Suite) -> (f64, f64);

fn number_in(output: &str, pattern: &str) -> f64 {
    let found = Regex::new(pattern).unwrap().captures(output).unwrap_or_else(|| panic!("no {pattern} in {output}"));
    found[1].parse().unwrap()
}

fn mutmut(project: &Project, suite: &Suite) -> (f64, f64) {
    let settings = format!("[mutmut]\nsource_paths=sqlparse\nonly_mutate={}\n", suite.file);
    // It takes no range of lines, but passes over those that are marked.
    let mark =
        |(number, line): (usize, &str)| match line.trim_start().starts_with("def ") && !suite.lines.contains(&number) {
            true if line.ends_with(':') => format!("{line}  # pragma: no mutate block\n"),
            _ => format!("{line}\n"),
        };
    let source = project.repo.read(suite.file);
    project
        .repo
        .write("setup.cfg", settings)
        .write(suite.file, (1..).zip(source.lines()).map(mark).collect::<String>());
    let changed = (1..).zip(source.lines()).filter(|(number, _)| suite.lines.contains(number));
    let functions = changed.filter_map(|(_, line)| Some(line.trim_start().strip_prefix("def ")?.split_once('(')?.0));
    let patterns: Vec<_> = functions.map(|name| format!("'*{name}__mutmut_*'")).collect();
    let (cost, _) = project.run(&format!("mutmut run {}", patterns.join(" ")), &[0]);
    let (_, results) = project.run("mutmut results --all true", &[0]);
    (
        cost.seconds,
        results.lines().filter(|line| line.contains("__mutmut_") && !line.contains("not checked")).count() as f64,
    )
}

fn stryker(project: &Project, suite: &Suite) -> (f64, f64) {
    let lines = format!("{}:{}-{}", suite.file, suite.lines.start(), suite.lines.end());
    let options = "--testRunner mocha --coverageAnalysis perTest --reporters clear-text";
    let (cost, output) = project.run(&format!("stryker run --mutate {lines} {options}"), &[0]);
    (cost.seconds, number_in(&output, r"with (\d+) mutant"))
}

/// In place, it starts from the project's own build, as the review does.
fn cargo_mutants(project: &Project, _: &Suite) -> (f64, f64) {
    project.test_by_hand();
    project.repo.write("../change.diff", project.repo.git(&["diff", "main"]) + "\n");
    let (cost, output) = project.run("cargo mutants --in-place --in-diff ../change.diff", &[0, 2, 3]);
    (cost.seconds, number_in(&output, r"(\d+) mutants tested"))
}

fn added_by_mutation(project: &Project, options: &str) -> f64 {
    let seconds = |budget| best_of(2, || project.review(budget, options).0).seconds;
    seconds("10m") - seconds("0s")
}

fn main() -> ExitCode {
    suites::set_up();
    let rivals: [(&str, &Suite, Rival); 3] =
        [("mutmut", &PYTEST, mutmut), ("stryker", &MOCHA, stryker), ("cargoMutants", &CARGO, cargo_mutants)];
    let (mut worst, mut worst_for_each): (f64, f64) = (0.0, 0.0);
    for (name, suite, rival) in rivals {
        let project = Project::new(suite);
        let (_, output) = project.review("10m", "");
        assert_eq!(number_in(&output, r"(\d+) left out"), 0.0);
        let mutants = number_in(&output, r"(\d+) mutants");
        // With no sandbox, as the rivals run, no missing test is sought. They seek none either.
        let seconds = added_by_mutation(&project, "--no-sandbox");
        let with_the_search = added_by_mutation(&project, "");
        let (their_seconds, their_mutants) = rival(&project, suite);
        let ratio = seconds / their_seconds;
        let ratio_for_each = ratio * their_mutants / mutants;
        record(&[
            (&format!("{name}Seconds"), their_seconds),
            (&format!("{name}Mutants"), their_mutants),
            (&format!("{name}OurSeconds"), seconds),
            (&format!("{name}OurSecondsWithTheSearch"), with_the_search),
            (&format!("{name}OurMutants"), mutants),
            (&format!("{name}OursOverTheirs"), ratio),
            (&format!("{name}OursOverTheirsForEachMutant"), ratio_for_each),
        ]);
        worst = worst.max(ratio);
        worst_for_each = worst_for_each.max(ratio_for_each);
    }
    goals(&[
        ("mutation takes a fifth of each rival's time", worst <= 0.2),
        ("and no longer for each mutant", worst_for_each <= 1.0),
    ])
}
