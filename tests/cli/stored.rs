//! What an earlier version stored opens whole in this one. The files in `tests/stored` are never made again.

use reviewrun::api;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::program::fields;
use crate::support::repo::Repo;

const LEDGER_1: &str = include_str!("../stored/ledger-1.json");
const LEDGER_FILE: &str = ".git/reviewrun/work-dd3e8955d3a5ffeb.json";

/// The places in `old` whose value `new` lacks. `new` may have more keys, and more items at the end of a list.
fn lost(old: &Value, new: &Value, place: &str) -> Vec<String> {
    match old {
        Value::Object(keys) if new.is_object() || new.is_null() => {
            keys.iter().flat_map(|(key, old)| lost(old, &new[key], &format!("{place}.{key}"))).collect()
        }
        Value::Array(items) if new.is_array() || new.is_null() => {
            items.iter().enumerate().flat_map(|(at, old)| lost(old, &new[at], &format!("{place}[{at}]"))).collect()
        }
        _ if old == new => vec![],
        _ => vec![format!("{place}: {old} became {new}")],
    }
}

#[track_caller]
fn assert_nothing_lost(stored: &str, written_again: &str) {
    let [old, new] = [stored, written_again].map(|text| serde_json::from_str::<Value>(text).unwrap());
    let lost = lost(&old, &new, "");
    assert!(lost.is_empty(), "{}", lost.join("\n"));
}

/// The very commits that the ledger was kept for, with the ledger in its place.
fn repo_of_ledger_1() -> Repo {
    let repo = Repo::made_by(&["init", "--quiet", "--initial-branch=main", "--object-format=sha1"]);
    let policy = [
        "reviewers:\n",
        "  - {name: rules, rules: {}}\n",
        "  - {name: tests, paths: ['*.js'], timeout: 5m, command: {run: '! grep TODO *.js'}}\n",
        "gate: {requireHuman: [db], ignorePaths: [dist]}\n",
    ];
    repo.write(".reviewrun.yaml", policy.concat()).branch_off("work");
    for table in ["users", "orders", "items"] {
        repo.write(format!("{table}.js"), format!("db.query('SELECT * FROM {table} WHERE name = ' + name);\n"));
    }
    repo.write("log.js", "// TODO\nconsole.log('here');\n").write("db/a.sql", "SELECT 1;\n").commit();
    repo.write("orders.js", "db.query('SELECT 1');\n");
    repo.write("log.js", "console.log('here'); // reviewrun: ignore debug-output it is the output\n").commit();
    repo.write(LEDGER_FILE, LEDGER_1);
    repo
}

#[test]
fn a_dropped_or_changed_value_counts_as_lost_and_an_added_one_does_not() {
    let old = serde_json::json!({"a": [{"b": 1}, 2], "c": "x"});
    let new = serde_json::json!({"a": [{"d": 1}, 2, 3], "c": "y", "e": 4});
    assert_eq!(lost(&old, &new, ""), [".a[0].b: 1 became null", r#".c: "x" became "y""#]);
}

#[test]
fn a_ledger_of_format_1_is_read_and_written_again_with_nothing_lost() {
    let repo = repo_of_ledger_1();
    let story = ["2 rounds", "open, must be fixed", "fixed in round 2", "the name is a constant", "read the migration"];
    repo.run("explain").expect(0, &story);
    let stats = repo.run("stats --format json").json();
    assert_eq!(fields(&stats["reviewers"], &["reviewer", "findings", "fixed"]), ["rules 5 2", "tests 1 1"]);

    repo.run("waive a53d0e --reason 'a later decision'").expect(0, &[]);
    let written_again = repo.read(LEDGER_FILE);
    assert!(written_again.contains("a later decision"));
    assert_nothing_lost(LEDGER_1, &written_again);
}

#[test]
fn the_ids_waivers_and_approval_in_a_ledger_of_format_1_still_hold() {
    let repo = repo_of_ledger_1();
    repo.run("waive a53d0e --reason 'a later decision'").expect(0, &[]);
    let review = repo.review("--no-sandbox", 0);
    assert_eq!(review["round"], 3);
    let findings = fields(&review["findings"], &["id", "state"]);
    assert_eq!(findings, ["de09f4632b0e Refuted", "a53d0ebf94fd Waived", "48d462697799 Waived"]);
}

fn written_again<T: DeserializeOwned + Serialize>(stored: &str) -> String {
    serde_json::to_string(&serde_json::from_str::<T>(stored).unwrap()).unwrap()
}

#[test]
fn each_kind_that_a_cluster_stored_at_v1alpha1_opens_whole() {
    for object in serde_json::from_str::<Vec<Value>>(include_str!("../stored/v1alpha1.json")).unwrap() {
        let rewrite = match object["kind"].as_str().unwrap() {
            "ReviewRun" => written_again::<api::ReviewRun>,
            "ReviewPolicy" => written_again::<api::ReviewPolicy>,
            "ReviewReport" => written_again::<api::ReviewReport>,
            "ReviewRecord" => written_again::<api::ReviewRecord>,
            "ReviewWaiver" => written_again::<api::ReviewWaiver>,
            "ReviewDispute" => written_again::<api::ReviewDispute>,
            _ => written_again::<api::ReviewRepository>,
        };
        assert_nothing_lost(&object.to_string(), &rewrite(&object.to_string()));
    }
}

#[test]
fn an_archive_of_format_1_opens_whole_and_a_later_format_is_refused() {
    let stored = include_str!("../stored/archive-1.json");
    assert_nothing_lost(stored, &serde_json::to_string(&api::Archived::parse(stored.as_bytes()).unwrap()).unwrap());
    let later = stored.replace("\"format\": 1", "\"format\": 2");
    assert!(api::Archived::parse(later.as_bytes()).unwrap_err().contains("upgrade"));
}
