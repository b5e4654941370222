//! Takes a connection from its first byte to a session: encryption, password, settings.

mod parameters;
mod scram;
mod tls;

use aws_lc_rs::hmac;
use bytes::BytesMut;
use deadpan_sql::{Engine, Session};
use deadpan_types::{Result, error};
use pgwire::api::auth::sasl::scram::ScramServerAuth;

use crate::{
    sessions::{CancelKey, Seat, Sessions},
    wire::{Failure, Reader, Wire},
};
use parameters::Parameters;
pub use scram::Verifier;
pub use tls::Tls;

/// The codes that a first message starts with: a major and a minor number.
const VERSION_3_0: u32 = 3 << 16;
const CANCEL_REQUEST: u32 = 1234 << 16 | 5678;
const TLS_REQUEST: u32 = 1234 << 16 | 5679;
const GSS_REQUEST: u32 = 1234 << 16 | 5680;

/// PostgreSQL's longest identifier.
const MAX_ROLE_NAME: usize = 63;

/// What all logins share.
pub struct Gate {
    engine: Engine,
    tls: Option<Tls>,
    sessions: Sessions,
    decoy_key: hmac::Key,
}

impl Gate {
    pub fn new(engine: Engine, tls: Option<Tls>, sessions: Sessions) -> Gate {
        Gate {
            engine,
            tls,
            sessions,
            decoy_key: hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>()),
        }
    }

    pub async fn log_in(&self, wire: &mut Wire) -> Result<(Session, Seat<'_>), Failure> {
        let (startup, encrypted) = self.negotiate_encryption(wire).await?;
        let mut reader = Reader::new(&startup);
        let version = reader.u32()?;
        if version == CANCEL_REQUEST {
            self.sessions.cancel(CancelKey { id: reader.u32()?, secret: reader.u32()? });
            return Err(Failure::Closed);
        }
        let (major, minor) = (version >> 16, version & 0xffff);
        if major != 3 {
            let error = error!(
                FEATURE_NOT_SUPPORTED,
                "unsupported frontend protocol {major}.{minor}: server supports 3.0"
            );
            return Err(error.into());
        }
        let Parameters { user, database, settings, extensions } = Parameters::read(reader)?;
        if minor != 0 || !extensions.is_empty() {
            wire.output.negotiate_version(VERSION_3_0, &extensions);
        }

        let scram = match &self.tls {
            None => &ScramServerAuth::new(),
            Some(tls) if encrypted => &tls.scram,
            Some(_) => {
                let error = error!(INVALID_AUTHORIZATION_SPECIFICATION, "this server requires TLS");
                return Err(error.with_hint("Connect with sslmode=require or stricter.").into());
            }
        };
        scram::authenticate(wire, scram, user, self.verifier(user).await?).await?;

        let mut session = self.engine.connect(user, database).await?;
        for (name, value) in &settings {
            session.configure(name, value)?;
        }
        let seat = self.sessions.admit(session.backend(), session.canceller())?;
        wire.output.cancel_key(seat.key);
        Ok((session, seat))
    }

    /// Answers each kind of request for encryption once. Returns the message after them, and
    /// whether it came through TLS.
    async fn negotiate_encryption(&self, wire: &mut Wire) -> Result<(BytesMut, bool), Failure> {
        let mut open_requests = vec![TLS_REQUEST, GSS_REQUEST];
        loop {
            let message = wire.receive_startup().await?;
            let code = Reader::new(&message).u32()?;
            if !open_requests.contains(&code) {
                return Ok((message, false));
            }
            open_requests.retain(|&request| request != code);
            let tls = self.tls.as_ref().filter(|_| code == TLS_REQUEST);
            if tls.is_some() && wire.peek().is_some() {
                // Anyone on the path could have put those bytes there.
                return Err(error!(
                    PROTOCOL_VIOLATION,
                    "received unencrypted data after SSL request"
                )
                .into());
            }
            wire.output.encryption(tls.is_some());
            if let Some(tls) = tls {
                wire.flush().await?;
                tls.handshake(wire).await?;
                return Ok((wire.receive_startup().await?, true));
            }
        }
    }

    async fn verifier(&self, user: &str) -> Result<Verifier> {
        let stored =
            if user.len() <= MAX_ROLE_NAME { self.engine.verifier(user).await? } else { None };
        stored.map_or_else(
            || Ok(Verifier::decoy(&self.decoy_key, user)),
            |stored| Verifier::decode(&stored),
        )
    }
}
