//! Answers the requests of a client that has logged in.

mod extended;

mod results;

use deadpan_sql::{Formats, Session};
use deadpan_types::{Error, error};
use tokio::time::timeout;

use crate::wire::{Failure, MAX_MESSAGE, Message, Reader, Signal, Wire};

/// The kinds of message that a client sends.
mod request {
    pub const BIND: u8 = b'B';
    pub const CLOSE: u8 = b'C';
    pub const COPY_DATA: u8 = b'd';
    pub const COPY_DONE: u8 = b'c';
    pub const COPY_FAIL: u8 = b'f';
    pub const DESCRIBE: u8 = b'D';
    pub const EXECUTE: u8 = b'E';
    pub const FLUSH: u8 = b'H';
    pub const FUNCTION_CALL: u8 = b'F';
    pub const PARSE: u8 = b'P';
    pub const QUERY: u8 = b'Q';
    pub const SYNC: u8 = b'S';
    pub const TERMINATE: u8 = b'X';
}

pub struct Connection<'a> {
    wire: &'a mut Wire,
    session: Session,
}

impl<'a> Connection<'a> {
    pub fn new(wire: &'a mut Wire, session: Session) -> Connection<'a> {
        Connection { wire, session }
    }

    /// Returns when the client says goodbye. Never gives `Failure::Error`.
    pub async fn run(self) -> Result<(), Failure> {
        let canceller = self.session.canceller();
        tokio::select! {
            biased;
            reason = canceller.terminated() => Err(Failure::Fatal(reason)),
            outcome = self.converse() => outcome,
        }
    }

    async fn converse(mut self) -> Result<(), Failure> {
        use request::*;

        self.ready().await?;
        // After an error in the extended protocol, everything up to the next Sync is discarded.
        let mut discarding = false;
        loop {
            let Message { kind, body } = self.receive().await?;
            let reader = Reader::new(&body);
            let outcome = match kind {
                TERMINATE => return Ok(()),
                SYNC => reader.end().map_err(Failure::from),
                BIND | CLOSE | DESCRIBE | EXECUTE | FLUSH | FUNCTION_CALL | PARSE | QUERY
                    if discarding =>
                {
                    continue;
                }
                QUERY => self.simple_query(reader).await,
                PARSE => self.parse(reader).await,
                BIND => self.bind(reader).await,
                DESCRIBE => self.describe(reader),
                EXECUTE => self.execute(reader).await,
                CLOSE => self.close(reader),
                FLUSH => self.wire.flush().await.map_err(Failure::from),
                FUNCTION_CALL => Err(Error::unsupported("the function call protocol").into()),
                // The rest of a COPY that failed.
                COPY_DATA | COPY_DONE | COPY_FAIL => continue,
                _ => Err(Failure::Fatal(error!(
                    PROTOCOL_VIOLATION,
                    "invalid frontend message type {kind}"
                ))),
            };
            drop(body);
            match outcome {
                Err(Failure::Error(error)) => {
                    self.report(&error).await;
                    discarding = true;
                }
                other => other?,
            }
            if matches!(kind, SYNC | QUERY | FUNCTION_CALL) {
                discarding = false;
                if let Err(error) = self.session.sync().await {
                    self.report(&error).await;
                }
                self.ready().await?;
            } else if self.wire.should_flush() {
                self.wire.flush().await?;
            }
        }
    }

    async fn receive(&mut self) -> Result<Message, Failure> {
        let message = self.wire.receive(MAX_MESSAGE);
        let Some(patience) = self.session.idle_timeout() else { return message.await };
        timeout(patience, message).await.unwrap_or_else(|_| {
            Err(Failure::Fatal(error!(
                IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
                "terminating connection due to idle-in-transaction timeout"
            )))
        })
    }

    async fn simple_query(&mut self, mut reader: Reader<'_>) -> Result<(), Failure> {
        let sql = reader.text()?;
        reader.end()?;
        self.session.statements.remove("");
        self.session.portals.remove("");
        let mut script = self.session.script(sql).await?;
        if script.is_empty() {
            self.wire.output.signal(Signal::EmptyQuery);
        }
        while let Some(mut portal) = self.session.next_statement(&mut script).await? {
            if let Some(fields) = portal.columns() {
                self.wire.output.row_description(fields, &Formats::TEXT);
            }
            results::send(self.wire, &mut self.session, &mut portal, usize::MAX).await?;
        }
        Ok(())
    }

    async fn report(&mut self, error: &Error) {
        self.session.fail().await;
        results::send_notices(self.wire, &mut self.session);
        self.wire.output.error("ERROR", error);
    }

    async fn ready(&mut self) -> Result<(), Failure> {
        results::send_notices(self.wire, &mut self.session);
        for (name, value) in self.session.take_parameter_changes() {
            self.wire.output.parameter_status(name, &value);
        }
        self.wire.output.ready(self.session.status());
        Ok(self.wire.flush().await?)
    }
}
