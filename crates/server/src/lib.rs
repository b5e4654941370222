//! Serves an [`Engine`](deadpan_sql::Engine) over version 3.0 of the PostgreSQL protocol.
//!
//! | module | job |
//! | --- | --- |
//! | `wire` | Frames, and the encoding of each message. |
//! | `login` | TLS, SCRAM and start-up parameters. |
//! | `query` | The simple and extended query protocols, and COPY. |
//! | `listener` | Accepts connections and ends them; `sessions` finds one to cancel. |
//!
//! A round trip costs one read and one write system call. A client that does not read its results
//! stalls only its own statement.

mod listener;
mod login;
mod query;
mod sessions;
mod wire;

pub use listener::{Config, STACK_SIZE, Server, SetupError, runtime};
pub use login::{Tls, Verifier};
