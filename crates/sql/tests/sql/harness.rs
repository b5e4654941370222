//! Runs the same SQL on Deadpan and on PostgreSQL, and gives both outcomes one shape.

use std::{
    io::{Read, Write},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, SystemTime},
};

use deadpan_kv::{Kv, Options};
use deadpan_oracle::Postgres;
use deadpan_sql::{Engine, Environment, Portal, SUPERUSER, Session, Sleep, Step, types::Result};
use futures_lite::future::block_on;
use postgres::{NoTls, SimpleQueryMessage};
use tempfile::TempDir;

const FIRST_USER_OID: u32 = 16384;

struct System;

impl Environment for System {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        Box::pin(futures_timer::Delay::new(duration))
    }

    fn random(&self) -> u64 {
        rand::random()
    }
}

pub struct Database {
    pub engine: Engine,
    folder: TempDir,
}

impl Database {
    /// With the least memory that must work.
    pub fn new() -> Database {
        Database::open(tempfile::tempdir().unwrap())
    }

    fn open(folder: TempDir) -> Database {
        let (state, store) = (folder.path().join("state"), folder.path().join("store"));
        let kv = Kv::open(&Options { state, store, memory: 16 << 20, ..Options::default() });
        Database { engine: Engine::new(kv.unwrap(), Arc::new(System)), folder }
    }

    pub fn reopen(self) -> Database {
        self.engine.close().unwrap();
        drop(self.engine);
        Database::open(self.folder)
    }

    pub fn connect(&self) -> Client {
        Client(self.engine.session(SUPERUSER))
    }
}

/// What the last statement of a text gave.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    /// Names and type oids.
    pub columns: Vec<(String, u32)>,
    /// Each with `|` between its values; or the lines of a COPY.
    pub rows: Vec<String>,
    pub count: u64,
}

pub struct Client(pub Session);

impl Client {
    /// `data` is for COPY FROM, and is sent in small pieces.
    pub fn run_with(&mut self, sql: &str, data: &str) -> Result<Answer> {
        let mut script = block_on(self.0.script(sql))?;
        let mut answer = Answer::default();
        while let Some(mut portal) = block_on(self.0.next_statement(&mut script))? {
            answer = self.drain(&mut portal, data)?;
        }
        block_on(self.0.sync())?;
        Ok(answer)
    }

    pub fn drain(&mut self, portal: &mut Portal, data: &str) -> Result<Answer> {
        let fields = portal.columns().into_iter().flat_map(|fields| fields.iter());
        let columns = fields.map(|field| (field.name.clone(), field.ty.oid())).collect();
        let mut rows = Vec::new();
        loop {
            match block_on(self.0.step(portal, usize::MAX))? {
                Step::Rows(batch) => rows.extend((0..batch.len()).map(|row| {
                    let values = batch.columns().iter().map(|column| match column.is_null(row) {
                        true => "NULL".to_owned(),
                        false => column.ty().to_text(column.get(row), self.0.context()),
                    });
                    values.collect::<Vec<_>>().join("|")
                })),
                Step::CopyIn { .. } => {
                    for piece in data.as_bytes().chunks(7) {
                        block_on(self.0.copy_data(portal, piece))?;
                    }
                }
                Step::CopyData { data, .. } => {
                    rows.extend(str::from_utf8(&data).unwrap().lines().map(String::from));
                }
                Step::CopyOut { .. } => {}
                Step::Empty => return Ok(Answer::default()),
                Step::Done(tag) => {
                    let count = tag.rows.unwrap_or(rows.len() as u64);
                    return Ok(Answer { columns, rows, count });
                }
            }
        }
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) -> Vec<String> {
        self.run_with(sql, "").unwrap().rows
    }

    /// The SQLSTATE.
    #[track_caller]
    pub fn fail(&mut self, sql: &str) -> &'static str {
        self.run_with(sql, "").unwrap_err().code.as_str()
    }
}

/// An answer, or a SQLSTATE and a message.
pub type Outcome = Result<Answer, (String, String)>;

pub fn difference(sql: &str, [ours, theirs]: &[Outcome; 2]) -> Option<String> {
    let same = match (ours, theirs) {
        (Err((ours, _)), Err((theirs, _))) => ours == theirs,
        _ => ours == theirs,
    };
    let show = |outcome| format!("{outcome:?}").chars().take(600).collect::<String>();
    (!same).then(|| format!("{sql}\n   Deadpan: {}\nPostgreSQL: {}\n", show(ours), show(theirs)))
}

/// An empty database of each kind.
pub struct Pair {
    pub deadpan: Client,
    pub postgres: postgres::Client,
    _database: Database,
}

impl Pair {
    pub fn new() -> Pair {
        static SERVER: LazyLock<Postgres> = LazyLock::new(|| Postgres::start().unwrap());
        static DATABASES: AtomicU32 = AtomicU32::new(0);
        let name = format!("test{}", DATABASES.fetch_add(1, Ordering::Relaxed));
        let mut config: postgres::Config = SERVER.url().parse().unwrap();
        let create = format!("CREATE DATABASE {name} TEMPLATE template0");
        config.connect(NoTls).unwrap().batch_execute(&create).unwrap();
        let config = config
            .dbname(&name)
            .options("-c default_transaction_isolation=serializable -c jit=off");
        let database = Database::new();
        Pair {
            deadpan: database.connect(),
            postgres: config.connect(NoTls).unwrap(),
            _database: database,
        }
    }

    /// Describes the difference, if the outcomes differ.
    pub fn compare(&mut self, sql: &str, data: &str) -> Option<String> {
        difference(sql, &self.outcomes(sql, sql, data))
    }

    /// Deadpan's for `our_sql`, then PostgreSQL's. Order counts if `sql` ends in an ORDER BY.
    pub fn outcomes(&mut self, our_sql: &str, sql: &str, data: &str) -> [Outcome; 2] {
        let ours =
            self.deadpan.run_with(our_sql, data).map_err(|e| (e.code.to_string(), e.to_string()));
        let theirs = self.ask_postgres(sql, data).map_err(|error| {
            let error = error.as_db_error().unwrap();
            (error.code().code().to_owned(), error.message().to_owned())
        });
        let ordered = sql
            .rfind("ORDER BY")
            .is_some_and(|at| sql[at..].matches('(').count() == sql[at..].matches(')').count());
        [ours, theirs].map(|mut outcome| {
            if let Ok(answer) = &mut outcome {
                // Each database numbers its own types.
                answer.columns.iter_mut().for_each(|(_, oid)| *oid = FIRST_USER_OID.min(*oid));
                if !ordered {
                    answer.rows.sort();
                }
            }
            outcome
        })
    }

    pub fn ask_postgres(&mut self, sql: &str, data: &str) -> Result<Answer, postgres::Error> {
        let mut answer = Answer::default();
        if sql.contains("FROM STDIN") {
            let mut writer = self.postgres.copy_in(sql)?;
            writer.write_all(data.as_bytes()).unwrap();
            answer.count = writer.finish()?;
        } else if sql.contains("TO STDOUT") {
            let (mut text, mut reader) = (String::new(), self.postgres.copy_out(sql)?);
            let mut message = [0; 1 << 16];
            while let length @ 1.. = reader.read(&mut message).unwrap() {
                text += str::from_utf8(&message[..length]).unwrap();
                answer.count += 1;
            }
            answer.count -= u64::from(sql.contains("HEADER"));
            answer.rows = text.lines().map(String::from).collect();
        } else {
            if !sql.contains("; ") {
                let statement = self.postgres.prepare(sql)?;
                let columns = statement.columns().iter();
                answer.columns = columns.map(|c| (c.name().to_owned(), c.type_().oid())).collect();
            }
            for message in self.postgres.simple_query(sql)? {
                match message {
                    SimpleQueryMessage::Row(row) => {
                        let values = (0..row.len()).map(|i| row.get(i).unwrap_or("NULL"));
                        answer.rows.push(values.collect::<Vec<_>>().join("|"));
                    }
                    SimpleQueryMessage::CommandComplete(count) => {
                        answer.count = count.max(answer.rows.len() as u64);
                    }
                    _ => {}
                }
            }
        }
        Ok(answer)
    }
}
