//! Runs a portal, and moves its rows or COPY data between the session and the client.

use deadpan_sql::{Portal, Session, Step};
use deadpan_types::error;

use super::request;
use crate::wire::{Failure, MAX_MESSAGE, Message, Reader, Signal, Wire};

/// Clients often send one line per message; the session gets them in pieces of about this size.
const COPY_PIECE: usize = 64 << 10;

/// Runs until the statement ends or `limit` rows are sent.
pub async fn send(
    wire: &mut Wire,
    session: &mut Session,
    portal: &mut Portal,
    limit: usize,
) -> Result<(), Failure> {
    let mut sent = 0;
    let mut copying_out = false;
    while sent < limit {
        let step =
            session.step(portal, if limit == usize::MAX { limit } else { limit - sent }).await?;
        send_notices(wire, session);
        match step {
            Step::Rows(batch) => {
                for row in 0..batch.len() {
                    let fields = portal.columns().map_or(&[][..], |fields| fields);
                    wire.output.data_row(
                        fields,
                        batch.row(row),
                        &portal.formats,
                        session.context(),
                    )?;
                    if wire.should_flush() {
                        wire.flush().await?;
                    }
                }
                sent += batch.len();
            }
            Step::CopyIn { columns, binary } => {
                wire.output.copy_in(columns, binary);
                receive_copy(wire, session, portal).await?;
            }
            Step::CopyOut { columns, binary } => {
                wire.output.copy_out(columns, binary);
                copying_out = true;
            }
            Step::CopyData { data, ends } => {
                let mut start = 0;
                for end in ends {
                    wire.output.copy_data(&data[start..end]);
                    start = end;
                    if wire.should_flush() {
                        wire.flush().await?;
                    }
                }
            }
            Step::Done(mut tag) => {
                if copying_out {
                    wire.output.signal(Signal::CopyDone);
                }
                if portal.columns().is_some() {
                    // PostgreSQL counts only the rows of the last Execute.
                    tag.rows = tag.rows.map(|_| sent as u64);
                }
                wire.output.command_complete(tag);
                return Ok(());
            }
            Step::Empty => {
                wire.output.signal(Signal::EmptyQuery);
                return Ok(());
            }
        }
    }
    wire.output.signal(Signal::PortalSuspended);
    Ok(())
}

pub fn send_notices(wire: &mut Wire, session: &mut Session) {
    for notice in session.take_notices() {
        wire.output.notice(&notice);
    }
}

async fn receive_copy(
    wire: &mut Wire,
    session: &mut Session,
    portal: &mut Portal,
) -> Result<(), Failure> {
    let mut piece = Vec::new();
    loop {
        let Message { kind, body } = wire.receive(MAX_MESSAGE).await?;
        match kind {
            request::COPY_DATA => {
                for part in body.chunks(COPY_PIECE) {
                    piece.extend_from_slice(part);
                    if piece.len() >= COPY_PIECE {
                        session.copy_data(portal, &piece).await?;
                        piece.clear();
                    }
                }
            }
            request::COPY_DONE => return Ok(session.copy_data(portal, &piece).await?),
            request::COPY_FAIL => {
                let reason = Reader::new(&body).text()?;
                return Err(error!(QUERY_CANCELED, "COPY from stdin failed: {reason}").into());
            }
            // Sent by clients that did not know that the statement was a COPY.
            request::FLUSH | request::SYNC => {}
            _ => {
                let error = error!(
                    PROTOCOL_VIOLATION,
                    "unexpected message type 0x{kind:02X} during COPY from stdin"
                );
                return Err(Failure::Fatal(error));
            }
        }
    }
}
