//! What the commands ask of a cluster, against a stand-in that holds one record and nothing else.

use std::future::ready;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::{Json, Router};
use reviewrun::api::{ReviewRecord, ReviewRecordSpec, names};
use serde_json::json;

use crate::support::http::{read_head, serve};
use crate::support::program::{reviewrun, run};
use crate::support::repo::Repo;

const URL: &str = "https://git.example/acme/shop";
const CHANGE: &str = "feature/search";
const CLUSTER: &str = "--kubeconfig ../kubeconfig";

/// A checkout with the stand-in's kubeconfig beside it, and the requests so far. It refuses to list whole records.
fn stand_in() -> (Repo, Arc<Mutex<Vec<String>>>) {
    let (repo, requests) = (Repo::with_policy(""), Arc::new(Mutex::new(Vec::new())));
    let (name, log) = (names::record(URL, CHANGE), requests.clone());
    let spec = ReviewRecordSpec { url: URL.into(), change: CHANGE.into(), ..Default::default() };
    let record = json!(ReviewRecord::new(&name, spec));
    let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let last = uri.path().rsplit('/').next().unwrap();
        log.lock().unwrap().push(format!("{last} {body}"));
        let is_metadata = headers.get("accept").is_some_and(|kind| kind.to_str().unwrap().contains("Metadata"));
        let refusal = |code: StatusCode, reason: &str| {
            (code, json!({"status": "Failure", "code": code.as_u16(), "reason": reason, "message": reason}))
        };
        let (code, reply) = match last {
            _ if method == Method::POST => refusal(StatusCode::FORBIDDEN, "Forbidden"),
            _ if uri.path().ends_with(&format!("/reviewrecords/{name}")) => (StatusCode::OK, record.clone()),
            "reviewrecords" if is_metadata => (StatusCode::OK, json!({"metadata": {}, "items": [record]})),
            "reviewrecords" => refusal(StatusCode::FORBIDDEN, "Forbidden"),
            "reviewruns" | "reviewwaivers" => (StatusCode::OK, json!({"metadata": {}, "items": []})),
            _ => refusal(StatusCode::NOT_FOUND, "NotFound"),
        };
        ready((code, Json(reply)))
    };
    let kubeconfig = json!({
        "clusters": [{"name": "it", "cluster": {"server": serve(Router::new().fallback(answer))}}],
        "contexts": [{"name": "it", "context": {"cluster": "it"}}],
        "current-context": "it",
    });
    repo.write("../kubeconfig", kubeconfig.to_string());
    (repo, requests)
}

#[test]
fn a_change_is_explained_without_reading_every_record_and_decided_only_by_an_exact_name() {
    let (repo, _) = stand_in();
    for name in [CHANGE.to_owned(), format!("reviewrecord.reviewrun.dev/{}", names::record(URL, CHANGE))] {
        repo.run(&format!("explain {name} {CLUSTER}")).expect(0, &[CHANGE]);
    }
    for name in [CHANGE, "mistyped"] {
        repo.run(&format!("approve {name} {CLUSTER}")).expect(2, &["no present run or record"]);
    }
}

#[test]
fn a_name_never_stands_for_another_run() {
    let (repo, requests) = stand_in();
    for name in ["feature/shop", "shop/status"] {
        repo.run(&format!("retry {name} {CLUSTER}")).expect(2, &["has no ReviewRun"]);
    }
    assert!(requests.lock().unwrap().is_empty());
}

#[test]
fn a_tag_of_the_branchs_name_does_not_make_it_another_change() {
    let (repo, requests) = stand_in();
    repo.git(&["tag", "work"]);
    repo.run(&format!("submit --url {URL} {CLUSTER}")).expect(2, &["Forbidden"]);
    assert!(requests.lock().unwrap()[0].contains(r#""change":"work""#));
}

#[test]
fn the_page_shows_a_change_before_it_has_listed_them_all() {
    let (repo, _) = stand_in();
    let mut page = reviewrun(repo.path(), &format!("ui {CLUSTER}")).stdout(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(page.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (host, secret) = said.trim_start_matches("Open http://").split_once('/').unwrap();
    let mut browser = TcpStream::connect(host).unwrap();
    write!(browser, "GET /{secret}/changes/{} HTTP/1.0\r\n\r\n", names::record(URL, CHANGE)).unwrap();
    let shown = std::io::read_to_string(browser).unwrap();
    page.kill().and_then(|()| page.wait()).unwrap();
    assert!(shown.contains(CHANGE) && shown.contains("content-security-policy"), "{shown}");
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let repo = Repo::new();
    repo.write("../kubeconfig", "users:\n- name: me\n  user:\n    token: hunter2\n   oops: [\n");
    let said = repo.run(&format!("status run {CLUSTER}")).expect(2, &["found no cluster", "line 5"]).err;
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn the_cluster_is_reached_through_the_proxy_that_kubectl_would_take() {
    let (tunnels, listener) = (Arc::new(Mutex::new(Vec::new())), TcpListener::bind("127.0.0.1:0").unwrap());
    let (proxy, asked) = (listener.local_addr().unwrap().to_string(), tunnels.clone());
    // It notes where each tunnel was to lead, and hangs up.
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            asked.lock().unwrap().extend(read_head::<Vec<_>>(BufReader::new(&stream)).map(|(target, _)| target));
        }
    });
    let (repo, _) = stand_in();
    let explain = |variables: &[(&str, &str)]| {
        run(reviewrun(repo.path(), &format!("explain {CHANGE} {CLUSTER}")).envs(variables.to_vec()))
    };
    explain(&[("HTTPS_PROXY", &format!("http://{proxy}")), ("HTTP_PROXY", &proxy)]).expect(0, &[CHANGE]);
    explain(&[("HTTPS_PROXY", &proxy), ("NO_PROXY", "a.example,,b.example")]).expect(2, &["NO_PROXY cannot be read"]);

    let kubeconfig = std::fs::read_to_string(repo.path().join("../kubeconfig")).unwrap();
    let mut kubeconfig: serde_json::Value = serde_json::from_str(&kubeconfig).unwrap();
    kubeconfig["clusters"][0]["cluster"] =
        json!({"server": "https://cluster.example:6443", "insecure-skip-tls-verify": true});
    repo.write("../kubeconfig", kubeconfig.to_string());
    for proxy in [format!("http://{proxy}"), proxy] {
        explain(&[("HTTPS_PROXY", &proxy)]).expect(2, &["cannot reach the cluster", "HTTPS_PROXY"]);
    }
    assert_eq!(*tunnels.lock().unwrap(), ["cluster.example:6443"; 2]);
    let said = explain(&[("HTTPS_PROXY", "ftp://me:hunter2@127.0.0.1:1")]).expect(2, &["must start with"]).err;
    assert!(!said.contains("hunter2"), "{said}");
}
