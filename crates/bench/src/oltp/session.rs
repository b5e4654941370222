//! A benchmark client's connection, which prepares each statement on first use.

use foldhash::HashMap;
use tokio_postgres::{Client, Error, NoTls, Row, Statement, types::ToSql};

pub type Arguments<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Session {
    client: Client,
    statements: HashMap<&'static str, Statement>,
}

impl Session {
    pub async fn connect(url: &str) -> Result<Session, Error> {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        Ok(Session { client, statements: HashMap::default() })
    }

    async fn prepared(&mut self, sql: &'static str) -> Result<Statement, Error> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(sql).await?;
        self.statements.insert(sql, statement.clone());
        Ok(statement)
    }

    /// Returns the number of rows changed.
    pub async fn execute(
        &mut self,
        sql: &'static str,
        arguments: Arguments<'_>,
    ) -> Result<u64, Error> {
        let statement = self.prepared(sql).await?;
        self.client.execute(&statement, arguments).await
    }

    pub async fn query(
        &mut self,
        sql: &'static str,
        arguments: Arguments<'_>,
    ) -> Result<Vec<Row>, Error> {
        let statement = self.prepared(sql).await?;
        self.client.query(&statement, arguments).await
    }

    /// Fails unless there is exactly one row.
    pub async fn one(&mut self, sql: &'static str, arguments: Arguments<'_>) -> Result<Row, Error> {
        let statement = self.prepared(sql).await?;
        self.client.query_one(&statement, arguments).await
    }
}
