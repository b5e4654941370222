//! A client that sends whatever it is told to, and describes each reply as a line of text.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use postgres_protocol::authentication::sasl::{ChannelBinding, ScramSha256};

use crate::support::PATIENCE;

pub const VERSION_3_0: u32 = 3 << 16;

pub fn message(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    [&[kind][..], &sized(&parts.concat())].concat()
}

fn sized(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes()[..], body].concat()
}

fn text(text: &str) -> Vec<u8> {
    format!("{text}\0").into()
}

fn list<T>(items: &[T], encode: impl Fn(&T) -> Vec<u8>) -> Vec<u8> {
    (items.len() as u16).to_be_bytes().into_iter().chain(items.iter().flat_map(encode)).collect()
}

/// A connection's first message.
pub fn opening(code: u32, body: &[u8]) -> Vec<u8> {
    sized(&[&code.to_be_bytes()[..], body].concat())
}

pub fn query(sql: &str) -> Vec<u8> {
    message(b'Q', &[&text(sql)])
}

pub fn parse(name: &str, sql: &str, types: &[u32]) -> Vec<u8> {
    message(b'P', &[&text(name), &text(sql), &list(types, |oid| oid.to_be_bytes().into())])
}

pub fn bind(portal: &str, statement: &str) -> Vec<u8> {
    bind_with(portal, statement, &[], &[], &[])
}

pub fn bind_with(
    portal: &str,
    statement: &str,
    formats: &[u16],
    values: &[&[u8]],
    results: &[u16],
) -> Vec<u8> {
    let [formats, results] =
        [formats, results].map(|codes| list(codes, |code| code.to_be_bytes().into()));
    let values = list(values, |value| [&(value.len() as u32).to_be_bytes()[..], value].concat());
    message(b'B', &[&text(portal), &text(statement), &formats, &values, &results])
}

pub fn describe(kind: u8, name: &str) -> Vec<u8> {
    message(b'D', &[&[kind], &text(name)])
}

pub fn execute(portal: &str, limit: u32) -> Vec<u8> {
    message(b'E', &[&text(portal), &limit.to_be_bytes()])
}

pub fn close(kind: u8, name: &str) -> Vec<u8> {
    message(b'C', &[&[kind], &text(name)])
}

pub fn sync() -> Vec<u8> {
    message(b'S', &[])
}

pub struct Raw {
    socket: TcpStream,
    /// The body of BackendKeyData.
    pub cancel_key: Vec<u8>,
}

impl Raw {
    pub fn connect(address: SocketAddr) -> Raw {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Raw { socket, cancel_key: Vec::new() }
    }

    pub fn log_in(url: &str) -> Raw {
        let config: postgres::Config = url.parse().unwrap();
        let (user, password) = (config.get_user().unwrap(), config.get_password().unwrap());
        let mut raw = Raw::connect(([127, 0, 0, 1], config.get_ports()[0]).into());
        raw.send(&opening(VERSION_3_0, format!("user\0{user}\0\0").as_bytes()));
        let mut scram = ScramSha256::new(password, ChannelBinding::unsupported());
        loop {
            let (kind, body) = raw.receive().unwrap();
            match (kind, &body[..]) {
                (b'R', [0, 0, 0, 3]) => raw.send(&message(b'p', &[password, b"\0"])),
                (b'R', [0, 0, 0, 10, ..]) => {
                    let length = (scram.message().len() as u32).to_be_bytes();
                    raw.send(&message(b'p', &[b"SCRAM-SHA-256\0", &length, scram.message()]));
                }
                (b'R', [0, 0, 0, 11, challenge @ ..]) => {
                    scram.update(challenge).unwrap();
                    raw.send(&message(b'p', &[scram.message()]));
                }
                (b'R', [0, 0, 0, 12, signature @ ..]) => scram.finish(signature).unwrap(),
                (b'R' | b'S', _) => {}
                (b'K', _) => raw.cancel_key = body,
                (b'Z', _) => return raw,
                _ => panic!("login failed: {}", summary(kind, &body)),
            }
        }
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.socket.write_all(bytes).unwrap();
    }

    pub fn has_reply(&self) -> bool {
        self.socket.set_nonblocking(true).unwrap();
        let ready = self.socket.peek(&mut [0]).is_ok();
        self.socket.set_nonblocking(false).unwrap();
        ready
    }

    /// `None` once the server has closed the connection.
    pub fn byte(&mut self) -> Option<u8> {
        let mut byte = [0];
        (self.socket.read(&mut byte).unwrap() == 1).then_some(byte[0])
    }

    pub fn receive(&mut self) -> Option<(u8, Vec<u8>)> {
        let (kind, mut length) = (self.byte()?, [0; 4]);
        self.socket.read_exact(&mut length).unwrap();
        let mut body = vec![0; u32::from_be_bytes(length) as usize - 4];
        self.socket.read_exact(&mut body).unwrap();
        Some((kind, body))
    }

    pub fn reply(&mut self) -> Option<String> {
        self.receive().map(|(kind, body)| summary(kind, &body))
    }

    /// Sends `bytes`, and returns all replies until the server closes the connection.
    pub fn last_words(mut self, bytes: &[u8]) -> Vec<String> {
        self.send(bytes);
        std::iter::from_fn(|| self.reply()).collect()
    }

    /// Sends `messages` and a goodbye in one piece, and returns all replies.
    pub fn converse(self, messages: &[Vec<u8>]) -> Vec<String> {
        self.last_words(&[messages.concat(), message(b'X', &[])].concat())
    }
}

/// Leaves out what Deadpan need not match: the wording of errors, and where columns came from.
pub fn summary(kind: u8, body: &[u8]) -> String {
    let content = match kind {
        b'E' | b'N' => {
            let fields = body
                .split(|&byte| byte == 0)
                .filter(|field| matches!(field.first(), Some(b'S' | b'C')));
            fields.map(|field| &field[1..]).collect::<Vec<_>>().join(&b' ')
        }
        b'T' => {
            let (mut rest, mut kept) = (&body[2..], Vec::new());
            while let Some(name) = rest.iter().position(|&byte| byte == 0) {
                let (field, attributes) = (&rest[..name], &rest[name + 1..name + 19]);
                kept.extend([field, &attributes[6..]].concat());
                rest = &rest[name + 19..];
            }
            kept
        }
        _ => body.into(),
    };
    format!("{} {}", kind as char, content.escape_ascii())
}
