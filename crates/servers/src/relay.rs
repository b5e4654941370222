//! A proxy that lengthens the round trip to a server, without limiting its bandwidth.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;

const CHUNK: usize = 256 << 10;

/// The port at which clients reach a server.
pub(crate) struct Relay {
    pub port: u16,
    /// The listening thread ends once this is gone.
    alive: Option<Arc<()>>,
}

impl Relay {
    /// With no `delay`, clients connect to the server itself.
    pub fn new(server: u16, delay: Duration) -> Result<Relay> {
        if delay.is_zero() {
            return Ok(Relay { port: server, alive: None });
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (port, alive) = (listener.local_addr()?.port(), Arc::new(()));
        let wanted = Arc::downgrade(&alive);
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| wanted.strong_count() > 0).flatten() {
                let _ = join(client, server, delay);
            }
        });
        Ok(Relay { port, alive: Some(alive) })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if self.alive.take().is_some() {
            let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
        }
    }
}

fn join(client: TcpStream, server: u16, delay: Duration) -> Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    forward(client.try_clone()?, server.try_clone()?, delay / 2);
    forward(server, client, delay / 2);
    Ok(())
}

/// One thread stamps what arrives, and another passes it on when it is due.
fn forward(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (arrived, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && arrived.send((Instant::now() + delay, buffer[..length].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        let _ = chunks.iter().try_for_each(|(due, chunk): (Instant, Vec<u8>)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&chunk)
        });
        let _ = to.shutdown(Shutdown::Both);
    });
}
