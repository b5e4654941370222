//! Sequences, on their own and behind serial and identity columns.

use deadpan_syntax::ast::{Kind, Name, NewRelation, Persistence, SequenceOptions};
use deadpan_types::{Error, Result, Type, bail};

use super::{Definer, naming::choose_name, vanished};
use crate::catalog::{Address, Header, Oid, Relation, Sequence, Table, TableColumn};

/// The least and the greatest value of an integer type.
fn limits(ty: Type) -> (i64, i64) {
    let max = i64::MAX >> (64 - 8 * ty.typlen());
    (-max - 1, max)
}

impl Definer<'_> {
    pub(super) async fn create_sequence(
        &mut self,
        relation: &NewRelation,
        options: &SequenceOptions,
    ) -> Result<()> {
        let Some(header) = self.new_relation(relation).await? else { return Ok(()) };
        let mut sequence = self.new_sequence(header, Type::Int8, options)?;
        sequence.unlogged = relation.persistence == Persistence::Unlogged;
        self.set_owning_column(&mut sequence, options)?;
        self.editor.save(sequence)
    }

    /// With `options`, it is for an identity column, and otherwise for a serial one.
    pub(super) fn create_column_sequence(
        &mut self,
        table: &Table,
        column: &TableColumn,
        options: Option<&SequenceOptions>,
    ) -> Result<Oid> {
        check_identity_type(column.ty.ty)?;
        let (is_identity, none) = (options.is_some(), SequenceOptions::default());
        let options = options.unwrap_or(&none);
        if options.ty.is_some() || options.owned_by.is_some() {
            bail!(SYNTAX_ERROR, "conflicting or redundant options");
        }
        let is_taken = |name: &str| self.has_relation(table.parent, name);
        let name = match &options.name {
            Some(Name { schema: Some(schema), .. })
                if self.catalog().require_schema(schema)? != table.parent =>
            {
                return Err(Error::unsupported("an identity column's sequence in another schema"));
            }
            Some(given) => given.name.clone(),
            None => choose_name(&table.name, &[&column.name], "seq", is_taken),
        };
        let header = Header { owner: table.owner, ..self.header(table.parent, &name)? };
        let (oid, owned_by) = (header.oid, Some(table.address(column.attnum)));
        let sequence = self.new_sequence(header, column.ty.ty, options)?;
        let unlogged = options.unlogged.unwrap_or(table.unlogged);
        self.editor.save(Sequence { owned_by, is_identity, unlogged, ..sequence }).map(|()| oid)
    }

    fn new_sequence(
        &self,
        header: Header,
        ty: Type,
        options: &SequenceOptions,
    ) -> Result<Sequence> {
        let mut sequence = Sequence {
            header,
            counter: 0,
            first: 0,
            ty,
            start: 0,
            increment: 1,
            min: 0,
            max: 0,
            cache: 1,
            cycle: false,
            owned_by: None,
            is_identity: false,
            unlogged: false,
        };
        let defaults = SequenceOptions {
            min: options.min.clone().or(Some(None)),
            max: options.max.clone().or(Some(None)),
            restart: options.restart.clone().or(Some(None)),
            ..options.clone()
        };
        self.configure(&mut sequence, &defaults, true).map(|()| sequence)
    }

    pub(super) fn sequence_draft(&self, oid: Oid) -> Result<Sequence> {
        self.catalog().sequence(oid).map(|found| Sequence::clone(found)).ok_or_else(vanished)
    }

    pub(super) async fn alter_sequence(
        &mut self,
        oid: Oid,
        options: &SequenceOptions,
    ) -> Result<()> {
        let mut sequence = self.sequence_draft(oid)?;
        let engine = self.editor.engine;
        let position = engine.sequences.position(engine, &sequence).await?;
        self.configure(&mut sequence, options, false)?;
        if options.restart.is_none() {
            check_value(&sequence, "RESTART", position.last_value)?;
        }
        self.set_owning_column(&mut sequence, options)?;
        self.editor.save(sequence)
    }

    pub(super) fn retype_sequence(&mut self, oid: Oid, ty: Type) -> Result<()> {
        check_identity_type(ty)?;
        let mut sequence = self.sequence_draft(oid)?;
        set_type(&mut sequence, ty);
        check_bounds(&sequence)?;
        self.editor.save(sequence)
    }

    fn configure(&self, s: &mut Sequence, options: &SequenceOptions, is_new: bool) -> Result<()> {
        let number = |text: &String| {
            let value = Type::Int8.parse_text(text, &self.statement.context)?;
            value.as_int().ok_or_else(vanished)
        };
        let or = |text: &Option<String>, otherwise| text.as_ref().map_or(Ok(otherwise), number);
        if let Some(name) = &options.ty {
            let ty = self.column_type(name)?.ty;
            if !ty.is_integer() {
                bail!(
                    INVALID_PARAMETER_VALUE,
                    "sequence type must be smallint, integer, or bigint"
                );
            }
            set_type(s, ty);
        }
        s.increment = or(&options.increment, s.increment)?;
        s.cache = or(&options.cache, s.cache)?;
        s.cycle = options.cycle.unwrap_or(s.cycle);
        let ((least, greatest), ascends) = (limits(s.ty), s.increment > 0);
        if let Some(max) = &options.max {
            s.max = or(max, if ascends { greatest } else { -1 })?;
        }
        if let Some(min) = &options.min {
            s.min = or(min, if ascends { 1 } else { least })?;
        }
        let end = if ascends { s.min } else { s.max };
        s.start = or(&options.start, if is_new { end } else { s.start })?;
        check_bounds(s)?;
        if let Some(restart) = &options.restart {
            (s.first, s.counter) = (or(restart, s.start)?, self.random());
            check_value(s, "RESTART", s.first)?;
        }
        Ok(())
    }

    fn set_owning_column(&self, sequence: &mut Sequence, options: &SequenceOptions) -> Result<()> {
        if options.name.is_some() || options.unlogged.is_some() {
            bail!(SYNTAX_ERROR, "SEQUENCE NAME, LOGGED and UNLOGGED are for new identity columns");
        }
        let Some(owner) = &options.owned_by else { return Ok(()) };
        if sequence.is_identity {
            bail!(FEATURE_NOT_SUPPORTED, "cannot change ownership of identity sequence");
        }
        let column = |(name, column): &(Name, String)| -> Result<Address> {
            let table = self.table(self.require(Kind::Table, name)?)?;
            if table.parent != sequence.parent {
                bail!(
                    OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "sequence must be in same schema as table it is linked to"
                );
            }
            Ok(table.address(table.columns[table.column(column)?].attnum))
        };
        sequence.owned_by = owner.as_ref().map(column).transpose()?;
        Ok(())
    }

    /// The sequences of a table's serial and identity columns.
    pub(super) fn owned_sequences(&self, table: Oid) -> Vec<Sequence> {
        let catalog = self.catalog();
        let sequence = |oid| match catalog.relation_by_oid(oid)? {
            Relation::Sequence(sequence) => Some(Sequence::clone(sequence)),
            _ => None,
        };
        catalog.dependents(table).filter_map(|known| sequence(known.dependent.oid)).collect()
    }
}

/// A bound that was the old type's limit becomes the new type's.
fn set_type(sequence: &mut Sequence, ty: Type) {
    let (old, new) = (limits(sequence.ty), limits(ty));
    sequence.ty = ty;
    sequence.min = if sequence.min == old.0 { new.0 } else { sequence.min };
    sequence.max = if sequence.max == old.1 { new.1 } else { sequence.max };
}

fn check_identity_type(ty: Type) -> Result<()> {
    if !ty.is_integer() {
        bail!(INVALID_PARAMETER_VALUE, "identity column type must be smallint, integer, or bigint");
    }
    Ok(())
}

fn check_bounds(sequence: &Sequence) -> Result<()> {
    let &Sequence { ty, increment, min, max, cache, start, .. } = sequence;
    let (least, greatest) = limits(ty);
    let fault = if increment == 0 {
        "INCREMENT must not be zero".into()
    } else if min < least || max > greatest {
        format!("MINVALUE ({min}) or MAXVALUE ({max}) is out of range for type {ty}")
    } else if min >= max {
        format!("MINVALUE ({min}) must be less than MAXVALUE ({max})")
    } else if cache <= 0 {
        format!("CACHE ({cache}) must be greater than zero")
    } else {
        return check_value(sequence, "START", start);
    };
    bail!(INVALID_PARAMETER_VALUE, "{fault}")
}

fn check_value(&Sequence { min, max, .. }: &Sequence, option: &str, value: i64) -> Result<()> {
    if !(min..=max).contains(&value) {
        bail!(INVALID_PARAMETER_VALUE, "{option} value ({value}) must be between {min} and {max}");
    }
    Ok(())
}
