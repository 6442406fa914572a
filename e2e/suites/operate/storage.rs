//! Evidence that lasts: logs, artifacts, archived records and the count of tokens, on a volume and in S3.

use std::process::{Command, Stdio};

use reviewrun::review::finding::State;
use reviewrun::review::verdict::Verdict::{Inconclusive, MustFix, Pass};
use serde_json::{Value, json};

use crate::agent::server;
use crate::github::forge::*;
use crate::harness::*;
use crate::support::reviewer::reviewer;

fn leaves_files() -> Value {
    let script = "mkdir shots; printf '\\211PNG' >'shots/größe #1.png'; seq 20000; exit 1";
    with(command("tests", script), json!({"artifacts": ["shots"]}))
}

fn assert_fetched(fetch: impl Fn(&[&str]) -> Said, run: &str) {
    let folder = tempfile::tempdir().unwrap();
    let said = fetch(&["artifacts", run, "-o", folder.path().to_str().unwrap()]);
    assert_eq!(said.code, 0, "{said:?}");
    let [log, shot] = said.stdout.lines().collect::<Vec<_>>()[..] else { panic!("{said:?}") };
    assert!(shot.ends_with("tests/shots/größe #1.png") && std::fs::read(shot).unwrap() == b"\x89PNG");
    assert!(log.ends_with("tests.log") && std::fs::read_to_string(log).unwrap().contains("\n1\n2\n3\n"));
}

fn until_gone(team: &Team, kinds: &str) {
    eventually("expiry", || team.kubectl(&["get", kinds, "-o", "name"]).is_empty().then_some(()));
}

#[test]
fn a_viewer_fetches_the_namespaces_logs_and_artifacts_and_no_other_namespaces() {
    let team = Team::new();
    let spec = json!({"source": team.source(GOOD_LINE), "policy": {"reviewers": [leaves_files()]}});
    team.start("first", spec.clone()).ends(MustFix);
    assert!(team.start("again", spec).ends(MustFix).reviewers[0].row.reused);

    team.kubectl(&["create", "rolebinding", "viewer", "--clusterrole=reviewrun-view", "--user=viewer"]);
    let as_viewer = |arguments: &[&str]| team.cli_as("viewer", arguments);
    assert_fetched(as_viewer, "again");
    assert!(!as_viewer(&["logs", "first"]).stdout.contains("\n1\n2\n"));
    assert_says(&as_viewer(&["logs", "first", "--full"]).stdout, "\n1\n2\n");
    team.kubectl(&["delete", "reviewruns", "--all"]);
    assert_fetched(as_viewer, "first");
    assert_says(&team.cli_as("stranger", &["artifacts", "first"]).stderr, "reviewrun-view");

    // A neighbor's own key opens nothing here.
    let key = "a-key-that-the-neighbor-has-chosen";
    let neighbor = team.neighbor();
    let archive = json!({"service": format!("{SYSTEM}/reviewrun-gateway"), "key": key});
    apply(&neighbor.manifest("ReviewArchive", "archive", archive));
    let list = |namespace: &str, path: &str| {
        let query = format!("area=artifacts&namespace={namespace}&path={path}");
        let url = format!("http://{}:8083/v1/stored/list?{query}", gateway_address());
        curl(&["-H", &format!("reviewrun-key: {key}"), &url]).stdout
    };
    assert_says(&list(&team.namespace, "first"), "WrongKey");
    assert_eq!(list(&neighbor.namespace, &format!("../{}/first", team.namespace)), "[]");
    let other_port = format!("/api/v1/namespaces/{SYSTEM}/services/reviewrun-gateway:controller/proxy/healthz");
    assert_says(&try_kubectl(&["--as=viewer", "get", "--raw", &other_port]).unwrap_err(), "Forbidden");
}

#[test]
fn an_expired_record_still_answers_and_a_reopened_change_gets_it_back() {
    let team = Team::alone();
    let forge = Forge::bound(
        &team,
        policy(json!({"reviewers": [rules("rules"), with(leaves_files(), json!({"paths": ["*.js"]}))]})),
        json!({}),
    );
    let (number, head) = forge.open("topic", json!({"app.js": BAD_LINE}));
    assert_says(&summary(&forge.published(&head, "failure"), number), "`tests/shots/größe #1.png`");
    let of_pull = forge.runs()[0].status().record.unwrap();
    forge.act("edit", json!({"number": number, "action": "closed"}));
    let (merged, good) = forge.open("notes", json!({"notes.md": "Notes.\n"}));
    forge.published(&good, "success");
    assert_eq!(forge.merge(merged), 200);

    let source = team.source(&format!("{BAD_LINE}{}", BAD_LINE.replace("tickets", "users")));
    let spec = json!({"source": source, "change": "feature/search"});
    let first = team.start("first", spec.clone()).ends(MustFix);
    let waived = &first.findings[0].id;
    assert_eq!(team.cli(&["waive", waived, "--run", "first", "--reason", "a constant"]).code, 0);
    let next = team.run("first").until("a further round", |status| status.followed_by.is_some()).followed_by.unwrap();
    team.run(&next).ends(MustFix);
    team.start("stays", json!({"source": source, "change": "applied"})).ends(MustFix);
    team.kubectl(&["delete", "reviewrun", "first"]);
    // Its name no longer says which head it was.
    assert_says(&team.cli(&["approve", "first", "--reason", "seen"]).stderr, "no present run");

    let _undo = install_for_now(&json!({"retention": {"runs": "1s", "records": "3s"}}));
    eventually("three records to expire", || (team.list("reviewrecords").len() == 1).then_some(()));
    until_gone(&team, "reviewwaivers");
    assert_eq!(team.list("reviewrecords")[0]["spec"]["change"], "applied");
    for name in ["first", "feature/search", first.record.as_ref().unwrap()] {
        let told = team.cli(&["explain", name]).stdout;
        ["Round 2", "a constant", "from the archive"].iter().for_each(|words| assert_says(&told, words));
    }
    assert_says(&team.cli(&["explain", &format!("shop#{number}")]).stdout, "sql-concatenation");
    assert_says(&team.cli(&["waive", waived, "--run", "first", "--reason", "again"]).stderr, "has expired");

    let verify = |commit: &str| team.cli(&["verify", commit, "--url", &forge.url]).code;
    assert_eq!([verify(&good), verify(&head)], [0, 1]);

    // The audit still knows which merges went through the gate.
    let direct = forge.push("main", json!({"direct.md": "Pushed.\n"}));
    forge.bind("app", json!({"audit": {"commitsEvery": "1s"}}));
    condition(&team, "Audited", "UngatedCommits");
    assert_eq!(team.list("reviewrepositories")[0]["status"]["branches"][0]["ungated"], json!([direct]));

    let back = team.start("back", spec).ends(MustFix);
    assert!(back.round >= Some(3));
    let settled = eventually("the waiver to hold", || {
        let told = team.cli(&["explain", "back"]).stdout;
        (told.contains("waived by") && !told.contains("Note:")).then_some(told)
    });
    assert_says(&settled, "a constant");
    assert_eq!(team.list("reviewwaivers")[0]["metadata"]["ownerReferences"][0]["name"], json!(back.record));
    assert!(back.findings.iter().any(|finding| finding.id != *waived && finding.state == State::Open));

    forge.act("edit", json!({"number": number, "action": "reopened"}));
    eventually("the pull request's second round", || {
        let record = try_kubectl(&[
            "-n",
            &team.namespace,
            "get",
            "reviewrecord",
            &of_pull,
            "-o",
            "jsonpath={..rounds[*].number}",
        ]);
        record.ok().filter(|rounds| rounds == "1 2")
    });
    let checkout = change(&[]);
    let token = text(&forge.keys["token"]);
    checkout
        .config("remote.origin.url", &forge.url)
        .config("http.extraHeader", &format!("Authorization: Bearer {token}"));
    let mut explain = cli();
    explain.current_dir(checkout.path()).args(["explain", "--pr", &number.to_string(), "-n", &team.namespace]);
    let told = said(explain.env("GH_ENTERPRISE_TOKEN", token).env("GIT_TERMINAL_PROMPT", "0").output().unwrap());
    assert_says(&(told.stdout + &told.stderr), &format!("Change shop#{number} of"));
}

/// SeaweedFS on the node, with one bucket and one user.
struct Bucket {
    endpoint: String,
    stop: Undo,
    _data: tempfile::TempDir,
}

impl Bucket {
    fn start() -> Self {
        let (data, node) = (tempfile::tempdir().unwrap(), node_address());
        let keys = json!({"accessKey": "reviewrun", "secretKey": "the-buckets-secret"});
        let user = json!({"name": "reviewrun", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]});
        std::fs::write(data.path().join("s3.json"), json!({"identities": [user]}).to_string()).unwrap();
        let mut weed = Command::new("weed");
        weed.current_dir(data.path()).args(["server", "-dir=.", "-s3", "-s3.config=s3.json", "-volume.port=8180"]);
        weed.args([
            "-master.volumeSizeLimitMB=64",
            "-volume.max=32",
            "-master.telemetry=false",
            &format!("-ip={node}"),
        ]);
        let mut weed = weed.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let stop = Undo(Box::new(move || _ = (weed.kill(), weed.wait())));
        let bucket = Self { endpoint: format!("http://{node}:8333"), stop, _data: data };
        eventually("the bucket", || bucket.call("PUT", ""));
        eventually("room in it", || bucket.call("PUT", "/ready"));
        bucket
    }

    fn call(&self, method: &str, path: &str) -> Option<String> {
        let signed = [
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            "reviewrun:the-buckets-secret",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        ];
        let said = curl(
            &[&signed[..], &["--fail", "-X", method, "-d", "", &format!("{}/reviews{path}", self.endpoint)]].concat(),
        );
        (said.code == 0).then_some(said.stdout)
    }
}

#[test]
fn two_gateways_share_an_s3_store_and_a_daily_budget_and_fail_closed_without_it() {
    let (team, bucket) = (Team::alone(), Bucket::start());
    let (thrifty, model) = (team.neighbor(), server(|request| reviewer(request, &[])));
    let keys = json!({"AWS_ACCESS_KEY_ID": "reviewrun", "AWS_SECRET_ACCESS_KEY": "the-buckets-secret"});
    apply(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3", "namespace": SYSTEM}, "stringData": keys}),
    );
    let mut values = json!({
        "gateway": {"replicas": 2}, "retention": {"records": "1s"}, "modelUrls": [model.url("openai")],
        "storage": {"type": "s3", "s3": {"bucket": "reviews", "endpoint": bucket.endpoint, "secretName": "s3"}},
        "dailyTokens": {"*": 1_000_000, &thrifty.namespace: 100_000},
    });
    let _undo = install_for_now(&values);
    assert_says(&said(cli().arg("doctor").output().unwrap()).stdout, "ok      Storage");

    let spec = json!({"source": team.source(GOOD_LINE), "change": "search", "policy": {"reviewers": [leaves_files()]}});
    team.start("run", spec.clone()).ends(MustFix);
    team.kubectl(&["delete", "reviewrun", "run"]);
    until_gone(&team, "reviewrecords");
    assert_fetched(|arguments| team.cli(arguments), "run");
    assert_says(&team.cli(&["explain", "search"]).stdout, "from the archive");
    assert_says(&bucket.call("GET", "").unwrap(), &format!("records/{}/search-", team.namespace));

    let mut project = crate::caches::Project::large(&team);
    assert_eq!(project.mark(), project.mark());

    let agent = json!({"role": "description", "model": {"api": "openai", "name": "m", "url": model.url("openai")}});
    let review = |team: &Team, name: &str| {
        let reviewers = json!([{"name": "bugs", "agent": agent}]);
        team.start(name, json!({"source": spec["source"], "title": name, "policy": {"reviewers": reviewers}}))
    };
    let spent = review(&thrifty, "first").ends(Pass).cost.tokens();
    let asked = model.take_requests().remove(0);
    assert_eq!(spent as usize, asked.tokens() + 10);
    assert_eq!(asked.key(), None);
    // Room for that prompt, but not beside what is spent. The gateways that counted it are replaced too.
    values["dailyTokens"][&thrifty.namespace] = json!(asked.body.to_string().len() / 3 + 50);
    values["retention"]["artifacts"] = json!("1s");
    install(&values);
    assert_says(&review(&thrifty, "other").is_inconclusive("BudgetExhausted"), &format!("has used {spent} of its"));
    assert_eq!(model.take_requests().len(), 0);
    review(&team, "other").ends(Pass);
    eventually("the artifacts to expire", || (team.cli(&["artifacts", "run", "--list"]).code == 2).then_some(()));

    drop(bucket.stop);
    let blind = team.start("blind", with(spec.clone(), json!({"timeout": "6s"}))).ends(Inconclusive);
    assert_says(&blind.causes[0].message, "The object store failed");
    assert_says(&said(cli().arg("doctor").output().unwrap()).stdout, "The object store failed");
}

#[test]
fn a_volume_serves_one_gateway() {
    let said =
        helm(&["template", "reviewrun", "charts/reviewrun", "--kube-version=1.34.0", "--set=gateway.replicas=2"]);
    assert_says(&said.stderr, "set storage.type to s3");
}
