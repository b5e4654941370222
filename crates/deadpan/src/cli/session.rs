//! A command's session of the database: in this process, or in the running server.
//!
//! Over the [control](crate::control) socket the command sends the name of a database and then
//! statements. The server answers each with [`Reply`]s. All messages are in Borsh.

use std::{
    io::{self, BufReader, Read, Write},
    os::unix::net::UnixStream,
};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan::{Connection, Database, Field, Handler};
use deadpan_import::{Columns, Refusal, Session};
use deadpan_types::error;

const CHUNK_BYTES: u64 = 64 << 10;

#[derive(BorshSerialize, BorshDeserialize)]
enum Reply {
    /// The command answers with some of `COPY`'s data, or with none at its end.
    WantsData,
    Ended(Result<Columns, Refusal>),
}

fn read_chunk(data: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
    data.take(CHUNK_BYTES).read_to_end(&mut chunk).map(|_| chunk)
}

/// Runs a statement, which takes any data that it needs from `next_chunk`.
fn execute(
    connection: &mut Connection,
    sql: &str,
    next_chunk: impl FnMut() -> io::Result<Vec<u8>>,
) -> Result<Columns, Refusal> {
    struct Feed<F>(F, Columns);

    impl<F: FnMut() -> io::Result<Vec<u8>>> Handler for Feed<F> {
        fn columns(&mut self, columns: &[Field]) -> io::Result<()> {
            self.1 = columns.iter().map(|column| (column.name.clone(), column.ty)).collect();
            Ok(())
        }

        fn copy_in(&mut self, data: &mut Vec<u8>) -> io::Result<()> {
            self.0().map(|chunk| data.extend(chunk))
        }
    }

    let mut feed = Feed(next_chunk, Vec::new());
    connection.execute_with(sql, &[], &mut feed)?;
    Ok(feed.1)
}

pub struct Local(pub Connection);

impl Session for Local {
    fn execute(&mut self, sql: &str, data: &mut dyn Read) -> Result<Columns, Refusal> {
        execute(&mut self.0, sql, || read_chunk(data))
    }
}

/// One end of the socket.
pub struct Remote(BufReader<UnixStream>);

impl Remote {
    /// The command's side.
    pub fn connect(stream: UnixStream, database: &str) -> Result<Remote, Refusal> {
        let mut remote = Remote(BufReader::new(stream));
        remote.execute(database, &mut io::empty()).map(|_| remote)
    }

    fn ask<A: BorshDeserialize>(
        &mut self,
        message: &(impl BorshSerialize + ?Sized),
    ) -> io::Result<A> {
        self.0.get_mut().write_all(&borsh::to_vec(message)?)?;
        A::deserialize_reader(&mut self.0)
    }

    /// The server's side. When the command goes away, its transaction is rolled back.
    pub fn serve(stream: UnixStream, database: &Database) -> io::Result<()> {
        let mut remote = Remote(BufReader::new(stream));
        let mut connection = match database.connect_to(&String::deserialize_reader(&mut remote.0)?)
        {
            Ok(connection) => connection,
            Err(error) => return remote.ask(&Reply::Ended(Err(error.into()))),
        };
        let mut outcome = Ok(Vec::new());
        loop {
            let sql: String = remote.ask(&Reply::Ended(outcome))?;
            outcome = execute(&mut connection, &sql, || remote.ask(&Reply::WantsData));
        }
    }
}

impl Session for Remote {
    fn execute(&mut self, sql: &str, data: &mut dyn Read) -> Result<Columns, Refusal> {
        let mut reply = self.ask(sql);
        loop {
            reply = match reply {
                Ok(Reply::WantsData) => read_chunk(data).and_then(|chunk| self.ask(&chunk)),
                Ok(Reply::Ended(outcome)) => return outcome,
                Err(_) => {
                    return Err(error!(
                        CONNECTION_FAILURE,
                        "the server stopped first; see its output"
                    )
                    .into());
                }
            };
        }
    }
}
