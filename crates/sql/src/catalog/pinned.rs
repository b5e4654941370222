//! SQL that is kept as text, with pins that hold its names and literals to their first meaning.
//!
//! Each use binds the text again, asking the pins instead of the catalog. So nothing has to be
//! rewritten when the search path changes, or when a table is renamed or gains a column.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_syntax::{self as syntax, ast};
use deadpan_types::{Context, EnumLabel, Names, ObjectKind, ObjectName, Result, TimeZone};
use parking_lot::{Mutex, MutexGuard};

use super::{Address, Attnum, FIRST_USER_OID, Oid};
use crate::error::IntoSql;

pub type StoredExpr = Stored<ast::Expr>;
pub type StoredQuery = Stored<ast::Query>;

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Stored<T> {
    pub text: String,
    /// As it was given to `SET TimeZone`. With the time, it fixes `'2020-01-01'` and `'now'`.
    time_zone: String,
    transaction_time: i64,
    pub pins: Arc<Pins>,
    #[borsh(skip, bound(deserialize = ""))]
    parsed: Arc<OnceLock<T>>,
}

#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Pins {
    pub(super) names: BTreeMap<Spelling, Oid>,
    pub(super) labels: BTreeMap<Oid, Vec<EnumLabel>>,
    /// The columns that each relation had.
    pub columns: BTreeMap<Oid, Vec<(Attnum, String)>>,
    /// The name that each relation's schema had.
    pub schemas: BTreeMap<Oid, String>,
    /// For an expression over a row, the name that the table had.
    pub row_name: String,
    /// What must outlast it.
    pub uses: BTreeSet<Address>,
}

/// A kind of object, and a name as it was written.
type Spelling = (u8, Option<String>, String);

fn spelling(kind: ObjectKind, schema: Option<&str>, name: &str) -> Spelling {
    (kind as u8, schema.map(String::from), name.into())
}

impl<T> Stored<T> {
    pub fn new(text: &str, time_zone: &str, transaction_time: i64, mut pins: Pins) -> Stored<T> {
        if !pins.row_name.is_empty() {
            // Without `*` or aliases, the other columns' names cannot matter.
            for (&oid, columns) in &mut pins.columns {
                columns.retain(|&(column, _)| pins.uses.contains(&Address { oid, column }));
            }
        }
        let (text, time_zone, pins) = (text.into(), time_zone.into(), Arc::new(pins));
        Stored { text, time_zone, transaction_time, pins, parsed: Arc::default() }
    }

    /// What to bind it in.
    pub fn context(&self, session: &Context) -> Result<Context> {
        Ok(Context {
            time_zone: TimeZone::parse(&self.time_zone)?,
            transaction_time: self.transaction_time,
            names: Arc::new(Replay { pins: self.pins.clone(), live: session.names.clone() }),
            ..session.clone()
        })
    }

    pub fn reads(&self, table: Oid, column: Attnum) -> bool {
        self.pins.uses.contains(&Address { oid: table, column })
    }

    fn parsed_by(&self, parse: fn(&str) -> syntax::Result<T>) -> Result<&T> {
        if let Some(parsed) = self.parsed.get() {
            return Ok(parsed);
        }
        let parsed = parse(&self.text).sql()?;
        Ok(self.parsed.get_or_init(|| parsed))
    }
}

impl StoredExpr {
    pub fn parsed(&self) -> Result<&ast::Expr> {
        self.parsed_by(syntax::parse_expression)
    }

    /// The same over another table's rows, given what each column is there.
    pub fn moved(&self, from: Oid, to: Oid, attnum: impl Fn(Attnum) -> Attnum) -> StoredExpr {
        let mut pins = Pins::clone(&self.pins);
        let columns = pins.columns.remove(&from).unwrap_or_default().into_iter();
        pins.columns.insert(to, columns.map(|(column, name)| (attnum(column), name)).collect());
        let schema = pins.schemas.remove(&from);
        pins.schemas.extend(schema.map(|schema| (to, schema)));
        let moved = |used: Address| match used {
            Address { oid, column: 1.. } if oid == from => {
                Address { oid: to, column: attnum(used.column) }
            }
            _ => used,
        };
        pins.uses = pins.uses.into_iter().map(moved).collect();
        Stored { pins: Arc::new(pins), ..self.clone() }
    }

    /// With more text, which has pins of its own.
    pub fn followed_by(&self, text: &str, more: &Pins) -> StoredExpr {
        let mut pins = Pins::clone(&self.pins);
        pins.names.extend(more.names.clone());
        pins.uses.extend(&more.uses);
        Stored::new(&(self.text.clone() + text), &self.time_zone, self.transaction_time, pins)
    }
}

impl StoredQuery {
    pub fn parsed(&self) -> Result<&ast::Query> {
        self.parsed_by(syntax::parse_query)
    }
}

/// Answers as the catalog does, and pins each answer.
pub struct Recorder {
    live: Arc<dyn Names>,
    pins: Mutex<Pins>,
}

impl Recorder {
    pub fn new(live: Arc<dyn Names>) -> Recorder {
        Recorder { live, pins: Mutex::default() }
    }

    pub fn pins(&self) -> MutexGuard<'_, Pins> {
        self.pins.lock()
    }
}

impl Names for Recorder {
    fn enum_labels(&self, oid: Oid) -> Option<&[EnumLabel]> {
        let (labels, mut pins) = (self.live.enum_labels(oid)?, self.pins());
        pins.labels.entry(oid).or_insert_with(|| labels.to_vec());
        pins.uses.insert(oid.into());
        Some(labels)
    }

    fn find(&self, kind: ObjectKind, schema: Option<&str>, name: &str) -> Result<Option<Oid>> {
        let Some(oid) = self.live.find(kind, schema, name)? else { return Ok(None) };
        let mut pins = self.pins();
        pins.names.insert(spelling(kind, schema, name), oid);
        pins.uses.extend((oid >= FIRST_USER_OID).then_some(Address::from(oid)));
        Ok(Some(oid))
    }

    fn name(&self, kind: ObjectKind, oid: Oid) -> Option<ObjectName> {
        self.live.name(kind, oid)
    }
}

/// Answers as the catalog did.
struct Replay {
    pins: Arc<Pins>,
    live: Arc<dyn Names>,
}

impl Names for Replay {
    fn enum_labels(&self, oid: Oid) -> Option<&[EnumLabel]> {
        self.pins.labels.get(&oid).map(Vec::as_slice).or_else(|| self.live.enum_labels(oid))
    }

    fn find(&self, kind: ObjectKind, schema: Option<&str>, name: &str) -> Result<Option<Oid>> {
        match self.pins.names.get(&spelling(kind, schema, name)) {
            Some(&oid) => Ok(Some(oid)),
            None => self.live.find(kind, schema, name),
        }
    }

    fn name(&self, kind: ObjectKind, oid: Oid) -> Option<ObjectName> {
        self.live.name(kind, oid)
    }
}
