//! A scripted reviewer for the model server, and a change with a bug for it to find.

use serde_json::{Value, json};

use super::model::{Request, Say};

/// `total.sh` sums its arguments. The bug shows only when there are none.
pub const SOUND: &str = "sum=0\nfor n; do sum=$((sum + n)); done\necho \"$sum\"\n";
pub const BROKEN: &str = "sum=\nfor n; do sum=$((${sum:-0} + n)); done\necho \"$sum\"\n";
pub const REPAIRED: &str = "sum=0\nfor n; do sum=$((${sum:-0} + n)); done\necho \"$sum\"\n";
pub const PROOF: &str = "got=$(sh total.sh)\necho \"got '$got'\"\ntest \"$got\" = 0\n";

/// The stage that a request belongs to: find, score, prove, verify, answer or check.
pub fn stage(request: &Request) -> String {
    let text = request.text();
    text.split_once("# Task: ").map_or("", |(_, task)| task.split_whitespace().next().unwrap()).to_owned()
}

/// The bug in [`BROKEN`], with some fields replaced.
pub fn claim(more: Value) -> Value {
    let mut claim = json!({
        "severity": "critical", "kind": "bug", "file": "total.sh", "line": 1, "quote": "sum=",
        "message": "The total of nothing is empty.", "trigger": "no arguments", "consequence": "it prints no number",
    });
    json_patch::merge(&mut claim, &more);
    claim
}

pub fn proof(content: &str) -> Say {
    Say::json(
        json!({"test": {"path": "tests/total.sh", "content": content, "command": "sh -e tests/total.sh", "subject": "total"}}),
    )
}

pub fn answer(status: &str) -> Say {
    Say::json(json!({"status": status, "evidence": "I read the code again."}))
}

/// Raises those of the claims whose file it is shown, then scores them high, proves, confirms and upholds them.
pub fn reviewer(request: &Request, claims: &[Value]) -> Say {
    match stage(request).as_str() {
        "find" => {
            let is_shown = |claim: &&Value| request.says(&format!("=== {}\n", claim["file"].as_str().unwrap()));
            let is_known = |claim: &&Value| request.says(claim["message"].as_str().unwrap());
            Say::json(
                json!({"findings": claims.iter().filter(|claim| is_shown(claim) && !is_known(claim)).collect::<Vec<_>>()}),
            )
        }
        "score" => Say::json(json!({"scores": (0..20).map(|id| json!({"id": id, "score": 90})).collect::<Vec<_>>()})),
        "prove" => proof(PROOF),
        "verify" => Say::json(json!({"confirmed": true, "reason": "Nothing guards against it."})),
        _ => answer("stands"),
    }
}

/// As [`reviewer`], but for what it says at one stage.
pub fn except(claims: Vec<Value>, at: &'static str, say: Say) -> impl Fn(&Request) -> Say + Send + Sync {
    move |request| if stage(request) == at { say.clone() } else { reviewer(request, &claims) }
}
