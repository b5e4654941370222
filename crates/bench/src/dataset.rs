//! A benchmark's tables. Their rows are generated beforehand, so that loading times only the server.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Seek, Write},
    ops::RangeInclusive,
};

use anyhow::{Context, Result};
use postgres::Client;
use rand::{
    RngExt, SeedableRng,
    distr::{Alphanumeric, SampleString},
    rngs::SmallRng,
};

/// NULL in COPY's text format.
pub const NULL: &str = r"\N";

/// Writes one line of COPY's text format. The values must hold nothing that needs an escape.
macro_rules! row {
    ($out:expr, $first:expr $(, $rest:expr)* $(,)?) => {{
        write!($out, "{}", $first)?;
        $(write!($out, "\t{}", $rest)?;)*
        writeln!($out)?;
    }};
}
pub(crate) use row;

/// Random letters and digits, which neither system can compress.
pub fn text(rng: &mut SmallRng, lengths: RangeInclusive<usize>) -> String {
    let length = rng.random_range(lengths);
    Alphanumeric.sample_string(rng, length)
}

struct Table {
    name: &'static str,
    columns: &'static str,
    rows: File,
}

#[derive(Default)]
pub struct Dataset {
    tables: Vec<Table>,
    /// Run before the rows are loaded, and after.
    early_keys: Vec<String>,
    keys: Vec<String>,
    /// The rows' size as text.
    pub bytes: u64,
}

impl Dataset {
    /// Adds a table. `generate` gets the same random numbers on every run.
    pub fn table(
        &mut self,
        name: &'static str,
        columns: &'static str,
        generate: impl FnOnce(&mut dyn Write, &mut SmallRng) -> io::Result<()>,
    ) -> io::Result<&mut Dataset> {
        let mut out = BufWriter::new(tempfile::tempfile()?);
        generate(&mut out, &mut SmallRng::seed_from_u64(self.tables.len() as u64))?;
        let rows = out.into_inner()?;
        // Or the kernel would write it out while a server is being timed.
        rows.sync_data()?;
        self.bytes += rows.metadata()?.len();
        self.tables.push(Table { name, columns, rows });
        Ok(self)
    }

    fn last_table(&self) -> &'static str {
        self.tables.last().expect("a key follows its table").name
    }

    fn add_primary_key(&self, columns: &str) -> String {
        format!("ALTER TABLE {} ADD PRIMARY KEY ({columns});", self.last_table())
    }

    /// Gives the last table a primary key from the start, as an application would.
    pub fn primary_key(&mut self, columns: &str) -> &mut Dataset {
        self.early_keys.push(self.add_primary_key(columns));
        self
    }

    /// Gives the last table a primary key once it is loaded, as `pgbench -i` and dumps do.
    pub fn late_primary_key(&mut self, columns: &str) -> &mut Dataset {
        self.keys.push(self.add_primary_key(columns));
        self
    }

    /// Gives the last table an index.
    pub fn index(&mut self, columns: &str) -> &mut Dataset {
        self.keys.push(format!("CREATE INDEX ON {} ({columns})", self.last_table()));
        self
    }

    /// Creates all the tables, or none if a name is taken.
    pub fn create(&self, client: &mut Client) -> Result<()> {
        let statements = self
            .tables
            .iter()
            .map(|Table { name, columns, .. }| format!("CREATE TABLE {name} ({columns});"));
        client
            .batch_execute(&statements.chain(self.early_keys.clone()).collect::<String>())
            .context("cannot create the benchmark's tables")
    }

    /// Fills the tables in the order that `pgbench -i` does: COPY, VACUUM, then the keys.
    pub fn load(&self, client: &mut Client) -> Result<()> {
        let mut transaction = client.transaction()?;
        for Table { name, rows, .. } in &self.tables {
            transaction.batch_execute(&format!("TRUNCATE {name}"))?;
            let mut copy =
                transaction.copy_in(&format!("COPY {name} FROM STDIN WITH (FREEZE ON)"))?;
            let mut rows = BufReader::with_capacity(64 << 10, rows);
            rows.rewind()?;
            let sent = io::copy(&mut rows, &mut copy);
            copy.finish().with_context(|| format!("cannot load {name}"))?;
            sent?;
        }
        transaction.commit()?;
        let vacuums = self.tables.iter().map(|table| format!("VACUUM ANALYZE {}", table.name));
        vacuums.chain(self.keys.clone()).try_for_each(|sql| client.batch_execute(&sql).context(sql))
    }

    pub fn remove(&self, client: &mut Client) -> Result<()> {
        self.tables
            .iter()
            .try_for_each(|table| Ok(client.batch_execute(&format!("DROP TABLE {}", table.name))?))
    }
}

pub fn text_rows(client: &mut Client, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
    let messages = client.simple_query(sql).with_context(|| sql.to_owned())?;
    let rows = messages.iter().filter_map(|message| match message {
        postgres::SimpleQueryMessage::Row(row) => {
            Some((0..row.len()).map(|i| row.get(i).map(String::from)).collect())
        }
        _ => None,
    });
    Ok(rows.collect())
}

/// Two queries that give the same rows unless the database has gone wrong.
pub fn check_equal(client: &mut Client, left: &str, right: &str) -> Result<()> {
    anyhow::ensure!(
        text_rows(client, left)? == text_rows(client, right)?,
        "the database is inconsistent: these disagree\n  {left}\n  {right}"
    );
    Ok(())
}
