//! The page, in Chromium, on ledgers that real reviews wrote.

mod api_server;
mod namespace;

use rustix::process::Signal;
use serde_json::json;

use crate::support::browser::{Browser, PageServer};
use crate::support::model::ModelServer;
use crate::support::program::{ADVICE, BLOCKER, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::reviewer::{BROKEN, SOUND, claim, reviewer};
use crate::support::tools;

const MARKUP: &str = "<img src=x onerror=document.write(1)><script>document.write(2)</script>";
const NEWEST_CHANGE: &str = "#runs tbody tr td:nth-child(3) a";

const CART: &str = "def subtotal(items):\n    return sum(item.price * item.count for item in items)\n";
const CART_WITH_SHIPPING: &str = r#"def subtotal(items):
    return sum(item.price * item.count for item in items)


def shipping(total, express=False):
    if express:
        fee = 12
        return fee + total // 100
    if total >= 100:
        return 0
    return 5


def find_orders(db, customer):
    """The customer's orders, newest first."""
    rows = db.execute("SELECT * FROM orders WHERE customer = '" + customer + "'")
    return sorted(rows, reverse=True)
"#;
const CART_TESTS: &str =
    "import cart\n\n\ndef test_shipping():\n    assert cart.shipping(200) == 0\n    assert cart.shipping(50) == 5\n";

fn page_of(repo: &Repo) -> PageServer {
    PageServer::start(&mut reviewrun(repo.path(), "ui --local"))
}

/// On the page of the change that was reviewed last.
fn browse(server: &PageServer) -> Browser {
    let mut browser = Browser::start();
    browser.open(&server.address);
    browser.follow(NEWEST_CHANGE);
    browser
}

/// The id of the last review's first blocker.
fn first_finding(repo: &Repo) -> String {
    repo.run("status --format json").json()["blockers"][0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_finding_has_its_code_and_the_diff_has_untested_lines_and_survivors_in_place() {
    let repo = Repo::new();
    let reviewers = json!([{"name": "rules", "rules": {}}, {"name": "tests", "tests": {"run": "pytest"}}]);
    repo.write(".reviewrun.yaml", json!({"reviewers": reviewers}).to_string()).write("cart.py", CART);
    repo.write("test_subtotal.py", "import cart\n\n\ndef test_empty():\n    assert cart.subtotal([]) == 0\n");
    repo.branch_off("free-shipping")
        .write("cart.py", CART_WITH_SHIPPING)
        .write("test_shipping.py", CART_TESTS)
        .commit();
    run(reviewrun(repo.path(), "review").envs(tools::variables())).expect(1, &[]);
    repo.config("remote.origin.url", "https://me:hunter2@git.example/acme/shop.git");

    let server = page_of(&repo);
    let mut browser = browse(&server);
    browser.look("diff");
    browser.expect("h1", &["MustFix 1 finding blocks this change"]);
    browser.expect("#about", &["git.example/acme/shop", "free-shipping at ", "main at "]);
    assert!(!browser.text("html").contains("hunter2"));
    browser.expect("#blockers .code", &["def find_orders", "SELECT * FROM orders", "return sorted"]);
    browser.expect("#next", &["reviewrun review", &format!("reviewrun waive {} --reason", first_finding(&repo))]);

    let untested = browser.texts("#diff .untested");
    assert_eq!(untested[..2], ["        fee = 12", "        return fee + total // 100"]);
    assert_eq!(browser.texts("#diff .row:has(+ .survivor)").last().unwrap(), "    if total >= 100:");
    browser.expect("#diff .survivor", &["total > 100"]);
    assert_eq!(browser.evaluate("document.querySelector('#advice').open"), false);
    browser.click("#diff .survivor a");
    browser.wait_until("document.querySelector('#advice').open");

    // The check of the other tests can fail.
    browser.evaluate("Object.assign(document.querySelector('h1').style, {color: '#aaa', width: '2000px'})");
    assert_eq!(browser.flaws(), ["too wide", "faint: h1."]);
}

#[test]
fn a_models_finding_and_a_tools_replacement_are_shown_and_their_text_stays_text() {
    let model = ModelServer::start(|request| {
        reviewer(request, &[claim(json!({"consequence": format!("it prints {MARKUP}\u{202e}")}))])
    });
    let linted = json!({
        "severity": "critical", "rule": "quote", "message": "Use `printf`.", "file": "total.sh", "line": 3,
        "replacement": "printf '%s\\n' \"$sum\"",
    });
    let reviewers = json!([
        {"name": "bugs", "agent": {"model": "MODEL"}, "workspace": {}},
        {"name": "lint", "command": {"run": "cat lint.json", "report": {"format": "findings"}}},
        {"name": "tests", "command": {"run": "seq 30; cat page.html; exit 1"}},
    ]);
    let policy = json!({"reviewers": reviewers, "gate": {"requireHuman": ["db"]}}).to_string();
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", policy.replace("\"MODEL\"", &model.model("openai"))).write("total.sh", SOUND);
    repo.write("lint.json", json!({"findings": [linted]}).to_string()).branch_off("<b>work</b>");
    repo.write("total.sh", BROKEN.replace("\"$sum\"", "$sum")).write("page.html", MARKUP).write("db/<i>.sql", "");
    repo.write(".env", "API_KEY=k9Qw3Zr7Tx2Lm5Vb8Nc4Hd6J\n").git(&["add", "--force", ".env"]);
    run(reviewrun(repo.path(), "review").envs(tools::variables())).expect(1, &[]);

    let server = page_of(&repo);
    let mut browser = browse(&server);
    browser.look("model");
    let evidence = ["The total of nothing is empty.", "no arguments", "Confirmed", "got ''", "sum=0", MARKUP];
    browser.expect("#blockers", &evidence);
    browser.expect("#blockers", &["\\u{202e}", "Its test, in tests/total.sh", " | git apply"]);
    assert_eq!(browser.texts(".replacement .row"), ["echo $sum", "printf '%s\\n' \"$sum\""]);
    browser.expect("#reasons", &["gate.requireHuman", "db/<i>.sql"]);
    browser.expect("#next", &["reviewrun approve"]);
    browser.expect("#diff", &[MARKUP, "API_KEY=********"]);
    browser.expect("#about", &["<b>work</b>", "with uncommitted edits"]);
    assert_eq!(browser.texts("main img, main script, main dd b, main li i"), [""; 0]);
    browser.click("#blockers a.log");
    browser.wait_for(":target", "29\n30");

    // Started afresh, the page cannot know the edits that were reviewed.
    repo.write("total.sh", SOUND);
    let server = page_of(&repo);
    browser.open(&server.address);
    browser.expect("#tokens", &["Model tokens"]);
    browser.follow(NEWEST_CHANGE);
    browser.expect("main", &["this verdict is stale", "the work tree has changed since", "sum="]);
}

#[test]
fn an_update_keeps_what_is_open_and_selected_and_a_lost_connection_recovers() {
    let repo = Repo::with_policy("");
    repo.write("app.js", format!("{ADVICE}{BLOCKER}")).commit();
    repo.review("", 1);
    let server = page_of(&repo);
    let mut browser = browse(&server);
    browser.click("#advice > summary");
    browser.evaluate("getSelection().selectAllChildren(document.querySelector('#advice .row.found'))");

    repo.write("app.js", format!("{ADVICE}start();\n")).commit();
    repo.review("", 0);
    browser.wait_for("h1", "nothing blocks this change");
    assert_eq!(browser.evaluate("document.querySelector('#advice').open"), true);
    assert_eq!(browser.evaluate("getSelection().toString().trim()"), ADVICE.trim());
    browser.expect("#closed", &["sql-concatenation", "fixed in round 2 (rules)"]);
    browser.look("passed");

    browser.follow("#round-1 a");
    browser.expect("main", &["this verdict has been replaced", "is now Pass", "Since then: fixed in round 2"]);
    assert_eq!(browser.texts("#next, .blocking"), [""; 0]);
    browser.look("replaced");

    server.signal(Signal::STOP);
    browser.wait_for("#connection", "slow to come");
    server.signal(Signal::CONT);
    browser.wait_until("document.querySelector('#connection').hidden");
    let port = url::Url::parse(&server.address).unwrap().port().unwrap();
    drop(server);
    browser.wait_for("#connection", "does not answer");
    let _again = PageServer::start(&mut reviewrun(repo.path(), &format!("ui --local --port {port}")));
    browser.wait_for("#connection", "a new address");
    browser.expect("main", &["Since then"]);
}

#[test]
fn the_overview_is_filtered_and_its_plots_count_what_it_lists() {
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {}}]\ngate: {requireHuman: [db]}");
    // With no kubeconfig, it needs no --local.
    let server = PageServer::start(reviewrun(repo.path(), "ui").env("KUBECONFIG", repo.path().join("none")));
    let mut browser = Browser::start();
    browser.open(&server.at("/"));
    browser.expect("main", &["There is no run yet. Start one with reviewrun review."]);

    repo.write("app.js", BLOCKER).commit();
    repo.review("", 1);
    repo.run(&format!("waive {} --as false-positive --reason constant", first_finding(&repo))).expect(0, &[]);
    repo.review("", 0);
    let long_name = "migration".repeat(20);
    repo.switch("main").git(&["switch", "--quiet", "--create", &long_name]);
    repo.write("db/a.js", BLOCKER).commit();
    repo.review("", 1);
    repo.write(".git/reviewrun/damaged.json", "{");

    browser.wait_for("#notices", "damaged.json is damaged");
    assert_eq!(browser.texts("th"), ["Verdict", "Run", "Change", "When", "Work", "Why"]);
    assert_eq!(browser.texts("#runs .badge"), ["MustFix", "Pass", "MustFix"]);
    assert_eq!(browser.texts("#verdicts .legend span"), ["1 Pass", "2 MustFix"]);
    assert_eq!(browser.texts("#runs time").len(), 3);
    browser.expect("#runs tbody tr:first-child", &["1 finding blocks this change.", "gate.requireHuman"]);
    browser.expect("#runs tbody tr:nth-child(2)", &["reused"]);
    browser.expect("#runs tbody tr:last-child", &["replaced"]);
    browser.expect("#work", &["It leaves out 1 reused run."]);
    browser.expect("#noise", &["sql-concatenation", "1 of 2 findings"]);
    browser.look("overview");

    browser.type_into("#filter input", "WORK pass");
    browser.wait_for("h1", "1 of 3 runs");
    assert_eq!(browser.texts("#verdicts .legend span"), ["1 Pass"]);
    assert_eq!(browser.evaluate("document.activeElement.value"), "WORK pass");

    browser.open(&server.at("/?verdict=MustFix&words=work"));
    assert_eq!(browser.texts("#runs .badge"), ["MustFix"]);
    browser.follow(NEWEST_CHANGE);
    let change = browser.evaluate("location.href");
    browser.open(&format!("{}/", change.as_str().unwrap()));
    browser.expect("#closed", &["dismissed as false by Test"]);

    browser.open(&server.at("/changes/none"));
    browser.expect("main", &["Not found", "no such round"]);
    browser.open(server.address.rsplit_once('/').unwrap().0);
    assert_eq!(browser.text("body"), "Open the whole address that `reviewrun ui` printed.");
}

#[test]
fn all_of_1001_findings_are_listed_and_another_branch_is_switched_to_first() {
    let repo = Repo::with_policy("");
    let query = |number| format!("db.query('SELECT * FROM table{number} WHERE name = ' + name);\n");
    repo.write("app.js", (0..1001).map(query).collect::<String>()).commit();
    repo.review("", 1);
    repo.switch("main");

    let server = page_of(&repo);
    let mut browser = browse(&server);
    browser.expect("h1", &["1001 findings block this change"]);
    assert_eq!(browser.texts("#blockers .finding .place").len(), 1001);
    assert_eq!(browser.texts("#diff .note").len(), 1001);
    assert_eq!(browser.texts("#next pre")[..2], ["git switch work", "reviewrun review"]);
}
