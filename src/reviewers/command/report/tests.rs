//! What each format means, and what must never read as a clean report.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::review::policy::ReportFormat::{Checkstyle, Eslint, Findings, Junit, Rdjson, Rdjsonl, Sarif, Text};

/// Each says that line 2 of a.js has an error.
const SAMPLES: [(ReportFormat, &str); 7] = [
    (Eslint, r#"[{"filePath": "a.js", "messages": [{"ruleId": "r", "severity": 2, "message": "m", "line": 2}]}]"#),
    (
        Findings,
        "{\"findings\": [\n{\"severity\": \"critical\", \"file\": \"a.js\", \"line\": 2, \"message\": \"m\"}]}\n",
    ),
    (
        Sarif,
        r#"{"runs": [{"results": [{"level": "error", "message": {"text": "m"}, "locations": [
            {"physicalLocation": {"artifactLocation": {"uri": "a.js"}, "region": {"startLine": 2}}}]}]}]}"#,
    ),
    (
        Rdjson,
        r#"{"severity": "ERROR", "diagnostics": [
            {"message": "m", "location": {"path": "a.js", "range": {"start": {"line": 2}}}}]}"#,
    ),
    (Rdjsonl, r#"{"severity": 1, "message": "m", "location": {"path": "a.js", "range": {"start": {"line": "2"}}}}"#),
    (
        Checkstyle,
        r#"<?xml version="1.0" encoding="UTF-8"?>
        <checkstyle><file name="a.js"><error line="2" severity="error" message="m"/></file></checkstyle>"#,
    ),
    (
        Junit,
        r#"<?xml version="1.0"?>
        <testsuite><testcase name="t" file="a.js" line="2"><failure>m
        more</failure></testcase></testsuite>"#,
    ),
];

fn summary(format: ReportFormat, text: &str) -> Vec<String> {
    let describe = |ReportEntry { finding, place, .. }: ReportEntry| {
        let place = place.map_or("-".to_owned(), |place| format!("{} {:?}", place.paths[0], place.lines));
        let ignored = if finding.ignored.is_some() { " ignored" } else { "" };
        format!("{} {} {place} {}{ignored}", finding.severity, finding.rule, finding.message)
    };
    read(format, text.as_bytes()).unwrap().entries.into_iter().map(describe).collect()
}

fn sarif(run: Value) -> Vec<String> {
    summary(Sarif, &json!({"version": "2.1.0", "runs": [run]}).to_string())
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    for (format, text) in SAMPLES {
        let clean = read(format, text.as_bytes()).unwrap();
        let [ReportEntry { finding, place: Some(place), .. }] = &clean.entries[..] else { panic!("{format:?}") };
        assert_eq!((finding.severity, &*place.paths[0], place.lines), (Severity::Critical, "a.js", Some((2, 2))));
        let marked = format!("\u{feff}{text}");
        let variants = [
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            format!("\n\n{text}\n\n").into_bytes(),
            format!("\n> shop@1.0.0 lint\n> lint --all && echo '<done>'\n\n{text}").into_bytes(),
            format!("<!DOCTYPE html>\n<div>a < b</div>\n{{ loaded: true }}\nrules: []\n{text}\n1 issue: <b>\n")
                .into_bytes(),
            text.replace("error", "Error").replace("critical", "CRITICAL").replace("failure", "Failure").into_bytes(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(read(format, variant).as_ref(), Ok(&clean), "{format:?}, variant {index}");
        }
    }
}

#[test]
fn reports_that_follow_each_other_are_all_read() {
    for (format, text) in SAMPLES {
        assert_eq!(summary(format, &format!("{text}\n{text}{text}")).len(), 3, "{format:?}");
    }
}

#[test]
fn a_report_that_is_cut_short_is_unreadable() {
    for (format, text) in SAMPLES {
        for length in 1..text.trim_end().len() {
            assert!(read(format, &text.as_bytes()[..length]).is_err(), "{format:?} cut at {length}");
        }
    }
}

#[test]
fn something_else_is_never_a_clean_report() {
    for (format, _) in SAMPLES {
        let others = SAMPLES.iter().filter(|(other, _)| *other != format).map(|&(_, text)| text);
        for text in others.chain(["{}", "[]", "null", "a.js:2: m", r#"{"error": "no"}"#, "<html></html>"]) {
            assert!(read(format, text.as_bytes()).is_err() || (format, text) == (Eslint, "[]"), "{format:?}: {text}");
        }
    }
}

#[test]
fn errors_name_the_cause() {
    let cases = [
        (Findings, " \n".to_owned(), "is empty"),
        (Findings, r#"{"findings": [{"severity": "bad", "message": "m"}]}"#.to_owned(), "severity `bad`"),
        (Findings, "> banner\n{\"findings\": [{}]}".to_owned(), "missing field `severity` at line 2"),
        (Findings, "{\"findings\": []}\n{\"findings\": [".to_owned(), "line 2"),
        (Findings, "{\"findings\": []}\n\"findings\": [{}]}".to_owned(), "not valid JSON at line 2"),
        (Junit, "<testsuite/>\n<?xml version='1.0'?>\n".to_owned(), "cut short"),
        (Junit, "<testsuite/>\n<testcase><failure/></testcase>".to_owned(), "line 2: a tag stands outside"),
        (Text, "> banner\n{\"runs\": []}".to_owned(), "is JSON or XML"),
        (Junit, r#"<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>"#.to_owned(), "DTD"),
        (Junit, format!("<testsuite>{}", "<a/>".repeat(1_000_000)), "more than 1000000 elements"),
        (Junit, "<testsuite>".repeat(200), "nested more than 128 deep"),
        (Junit, "> banner\n<testsuite>\n</testcase>".to_owned(), "not valid XML at line 3"),
        (Rdjsonl, format!(r#"{{"message": "m", "severity": {}"#, "[".repeat(100_000)), "recursion limit"),
        (Rdjsonl, r#"{"message": "m"}"#.repeat(ENTRIES + 1), "more than 100000 findings"),
        (Sarif, " ".repeat(REPORT_BYTES + 1), "larger than 32 MiB"),
    ];
    for (format, text, expected) in cases {
        let error = read(format, text.as_bytes()).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_report_can_say_that_its_program_did_not_finish() {
    let error = json!([{"level": "error", "message": {"text": "no parser"}}]);
    let run = |run: Value| json!({"runs": [run]}).to_string();
    let cases = [
        (Sarif, run(json!({"results": []})), None),
        (Sarif, run(json!({"results": null})), Some("a run has no `results`")),
        (Sarif, json!({"runs": []}).to_string(), Some("it has no run")),
        (
            Sarif,
            run(json!({"results": [], "invocations": [{"executionSuccessful": false}]})),
            Some("`executionSuccessful` is false"),
        ),
        (Sarif, run(json!({"results": [], "invocations": [{"toolExecutionNotifications": error}]})), Some("no parser")),
        (Rdjson, r#"{"source": {"name": "lint"}}"#.into(), None),
        (Junit, "<testsuite><testcase name='a'/></testsuite>".into(), None),
        (Junit, "<testsuites tests='5'/>".into(), Some("no test ran")),
        (Junit, "<testsuite errors='2'><testcase/></testsuite>".into(), Some("a suite counts 2 failures and lists 0")),
        (
            Junit,
            "<testsuites name='all' tests='3'><testsuite><testcase/></testsuite></testsuites>".into(),
            Some("all counts 3 tests and lists 1"),
        ),
        (Junit, "<testsuite tests='3' skipped='2'><testcase/></testsuite>".into(), None),
        (Junit, "<testsuite name='pytest' tests='3'><testcase/></testsuite>".into(), None),
        (Junit, "<testsuite tests='2' failures='1'><testcase><flakyFailure/></testcase></testsuite>".into(), None),
        (Text, "a.rs:1:1: error: m\nerror: could not compile `a` (lib) due to 1 previous error".into(), None),
        (Text, "a.rs:1:1: warning: m\nerror: failed to run `b`".into(), Some("error: failed to run `b`")),
        (Text, "error TS6053: File 'a.ts' not found.".into(), Some("error TS6053: File 'a.ts' not found.")),
        (
            Text,
            "a.py:1: error: m\nFound 1 error (errors prevented further checking)".into(),
            Some("Found 1 error (errors prevented further checking)"),
        ),
        (Junit, "<testsuite><testcase><skipped/></testcase></testsuite>".into(), Some("no test ran")),
        (
            Checkstyle,
            "<checkstyle><file name='A.java'><exception/></file></checkstyle>".into(),
            Some("it could not check A.java"),
        ),
    ];
    for (format, text, expected) in cases {
        assert_eq!(read(format, text.as_bytes()).unwrap().unfinished.as_deref(), expected, "{text}");
    }
}

#[test]
fn a_sarif_level_comes_from_the_result_then_the_override_then_the_rule() {
    let rule = |id: &str| json!({"id": id, "defaultConfiguration": {"level": "error"}});
    let message = json!({"text": "m"});
    let found = sarif(json!({
        "tool": {"driver": {"rules": [rule("a"), rule("b")]}, "extensions": [{"rules": [rule("c")]}]},
        "invocations": [{"ruleConfigurationOverrides": [{"descriptor": {"index": 1}, "configuration": {"level": "note"}}]}],
        "results": [
            {"ruleId": "a", "message": message},
            {"ruleIndex": 0, "message": message},
            {"ruleId": "a", "level": "warning", "message": message},
            {"ruleId": "b", "message": message},
            {"rule": {"index": 0, "toolComponent": {"index": 0}}, "message": message},
            {"ruleId": "d", "ruleIndex": -1, "message": message},
            {"ruleId": "a", "kind": "pass", "message": message},
        ],
    }));
    let levels = ["critical a", "critical a", "warning a", "info b", "critical c", "warning d"];
    assert_eq!(found, levels.map(|level| format!("{level} - m")));
}

#[test]
fn only_an_accepted_sarif_suppression_sets_a_result_aside() {
    let cases = [
        (json!([{"kind": "inSource"}]), true),
        (json!([{"kind": "external", "status": "accepted"}]), true),
        (json!([]), false),
        (json!(null), false),
        (json!([{"kind": "inSource", "status": "rejected"}]), false),
        (json!([{"kind": "inSource", "status": "underReview"}]), false),
    ];
    for (suppressions, expected) in cases {
        let found = sarif(json!({"results": [{"message": {"text": "m"}, "suppressions": suppressions}]}));
        assert_eq!(found[0].ends_with("ignored"), expected, "{suppressions}");
    }
}

#[test]
fn sarif_paths_and_messages_are_resolved() {
    let at = |artifact: Value, region: Value| {
        let location = json!({"physicalLocation": {"artifactLocation": artifact, "region": region}});
        json!({"ruleId": "r", "message": {"id": "unused", "arguments": ["x"]}, "locations": [location]})
    };
    let found = sarif(json!({
        "tool": {"driver": {"rules": [{"id": "r", "messageStrings": {"unused": {"text": "{0} is unused"}}}]}},
        "originalUriBaseIds": {"ROOT": {"uri": "file:///w/"}, "LIB": {"uri": "lib/", "uriBaseId": "ROOT"}},
        "artifacts": [{"location": {"uri": "listed.js"}}],
        "results": [
            at(json!({"uri": "my dir/app.js"}), json!(null)),
            at(json!({"uri": "my%20dir/app.js", "uriBaseId": "%SRCROOT%"}), json!({"startLine": 1, "endLine": 3})),
            at(json!({"uri": "a.js", "uriBaseId": "LIB"}), json!({"startLine": 1, "endLine": 3, "endColumn": 1})),
            at(json!({"index": 0}), json!({"startLine": 4.0})),
        ],
    }));
    let places = [
        "my dir/app.js None",
        "my dir/app.js Some((1, 3))",
        "file:///w/lib/a.js Some((1, 2))",
        "listed.js Some((4, 4))",
    ];
    assert_eq!(found, places.map(|place| format!("warning r {place} x is unused")));
}

#[test]
fn junit_counts_cases_and_not_totals() {
    let report = r#"<testsuites failures="0"><testsuite name="outer"><testsuite name="inner">
        <testcase name="passes"><flakyFailure/><system-out>error</system-out></testcase>
        <testcase name="skips"><skipped/></testcase>
        <testcase classname="cart" name="adds"><failure message="1 != 2">trace</failure><failure/></testcase>
        <testcase name="loads"><error>a &lt;<![CDATA[ b]]></error></testcase>
        </testsuite><error message="no database"/></testsuite></testsuites>"#;
    let failures = ["cart: adds failed: 1 != 2", "inner: loads failed: a < b", "outer failed: no database"];
    assert_eq!(summary(Junit, report), failures.map(|failure| format!("critical test-failed - {failure}")));
}

#[test]
fn a_finding_with_no_severity_is_an_error_and_line_zero_is_the_file() {
    let report = r#"<checkstyle><file name="a.js"><error line="0" message="m" source="s"/></file></checkstyle>"#;
    assert_eq!(summary(Checkstyle, report), ["critical s a.js None m"]);
    assert_eq!(summary(Rdjsonl, r#"{"message": "m", "code": {"value": "c"}}"#), ["critical c - m"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_report_never_reads_as_clean(sample in 0..SAMPLES.len(), at: prop::sample::Index, junk in "[<>{}\\[\\]\",:]{1,4}") {
        let (format, text) = SAMPLES[sample];
        let (before, after) = text.split_at(at.index(text.len()));
        prop_assert_ne!(read(format, format!("{before}{junk}{after}").as_bytes()).ok(), Some(ToolReport::default()));
    }
}

#[test]
fn a_report_that_shares_its_line_with_a_banner_is_read() {
    let text = "..F<testsuite><testcase><failure/></testcase></testsuite>\n<testsuite><testcase/></testsuite>";
    assert_eq!(read(Junit, text.as_bytes()).unwrap().entries.len(), 1);
}

#[test]
fn json_logs_and_progress_around_a_report_are_passed_over() {
    let text =
        "{\"level\": \"info\"}\nusing {\"a\": b}\n...{\"findings\": [{\"severity\": \"info\", \"message\": \"m\"}]} ok";
    assert_eq!(summary(Findings, text), ["info finding - m"]);
}

#[test]
fn a_format_with_a_line_for_each_finding_is_clean_with_none() {
    for format in [Rdjsonl, Text] {
        for text in ["", "\n", "\n> shop@1.0.0 lint\n> lint .\n\n", "0 issues.\r\n"] {
            assert_eq!(read(format, text.as_bytes()), Ok(ToolReport::default()), "{format:?}: {text}");
        }
    }
    assert!(read(Rdjsonl, b"0 errors, 3 warnings").is_err());
}

#[test]
fn a_failure_is_dropped_only_if_the_same_test_passes_later_in_a_run_that_succeeds() {
    const FAILS: &str = "<testcase classname='c' name='t'><failure/></testcase>";
    const PASSES: &str = "<testcase classname='c' name='t'/>";
    let cases = [
        (format!("{FAILS}{FAILS}{PASSES}"), 0, 0),
        (format!("{FAILS}{PASSES}"), 1, 1),
        (format!("{PASSES}{FAILS}"), 0, 1),
        (format!("{FAILS}</testsuite><testsuite>{PASSES}"), 0, 1),
        (format!("{FAILS}<testcase classname='d' name='t'/>"), 0, 1),
        (format!("{FAILS}<testcase classname='c' name='t'><skipped/></testcase>"), 0, 1),
    ];
    for (cases, code, failures) in cases {
        let report = read(Junit, format!("<testsuite>{cases}</testsuite>").as_bytes()).unwrap();
        assert_eq!(report.with_exit_code(code).entries.len(), failures, "{cases}");
    }
}

#[test]
fn references_that_xml_forbids_stay_as_they_are() {
    let odd = "&#0; &#xD83D; &nbsp; a & b &lt;";
    for failure in [format!("<failure message='{odd}'/>"), format!("<failure>{odd}</failure>")] {
        let report = format!("<testsuite><testcase name='t'>{failure}</testcase></testsuite>");
        assert_eq!(summary(Junit, &report), ["critical test-failed - t failed: &#0; &#xD83D; &nbsp; a & b <"]);
    }
}

#[test]
fn text_is_read_as_each_tool_prints_it() {
    let cases = [
        (
            "a b.py:4: error: Bad \"list[int]\"  [arg-type]\na.py:4: note: Hint",
            "critical arg-type a b.py 4 Bad \"list[int]\"",
        ),
        (
            "/w/a.py\n  /w/a.py:4:12 - error: Bad\n  \u{a0}\u{a0}why (reportReturnType)",
            "critical reportReturnType /w/a.py 4 Bad",
        ),
        ("a.py:1:1: F401 'os' imported but unused", "critical F401 a.py 1 'os' imported but unused"),
        ("a.py:1:8: F401 [*] `os` is unused\nFound 1 error.", "critical F401 a.py 1 `os` is unused"),
        ("app/(shop)/a.ts(2,7): error TS2322: Bad.\n  Why.", "critical TS2322 app/(shop)/a.ts 2 Bad."),
        ("\u{1b}[96ma.ts\u{1b}[0m:2:7 - \u{1b}[91merror\u{1b}[0m TS2322: Bad.", "critical TS2322 a.ts 2 Bad."),
        (
            "# x/b\nvet: b/b.go:2:13: too many arguments\n\thave (number)",
            "critical finding b/b.go 2 too many arguments",
        ),
        ("./a.go:3:2: cannot use a as []int", "critical finding ./a.go 3 cannot use a as []int"),
        ("a.c:1:17: warning: unused [-Wunused]\n    1 | f(\"b.c:1: error: m\");", "warning -Wunused a.c 1 unused"),
        ("In file included from b.c:1:\na.h:2:10: fatal error: no c.h", "critical finding a.h 2 no c.h"),
        ("src/lib.rs:1:17: error[E0308]: mismatched types", "critical E0308 src/lib.rs 1 mismatched types"),
        ("a.py:2:5: warning[unused-ignore] Not needed", "warning unused-ignore a.py 2 Not needed"),
        ("12:30:45: start\nbin/tool:3: bad\nmake: *** [Makefile:3: lint] Error 1", "critical finding bin/tool 3 bad"),
    ];
    for (text, expected) in cases {
        for text in [text.to_owned(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))] {
            let report = read(Text, text.as_bytes()).unwrap();
            let [ReportEntry { finding, place: Some(place), .. }] = &report.entries[..] else { panic!("{report:?}") };
            let (path, line) = (&place.paths[0], place.lines.unwrap().0);
            assert_eq!(format!("{} {} {path} {line} {}", finding.severity, finding.rule, finding.message), expected);
            assert_eq!(report.unfinished, None);
        }
    }
}
