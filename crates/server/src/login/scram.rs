//! SCRAM-SHA-256 (RFC 7677), bound to the certificate under TLS.
//!
//! # Invariant
//! The password is never stored or sent, and its verifier does not suffice to log in.
//!
//! # Leaks
//! A client learns a salt for any name. For a role that does not exist the salt is a decoy, constant
//! while the server runs, and the exchange fails just as it does for a wrong password.

use aws_lc_rs::{constant_time::verify_slices_are_equal, hmac};
use base64::{Engine, engine::general_purpose::STANDARD};
use deadpan_types::{Error, Result, error};
use pgwire::{
    api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramSecret, ScramServerAuth, gen_salted_password},
    error::PgWireError,
};

use crate::wire::{Authentication, Failure, MAX_LOGIN_MESSAGE, Message, Reader, Wire};

const PLAIN: &str = "SCRAM-SHA-256";
const BOUND: &str = "SCRAM-SHA-256-PLUS";
const SALT_LEN: usize = 16;

/// What the server keeps of a password.
pub struct Verifier {
    iterations: usize,
    salt: Vec<u8>,
    stored_key: Vec<u8>,
    server_key: Vec<u8>,
}

impl Verifier {
    pub fn new(password: &str) -> Result<Verifier> {
        Verifier::derive(password, rand::random::<[u8; SALT_LEN]>().into(), SCRAM_ITERATIONS)
    }

    fn derive(password: &str, salt: Vec<u8>, iterations: usize) -> Result<Verifier> {
        let salted = gen_salted_password(password, &salt, iterations)
            .map_err(|e| Error::internal(e.to_string()))?;
        match ScramSecret::verifier_from_salted_password(salt, salted, iterations) {
            ScramSecret::Verifier { salt, iterations, stored_key, server_key } => {
                Ok(Verifier { iterations, salt, stored_key, server_key })
            }
            ScramSecret::SaltedPassword { .. } => Err(Error::internal("no verifier was derived")),
        }
    }

    /// One that no password satisfies.
    pub(super) fn decoy(key: &hmac::Key, user: &str) -> Verifier {
        Verifier {
            iterations: SCRAM_ITERATIONS,
            salt: hmac::sign(key, user.as_bytes()).as_ref()[..SALT_LEN].into(),
            stored_key: rand::random::<[u8; 32]>().into(),
            server_key: rand::random::<[u8; 32]>().into(),
        }
    }

    pub fn accepts(&self, password: &str) -> Result<bool> {
        let other = Verifier::derive(password, self.salt.clone(), self.iterations)?;
        Ok(verify_slices_are_equal(&self.stored_key, &other.stored_key).is_ok())
    }

    /// The form that PostgreSQL stores (RFC 5803), which names its own scheme.
    pub fn encode(&self) -> Vec<u8> {
        let [salt, stored, server] =
            [&self.salt, &self.stored_key, &self.server_key].map(|part| STANDARD.encode(part));
        format!("{PLAIN}${}:{salt}${stored}:{server}", self.iterations).into()
    }

    pub fn decode(bytes: &[u8]) -> Result<Verifier> {
        let decode = || {
            let parts: Vec<_> = str::from_utf8(bytes).ok()?.split(['$', ':']).collect();
            let [PLAIN, iterations, salt, stored_key, server_key] = parts[..] else { return None };
            Some(Verifier {
                iterations: iterations.parse().ok()?,
                salt: STANDARD.decode(salt).ok()?,
                stored_key: STANDARD.decode(stored_key).ok()?,
                server_key: STANDARD.decode(server_key).ok()?,
            })
        };
        decode().ok_or_else(|| {
            error!(DATA_CORRUPTED, "the stored password verifier has an unknown format")
        })
    }
}

pub async fn authenticate(
    wire: &mut Wire,
    scram: &ScramServerAuth,
    user: &str,
    verifier: Verifier,
) -> Result<(), Failure> {
    let refusal = |error| match error {
        PgWireError::InvalidPassword(_) => {
            error!(INVALID_PASSWORD, "password authentication failed for user \"{user}\"")
        }
        other => {
            error!(PROTOCOL_VIOLATION, "malformed SCRAM message").with_detail(other.to_string())
        }
    };
    let offered: &[&str] =
        if scram.supports_channel_binding() { &[BOUND, PLAIN] } else { &[PLAIN] };
    wire.output.authentication(Authentication::Sasl, &(offered.join("\0") + "\0\0"));

    let first = receive_response(wire).await?;
    let mut reader = Reader::new(&first.body);
    let (mechanism, client_first) = (reader.text()?, reader.value()?.unwrap_or_default());
    reader.end()?;
    if !offered.contains(&mechanism) || (mechanism == BOUND) != client_first.starts_with(b"p=") {
        return Err(error!(
            PROTOCOL_VIOLATION,
            "client selected an invalid SASL authentication mechanism"
        )
        .into());
    }
    let Verifier { iterations, salt, stored_key, server_key } = verifier;
    let secret = ScramSecret::Verifier { salt, iterations, stored_key, server_key };
    let (challenge, exchange) =
        scram.on_client_first_message_with_secret(client_first, secret).map_err(refusal)?;
    wire.output.authentication(Authentication::SaslContinue, &challenge);

    let signature =
        exchange.on_client_final_message(&receive_response(wire).await?.body).map_err(refusal)?;
    wire.output.authentication(Authentication::SaslFinal, &signature);
    wire.output.authentication(Authentication::Ok, "");
    Ok(())
}

async fn receive_response(wire: &mut Wire) -> Result<Message, Failure> {
    let message = wire.receive(MAX_LOGIN_MESSAGE).await?;
    match message.kind {
        b'p' => Ok(message),
        b'X' => Err(Failure::Closed),
        kind => {
            Err(error!(PROTOCOL_VIOLATION, "expected SASL response, got message type {kind}")
                .into())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_stored_verifier_accepts_only_its_password() {
        let stored = Verifier::decode(&Verifier::new("pencil").unwrap().encode()).unwrap();
        assert!(stored.accepts("pencil").unwrap());
        assert!(!stored.accepts("Pencil").unwrap());
        assert!(Verifier::decode(b"SCRAM-SHA-512$1:AA==$AA==:AA==").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn garbled_exchanges_are_refused(
            first in "(n,,n=,r=x|[nyp,=ar\u{e9}]{0,12})",
            last in "(c=biws,r=)?[crp,=A\u{e9}]{0,12}",
        ) {
            let secret = ScramSecret::verifier_from_salted_password(vec![1; SALT_LEN], vec![2; 32], SCRAM_ITERATIONS);
            let outcome = ScramServerAuth::new()
                .on_client_first_message_with_secret(first.as_bytes(), secret)
                .and_then(|(_, exchange)| exchange.on_client_final_message(last.as_bytes()));
            prop_assert!(outcome.is_err());
        }
    }
}
