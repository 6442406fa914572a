//! The gateway's cache, against a real git server on loopback.

use std::net::TcpListener;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use reviewrun::source::{Mirror, Remote, Source};
use tempfile::TempDir;

use super::{assert_fails, assert_right, debug_lines, failure};
use crate::support::cases;
use crate::support::git_server::GitServer;
use crate::support::repo::{Repo, git};

const UNKNOWN: &str = "1234567890123456789012345678901234567890";

fn mirror() -> (TempDir, Mirror) {
    let dir = tempfile::tempdir().unwrap();
    let mirror = Mirror::open(&dir.path().join("cache/repo.git")).unwrap();
    (dir, mirror)
}

fn remote(server: &GitServer) -> Remote {
    Remote { url: server.url(), ..Remote::default() }
}

/// A repository with one commit on `change`, whose id is given.
fn origin() -> (Repo, String) {
    let repo = Repo::new();
    let head = repo.branch_off("change").write("a.js", "a\n").commit();
    (repo, head)
}

fn fetches(server: &GitServer) -> usize {
    server.requests().iter().filter(|request| request.target.contains("/info/refs")).count()
}

#[test]
fn every_case_is_right_through_a_mirror() {
    for case in cases::all().into_iter().filter(|case| !case.is_local_only) {
        let (repo, (_dir, mirror)) = (case.build(), mirror());
        // A server that obeyed these would send other objects than it stores.
        repo.config("core.useReplaceRefs", "false");
        let _ = std::fs::remove_file(repo.path().join(".git/info/grafts"));
        let branch = repo.git(&["branch", "--show-current"]);
        let commits = mirror.resolve(&remote(&GitServer::start(repo.path())), "main", &branch);
        assert_right(&case, commits.and_then(|commits| Source::commits(mirror.git_dir(), &commits)).map(debug_lines));
    }
}

#[test]
fn every_way_to_name_a_commit_resolves_in_one_fetch() {
    let (repo, head) = origin();
    repo.git(&["tag", "--annotate", "--message=First", "v1"]);
    repo.git(&["update-ref", "refs/pull/7/head", "HEAD"]);
    for name in
        ["change", "refs/heads/change", "v1", "refs/pull/7/head", "HEAD", &head, &head.to_uppercase(), &head[..7]]
    {
        let (server, (_dir, mirror)) = (GitServer::start(repo.path()), mirror());
        let commits = mirror.resolve(&remote(&server), "main", name).unwrap();
        assert_eq!((&*commits.head, &*commits.merge_base), (&*head, &*repo.id("main")), "{name}");
        assert_eq!(server.requests().len(), 3, "{name}: capabilities, refs and objects");
    }
}

#[test]
fn a_branch_is_never_stale_and_a_resolved_commit_outlives_it() {
    let (repo, first) = origin();
    let (server, (_dir, mirror)) = (GitServer::start(repo.path()), mirror());
    let resolve = |base: &str, head: &str| mirror.resolve(&remote(&server), base, head);
    let old = resolve("main", "change").unwrap();
    resolve("main", "change").unwrap();
    assert_eq!(server.requests().len(), 3 + 2, "the second time, no objects are asked for");

    repo.git(&["commit", "--amend", "--message=Reworded"]);
    assert_eq!(resolve("main", "change").unwrap().head, repo.id("HEAD"));
    repo.git(&["branch", "--move", "change/two"]);
    assert_eq!(resolve("main", "change/two").unwrap().head, repo.id("HEAD"));
    assert_fails(resolve("main", "change"), "UnknownRef: there is no branch, tag or commit named change;");

    git(mirror.git_dir(), &["gc", "--quiet", "--prune=now"]);
    let asked = server.requests().len();
    assert_eq!(resolve(&old.base, &first).unwrap(), old);
    assert_eq!(server.requests().len(), asked);
}

#[test]
fn a_commit_that_came_with_a_branch_needs_no_network() {
    let (repo, first) = origin();
    repo.commit();
    let (server, (_dir, mirror)) = (GitServer::start(repo.path()), mirror());
    let base = mirror.resolve(&remote(&server), "main", "change").unwrap().base;
    assert_eq!(mirror.resolve(&remote(&server), &base, &first).unwrap().head, first);
    assert_eq!(fetches(&server), 1);
}

#[test]
fn a_server_that_hands_out_only_refs_still_gives_a_commit() {
    let (repo, first) = origin();
    repo.commit();
    let server = GitServer::guarded(repo.path(), |request| {
        request.headers.retain(|(name, _)| name != "git-protocol");
        None
    });
    assert_eq!(mirror().1.resolve(&remote(&server), "main", &first).unwrap().head, first);
}

/// Resolves each head on a thread of its own.
fn all_at_once(server: &GitServer, heads: &[String]) -> Vec<reviewrun::source::Result<String>> {
    let ((_dir, mirror), ready) = (mirror(), Barrier::new(heads.len()));
    let resolve = |head: &String| {
        ready.wait();
        mirror.resolve(&remote(server), "main", head).map(|commits| commits.head.into())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = heads.iter().map(|head| scope.spawn(|| resolve(head))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn thirty_runs_share_their_fetches() {
    let (repo, _) = origin();
    let branches: Vec<_> = (10..40).map(|number| format!("topic-{number}")).collect();
    let commit = |name: &String| {
        repo.git(&["switch", "--create", name]);
        Ok(repo.commit())
    };
    let ids: Vec<_> = branches.iter().map(commit).collect();
    let server = GitServer::start(repo.path());
    assert_eq!(all_at_once(&server, &branches), ids);
    assert!(fetches(&server) <= 5, "{} fetches", fetches(&server));
}

#[test]
fn one_unknown_commit_fails_no_other_run() {
    let (repo, head) = origin();
    let heads = ["change", "change", UNKNOWN, "change", "missing", "change"].map(str::to_owned);
    for (name, result) in heads.iter().zip(all_at_once(&GitServer::start(repo.path()), &heads)) {
        match name.as_str() {
            "change" => assert_eq!(result.as_ref(), Ok(&head)),
            _ => assert_fails(result, &format!("UnknownRef: there is no branch, tag or commit named {name};")),
        }
    }
}

#[test]
fn the_credential_is_sent_to_the_pinned_address_and_shown_nowhere() {
    let (repo, head) = origin();
    // No name leads here, so only the pin can.
    let listener = TcpListener::bind("127.0.0.2:0").unwrap();
    let server = GitServer::on(listener, repo.path(), |request| match request.header("authorization") {
        "Bearer right" => None,
        "Bearer echoed" => Some("500 Error\r\nContent-Type: text/plain\r\n\r\nBearer echoed".to_owned()),
        _ => Some("401 Unauthorized\r\nWWW-Authenticate: Basic".to_owned()),
    });
    let (_dir, mirror) = mirror();
    let with = |value: Option<&str>| Remote {
        ssh: None,
        url: format!("http://git.localhost:{}/repo", server.address.port()),
        authorization: value.map(str::to_owned),
        pinned: Some(server.address),
    };
    assert_eq!(mirror.resolve(&with(Some("Bearer right")), "main", "change").unwrap().head, head);
    assert_fails(mirror.resolve(&with(None), "main", "change"), "AuthenticationFailed");
    assert_fails(mirror.resolve(&with(Some("Bearer wrong")), "main", "change"), "AuthenticationFailed");
    assert_fails(mirror.resolve(&with(Some("Bearer a\r\nHost: b")), "main", "change"), "line break");
    let echoed = with(Some("Bearer echoed"));
    let shown = format!("{} {echoed:?}", failure(mirror.resolve(&echoed, "main", "change")));
    assert!(shown.contains("500") && !shown.contains("echoed"), "{shown}");
    assert!(!std::fs::read_to_string(mirror.git_dir().join("config")).unwrap().contains("Bearer"));
}

#[test]
fn a_redirect_is_not_followed() {
    let (repo, head) = origin();
    let elsewhere = GitServer::start(repo.path());
    let moved = format!("301 Moved\r\nLocation: {}/info/refs?service=git-upload-pack", elsewhere.url());
    let always = GitServer::guarded(repo.path(), {
        let moved = moved.clone();
        move |_| Some(moved.clone())
    });
    assert_fails(mirror().1.resolve(&remote(&always), "main", "change"), "use the address that it redirects to");
    let without_suffix =
        GitServer::guarded(repo.path(), move |request| request.target.starts_with("/repo/").then(|| moved.clone()));
    assert_eq!(mirror().1.resolve(&remote(&without_suffix), "main", "change").unwrap().head, head);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn bad_addresses_and_names_are_refused_with_their_cause() {
    let (repo, _) = origin();
    let (server, (_dir, mirror)) = (GitServer::start(repo.path()), mirror());
    let at = |url: String| mirror.resolve(&Remote { url, ..Remote::default() }, "main", "change");
    let path = repo.path().display();
    for url in [format!("file://{path}"), path.to_string(), "ext::true".into(), server.url().replace("//", "//me:pw@")]
    {
        assert_fails(at(url), "InvalidRepository");
    }
    for name in ["", "-x", "a:b", "a..b", "main~1", "a*", "a b", "a\nb", "a@{1}"] {
        assert_fails(mirror.resolve(&remote(&server), "main", name), "InvalidRef");
    }
    assert!(server.requests().is_empty());
    assert_fails(at(server.url() + "-other"), "RepositoryNotFound");
}

#[test]
fn a_history_past_the_size_limit_is_refused_and_leaves_nothing() {
    let (repo, _) = origin();
    for file in 0..120 {
        repo.write(format!("{file}.bin"), std::iter::repeat_with(|| fastrand::u8(..)).take(9000).collect::<Vec<_>>());
    }
    repo.commit();
    let (server, (_dir, mirror)) = (GitServer::start(repo.path()), mirror());
    let mirror = mirror.with_size_limit(500_000);
    assert_fails(mirror.resolve(&remote(&server), "main", "change"), "TooLarge");
    assert_eq!(std::fs::read_dir(mirror.git_dir().join("objects/pack")).unwrap().count(), 0);
    mirror.with_size_limit(2_000_000).resolve(&remote(&server), "main", "change").unwrap();
}

#[test]
fn a_silent_server_meets_the_time_limit() {
    let (repo, _) = origin();
    let (server, (_dir, mirror)) = (GitServer::start(repo.path()), mirror());
    let _silence = server.gate.write().unwrap();
    let mirror = mirror.with_time_limit(Duration::from_millis(300));
    assert_fails(mirror.resolve(&remote(&server), "main", "change"), "did not end within 300ms");
}
