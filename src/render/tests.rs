//! One change's story over three rounds, in every format.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::stats::{FindingEnding, Stats};
use super::status::Status;
use super::venue::RunAddress;
use super::{Format, Report, Venue, explain, markdown};
use crate::review::change::{ChangedPath, Commits, Manifest};
use crate::review::finding::{Finding, Ignore, Severity};
use crate::review::outcome::{Cause, Outcome, RuleTally, SkippedFile};
use crate::review::policy::Policy;
use crate::review::reason::Reason;
use crate::review::record::Record;
use crate::review::round::Round;
use crate::review::verdict::Verdict;
use crate::review::waiver::{Disposition, Waiver};

const POLICY: &str = "
reviewers:
  - {name: rules, rules: {}, paths: [src]}
  - {name: tests, command: {run: npm test}, paths: [src]}
  - {name: lint, command: {run: eslint .}, paths: [src]}
  - {name: docs, command: {run: vale .}, paths: [docs]}
";
const LINES: [&str; 4] = ["  db.query('SELECT ' + name)", "\tconsole.log(größe)", "var a", "if (a == 1) {}"];

fn found(rule: &str, severity: Severity, line: u32) -> Finding {
    Finding::new(rule, severity, format!("This breaks `{rule}`.")).on_line("src/my app.js", line, &LINES)
}

fn round(record: &Record, waivers: &[Waiver], findings: Vec<Finding>) -> (Report, Record) {
    let changed = |path: &str| ChangedPath { path: path.into(), after: Some(path.into()), ..ChangedPath::default() };
    let commits =
        Commits { base: "b".repeat(40).into(), merge_base: "b".repeat(40).into(), head: "a".repeat(40).into() };
    let files = ["Makefile", "src/logo.png", "src/my app.js"].map(changed).into();
    let manifest = Manifest { head: commits.head.to_string(), commits: commits.clone(), files, ..Manifest::default() };
    let rules = Outcome {
        rules: vec![RuleTally { rule: "debug-output".into(), files: 1, fired: 1 }],
        skipped: vec![SkippedFile { file: "src/logo.png".into(), reason: "binary".into() }],
        ..Outcome::complete(findings)
    };
    let timed_out = Outcome::failed(Cause::new(Reason::Timeout, "It ran past 10m. Raise its timeout."));
    let tests = Outcome { output: Some("1 passing\r\nPass\n".into()), ..timed_out };
    let outcomes = [("rules", rules), ("tests", tests), ("lint", Outcome::complete(vec![]))];
    let outcomes = BTreeMap::from(outcomes.map(|(name, outcome)| (name.to_owned(), outcome.sealed(name))));
    let round = Round {
        policy: &Policy::parse(POLICY.as_bytes(), "policy").unwrap(),
        terms: &Default::default(),
        added: None,
        manifest: &manifest,
        record,
        waivers,
        checks: None,
        outcomes: &outcomes,
        reused: &BTreeSet::from(["lint".to_owned()]),
        only: &[],
        own_edits: &[],
        run: "run",
        now: "2026-01-02T03:04:05Z".parse().unwrap(),
    };
    let (conclusion, record) = round.conclude();
    let (subject, policy) = ("search against main".to_owned(), ".reviewrun.yaml at main".to_owned());
    (
        Report {
            repository: None,
            subject,
            policy,
            commits,
            conclusion,
            outcomes,
            artifacts: None,
            retrospective: None,
            venue: Venue::branch(None),
        },
        record,
    )
}

fn report(findings: Vec<Finding>) -> Report {
    round(&Record::default(), &[], findings).0
}

/// A blocker that came back, advice, and a finding each that is fixed, dismissed and ignored.
fn story() -> (Report, Record, Vec<Waiver>) {
    let sql = Finding { suggestion: Some("Pass a parameter.".into()), ..found("sql", Severity::Critical, 1) };
    let debug = found("debug-output", Severity::Warning, 2);
    let (var, secret) = (found("prefer-let", Severity::Info, 3), found("secret", Severity::Critical, 3));
    let ignore = Ignore { reason: "null is meant too".into(), added_by_change: false };
    let equality = Finding { ignored: Some(ignore), ..found("strict-equality", Severity::Info, 4) };

    let (_, record) = round(&Record::default(), &[], vec![sql.clone(), secret.clone()]);
    let waivers = vec![Waiver {
        by: "dev@example.com".into(),
        reason: "a test key".into(),
        finding: Some(record.findings[1].finding.id.clone()),
        disposition: Some(Disposition::FalsePositive),
        ..Waiver::default()
    }];
    let (_, record) = round(&record, &waivers, vec![secret.clone(), var]);
    let (report, record) = round(&record, &waivers, vec![debug, equality, sql, secret]);
    (report, record, waivers)
}

fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

#[test]
fn each_format_tells_the_story() {
    let reports = [story().0];
    insta::assert_snapshot!("text", plain(&Format::Text.render(&reports)));
    insta::assert_snapshot!("json", Format::Json.render(&reports));
    insta::assert_snapshot!("sarif", Format::Sarif.render(&reports).replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    insta::assert_snapshot!("markdown", Format::Markdown.render(&reports));
}

#[test]
fn the_ledger_tells_the_story() {
    let (_, record, waivers) = story();
    insta::assert_snapshot!("explain", explain::render("Branch search", &record, &waivers));
    insta::assert_snapshot!("finding", plain(&explain::finding(&record.findings[1], &waivers, &Venue::branch(None))));
    insta::assert_snapshot!("status", plain(&Status::of(&record, None, &Venue::branch(None)).text()));
    insta::assert_snapshot!("stats", Stats::of(1, &Vec::from_iter(FindingEnding::all_of(&record))).text());
}

#[test]
fn no_format_lets_a_finding_drive_the_terminal() {
    let text = "a\x1b]0;title\x07\u{9b}2J\u{202e}\rb";
    let mut finding = Finding::new(text, Severity::Critical, text).on_line(text, 1, &[text]);
    (finding.proof, finding.suggestion) = (Some(text.into()), Some(text.into()));
    let reports = [report(vec![finding])];
    for format in [Format::Text, Format::Json, Format::Sarif, Format::Markdown] {
        let shown = format.render(&reports);
        assert!(!shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9b}', '\u{202e}', '\r']), "{shown}");
    }
}

#[test]
fn a_long_list_is_cut_for_people_and_whole_for_programs() {
    let minor = (0..400).map(|n| Finding::new("minor", Severity::Info, "画面 ".repeat(100)).keyed(&n.to_string()));
    let reports = [report(minor.chain([found("the-blocker", Severity::Critical, 1)]).collect())];

    let text = plain(&Format::Text.render(&reports));
    assert!(text.contains("critical[the-blocker]") && text.contains("380 more findings not shown"), "{text}");
    let json: Value = serde_json::from_str(&Format::Json.render(&reports)).unwrap();
    assert_eq!(json["findings"].as_array().unwrap().len(), 401);

    for budget in [2000, 10_000, markdown::COMMENT_BYTES] {
        let text = markdown::render(&reports, budget);
        let omitted = 400 - text.matches("**info**").count();
        assert!(text.len() <= budget && text.contains("the-blocker") && text.contains("`tests` Failed"), "{text}");
        assert!(text.contains(&format!("lack of room: {omitted} findings")), "{text}");
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
    }
}

#[test]
fn a_long_output_is_folded_below_a_fault_with_a_place() {
    let output = format!("{}not ok 7 - search\n{}", "ok\n".repeat(17), "ok\n".repeat(17));
    let failed = Finding { proof: Some(output), ..Finding::new("command-failed", Severity::Critical, "It failed.") };
    let text = plain(&Format::Text.render(&[report(vec![failed, found("sql", Severity::Critical, 1)])]));
    assert!(text.find("critical[sql]").unwrap() < text.find("critical[command-failed]").unwrap(), "{text}");
    assert!(text.contains("not ok 7 - search") && text.contains("(33 more lines: reviewrun explain "), "{text}");
    assert_eq!(text.matches("2 findings").count(), 1, "{text}");
}

#[test]
fn each_verdict_ends_in_the_commands_of_its_venue() {
    let run = || RunAddress { name: "search-x7".into(), is_deleted: false, options: "-n shop".into() };
    let venues = [
        Venue::branch(Some("release 2")),
        Venue::default(),
        Venue::Job,
        Venue::Run { run: run(), submit: "reviewrun submit --change search".into() },
        Venue::PullRequest { run: run() },
    ];
    let approval = Cause::new(Reason::ProtectedPaths, "A person must approve this head.");
    let mut blocked = report(vec![found("sql", Severity::Critical, 1)]);
    blocked.conclusion.causes.push(approval.clone());
    let mut for_a_person = report(vec![]);
    (for_a_person.conclusion.verdict, for_a_person.conclusion.causes) = (Verdict::NeedsHuman, vec![approval]);

    let mut told = String::new();
    for report in [blocked, report(vec![]), for_a_person] {
        for venue in venues.clone() {
            let text = plain(&Format::Text.render(&[Report { venue, ..report.clone() }]));
            let (_, next) = text.split_once("\nNext\n").unwrap();
            told += &format!("{}\n{next}", text.lines().next().unwrap());
        }
    }
    insta::assert_snapshot!("next", told);
}
