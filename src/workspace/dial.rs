//! Connects to a host: directly, or through a proxy that speaks `CONNECT`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::workspace::DialError;

const PATIENCE: Duration = Duration::from_secs(10);
const HEAD_BYTES: u64 = 64 << 10;

/// Goes through this process's `HTTPS_PROXY`, if it has one for the host.
pub fn dial(host: &str, port: u16) -> Result<TcpStream, DialError> {
    let authority = authority(host, port);
    let uri: Option<Uri> = format!("https://{authority}").parse().ok();
    let unreachable = |error: io::Error| DialError::Unreachable(error.to_string());
    let Some(proxy) = uri.and_then(|uri| Matcher::from_env().intercept(&uri)) else {
        return connect(&authority).map_err(unreachable);
    };
    match tunnel(&proxy, host, port) {
        Ok((200..300, stream)) => Ok(stream),
        Ok((status @ 500.., _)) => Err(DialError::Unreachable(format!("your HTTPS_PROXY answered {status}"))),
        Ok((status, _)) => Err(DialError::Refused(format!("your HTTPS_PROXY answered {status}"))),
        Err(error) => Err(DialError::Unreachable(format!("through your HTTPS_PROXY: {error}"))),
    }
}

/// Carries standard input to the host and its answer to standard output, until the host ends.
pub fn join_standard_streams(host: &str, port: u16) -> anyhow::Result<()> {
    Ok(join_standard_streams_to(dial(host, port)?)?)
}

pub(super) fn join_standard_streams_to(mut stream: TcpStream) -> io::Result<()> {
    let mut sending = stream.try_clone()?;
    std::thread::spawn(move || pump(&mut io::stdin(), &mut sending).and(sending.shutdown(Shutdown::Write)));
    // Not through `Stdout`, which would hold bytes back until a line ends.
    pump(&mut stream, &mut File::from(io::stdout().as_fd().try_clone_to_owned()?))?;
    Ok(())
}

/// Behind `dyn`, so that it is no splice: one that waits on a socket keeps the pipe's reader waiting too.
fn pump(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<u64> {
    io::copy(from, to)
}

pub fn connect(authority: impl ToSocketAddrs) -> io::Result<TcpStream> {
    let mut result = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in authority.to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    result
}

fn tunnel(proxy: &Intercept, host: &str, port: u16) -> io::Result<(u16, TcpStream)> {
    let uri = proxy.uri();
    if uri.scheme_str() != Some("http") {
        return Err(io::Error::other("only an http:// proxy is supported"));
    }
    let credential = proxy.basic_auth().and_then(|value| value.to_str().ok());
    let headers = credential.map(|value| ("Proxy-Authorization", value.to_owned()));
    let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
    through(address, host, port, headers.as_slice())
}

/// Asks `proxy` for a tunnel. Returns its answer's status, and the connection.
pub fn through(
    proxy: impl ToSocketAddrs,
    host: &str,
    port: u16,
    headers: &[(&str, String)],
) -> io::Result<(u16, TcpStream)> {
    let (mut stream, authority) = (connect(proxy)?, authority(host, port));
    stream.set_read_timeout(Some(PATIENCE))?;
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.write_all(format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{headers}\r\n").as_bytes())?;
    let status = read_status(&stream)?;
    stream.set_read_timeout(None)?;
    Ok((status, stream))
}

/// Reads a response's head, byte by byte: what follows it belongs to the tunnel.
fn read_status(stream: &TcpStream) -> io::Result<u16> {
    let mut input = BufReader::with_capacity(1, stream).take(HEAD_BYTES);
    let mut head = Vec::new();
    while input.read_until(b'\n', &mut head)? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut response = httparse::Response::new(&mut headers);
        if response.parse(&head).map_err(io::Error::other)?.is_complete() {
            return response.code.ok_or(io::ErrorKind::InvalidData.into());
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

fn authority(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
