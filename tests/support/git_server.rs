//! Serves a repository on loopback, through the real `git http-backend`.

use std::io::{BufReader, Read, Seek, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock};
use std::thread;

use super::http::read_head;
use super::repo::git_command;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }
}

/// May alter a request, or answer it with a status line and headers.
type Guard = dyn Fn(&mut Request) -> Option<String> + Send + Sync;

/// It listens until the process ends.
pub struct GitServer {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    /// Requests are recorded but not answered while a test holds this for writing.
    pub gate: Arc<RwLock<()>>,
}

impl GitServer {
    /// Serves the repository at `path` as `/repo` and `/repo.git`.
    pub fn start(path: &Path) -> Self {
        Self::guarded(path, |_| None)
    }

    pub fn guarded(path: &Path, guard: impl Fn(&mut Request) -> Option<String> + Send + Sync + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), path, guard)
    }

    pub fn on(
        listener: TcpListener,
        path: &Path,
        guard: impl Fn(&mut Request) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default(), gate: Arc::default() };
        let (path, guard): (PathBuf, Arc<Guard>) = (path.into(), Arc::new(guard));
        let (requests, gate) = (Arc::clone(&server.requests), Arc::clone(&server.gate));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(mut request) = read_request(&stream) else { continue };
                requests.lock().unwrap().push(request.clone());
                drop(gate.read());
                let response = match guard(&mut request) {
                    Some(head) => format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").into_bytes(),
                    None => run_backend(&path, &request),
                };
                let _ = stream.write_all(&response);
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}/repo", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let (target, headers) = read_head(&mut reader)?;
    let mut request = Request { target, headers, body: Vec::new() };
    reader.take(request.header("content-length").parse().unwrap_or(0)).read_to_end(&mut request.body).ok()?;
    Some(request)
}

fn run_backend(repository: &Path, request: &Request) -> Vec<u8> {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let Some(path) = path.strip_prefix("/repo.git/").or_else(|| path.strip_prefix("/repo/")) else {
        return b"HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n".to_vec();
    };
    let mut body = tempfile::tempfile().unwrap();
    body.write_all(&request.body).and_then(|()| body.rewind()).unwrap();
    let mut backend = git_command(repository);
    backend.arg("http-backend").stdin(body).env("GIT_PROJECT_ROOT", repository).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REQUEST_METHOD", if request.body.is_empty() { "GET" } else { "POST" }),
        ("PATH_INFO", &format!("/{path}")),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", request.header("content-type")),
        ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
        ("GIT_PROTOCOL", request.header("git-protocol")),
    ]);
    [b"HTTP/1.1 200 OK\r\nConnection: close\r\n", &backend.output().unwrap().stdout[..]].concat()
}
