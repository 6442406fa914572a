//! Feeds mutated samples to each of our own parsers, and checks what must hold of any result.
//!
//! `FUZZ_CASES` sets the inputs for each parser and `FUZZ_SEED` chooses them:
//! `FUZZ_CASES=100000 FUZZ_SEED=2 cargo test --release --test cli fuzz`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use reviewrun::forge::Address;
use reviewrun::model::read_answer;
use reviewrun::render::markdown::inert;
use reviewrun::repair::trace::LoggedError;
use reviewrun::review::change::{Change, ChangedFile, Content, Text};
use reviewrun::review::mask;
use reviewrun::review::outcome::Completion;
use reviewrun::review::policy::{AgentConfig, Policy, ReportFormat, Reviewer, RulesConfig, hosts};
use reviewrun::review::pull::command::Command;
use reviewrun::review::pull::{ForgeKind, codeowners};
use reviewrun::review::text::decode;
use reviewrun::reviewers::agent::roles::Role;
use reviewrun::reviewers::behavior::hunks::{self, SourceFile};
use reviewrun::reviewers::behavior::sides::BySide;
use reviewrun::reviewers::command::report;
use reviewrun::reviewers::{self, rules};
use reviewrun::source::Source;
use serde_json::json;
use tempfile::TempDir;

const LONGEST_INPUT: usize = 4096;
/// What troubles any parser, separated by `¦` as each parser's own tokens are.
const COMMON_TOKENS: &str = "\n¦\r\n¦\r¦\t¦ ¦\0¦\"¦'¦`¦\\¦/¦..¦0¦-1¦4294967295¦18446744073709551616¦\
                             é¦İ¦画¦👨‍🔬¦\u{feff}¦\u{a0}¦\u{2028}¦\u{202e}¦\x1b[31m";

struct Fuzzer<'a> {
    /// Enough for a second in a debug build.
    cases: u64,
    samples: &'a [&'a str],
    tokens: &'a str,
}

impl Fuzzer<'_> {
    /// `check` asserts, and says whether the parser took the input. It must take every sample.
    fn on_bytes(&self, check: impl Fn(&[u8]) -> bool) {
        for sample in self.samples {
            assert!(check(sample.as_bytes()), "a sample was refused: {sample:?}");
        }
        let (seed, cases) = (setting("FUZZ_SEED", 1), setting("FUZZ_CASES", self.cases));
        let tokens: Vec<_> = COMMON_TOKENS.split('¦').chain(self.tokens.split('¦')).collect();
        let mut random = Rng::with_seed(seed);
        for case in 1..=cases {
            let mut input = pick(&mut random, self.samples).to_vec();
            for _ in 0..random.usize(1..=4) {
                self.mutate(&mut input, &tokens, &mut random);
            }
            let held = catch_unwind(AssertUnwindSafe(|| check(&input))).is_ok();
            assert!(held, "FUZZ_SEED={seed} FUZZ_CASES={case} ends in b\"{}\"", input.escape_ascii());
        }
    }

    fn on_text(&self, check: impl Fn(&str) -> bool) {
        self.on_bytes(|bytes| check(&String::from_utf8_lossy(bytes)));
    }

    fn mutate(&self, input: &mut Vec<u8>, tokens: &[&str], random: &mut Rng) {
        let start = random.usize(..=input.len());
        let end = input.len().min(start + random.usize(1..=16));
        let (end, replacement) = match random.u8(..9) {
            0 if start < end => (start + 1, vec![input[start] ^ (1_u8 << random.u8(..8))]),
            1 => (end, Vec::new()),
            2 => (input.len(), Vec::new()),
            3 => (start, input[start..end].repeat(random.usize(1..=64))),
            4 => {
                let other = pick(random, self.samples);
                (input.len(), other[random.usize(..=other.len())..].to_vec())
            }
            5 => (end, pick(random, tokens).to_vec()),
            _ => (start, pick(random, tokens).to_vec()),
        };
        *input = [&input[..start], &replacement[..], &input[end..]].concat();
        input.truncate(LONGEST_INPUT);
    }
}

fn pick<'a>(random: &mut Rng, texts: &[&'a str]) -> &'a [u8] {
    texts[random.usize(..texts.len())].as_bytes()
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn folder_with(names: &[&str], text: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in names {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn a_patch_stays_in_its_root_and_adds_only_lines_that_it_has() {
    const ON_DISK: &str = "one\ntwo\nthree\n";
    let samples = &[
        "diff --git a/a.js b/a.js\nindex 1111111..2222222 100644\n--- a/a.js\n+++ b/a.js\n\
         @@ -1,3 +1,3 @@\n one\n-two\n+zwei\n three\n",
        "diff --git \"a/d/\\303\\251.py\" \"b/d/\\303\\251.py\"\nnew file mode 100644\n--- /dev/null\n\
         +++ \"b/d/\\303\\251.py\"\n@@ -0,0 +1,2 @@\n+x\n+y\n\\ No newline at end of file\n",
        "diff --git a/a.js b/b.js\nsimilarity index 100%\nrename from a.js\nrename to b.js\n\
         diff --git a/c.png b/c.png\nindex 1111111..2222222 100644\nBinary files a/c.png and b/c.png differ\n",
        "--- old/e.txt\t2031-03-01 12:00:00 +0000\n+++ new/e.txt\n@@ -7 +7,2 @@\n-a\n+b\n+c\n@@ -20,0 +22 @@\n+d\n",
    ];
    let tokens =
        "../¦/../¦\\056\\056/¦/dev/null¦@@ -1 +1 @@\n¦+¦-¦copy from a.js\n¦new mode 120000\n¦GIT binary patch\n";
    let root = folder_with(&["a.js"], ON_DISK);
    Fuzzer { cases: 2000, samples, tokens }.on_bytes(|bytes| {
        let Ok(source) = Source::patch(bytes, root.path()) else { return false };
        for file in source.read(&source.manifest().files).unwrap().files {
            let mut parts = file.old_path.iter().chain([&file.path]).flat_map(|path| path.split('/'));
            assert!(parts.all(|part| !matches!(part, "" | "." | "..")), "{file:?}");
            let Content::Text(text) = &file.content else { continue };
            let lines = text.text.lines().count() as u32;
            assert!(text.added.iter().all(|&(first, last)| 0 < first && first <= last && last <= lines), "{file:?}");
            assert!(text.added.is_sorted_by(|one, next| one.1 < next.0), "{file:?}");
            let known = format!("{}{ON_DISK}", decode(bytes));
            assert!(text.added_lines().all(|(_, line)| known.contains(line)), "{file:?}");
        }
        true
    });
}

#[test]
fn a_report_gives_whole_findings_and_the_same_after_a_banner() {
    let diagnostic = r#"{"message": "m", "severity": "ERROR", "code": {"value": "E1"}, "suggestions": [{"text": "b"}],
        "location": {"path": "a.js", "range": {"start": {"line": 2}, "end": {"line": 3, "column": 1}}}}"#;
    let rdjson = format!(r#"{{"source": {{"name": "lint"}}, "diagnostics": [{diagnostic}]}}"#);
    let formats = [
        (
            ReportFormat::Findings,
            r#"{"findings": [{"severity": "critical", "file": "a%20b.js", "line": 2, "endLine": "3", "message": "m"}]}"#,
        ),
        (
            ReportFormat::Sarif,
            r#"{"runs": [{"tool": {"driver": {"rules": [{"id": "E1", "messageStrings": {"a": {"text": "{0} m"}}}]}},
            "originalUriBaseIds": {"R": {"uri": "web/", "uriBaseId": "R"}},
            "results": [{"ruleIndex": 0, "message": {"id": "a", "arguments": ["x"]}, "locations": [{"physicalLocation":
            {"artifactLocation": {"uri": "a.js", "uriBaseId": "R"}, "region": {"startLine": 2, "endLine": 3}}}]}]}]}"#,
        ),
        (ReportFormat::Rdjson, rdjson.as_str()),
        (ReportFormat::Rdjsonl, diagnostic),
        (
            ReportFormat::Checkstyle,
            r#"<?xml version="1.0"?><checkstyle><file name="a.js">
            <error line="2" severity="error" message="a &lt; b" source="E1"/></file></checkstyle>"#,
        ),
        (
            ReportFormat::Junit,
            r#"<testsuites><testsuite name="s"><testcase name="t" file="a.js" line="2"><failure message="m">
            <![CDATA[a < b]]>&#10;</failure></testcase><testcase name="u"><skipped/></testcase></testsuite></testsuites>"#,
        ),
    ];
    let tokens = "{¦}¦[¦]¦,¦null¦1e99¦{9}¦%ff¦file:¦\\ud800¦<¦>¦<!--¦]]>¦&amp;¦&#0;¦<error/>¦<!DOCTYPE a>";
    for (format, sample) in formats {
        Fuzzer { cases: 1000, samples: &[sample], tokens }.on_text(|text| {
            let text = text.trim_start_matches('\u{feff}');
            let read = report::read(format, text.as_bytes()).ok();
            assert_eq!(report::read(format, format!("> lint\n{text}").as_bytes()).ok(), read);
            let Some(read) = read else { return false };
            for entry in &read.entries {
                assert!(!entry.finding.rule.is_empty() && !entry.finding.message.is_empty(), "{entry:?}");
                let lines = entry.place.as_ref().and_then(|place| place.lines);
                assert!(lines.is_none_or(|(first, last)| 0 < first && first <= last), "{entry:?}");
            }
            !read.entries.is_empty()
        });
    }
}

#[test]
fn a_policy_that_passes_its_check_can_run_and_be_stored() {
    let samples = &[
        "reviewers:\n  - name: rules\n    rules:\n      severities: {prefer-let: off}\n      custom:\n        \
         - {id: no-eval, message: m, pattern: eval($A), languages: [js]}\ngate: {blockOn: [warning]}\n",
        "kind: ReviewPolicy\nspec:\n  reviewers:\n  - name: a\n    paths: ['src/**']\n    timeout: 5m\n    \
         command: {run: x, report: {format: junit, path: r.xml}}\n    \
         workspace: {image: i, dir: web, env: {A: 1}, setup: y, setupHosts: ['*.a.example:81']}\n",
        r#"{"reviewers": [{"name": "a", "behavior": {"test": "x", "budget": "3s"}},
            {"name": "b", "after": ["a"], "agent": {"model": {"api": "openai", "name": "m"}}}]}"#,
    ];
    let tokens = "&a ¦*a¦<<: ¦!¦---\n¦~¦null¦[]¦{}¦|\n¦- ¦: ¦#¦.inf¦99999999999y¦**¦$$$";
    Fuzzer { cases: 500, samples, tokens }.on_bytes(|bytes| {
        let Ok(policy) = Policy::parse(bytes, "p.yaml") else { return false };
        if reviewers::policy::check(&policy).is_err() {
            return false;
        }
        assert!(!policy.reviewers.is_empty());
        assert!(policy.reviewers.iter().all(|reviewer| reviewer.kind().is_some() && !reviewer.time_limit().is_zero()));
        assert_eq!(serde_json::from_value::<Policy>(json!(policy)).unwrap(), policy);
        true
    });
}

#[test]
fn the_mask_moves_no_line_and_no_text_keeps_it_from_a_token() {
    let value = "q7Zr2mXv9LpT4wKe";
    let (token, key) = (format!("ghp_{}", value.repeat(2)), format!("-----BEGIN {} KEY-----", "PRIVATE"));
    let samples = [
        format!("const apiKey =\n  \"{value}\";\ntoken = '''\n{value}\n'''\n"),
        format!("-DB_PASSWORD={value}\n+ - name: TOKEN\n+   value: {value}\n <password>{value}</password>"),
        format!("curl -H 'Authorization: Bearer {value}' https://app:{value}@db.acme.internal"),
        format!("{key}\n{}\nZw9=\n{}\n", value.repeat(4), key.replace("BEGIN", "END")),
    ];
    let samples = &samples.each_ref().map(String::as_str);
    let tokens = "password¦_key¦=¦: ¦\"\"\"¦\\\"¦${¦://¦@¦\n+¦\n-¦********";
    let signs = |text: &str| text.split('\n').map(|line| line.starts_with('+')).collect::<Vec<_>>();
    Fuzzer { cases: 500, samples, tokens }.on_text(|text| {
        let (masked, as_diff) = (mask::mask(text), mask::Masker::default().mask_diff(text));
        assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
        assert!(!mask::mask(&format!("{text} {token} {text}")).contains(&token));
        assert_eq!(signs(&as_diff), signs(text));
        !masked.contains(value) || !as_diff.contains(value)
    });
}

#[test]
fn owners_come_from_the_file_and_its_last_match_wins() {
    let samples = &["* @all\n# Ours.\n*.js @js @acme/web\n/docs/* a@b.example\nmy\\ dir/ @spaced\n"];
    let paths = ["a.js", "docs/a.md", "my dir/é"].map(String::from);
    Fuzzer { cases: 60, samples, tokens: "*¦**¦?¦!¦[¦{¦}¦#¦@" }.on_text(|text| {
        let owners = codeowners::owners(ForgeKind::GitHub, text, &paths);
        assert_eq!(owners.len(), paths.len());
        let at_gitea = codeowners::owners(ForgeKind::Gitea, &format!("{text}\n.* @last\n"), &paths);
        let at_gitlab = codeowners::owners(ForgeKind::GitLab, &format!("{text}\n[Last] @last\n*\n"), &paths);
        assert!(at_gitea.iter().chain(&at_gitlab).all(|owners| owners.iter().any(|owner| owner == "@last")));
        assert!(owners.iter().flatten().all(|owner| owner.contains('@') && text.contains(owner.as_str())));
        assert_eq!(codeowners::owners(ForgeKind::GitHub, &format!("{text}\n* @last\n"), &paths).concat(), ["@last"; 3]);
        owners.iter().all(|owners| !owners.is_empty())
    });
}

#[test]
fn only_the_start_of_a_comment_gives_a_command() {
    let samples = &[
        "/reviewrun waive `0a1b` a test key\nMore.",
        "/reviewrun dispute 0a1b No.\r\nSee a.js.",
        "/reviewrun approve",
    ];
    Fuzzer { cases: 3000, samples, tokens: "/reviewrun ¦waive ¦defer ¦approve¦> ¦:" }.on_text(|text| {
        assert_eq!(Command::parse(&format!("They wrote:\n{text}")), None);
        let Some(command) = Command::parse(text) else { return false };
        let first_line = text.trim_start().lines().next().unwrap();
        assert!(first_line.to_ascii_lowercase().starts_with("/reviewrun"));
        if command.decides() {
            assert_eq!(Command::parse(first_line).as_ref(), Some(&command));
        }
        if let Command::Waive { reason, .. } = &command {
            assert!((1..=1000).contains(&reason.len()));
        }
        command != Command::Unknown
    });
}

#[test]
fn a_trace_leads_only_to_the_repository_s_own_files() {
    let samples = &[
        "TypeError: x is not a function\n    at f (/app/node_modules/a/a.js:9:1)\n    at g (file:///app/a.js:3:12)\n",
        "Traceback (most recent call last):\n  File \"/srv/a.py\", line 2, in total\n    raise Empty()\nEmpty: cart\n",
        "2031-03-01T12:00:00.1Z stderr F thread 'main' panicked at a.rs:2:5:\nattempt to divide by zero\n",
        "panic: runtime error\n\ngoroutine 1 [running]:\nmain.pick(...)\n\t/build/a.go:8 +0x1d\n",
        r#"{"msg": "failed", "err": {"stack": "java.lang.Error: no item\n\tat A.total(A.java:1)\n"}}"#,
    ];
    let names = ["a.js", "a.py", "a.rs", "a.go", "A.java"];
    let root = folder_with(&names, "one\ntwo\nthree\n");
    Fuzzer { cases: 500, samples, tokens: "../¦ at ¦Error: ¦panicked at ¦:¦(¦)¦{¦\\n¦web | " }.on_text(|log| {
        let Some(failure) = LoggedError::in_log(log, root.path(), &mask::Masker::default()) else { return false };
        assert!(failure.frame.as_ref().is_none_or(|frame| names.contains(&frame.file.as_str())), "{failure:?}");
        assert!(failure.context.lines().all(|line| ["1 one", "2 two", "3 three"].contains(&line)), "{failure:?}");
        failure.frame.is_some()
    });
}

#[test]
fn a_model_s_answer_is_never_one_of_two() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Answer {
        findings: Vec<String>,
    }
    let samples = &[r#"{"findings": ["a"]}"#, "It gives {a}.\n```json\n{\"findings\": [\"``` {\", \"b\"]}\n```\n"];
    Fuzzer { cases: 3000, samples, tokens: "{¦}¦[¦]¦,¦:¦{\"findings\": []}¦\\u" }.on_text(|text| {
        let Ok(answer) = read_answer::<Answer>(text) else { return false };
        let other = json!({"findings": [answer.findings.concat() + "other"]});
        assert!(read_answer::<Answer>(&format!("{text}\n{other}")).is_err());
        true
    });
}

const PYTHON: &str = "import os\nclass Cart:\n    @property\n    def total(self, *rest, n: int = 1):\n        'Sums.'\n        \
                      try:\n            db.execute('SELECT a FROM t WHERE b = %s' % n, verify=False)\n        \
                      except:\n            pass\n        os.system(f'ls {n}')\n";
const JAVASCRIPT: &str = "/** @param {string} id */\nexports.find = (id) => {\n  var sql = `SELECT a FROM t WHERE b = ${id}`;\n  \
                          console.log(id == 1); // reviewrun: ignore debug-output meant\n  \
                          try { exec('ls ' + id); } catch {}\n};\nclass A extends B { constructor() { super(); } }\n";
const CODE_TOKENS: &str = "(¦)¦{¦}¦${¦/*¦//¦#¦%s¦{0}¦ + ¦\"\"\"¦;¦<<<<<<< a\n¦password = ¦reviewrun: ignore own why";

#[test]
fn a_rule_s_finding_lies_on_an_added_line_and_quotes_only_that() {
    let files = [
        ("a.py", PYTHON),
        ("a.js", JAVASCRIPT),
        ("a.vue", "<p>é</p>\n<script lang=\"ts\">\nit.only('a', () => { debugger; });\n</script>\n"),
        (
            "a.go",
            "package a\nfunc f() {\n\tq(fmt.Sprintf(\"DELETE FROM t WHERE a = '%s'\", b))\n\tif err != nil {}\n}\n",
        ),
        ("a.rs", "fn f() {\n    q(&format!(\"DELETE FROM t WHERE a = '{}'\", b));\n    dbg!(b);\n}\n"),
        (
            "A.java",
            "class A {\n  void f() { try { q(\"DELETE FROM t WHERE a = \" + b); } catch (Exception e) {} }\n}\n",
        ),
    ];
    // With a rule that fires on each line, every line is quoted.
    let config: RulesConfig =
        serde_json::from_value(json!({"custom": [{"id": "own", "message": "m", "regex": "$"}]})).unwrap();
    for (path, sample) in files {
        Fuzzer { cases: 60, samples: &[sample], tokens: CODE_TOKENS }.on_text(|text| {
            let last = text.lines().count() as u32;
            let added = if last < 2 { vec![] } else { vec![(2, last)] };
            let content = Content::Text(Text { text: text.to_owned(), added, removed: vec![] });
            let change = Change { files: vec![ChangedFile { path: path.to_owned(), old_path: None, content }] };
            let outcome = rules::review(&Reviewer::default(), &config, &change);
            assert_ne!(outcome.completion, Completion::Failed);
            for finding in &outcome.findings {
                assert!(finding.line.is_some_and(|line| (2..=last).contains(&line)), "{finding:?}");
                assert!(finding.quote.as_ref().is_some_and(|quote| !quote.contains('\n')), "{finding:?}");
            }
            let own = outcome.findings.iter().filter(|finding| finding.rule == "own").count();
            assert_eq!(own as u32, last.saturating_sub(1));
            own < outcome.findings.len()
        });
    }
}

#[test]
fn the_hunks_of_an_edit_lie_in_the_text() {
    for (path, sample) in [("a.py", PYTHON), ("a.js", JAVASCRIPT)] {
        Fuzzer { cases: 200, samples: &[sample], tokens: CODE_TOKENS }.on_text(|text| {
            let texts = BySide { base: sample.to_owned(), head: text.to_owned() };
            let hunks = hunks::find(&[SourceFile { paths: BySide::of(|_| Some(path.to_owned())), texts }]);
            let lines = text.split('\n').count() as u32;
            assert!(hunks.iter().flat_map(|hunk| &hunk.edited.head).all(|line| (1..=lines).contains(line)));
            text == sample || !hunks.is_empty()
        });
    }
}

#[test]
fn nothing_in_a_text_comes_alive_in_markdown() {
    let samples =
        &["Ask @ann (see #12, www.a.example) about `a b`.\n<b>It's</b> GH-4", "![a](b)\n```\n# c\n```\n| d |"];
    Fuzzer { cases: 500, samples, tokens: "``¦```¦~~¦*¦_¦[¦]¦(¦)¦!¦<!--¦&lt;¦://¦$¦\n\n" }.on_text(|text| {
        let line = format!("Ours {} and {}", inert::prose(text), inert::code(text));
        for event in Parser::new_ext(&line, Options::all()) {
            match event {
                Event::Text(text) => assert!(!text.contains(['@', '#', '<', '/', '`']), "{line}"),
                Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                live => panic!("{live:?} in {line}"),
            }
        }
        let block = inert::fenced("", text);
        let around: Vec<_> =
            Parser::new_ext(&block, Options::all()).filter(|event| !matches!(event, Event::Text(_))).collect();
        assert!(matches!(around[..], [Event::Start(Tag::CodeBlock(_)), Event::End(TagEnd::CodeBlock)]), "{block}");
        true
    });
}

#[test]
fn a_host_pattern_covers_nothing_that_it_does_not_name() {
    let samples = &["npm.acme.example", "*.acme.example:8080", "[2001:db8::1]:81"];
    Fuzzer { cases: 3000, samples, tokens: "*¦*.¦.¦:¦:443¦[¦]¦@¦#¦%2e¦.acme.example" }.on_text(|text| {
        if hosts::allows(&["*.acme.example".to_owned()], text, 443) {
            assert!(text.trim_end_matches('.').to_ascii_lowercase().ends_with(".acme.example"));
            assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)));
        }
        let (patterns, is_valid) = ([text.to_owned()], hosts::check(text).is_ok());
        assert!(!hosts::allows(&patterns, "other.invalid", 443));
        assert!(is_valid || !hosts::allows(&patterns, "npm.acme.example", 443));
        is_valid
    });
}

#[test]
fn a_repository_s_names_are_safe_in_a_url() {
    let samples = &["https://git.example:8443/Some_Org/shop.git/"];
    Fuzzer { cases: 2000, samples, tokens: "%2f¦%2e¦?¦#¦@¦:¦.git" }.on_text(|text| {
        let Ok(address) = Address::parse(ForgeKind::Gitea, text) else { return false };
        for name in [&address.owner, &address.name] {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
            assert!(is_plain && !name.is_empty(), "{address:?}");
        }
        true
    });
}

#[test]
fn a_role_always_has_a_perspective_that_looks_at_the_change() {
    let samples = &["A brief.\n\n## Money\nSums.\n```\n## not one\n```\n", "## Conventions\nKeep them.\n"];
    Fuzzer { cases: 2000, samples, tokens: "\n## ¦\n## conventions\n¦```¦#" }.on_text(|text| {
        let config = AgentConfig { role_text: Some(text.to_owned()), ..AgentConfig::default() };
        let Ok(role) = Role::of(&config) else { return false };
        assert!(role.perspectives.len() <= 8 && role.perspectives.iter().any(|one| !one.needs_conventions()));
        true
    });
}
