//! Indexes, on their own and behind PRIMARY KEY and UNIQUE.

use std::sync::Arc;

use deadpan_syntax::ast::{CreateIndex, IndexColumn, IndexKey, Kind};
use deadpan_types::{Result, Type, bail, error};

use super::{Definer, is_immutable, naming::choose_name, options, vanished};
use crate::{
    bind::{Usage, column_name, sort_order},
    catalog::{
        Deferral, Index, IndexKind, KeyConstraint, Oid, Space, Table, TableDefinition,
        already_exists,
    },
    expr::Op,
};

const MAX_INDEX_COLUMNS: usize = 32;

/// The kind of constraint that an index is for.
#[derive(Clone, Copy)]
pub struct KeyKind {
    pub primary: bool,
    pub deferral: Deferral,
}

impl Definer<'_> {
    pub(super) async fn create_index(&mut self, create: &CreateIndex) -> Result<()> {
        let table = self.take(self.require(Kind::Table, &create.table)?).await?;
        if let Some(name) =
            create.name.as_ref().filter(|name| self.has_relation(table.parent, name))
        {
            return self.skip_or_fail(create.if_not_exists, already_exists(Space::Relation, name));
        }
        let index = self.describe_index(&table, create)?;
        self.add_index(table.oid, index, None).await
    }

    /// Names the index unless it has a name, adds it to the table, and fills it.
    pub(super) async fn add_index(
        &mut self,
        table: Oid,
        mut index: Index,
        key: Option<KeyKind>,
    ) -> Result<()> {
        let table = self.lock(table).await?;
        let is_taken = |name: &str| {
            self.has_relation(table.parent, name)
                || key.is_some() && self.catalog().has_constraint_named(table.parent, name)
        };
        if index.name.is_empty() {
            let (labels, suffix) = match key {
                Some(KeyKind { primary: true, .. }) => (Vec::new(), "pkey"),
                Some(_) => (labels(&table, &index)?, "key"),
                None => (labels(&table, &index)?, "idx"),
            };
            index.name = choose_name(&table.name, &labels, suffix, is_taken);
        }
        self.require_free_name(table.parent, Space::Relation, &index.name)?;
        self.install(&table, index, key).await
    }

    pub(super) fn describe_index(&self, table: &Arc<Table>, create: &CreateIndex) -> Result<Index> {
        if create.columns.len() + create.included.len() > MAX_INDEX_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "cannot use more than {MAX_INDEX_COLUMNS} columns in an index");
        }
        let store = |text, usage| match self.store_expr(Some(table), text, usage)? {
            (bound, stored) if is_immutable(&bound) => Ok((bound, stored)),
            _ => bail!(INVALID_OBJECT_DEFINITION, "functions in an index must be marked IMMUTABLE"),
        };
        let predicate = create.predicate.as_ref().map(|sql| store(&sql.0, Usage::Predicate));
        let mut index = Index {
            oid: self.editor.new_oid()?,
            name: create.name.clone().unwrap_or_default(),
            kind: if create.unique { IndexKind::Unique } else { IndexKind::Plain },
            root: table.root,
            columns: Vec::new(),
            expressions: Vec::new(),
            classes: Vec::new(),
            included: create
                .included
                .iter()
                .map(|name| table.column(name))
                .collect::<Result<_>>()?,
            predicate: predicate.transpose()?.map(|(_, stored)| stored),
            nulls_not_distinct: create.nulls_not_distinct,
            constraint: None,
            options: options::set(Vec::new(), &create.options, Kind::Index)?,
            comment: None,
        };
        for IndexColumn { key, class, order } in &create.columns {
            let at = match key {
                IndexKey::Column(name) => table.column(name)?,
                IndexKey::Expression(sql) => {
                    let (bound, stored) = store(&sql.0, Usage::IndexKey)?;
                    if let Op::Input(at) = bound.op {
                        at
                    } else {
                        index.expressions.push((stored, bound.ty.into()));
                        table.columns.len() + index.expressions.len() - 1
                    }
                }
            };
            index.columns.push((at, sort_order(*order)));
            index.classes.push(operator_class(class.as_deref(), table.key_type(&index, at))?);
        }
        Ok(index)
    }

    pub(super) async fn install(
        &mut self,
        old: &Arc<Table>,
        mut index: Index,
        key: Option<KeyKind>,
    ) -> Result<()> {
        let mut table = TableDefinition::clone(old);
        if let Some(KeyKind { primary, deferral }) = key {
            index.constraint =
                Some(KeyConstraint { oid: self.editor.new_oid()?, deferral, comment: None });
            index.kind = match (primary, deferral) {
                (true, Deferral::NotDeferrable) => IndexKind::Primary,
                (true, _) => IndexKind::DeferrablePrimary,
                (false, _) => IndexKind::UniqueConstraint,
            };
        }
        if index.is_primary_key() {
            if table.indexes.iter().any(Index::is_primary_key) {
                let name = &table.name;
                bail!(
                    INVALID_TABLE_DEFINITION,
                    "multiple primary keys for table \"{name}\" are not allowed"
                );
            }
            index.columns.iter().for_each(|&(at, _)| table.columns[at].not_null = true);
        }
        if index.kind == IndexKind::Primary {
            let stays = self.is_clustered(old, &index).await?;
            table.indexes.insert(0, Index { root: table.root, ..index });
            if !stays {
                table = self.rewrite(old, table, None).await?;
            }
        } else {
            for &(at, _) in index.columns.iter().filter(|_| index.is_primary_key()) {
                self.validate_not_null(old, at).await?;
            }
            index.root = self.build(old, &index).await?;
            table.indexes.push(index);
        }
        self.editor.save(table)
    }

    /// The index's table, and its position there.
    pub(super) fn index_draft(&self, oid: Oid) -> Result<(TableDefinition, usize)> {
        let table = self.catalog().table_of(oid).ok_or_else(vanished)?;
        let at = table.indexes.iter().position(|index| index.oid == oid).ok_or_else(vanished)?;
        Ok((TableDefinition::clone(table), at))
    }
}

/// The distinct names that the index's columns go by.
fn labels(table: &Table, index: &Index) -> Result<Vec<String>> {
    let mut labels: Vec<String> = Vec::new();
    for &at in index.columns.iter().map(|(at, _)| at).chain(&index.included) {
        let name = match table.columns.get(at) {
            Some(column) => &column.name,
            None => {
                let (key, _) = &index.expressions[at - table.columns.len()];
                column_name(key.parsed()?).map_or("expr", |(name, _)| name)
            }
        };
        let mut numbered = [name.to_owned()].into_iter().chain((1..).map(|n| format!("{name}{n}")));
        labels.extend(numbered.find(|candidate| !labels.contains(candidate)));
    }
    Ok(labels)
}

/// Checks that the type can be indexed with the class. Gives its name, unless it is the default.
pub fn operator_class(class: Option<&str>, ty: Type) -> Result<Option<String>> {
    if !ty.is_ordered() || ty.is_pseudo() {
        bail!(
            UNDEFINED_OBJECT,
            "data type {ty} has no default operator class for access method \"btree\""
        );
    }
    let Some(class) = class else { return Ok(None) };
    let is_text = matches!(ty, Type::Text | Type::Varchar);
    let (fits, is_default) = match class {
        "text_ops" => (is_text, true),
        "varchar_ops" | "text_pattern_ops" | "varchar_pattern_ops" => (is_text, false),
        "bpchar_pattern_ops" => (ty == Type::Bpchar, false),
        "array_ops" => (ty.element().is_some(), true),
        "enum_ops" => (matches!(ty, Type::Enum(_)), true),
        _ => {
            let named = class.strip_suffix("_ops").and_then(|name| Type::from_name(name).ok());
            let missing = || {
                error!(
                    UNDEFINED_OBJECT,
                    "operator class \"{class}\" does not exist for access method \"btree\""
                )
            };
            (named.ok_or_else(missing)? == ty, true)
        }
    };
    if !fits {
        bail!(DATATYPE_MISMATCH, "operator class \"{class}\" does not accept data type {ty}");
    }
    Ok((!is_default).then(|| class.into()))
}
