//! Reaches a host from a laptop, through the user's own proxy if there is one.

use std::io::{self, BufReader, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::workspace::DialError;
use crate::workspace::proxy::head;

const PATIENCE: Duration = Duration::from_secs(10);

pub fn dial(host: &str, port: u16) -> Result<TcpStream, DialError> {
    let authority = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    let uri: Option<Uri> = format!("https://{authority}").parse().ok();
    let unreachable = |error: io::Error| DialError::Unreachable(error.to_string());
    let Some(proxy) = uri.and_then(|uri| Matcher::from_env().intercept(&uri)) else {
        return connect(&authority).map_err(unreachable);
    };
    match tunnel(&proxy, &authority) {
        Ok((200..300, stream)) => Ok(stream),
        Ok((status @ 500.., _)) => Err(DialError::Unreachable(format!("your HTTPS_PROXY answered {status}"))),
        Ok((status, _)) => Err(DialError::Refused(format!("your HTTPS_PROXY answered {status}"))),
        Err(error) => Err(DialError::Unreachable(format!("through your HTTPS_PROXY: {error}"))),
    }
}

fn connect(authority: &str) -> io::Result<TcpStream> {
    let mut result = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in authority.to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    result
}

fn tunnel(proxy: &Intercept, authority: &str) -> io::Result<(u16, TcpStream)> {
    let uri = proxy.uri();
    if uri.scheme_str() != Some("http") {
        return Err(io::Error::other("only an http:// proxy is supported"));
    }
    let mut stream = connect(&format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80)))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let credential = proxy.basic_auth().and_then(|value| value.to_str().ok());
    let credential = credential.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
    stream.write_all(format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{credential}\r\n").as_bytes())?;
    // Byte by byte: what follows the head belongs to the tunnel.
    let (status, _) = head::response(&head::read(&mut BufReader::with_capacity(1, &stream))?)?;
    Ok((status, stream))
}
