//! `workspace.install`, `workspace.keep` and the base's workspace, in real sandboxes.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use reviewrun::review::policy::Reviewer;
use reviewrun::source::Source;
use reviewrun::workspace::{Checkout, Side};
use serde_json::{Value, json};

use super::{BUBBLEWRAP, CONTAINER, IMAGE, Laptop, NONE};
use crate::support::http::serve;
use crate::support::program::{Ran, run};
use crate::support::repo::Repo;

/// Leaves the number of its download in the checkout and in the home folder, and then runs the project's own script.
const INSTALL: &str = "mkdir deps; busybox wget -qO deps/number $REGISTRY; cp deps/number ~/number; . ./script.sh";
const SHOW_INSTALL: &str = "echo $(cat deps/number ~/number)";

/// A project on a laptop, and a registry that answers each download with its number.
struct Project {
    laptop: Laptop,
    flag: &'static str,
    workspace: Value,
    downloads: Arc<AtomicUsize>,
    edits: AtomicUsize,
}

impl Project {
    fn new(flag: &'static str) -> Self {
        let mut laptop = if flag == CONTAINER { Laptop::with_podman() } else { Laptop::new() };
        laptop.repo = Self::repository();
        let downloads = Arc::new(AtomicUsize::new(0));
        let counter = downloads.clone();
        let count = async move || format!("{}\n", counter.fetch_add(1, Ordering::SeqCst) + 1);
        let url = serve(axum::Router::new().fallback(count));
        let workspace = json!({
            "image": IMAGE,
            "install": {"run": INSTALL, "inputs": ["deps.lock", "/script.sh"]},
            "setupHosts": [url.trim_start_matches("http://")],
            "env": {"REGISTRY": format!("{url}/")},
        });
        Self { laptop, flag, workspace, downloads, edits: AtomicUsize::new(0) }
    }

    fn repository() -> Repo {
        let repo = Repo::new();
        repo.write("deps.lock", "one\n").write("script.sh", ":\n").write("code", "base\n").branch_off("work");
        repo
    }

    fn repo(&self) -> &Repo {
        &self.laptop.repo
    }

    fn downloads(&self) -> usize {
        self.downloads.load(Ordering::SeqCst)
    }

    /// After an edit, so that no outcome is reused.
    fn run(&self, scripts: &[&str], options: &[&str]) -> Ran {
        self.repo().write("notes", self.edits.fetch_add(1, Ordering::SeqCst).to_string());
        let reviewer = |(index, script)| json!({"name": format!("r{index}"), "command": {"run": script}, "workspace": self.workspace});
        let reviewers: Vec<_> = scripts.iter().enumerate().map(reviewer).collect();
        let policy = self.laptop.write("policy.yaml", &json!({"reviewers": reviewers}).to_string(), 0o644);
        let mut command = self.laptop.program(env!("CARGO_BIN_EXE_reviewrun"));
        command.args(["review", "--format=json", self.flag]).args(options).arg("--policy").arg(policy);
        run(command.arg(self.repo().path()))
    }

    /// What each script prints, in a review that passes.
    #[track_caller]
    fn outputs(&self, scripts: &[&str], options: &[&str]) -> Vec<String> {
        let result = self.run(scripts, options).expect(0, &[]).json();
        let output = |reviewer: &Value| reviewer["output"].as_str().unwrap_or_default().trim().to_owned();
        result["reviewers"].as_array().unwrap().iter().map(output).collect()
    }

    #[track_caller]
    fn output(&self, script: &str) -> String {
        self.outputs(&[script], &[]).remove(0)
    }

    fn entries(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.laptop.path("cache/reviewrun/entries")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

#[test]
fn three_reviewers_and_two_edits_share_one_install() {
    for flag in [BUBBLEWRAP, CONTAINER] {
        let project = Project::new(flag);
        for _ in 0..2 {
            assert_eq!(project.outputs(&[SHOW_INSTALL; 3], &[]), ["1 1"; 3], "{flag}");
        }
        assert_eq!(project.downloads(), 1, "{flag}");
        assert_eq!(project.outputs(&[SHOW_INSTALL; 3], &["--fresh"]), ["2 2"; 3], "{flag}");
        assert_eq!(project.output(SHOW_INSTALL), "2 2", "{flag}");
        assert_eq!(project.entries().len(), 1, "{flag}");
    }
}

#[test]
fn an_install_sees_only_its_inputs_and_the_head_is_laid_over_what_it_leaves() {
    let project = Project::new(BUBBLEWRAP);
    let script =
        "seen=$(echo $(ls -A . web)); echo $seen >deps/seen; echo changed >deps.lock; mkdir code; ln -s deps lib\n";
    project.repo().write("script.sh", script).write("web/deps.lock", "").write("web/page", "").write("lib/own", "");
    let shown = project.output("cat deps/seen deps.lock code; echo $(ls deps) and $(ls lib)");
    assert_eq!(shown, ".: deps deps.lock script.sh web web: deps.lock\none\nbase\nnumber seen and own");
}

#[test]
fn whatever_an_install_can_see_is_in_its_key() {
    let mut project = Project::new(BUBBLEWRAP);
    type Alteration = fn(&mut Project);
    let alterations: [(&str, Alteration); 9] = [
        ("nothing yet", |_| ()),
        ("an input's content", |project| _ = project.repo().write("deps.lock", "two\n")),
        ("a new input", |project| _ = project.repo().write("web/deps.lock", "")),
        ("an input's mode", |project| {
            _ = project.laptop.shell(&format!("chmod +x {:?}/deps.lock", project.repo().path()))
        }),
        ("the script", |project| project.workspace["install"]["run"] = json!(format!("{INSTALL}; true"))),
        ("a variable", |project| project.workspace["env"]["MODE"] = json!("test")),
        ("the hosts", |project| project.workspace["setupHosts"].as_array_mut().unwrap().push(json!("npm.example"))),
        ("a toolchain", |project| {
            let node = project.laptop.write("tools/bin/node", "#!/bin/sh\n", 0o755);
            project
                .laptop
                .set("PATH", format!("{}:{}", node.parent().unwrap().display(), crate::support::tools::path()));
        }),
        ("the toolchain's version", |project| _ = project.laptop.write("tools/bin/node", "#!/bin/sh\necho 2\n", 0o755)),
    ];
    for (index, (name, alter)) in alterations.into_iter().enumerate() {
        alter(&mut project);
        assert_eq!(project.output("cat deps/number"), (index + 1).to_string(), "{name}");
    }
    project.repo().write("code", "head\n");
    project.workspace["setup"] = json!("true");
    assert_eq!(project.output("cat deps/number"), "9");
}

#[test]
fn a_hostile_install_or_command_reaches_no_other_change_or_repository() {
    for flag in [BUBBLEWRAP, CONTAINER] {
        let mut project = Project::new(flag);
        let spoil = "echo bad >deps/number; echo bad >>~/number; touch deps/planted ../planted /tmp/planted\n";
        let look = "echo $(cat deps/number ~/number; ls deps; ls .. /tmp | grep planted)";
        project.output(spoil);
        assert_eq!(project.output(look), "1 1 number", "{flag}");

        project.repo().write("script.sh", spoil);
        assert_eq!(project.output(look), "bad 2 bad number planted", "{flag}");
        project.repo().write("script.sh", ":\n");
        assert_eq!(project.output(look), "1 1 number", "{flag}");

        project.laptop.repo = Project::repository();
        assert_eq!(project.output(look), "3 3 number", "{flag}");
    }
}

#[test]
fn a_damaged_evicted_or_expired_entry_costs_only_an_install() {
    let project = Project::new(BUBBLEWRAP);
    project.output("true");
    let damages = [
        "rm files/src/deps/number",
        "echo 9 >files/src/deps/number",
        "touch files/src/deps/stray",
        "rm -r files",
        "echo >seal.json",
        "rm -r \"$PWD\"",
        r#"sed -i 's/"secs_since_epoch":[0-9]*/"secs_since_epoch":1700000000/' seal.json"#,
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let [entry] = &project.entries()[..] else { panic!("before {damage}: {:?}", project.entries()) };
        project.laptop.shell(&format!("cd {entry:?}; {damage}"));
        assert_eq!(project.output(SHOW_INSTALL), format!("{0} {0}", index + 2), "{damage}");
    }
}

#[test]
fn the_least_recently_used_entries_make_room() {
    let mut project = Project::new(BUBBLEWRAP);
    project.laptop.set("REVIEWRUN_CACHE_SIZE", "2500Ki");
    project.repo().write("script.sh", "head -c 1000000 /dev/urandom >deps/large\n");
    let number_with = |lock: &str| {
        project.repo().write("deps.lock", lock);
        project.output("cat deps/number")
    };
    assert_eq!(["a", "b", "a", "c", "a", "b"].map(number_with), ["1", "2", "1", "3", "1", "4"]);
    assert_eq!(project.entries().len(), 2);

    project.laptop.set("REVIEWRUN_CACHE_SIZE", "plenty");
    project.run(&["true"], &[]).expect(2, &["REVIEWRUN_CACHE_SIZE is `plenty`"]);
}

#[test]
fn a_cached_a_cold_and_an_uncached_review_agree() {
    let mut project = Project::new(BUBBLEWRAP);
    let install = "mkdir -p deps/empty; echo 'echo ran' >deps/tool; chmod 750 deps/tool; ln deps/tool deps/twin
        ln -s ../deps/tool deps/link; git config --global core.editor ours\n";
    project.repo().write("script.sh", install);
    let look = "deps/link; find deps -printf '%p %y %m %l\\n' | sort; git config core.editor; git status --short";
    let cold = project.output(look);
    assert!(cold.starts_with("ran\n") && cold.contains("deps/tool f 750") && cold.contains("ours"), "{cold}");
    assert_eq!((project.output(look), project.downloads()), (cold.clone(), 1));

    project.laptop.set("REVIEWRUN_CACHE_SIZE", "0");
    assert_eq!((project.output(look), project.downloads()), (cold.clone(), 2));
    project.laptop.set("REVIEWRUN_CACHE_SIZE", "1Gi");
    project.flag = NONE;
    assert_eq!((project.output(look), project.downloads()), (cold.clone(), 3));
    project.flag = BUBBLEWRAP;
    project.laptop.set("XDG_CACHE_HOME", project.laptop.write("a-file", "", 0o644).display());
    assert_eq!((project.output(look), project.downloads()), (cold, 4));
}

#[test]
fn where_bubblewrap_mounts_no_overlay_the_entry_is_copied() {
    let mut project = Project::new(BUBBLEWRAP);
    let real = project.laptop.shell("command -v bwrap");
    let old = format!("#!/bin/sh\ncase \"$*\" in *--overlay*) exit 1;; esac\nexec {} \"$@\"\n", real.trim());
    let old = project.laptop.write("old/bwrap", &old, 0o755);
    project.laptop.set("PATH", format!("{}:{}", old.parent().unwrap().display(), crate::support::tools::path()));
    let look = "cat deps/number; grep -c '/workspace overlay' /proc/mounts || true";
    assert_eq!([project.output(look), project.output(look)], ["1\n0"; 2]);
}

#[test]
fn a_second_run_in_one_workspace_gets_the_installs_files_back() {
    let mut project = Project::new(BUBBLEWRAP);
    project.workspace["setup"] = json!("echo set-up >~/number");
    // The command runs again with the base's script, and fails only then.
    project.repo().write("script.sh", ": head\n");
    let check =
        "echo saw $(cat deps/number ~/number); echo 2 >deps/number; rm ~/number; sh script.sh; grep -q head script.sh";
    let findings = project.run(&[check], &[]).json()["findings"].to_string();
    assert!(findings.contains("with the base's script.sh") && findings.contains("saw 1 set-up"), "{findings}");
}

#[test]
fn a_failed_install_is_inconclusive_and_is_not_kept() {
    let project = Project::new(BUBBLEWRAP);
    project.repo().write("script.sh", "cat code\n");
    for _ in 0..2 {
        let result = project.run(&["true"], &[]).json();
        super::assert_inconclusive(&result, "it sees only `install.inputs`");
    }
    assert_eq!((project.downloads(), project.entries().len()), (2, 0));
}

/// Says what the cache held when it started, and then adds its own side's code.
const BUILD: &str = "mkdir -p out ~/.cache; touch out/log ~/.cache/log
    echo $(cat out/log) and $(cat ~/.cache/log); cat code | tee -a out/log >>~/.cache/log";

fn keeping(flag: &'static str) -> Project {
    let mut project = Project::new(flag);
    project.workspace["keep"] = json!(["out/", "~/.cache"]);
    project.repo().write("code", "head\n");
    project
}

#[test]
fn only_the_base_writes_what_is_kept() {
    for flag in [BUBBLEWRAP, CONTAINER] {
        let project = keeping(flag);
        assert_eq!([project.output(BUILD), project.output(BUILD)], ["base and base"; 2], "{flag}");
        assert_eq!(project.downloads(), 1, "{flag}");
    }
}

#[test]
fn what_an_ancestor_kept_will_do_and_what_other_dependencies_built_will_not() {
    let project = keeping(BUBBLEWRAP);
    assert_eq!(project.output(BUILD), "base and base");
    project.repo().commit();
    project.repo().git(&["branch", "--force", "main"]);
    assert_eq!(project.output(BUILD), "base and base");
    assert_eq!(project.outputs(&[BUILD], &["--fresh"]), ["head and head"]);

    project.repo().write("deps.lock", "two\n");
    assert_eq!(project.output(BUILD), "and");
}

#[test]
fn the_bases_run_knows_nothing_of_the_change_and_keeps_no_tracked_file() {
    let mut project = Project::new(BUBBLEWRAP);
    project.workspace["keep"] = json!(["out"]);
    project.repo().write("out/tracked", "").commit();
    project.repo().git(&["branch", "--force", "main"]);
    project.repo().remove("out/tracked").commit();
    let script = "ls out; cat out/* || true; echo $(git rev-list --all HEAD) ${REVIEWRUN_HEAD-none} >out/built";
    assert_eq!(project.output(script), format!("built\n{} none", project.repo().id("main")));
}

#[test]
fn a_base_that_cannot_be_built_fails_no_review() {
    let mut project = keeping(BUBBLEWRAP);
    project.workspace["setup"] = json!("grep -q head code");
    project.run(&[BUILD], &[]).expect(0, &["`workspace.keep` is not cached: on the base, setup exited with code 1"]);
}

#[test]
fn cargo_builds_the_heads_code_over_the_bases_cache() {
    let mut project = Project::new(BUBBLEWRAP);
    let manifest = "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n";
    let main = |word: &str| format!("fn main() {{ println!(\"{word}\"); }}\n");
    project.repo().write("Cargo.toml", manifest).write("src/main.rs", main("base")).commit();
    project.repo().git(&["branch", "--force", "main"]);
    project.workspace = json!({"keep": ["target"]});
    // The last step leaves the times that a machine with a fast clock would.
    let script = "target/debug/shop || true; cargo run --quiet --offline; find target -exec touch -d tomorrow {} +";
    for word in ["head", "next"] {
        project.repo().write("src/main.rs", main(word));
        assert_eq!(project.output(script), format!("base\n{word}"));
    }
}

#[test]
fn a_source_with_no_base_says_so() {
    let repo = Repo::new();
    repo.write("code", "first\n");
    let source = Source::work_tree(repo.path(), None).unwrap();
    let gathered = Checkout::whole(Side::Base).gather(&source, &Reviewer::default(), &source.laptop_supplier());
    assert_eq!(gathered.err().unwrap().reason.as_str(), "NoBase");
}
