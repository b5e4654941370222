//! One client's socket, with a buffer each way.

mod input;
mod output;

use std::io;

use bytes::{Buf, BytesMut};
use deadpan_types::{Error, error};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub use input::Reader;
pub use output::{Authentication, Output, Signal};

/// The longest message before login, as in PostgreSQL.
pub const MAX_LOGIN_MESSAGE: usize = 10_000;
/// The longest message after login: well over a 64 MB `bytea` in hex.
pub const MAX_MESSAGE: usize = 256 << 20;
/// The input buffer's usual size.
const READ_SIZE: usize = 16 << 10;
/// Results are sent once this much has gathered.
const WRITE_SIZE: usize = 32 << 10;

/// Why a request went no further.
#[derive(Debug)]
pub enum Failure {
    /// The client is told, and may go on.
    Error(Error),
    /// The client is told, and the connection ends.
    Fatal(Error),
    /// There is no one left to tell.
    Closed,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Error(error)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Failure {
        Failure::Closed
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Message {
    pub kind: u8,
    pub body: BytesMut,
}

/// Every method may be dropped at an await point without losing or repeating a byte.
pub struct Wire {
    stream: Box<dyn Stream>,
    input: BytesMut,
    pub output: Output,
    /// How much of `output` has been written.
    sent: usize,
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>) -> Wire {
        Wire { stream, input: BytesMut::new(), output: Output::default(), sent: 0 }
    }

    /// Takes the socket out, to be wrapped in TLS. Nothing more can be sent here.
    pub fn take_stream(&mut self) -> Box<dyn Stream> {
        std::mem::replace(&mut self.stream, Box::new(tokio::io::empty()))
    }

    /// The kind of the next message, if it has begun to arrive.
    pub fn peek(&self) -> Option<u8> {
        self.input.first().copied()
    }

    /// A connection's first message, which has no kind.
    pub async fn receive_startup(&mut self) -> Result<BytesMut, Failure> {
        self.frame(0, MAX_LOGIN_MESSAGE).await
    }

    pub async fn receive(&mut self, limit: usize) -> Result<Message, Failure> {
        self.fill(1).await?;
        Ok(Message { kind: self.input[0], body: self.frame(1, limit).await? })
    }

    /// Takes the frame whose length field is at `offset`, and returns what follows that field.
    async fn frame(&mut self, offset: usize, limit: usize) -> Result<BytesMut, Failure> {
        self.fill(offset + 4).await?;
        let length = (&self.input[offset..]).get_u32() as usize;
        if length < 4 {
            return Err(Failure::Fatal(error!(
                PROTOCOL_VIOLATION,
                "invalid message length {length}"
            )));
        }
        if length > limit {
            let error = error!(
                PROGRAM_LIMIT_EXCEEDED,
                "a message of {length} bytes exceeds the limit of {limit}"
            );
            return Err(Failure::Fatal(error));
        }
        self.fill(offset + length).await?;
        self.input.advance(offset + 4);
        let body = self.input.split_to(length - 4);
        if length > READ_SIZE {
            // Leaves the large allocation to `body`, so that it is freed with it.
            self.input = BytesMut::from(&self.input[..]);
        }
        Ok(body)
    }

    async fn fill(&mut self, wanted: usize) -> io::Result<()> {
        while self.input.len() < wanted {
            self.flush().await?;
            self.input.reserve(wanted.max(READ_SIZE) - self.input.len());
            if self.stream.read_buf(&mut self.input).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }

    pub fn should_flush(&self) -> bool {
        self.output.bytes().len() >= WRITE_SIZE
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        if self.output.bytes().is_empty() {
            return Ok(());
        }
        while self.sent < self.output.bytes().len() {
            match self.stream.write(&self.output.bytes()[self.sent..]).await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => self.sent += written,
            }
        }
        self.stream.flush().await?;
        self.sent = 0;
        self.output.reset(2 * WRITE_SIZE);
        Ok(())
    }

    /// Sends a last error. Closing with input unread would reset the connection and could lose that
    /// error, so this discards input until the client closes too.
    pub async fn close_with(&mut self, error: &Error) -> io::Result<()> {
        self.output.error("FATAL", error);
        self.flush().await?;
        self.stream.shutdown().await?;
        tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn buffers_shrink_after_a_large_message() {
        let (near, far) = tokio::io::duplex(1000);
        let (mut sender, mut receiver) = (Wire::new(Box::new(near)), Wire::new(Box::new(far)));
        let large = vec![7; 1 << 20];
        sender.output.copy_data(&large);
        sender.output.copy_data(b"small");

        let (sent, first) = tokio::join!(sender.flush(), receiver.receive(MAX_MESSAGE));
        sent.unwrap();
        let first = first.unwrap().body.freeze();
        assert_eq!(first, large);
        assert!(first.is_unique(), "the input buffer still shares the large allocation");
        assert!(sender.output.capacity() <= 2 * WRITE_SIZE);
        assert_eq!(receiver.receive(MAX_MESSAGE).await.unwrap().body, b"small"[..]);
    }
}
