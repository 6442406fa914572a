//! Reads and rewrites the heads of HTTP messages.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use httparse::{EMPTY_HEADER, Header};
use url::Url;

const HEAD_BYTES: u64 = 64 << 10;
const HEADERS: usize = 128;
const HOP_HEADERS: [&str; 5] = ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "host"];

/// Where a request wants to go.
pub struct ProxyTarget {
    pub host: String,
    pub port: u16,
    /// The head to send there. `None` for a tunnel.
    pub forwarded: Option<Vec<u8>>,
    pub is_from_java: bool,
}

/// Reads up to and including the empty line.
pub fn read(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut input, mut head) = (input.take(HEAD_BYTES), Vec::new());
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if input.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

pub fn target(head: &[u8]) -> Option<ProxyTarget> {
    let mut headers = [EMPTY_HEADER; HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(head).ok()?;
    let (method, path) = (request.method?, request.path?);
    let agent = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("user-agent"));
    let is_from_java = agent.is_some_and(|agent| String::from_utf8_lossy(agent.value).contains("Java"));
    if method == "CONNECT" {
        let (host, port) = path.rsplit_once(':')?;
        return Some(ProxyTarget { host: bare(host), port: port.parse().ok()?, forwarded: None, is_from_java });
    }
    let url = Url::parse(path).ok().filter(|url| url.scheme() == "http")?;
    let start = format!(
        "{method} {} HTTP/1.{}\r\nHost: {}\r\n",
        &url[url::Position::BeforePath..url::Position::AfterQuery],
        request.version?,
        &url[url::Position::BeforeHost..url::Position::AfterPort],
    );
    let forwarded = Some(last_on_its_connection(&start, request.headers));
    Some(ProxyTarget { host: bare(url.host_str()?), port: url.port_or_known_default()?, forwarded, is_from_java })
}

/// The status of a response, and its head with `Connection: close`.
pub fn response(head: &[u8]) -> io::Result<(u16, Vec<u8>)> {
    let mut headers = [EMPTY_HEADER; HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(head).map_err(io::Error::other)?;
    let (version, code) = response.version.zip(response.code).ok_or(io::ErrorKind::InvalidData)?;
    let start = format!("HTTP/1.{version} {code} {}\r\n", response.reason.unwrap_or_default());
    Ok((code, last_on_its_connection(&start, response.headers)))
}

pub fn bare(host: &str) -> String {
    host.trim_start_matches('[').trim_end_matches(']').to_ascii_lowercase()
}

fn last_on_its_connection(start: &str, headers: &[Header]) -> Vec<u8> {
    let mut head = start.as_bytes().to_vec();
    for header in headers.iter().filter(|header| !HOP_HEADERS.iter().any(|hop| header.name.eq_ignore_ascii_case(hop))) {
        head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
    }
    head.extend(b"Connection: close\r\n\r\n");
    head
}

/// A server's response, telling the client not to reuse the connection: its next request may be for another host.
pub struct ClosingResponse<R> {
    server: BufReader<R>,
    head: Cursor<Vec<u8>>,
    in_body: bool,
}

impl<R: Read> ClosingResponse<R> {
    pub fn new(server: R) -> Self {
        Self { server: BufReader::new(server), head: Cursor::default(), in_body: false }
    }
}

impl<R: Read> Read for ClosingResponse<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 if self.in_body => self.server.read(buffer),
            0 => {
                let original = read(&mut self.server)?;
                let (code, closing) = response(&original)?;
                self.in_body = code >= 200;
                self.head = Cursor::new(if self.in_body { closing } else { original });
                self.head.read(buffer)
            }
            length => Ok(length),
        }
    }
}
