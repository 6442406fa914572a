//! Web servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

/// Answers each request with its name and the request's first line, and never closes a connection by itself.
/// As a proxy, it opens every tunnel to itself.
pub fn keep_alive_server(name: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            for request in lines.filter(|line| line.starts_with("GET") || line.starts_with("CONNECT")) {
                if request.starts_with("CONNECT") {
                    let _ = write!(&stream, "HTTP/1.1 200 OK\r\n\r\n");
                    continue;
                }
                let body = format!("{name} {request}\n");
                let _ = write!(&stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            }
        }
    });
    port
}

/// A request's target, and its headers with their names in lower case.
pub fn read_head<H: FromIterator<(String, String)>>(reader: impl BufRead) -> Option<(String, H)> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let target = lines.next()?.split(' ').nth(1)?.to_owned();
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    Some((target, lines.filter_map(header).collect()))
}

/// Gives its URL.
pub fn serve(router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    thread::spawn(move || {
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await };
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
    });
    url
}
