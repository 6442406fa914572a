//! A secret that the rule reports is in no field of the outcome.

use proptest::prelude::*;

use super::*;
use crate::review::mask::tests::private_key;

const PLACES: [&str; 7] = [
    "var password = '@'; console.log(1);",
    "var apiKey =\n  '@'; console.log(1);",
    "var token = `\n@`; console.log(1);",
    "var secret = '@';\nconsole.log('@'); // reviewrun: ignore debug-output @ is old",
    "console.log('ghp_@');",
    "console.log('https://app:@@db.acme.internal');",
    "var a = { Authorization: 'Bearer @' };",
];

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_piece_of_a_reported_secret_is_in_the_outcome(
        secret in "(q[A-Z][1-9]){8,120}",
        place in proptest::sample::select(&PLACES[..]),
        before in 0..150_usize,
        after in 0..150_usize,
    ) {
        let repeated = if place.contains("ghp_") { format!("ghp_{secret}") } else { secret.clone() };
        let place = place.replacen('@', &secret, if place.contains("https") { 1 } else { 3 });
        let files = vec![
            changed("a.js", Text::all_added(format!("{}{place} {}", "é==1;".repeat(before), "b();".repeat(after)))),
            changed("b.js", Text::all_added(format!("console.log({}'{repeated}');", "1,".repeat(after)))),
        ];
        let outcome = reviewed(&custom::config("custom: [{id: own, message: m, regex: '.$'}]"), files).sealed("rules");
        prop_assert!(outcome.findings.iter().any(|finding| finding.rule == "hardcoded-secret"));
        let printed = serde_json::to_string(&outcome).unwrap();
        for start in 0..=secret.len() - 4 {
            prop_assert!(!printed.contains(&secret[start..start + 4]), "{printed}");
        }
    }
}

#[test]
fn a_line_from_inside_a_private_key_is_hidden() {
    let config = custom::config("custom: [{id: own, message: m, regex: '.'}]");
    let outcome = reviewed(&config, vec![changed("id.pem", only_added(&private_key("\n"), 4))]);
    let quotes: Vec<_> = outcome.findings.iter().filter_map(|finding| finding.quote.as_deref()).collect();
    assert_eq!(quotes, ["********"; 2]);
}

#[test]
fn a_long_line_is_quoted_around_its_match() {
    let line = format!("{0}console.log(1);{0}", "größe();".repeat(500));
    let outcome = reviewed(&RulesConfig::default(), vec![changed("a.js", Text::all_added(line))]).sealed("rules");
    let quote = outcome.findings[0].quote.as_deref().unwrap();
    assert!(quote.starts_with('…') && quote.contains("console.log(1);") && quote.ends_with('…'), "{quote}");
}
