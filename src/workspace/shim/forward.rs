//! Leads a port on the sandbox's loopback out of it. Only a laptop needs this: in a pod, the runner shares that loopback.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use socket2::Socket;

use crate::workspace::dial::join_standard_streams_to;
use crate::workspace::relay::relay;
use crate::workspace::wire::CarriedPort;

const CARRIER_PATIENCE: Duration = Duration::from_secs(30);

pub fn to_socket(socket: String) -> io::Result<u16> {
    forward(move || Ok(OwnedFd::from(UnixStream::connect(&socket)?).into()))
}

/// Each client is joined to the next carrier that calls. A first byte tells the carrier that it has one.
pub fn to_carriers() -> io::Result<CarriedPort> {
    let (carriers, for_carriers) = listen()?;
    let carriers = Socket::from(carriers);
    carriers.set_read_timeout(Some(CARRIER_PATIENCE))?;
    let for_clients = forward(move || {
        let (mut carrier, _) = carriers.accept()?;
        carrier.set_read_timeout(None)?;
        carrier.write_all(&[0])?;
        Ok(carrier)
    })?;
    Ok(CarriedPort { for_clients, for_carriers })
}

/// What a carrier does.
pub fn carry(port: u16) -> io::Result<()> {
    join_standard_streams_to(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?)
}

fn forward(way_out: impl Fn() -> io::Result<Socket> + Send + 'static) -> io::Result<u16> {
    let (listener, port) = listen()?;
    thread::Builder::new().spawn(move || {
        for client in listener.incoming().flatten().map(Socket::from) {
            // Once the way out fails, it is gone for good.
            let Ok(outside) = way_out() else { return };
            let _ = thread::Builder::new().spawn(move || relay(&client, &outside));
        }
    })?;
    Ok(port)
}

fn listen() -> io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}
