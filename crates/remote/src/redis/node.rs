//! A pipelined connection to one server.

use std::time::Duration;

use ::redis::{
    Client, Connection, ConnectionAddr, ErrorKind, FromRedisValue, IntoConnectionInfo,
    RedisConnectionInfo, RedisError, RedisResult, Value, io::tcp::TcpSettings,
};
use deadpan_store::Error;

use super::target::{Host, Target};
use crate::service::{Attempt, Failure};

/// How long a server may go without taking or giving a byte.
const TIMEOUT: Duration = Duration::from_secs(5);
/// A longer argument goes to the socket from where it is. The library would copy it twice.
const WORTH_COPYING: usize = 16 << 10;

pub(super) struct Node {
    pub host: Host,
    cluster: bool,
    connection: Connection,
    unsent: Vec<u8>,
    /// Commands whose replies have not been read.
    awaited: usize,
}

impl Node {
    pub fn connect(target: &Target, host: &Host) -> Attempt<Node> {
        let connection =
            open(target, host).map_err(|error| failure(error, host, target.cluster))?;
        let (host, cluster) = (host.clone(), target.cluster);
        Ok(Node { host, cluster, connection, unsent: Vec::new(), awaited: 0 })
    }

    pub fn send(&mut self, words: &[&[u8]]) -> Attempt<()> {
        self.awaited += 1;
        self.announce(b'*', words.len());
        for word in words {
            self.announce(b'$', word.len());
            if word.len() <= WORTH_COPYING {
                self.unsent.extend_from_slice(word);
            } else {
                self.flush()?;
                self.connection.send_packed_command(word).map_err(|error| self.failure(error))?;
            }
            self.unsent.extend_from_slice(b"\r\n");
        }
        Ok(())
    }

    fn announce(&mut self, kind: u8, count: usize) {
        self.unsent.push(kind);
        self.unsent.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
        self.unsent.extend_from_slice(b"\r\n");
    }

    pub fn flush(&mut self) -> Attempt<()> {
        if !self.unsent.is_empty() {
            self.connection.send_packed_command(&self.unsent).map_err(|e| self.failure(e))?;
            self.unsent.clear();
        }
        Ok(())
    }

    pub fn is_awaited(&self) -> bool {
        self.awaited > 0
    }

    /// The answer to the oldest unanswered command.
    pub fn reply<T: FromRedisValue>(&mut self) -> Attempt<T> {
        self.flush()?;
        self.awaited -= 1;
        let value = self.connection.recv_response().and_then(Value::extract_error);
        T::from_redis_value(value.map_err(|error| self.failure(error))?)
            .map_err(|_| Failure::Refusal(format!("{} does not answer as Redis does", self.host)))
    }

    /// Reads every outstanding reply.
    pub fn last_reply(&mut self) -> Attempt<Value> {
        (0..self.awaited).try_fold(Value::Nil, |_, _| self.reply())
    }

    fn failure(&self, error: RedisError) -> Failure {
        failure(error, &self.host, self.cluster)
    }
}

fn open(target: &Target, host: &Host) -> RedisResult<Connection> {
    let Host { name: host, port } = host.clone();
    let address = match target.tls {
        true => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
        false => ConnectionAddr::Tcp(host, port),
    };
    let login = RedisConnectionInfo::default().set_skip_set_lib_name();
    let login = target.user.iter().fold(login, RedisConnectionInfo::set_username);
    let login = target.password.iter().fold(login, RedisConnectionInfo::set_password);
    let info = address
        .into_connection_info()?
        .set_redis_settings(login.set_db(target.database.into()))
        .set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let connection = Client::open(info)?.get_connection_with_timeout(TIMEOUT)?;
    connection.set_read_timeout(Some(TIMEOUT))?;
    connection.set_write_timeout(Some(TIMEOUT))?;
    Ok(connection)
}

fn failure(error: RedisError, host: &Host, cluster: bool) -> Failure {
    // The server's own words are left out, since they may repeat the password.
    if error.kind() == ErrorKind::AuthenticationFailed || error.code() == Some("NOAUTH") {
        return Failure::Refusal(format!("{host} refuses the login: check the user and password"));
    }
    let cause = format!("{host}: {error}");
    match error.code() {
        Some("OOM") => Failure::Fatal(Error::DiskFull(cause)),
        Some("WRONGTYPE") => Failure::Fatal(Error::Corrupt(cause)),
        Some("MOVED" | "CLUSTERDOWN") if !cluster => {
            Failure::Refusal(format!("{host} is part of a cluster: use redis+cluster://"))
        }
        Some("ERR" | "NOPERM" | "DENIED") => Failure::Refusal(cause),
        _ => Failure::Outage(cause),
    }
}
