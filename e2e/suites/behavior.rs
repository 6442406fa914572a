//! The `behavior` reviewer in pods.

use reviewrun::review::verdict::Verdict::MustFix;
use serde_json::json;

use crate::harness::*;
use crate::support::repo::Repo;

#[test]
fn base_and_head_are_compared_in_a_pod_for_each_language() {
    let (team, repo) = (Team::new(), Repo::new());
    repo.write("cart.py", "def dearest(prices):\n    return max(prices, default=0)\n");
    repo.write("cart.js", "exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);\n");
    repo.write("test.js", "const cart = require('./cart.js');\ncart.total([1, 2]);\n");
    repo.write("test.py", "import cart\ncart.dearest([1, 2])\n");
    repo.branch_off("topic").write("cart.py", "def dearest(prices):\n    return max(prices)\n");
    repo.write("cart.js", "exports.total = (prices) => prices.reduce((sum, price) => sum + price);\n").commit();
    let reviewer = |name: &str, paths: &str, test: &str| {
        let behavior = json!({"test": test});
        json!({"name": name, "paths": [paths], "behavior": behavior, "workspace": {"image": image(name)}})
    };
    let reviewers = [reviewer("node", "*.js", "node test.js"), reviewer("python", "*.py", "python3 test.py")];
    let run =
        team.start("run", json!({"source": topic_of(&team.publish("app", &repo)), "policy": {"reviewers": reviewers}}));
    run.ends(MustFix);
    for (name, trigger) in [("node", "cart.total([])"), ("python", "cart.dearest([])")] {
        let outcome = run.report(name).outcome;
        assert!(outcome.is_complete(), "{outcome:#?}");
        assert_eq!(
            (outcome.findings[0].rule.as_str(), outcome.findings[0].trigger.as_deref()),
            ("new-crash", Some(trigger))
        );
    }
}
