//! Input that could overflow a stack, or make a rule crash.

use proptest::prelude::*;

use super::*;

const DEPTH: usize = 20_000;

#[test]
fn deep_nesting_and_long_chains_are_reviewed() {
    let nested = format!("{}console.log(1){}", "[(".repeat(DEPTH), ")]".repeat(DEPTH));
    assert_eq!(lines_in("debug-output", "a.js", Text::all_added(nested)), [1]);
    let chain = "'SELECT a FROM t WHERE a = ' + a + ".repeat(DEPTH / 4) + "b";
    assert_eq!(lines_in("sql-concatenation", "a.js", Text::all_added(chain)), [1]);
}

#[test]
fn a_pattern_that_would_recurse_too_deep_leaves_the_outcome_partial() {
    let config = custom::config("custom: [{id: own, message: m, languages: [js], pattern: '$A === $A'}]");
    let compared = |depth| {
        let side = format!("{}a{}", "[".repeat(depth), "]".repeat(depth));
        reviewed(&config, vec![changed("a.js", Text::all_added(format!("{side} === {side}")))])
    };
    assert_eq!(compared(490).findings.len(), 1);
    assert!(compared(DEPTH).cause.unwrap().message.contains("a.js (nested deeper than 500 levels"));
}

#[test]
fn text_that_the_parser_would_reread_without_end_leaves_the_outcome_partial() {
    let text = format!("fn f() {{ dbg!(1); }}\n{}", "r#\" ".repeat(DEPTH));
    let outcome = reviewed(&RulesConfig::default(), vec![changed("a.rs", Text::all_added(text))]);
    assert!(outcome.cause.unwrap().message.contains("too broken to parse"));
}

const PIECES: &str = "password|token|API_KEY|=|: |\"|'|`|\"\"\"|\\|\n|\r| |é|画|\u{202e}|(|)|{|}|${|%s|%| + |,|f|\
    .format(|format!(|SELECT * FROM t WHERE a = |exec(|os.system(|shell=True|var |==|//|#|/*|q7Zr2mXv9LpT|https://a:|\
    @|<script>|</script>|reviewrun: ignore prefer-let |console.log(|catch|-----BEGIN PRIVATE KEY-----|\
    -----END PRIVATE KEY-----";

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_jumble_is_reviewed_with_findings_on_real_lines(
        pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 1..40),
    ) {
        let paths = ["a.go", "a.html", "a.java", "a.js", "a.py", "a.rs", "a.tsx", "a.yaml"];
        let files = paths.map(|path| changed(path, Text::all_added(pieces.concat())));
        let outcome = reviewed(&RulesConfig::default(), files.into()).sealed("rules");
        prop_assert!(outcome.is_complete() && outcome.findings.iter().all(|finding| finding.line.is_some()));
    }
}
