//! `nextval` and its kin.

use std::sync::Arc;

use deadpan_types::{
    Result,
    Type::{Bool, Int8, Regclass},
    Value, ValueRef, bail, error,
};
use hashbrown::HashMap;

use super::{Pending, Routine};
use crate::{
    catalog::{Oid, Position, Sequence},
    exec::Run,
    expr::{Expr, Op},
};

pub const ROUTINES: &[Routine] = &[
    Routine::waiting("nextval", &[Regclass], Int8, nextval),
    Routine::new("currval", &[Regclass], Int8, currval).volatile(),
    Routine::new("lastval", &[], Int8, lastval).volatile(),
    Routine::waiting("setval", &[Regclass, Int8], Int8, setval),
    Routine::waiting("setval", &[Regclass, Int8, Bool], Int8, setval),
    Routine::waiting("pg_sequence_last_value", &[Regclass], Int8, last_value),
];

/// The values that a session has drawn from sequences.
#[derive(Default)]
pub struct Drawn {
    by_sequence: HashMap<Oid, i64>,
    last_sequence: Option<Oid>,
    /// The sequences that the running statement has locked, as they were then defined.
    held: HashMap<Oid, Arc<Sequence>>,
}

impl Drawn {
    pub fn begin_statement(&mut self) {
        self.held.clear();
    }
}

/// Whether the expressions' results depend on which row calls a sequence's function first.
pub fn share_sequence(exprs: &[Expr]) -> bool {
    let mut named: Vec<Option<i64>> = Vec::new();
    let mut is_second = |call: &Expr| {
        if !matches!(call.op, Op::Routine(routine) if ROUTINES.contains(routine)) {
            return false;
        }
        let this = call.args.first().and_then(|name| name.as_constant()?.as_int());
        named.push(this);
        named[..named.len() - 1].iter().any(|other| other.zip(this).is_none_or(|(a, b)| a == b))
    };
    exprs.iter().any(|expr| expr.any(&mut is_second))
}

fn sequence<'a>(run: &'a Run, name: ValueRef) -> Result<&'a Arc<Sequence>> {
    let oid = name.as_int().unwrap_or_default() as Oid;
    match run.catalog.sequence(oid) {
        Some(sequence) => Ok(sequence),
        None if run.catalog.relation_by_oid(oid).is_some() => {
            bail!(
                WRONG_OBJECT_TYPE,
                "\"{}\" is not a sequence",
                Regclass.to_text(name, &run.context)
            )
        }
        None => bail!(UNDEFINED_TABLE, "relation with OID {oid} does not exist"),
    }
}

async fn held(run: &Run, name: ValueRef<'_>) -> Result<Arc<Sequence>> {
    let seen = sequence(run, name)?;
    if let Some(held) = run.session.drawn.lock().held.get(&seen.oid) {
        return Ok(held.clone());
    }
    let newest = Box::pin(seen.hold(&run.txn, &run.view)).await?.unwrap_or_else(|| seen.clone());
    run.session.drawn.lock().held.insert(seen.oid, newest.clone());
    Ok(newest)
}

async fn writable(run: &Run, name: ValueRef<'_>, function: &str) -> Result<Arc<Sequence>> {
    let sequence = held(run, name).await?;
    if run.modes.read_only && Some(sequence.parent) != run.catalog.temporary_schema() {
        bail!(READ_ONLY_SQL_TRANSACTION, "cannot execute {function}() in a read-only transaction");
    }
    Ok(sequence)
}

fn nextval<'a>(run: &'a Run, arguments: &'a [ValueRef]) -> Pending<'a> {
    Box::pin(async move {
        let sequence = &*writable(run, arguments[0], "nextval").await?;
        let value = run.engine.sequences.next(&run.engine, sequence).await?;
        let mut drawn = run.session.drawn.lock();
        drawn.by_sequence.insert(sequence.oid, value);
        drawn.last_sequence = Some(sequence.oid);
        Ok(value.into())
    })
}

fn currval(run: &Run, arguments: &[ValueRef]) -> Result<Value> {
    let sequence = sequence(run, arguments[0])?;
    let value = run.session.drawn.lock().by_sequence.get(&sequence.oid).copied();
    value.map(Value::Int).ok_or_else(|| {
        error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "currval of sequence \"{}\" is not yet defined in this session", sequence.name
        )
    })
}

fn lastval(run: &Run, _: &[ValueRef]) -> Result<Value> {
    let last = run.session.drawn.lock().last_sequence;
    match last.filter(|&oid| run.catalog.sequence(oid).is_some()) {
        Some(oid) => currval(run, &[ValueRef::Int(oid.into())]),
        None => {
            bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "lastval is not yet defined in this session")
        }
    }
}

fn setval<'a>(run: &'a Run, arguments: &'a [ValueRef]) -> Pending<'a> {
    Box::pin(async move {
        let sequence = &*writable(run, arguments[0], "setval").await?;
        let (&Sequence { min, max, .. }, name) = (sequence, &sequence.name);
        let last_value = arguments[1].as_int().unwrap_or_default();
        if !(min..=max).contains(&last_value) {
            bail!(
                NUMERIC_VALUE_OUT_OF_RANGE,
                "setval: value {last_value} is out of bounds for sequence \"{name}\" ({min}..{max})"
            );
        }
        let is_called = arguments.get(2) != Some(&ValueRef::Bool(false));
        run.engine.sequences.set(&run.engine, sequence, Position { last_value, is_called }).await?;
        if is_called {
            run.session.drawn.lock().by_sequence.insert(sequence.oid, last_value);
        }
        Ok(last_value.into())
    })
}

fn last_value<'a>(run: &'a Run, arguments: &'a [ValueRef]) -> Pending<'a> {
    Box::pin(async move {
        let sequence = held(run, arguments[0]).await?;
        let position = run.engine.sequences.position(&run.engine, &sequence).await?;
        Ok(if position.is_called { position.last_value.into() } else { Value::Null })
    })
}
