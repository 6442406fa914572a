//! What a pod gets with credentials that it never holds: packages from a real Gitea, submodules, LFS files and tags.

use reviewrun::review::verdict::Verdict::{NeedsHuman, Pass};
use serde_json::{Value, json};

use crate::gitea::site::server as gitea;
use crate::github::forge::*;
use crate::harness::*;
use crate::support::gitea::USER;
use crate::support::repo::Repo;

fn tests(workspace: Value, script: &str) -> Value {
    let workspace = with(json!({"image": image("node")}), workspace);
    json!({"reviewers": [{"name": "tests", "command": {"run": script}, "workspace": workspace}]})
}

#[test]
fn npm_reads_a_private_registry_through_the_gateway_and_a_fork_only_if_the_binding_allows() {
    let (team, gitea) = (Team::alone(), gitea());
    let _undo = install_for_now(&json!({"sandbox": {"setupHosts": [gitea.address]}}));
    gitea.publish_npm();
    let npmrc = format!("registry={}\naudit=false\n", gitea.registry("npm"));
    let manifest = r#"{"dependencies": {"fixture-sum": "1.0.0"}}"#;
    let install = json!({"run": "npm install", "inputs": ["package.json", ".npmrc"]});
    let workspace = json!({"install": install, "setupHosts": [gitea.address]});
    let test = "node -e 'process.exit(require(`fixture-sum`).sum([40, 2]) - 42)'";
    let source = topic_of(&team.publish("app", &change(&[("package.json", manifest), (".npmrc", &npmrc)])));
    let spec = |workspace: &Value| json!({"source": source, "policy": tests(workspace.clone(), test)});

    // The same token, in a credential for git.
    team.credential(
        "git",
        json!({"urls": gitea.url(), "username": USER, "password": gitea.token, "token": gitea.token}),
    );
    team.start("unmarked", spec(&workspace)).is_inconclusive("InstallFailed");

    team.credential("registry", json!({"urls": gitea.registry("npm"), "registryToken": gitea.token}));
    let neighbor = team.neighbor();
    let foreign = neighbor.start("run", spec(&workspace));
    team.start("marked", spec(&with(workspace.clone(), json!({"setup": gitea.token_is_out_of_reach()})))).ends(Pass);
    foreign.is_inconclusive("InstallFailed");
    assert_eq!(gitea.packages(), ["fixture-sum 1.0.0"]);

    let files = with(policy(tests(workspace, test)), json!({"package.json": manifest, ".npmrc": npmrc}));
    let forge = Forge::bound(&team, files, json!({}));
    let from_a_fork = |branch: &str| {
        let head = forge.act("push", json!({"branch": branch, "fork": true, "files": {"notes.md": branch}}));
        forge.act("open", json!({"branch": branch, "fork": true, "by": "stranger"}));
        text(&head).to_owned()
    };
    // This fills the cache with an install of the very files that the fork has.
    forge.published(&forge.open("own", json!({"notes.md": "own"})).1, "success");
    let refused = from_a_fork("refused");
    let is_the_forks = |run: &Run| run.object().pull_request().is_some_and(|pull_request| pull_request.head == refused);
    eventually("the fork's run", || forge.runs().into_iter().find(is_the_forks)).is_inconclusive("InstallFailed");
    forge.respecify(json!({"forksMayUseRegistries": true}));
    forge.after_polls();
    forge.published(&from_a_fork("allowed"), "success");
    assert!(!team.kubectl(&["get", "reviews", "-o", "yaml"]).contains(&gitea.token));
}

#[test]
fn a_workspace_has_private_submodules_lfs_files_and_tags() {
    let (team, gitea) = (Team::new(), gitea());
    let library = Repo::new();
    let pin = library.write("version", "one\n").commit();
    gitea.shell(library.path(), &format!("git push --quiet {} main", gitea.create_repository("lib")));
    let (repo, url) = (Repo::new(), gitea.create_repository("shop"));
    repo.pin("lib", "../lib.git", &pin).commit();
    repo.git(&["tag", "--annotate", "--message=Release", "v1.0"]);
    gitea.push_lfs_change(&repo, &url);
    gitea.shell(repo.path(), "git push --quiet --no-verify origin v1.0");
    team.credential("git", json!({"urls": gitea.url(), "username": USER, "password": gitea.token}));

    let script = "cat lib/version data/prices.csv; grep -c oid logo.psd; git describe --dirty; git remote; echo end";
    let spec = json!({"source": topic_of(&url), "policy": tests(json!({"lfs": ["*.csv"]}), script)});
    let run = team.start("run", spec.clone());
    run.ends(Pass);
    assert_says(
        &run.report("tests").outcome.output.unwrap(),
        &format!("one\nnew\n1\n{}\nend", repo.git(&["describe"])),
    );

    let unknown = team.publish("unknown", &library);
    repo.pin("added", &unknown, &pin);
    gitea.shell(repo.path(), "git commit --quiet --all --message=Add; git push --quiet --no-verify origin topic");
    assert_eq!(team.start("new-url", spec).ends(NeedsHuman).findings[0].rule, "new-submodule-url");
    assert!(!access_log().contains(&format!("{}-unknown", team.namespace)));
}
