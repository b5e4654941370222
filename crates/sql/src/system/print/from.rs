//! FROM clauses, and the names that they bring into scope.
//!
//! Stored SQL names relations and columns as they were called when it was written. Each is looked
//! up by that name, and printed by today's.

use deadpan_syntax::ast::{self, Expr, FromItem, JoinCondition, JoinKind, Name};
use deadpan_types::{ObjectKind, Result, Type, quote_identifier};
use hashbrown::HashSet;

use super::{
    query::Wanted,
    term::{BREAK, Connective, Shape, Term, commas, enclosed, indented, when},
    writer::{Writer, unprintable},
};
use crate::{
    bind::column_name,
    catalog::{Attnum, Object, Oid},
    system,
};

/// Names and types.
pub type Columns = Vec<(String, Type)>;

#[derive(Clone)]
pub struct Column {
    /// `None` if it was added later.
    pub written: Option<String>,
    name: String,
    /// `None` if it has been dropped, which a list of aliases must still count.
    pub term: Option<Term>,
}

pub struct Item {
    written: String,
    /// Quoted. No other item in scope has it.
    pub shown: String,
    pub columns: Vec<Column>,
    relation: Option<Oid>,
}

#[derive(Default)]
pub struct Scope {
    items: Vec<Item>,
    /// What `*` and unqualified names see.
    pub columns: Vec<Column>,
}

impl Column {
    fn new(name: &str, ty: Type) -> Column {
        let term = Term::new(quote_identifier(name), ty, Shape::Column(name.into()));
        Column { written: Some(name.into()), name: name.into(), term: Some(term) }
    }

    fn is(&self, name: &str) -> bool {
        self.written.as_deref() == Some(name)
    }
}

/// The name, with a number after it if it is taken.
fn unused(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    const ROOM: usize = 56;
    let stem = &name[..name.floor_char_boundary(ROOM)];
    let mut candidates = [name.into()].into_iter().chain((1..).map(|n| format!("{stem}_{n}")));
    candidates.find(|candidate: &String| !is_taken(candidate)).unwrap_or_default()
}

fn plain(columns: &Columns) -> Vec<Column> {
    columns.iter().map(|(name, ty)| Column::new(name, *ty)).collect()
}

impl Writer<'_> {
    pub fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a query has a scope")
    }

    /// Lets an expression over one row see the table's columns, which it does not qualify.
    pub fn see_row(&mut self, table: Oid) {
        let columns = self.stored_columns(table);
        let written = self.pins.row_name.clone();
        let shown = self.context.names.name(ObjectKind::Relation, table);
        let shown = shown.map(|shown| quote_identifier(&shown.name).into()).unwrap_or_default();
        let item = Item { written, shown, columns: columns.clone(), relation: Some(table) };
        self.scopes.push(Scope { items: vec![item], columns });
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.scopes.iter().rev().flat_map(|scope| scope.items.iter().rev())
    }

    pub fn item(&self, name: &Name) -> Result<&Item> {
        let relation = name.schema.as_ref().and_then(|_| self.relation(name).ok());
        let mut named = self.items().filter(|item| item.written == name.name);
        named.find(|item| relation.is_none() || item.relation == relation).ok_or_else(unprintable)
    }

    pub fn column(&self, table: Option<&Name>, name: &str) -> Result<Term> {
        let find = |columns: &[Column]| columns.iter().find(|column| column.is(name))?.term.clone();
        let opaque = |text| Term::new(text, Type::Unknown, Shape::Closed);
        let Some(table) = table else {
            let found = self.scopes.iter().rev().find_map(|scope| find(&scope.columns));
            let row =
                || self.items().find(|item| item.written == name).map(|item| item.shown.clone());
            return Ok(
                found.unwrap_or_else(|| opaque(row().unwrap_or(quote_identifier(name).into())))
            );
        };
        let item = self.item(table)?;
        Ok(find(&item.columns)
            .unwrap_or_else(|| opaque(format!("{}.{}", item.shown, quote_identifier(name)))))
    }

    fn relation(&self, name: &Name) -> Result<Oid> {
        let found =
            self.pinned.names.find(ObjectKind::Relation, name.schema.as_deref(), &name.name)?;
        found.ok_or_else(unprintable)
    }

    /// Those that the relation had, then those that it has gained.
    fn stored_columns(&self, relation: Oid) -> Vec<Column> {
        let mut present: Vec<(Attnum, Column)> = system::columns_of(self.catalog, relation)
            .into_iter()
            .map(|(attnum, name, ty)| (attnum, Column::new(name, ty)))
            .collect();
        let Some(pinned) = self.pins.columns.get(&relation) else {
            return present.into_iter().map(|(_, column)| column).collect();
        };
        let mut columns = Vec::new();
        for (attnum, written) in pinned {
            let found = present
                .iter()
                .position(|column| column.0 == *attnum)
                .map(|at| present.remove(at).1);
            let found = found.unwrap_or(Column { written: None, name: String::new(), term: None });
            columns.push(Column { written: Some(written.clone()), ..found });
        }
        columns.extend(present.into_iter().map(|(_, column)| Column { written: None, ..column }));
        columns
    }

    /// Brings an item into scope. `own` is what it is called without an alias: then, and now.
    /// Gives its columns, and the alias to print after it.
    fn add_item(
        &mut self,
        (written, own): (&str, Option<&str>),
        alias: Option<&ast::Alias>,
        mut columns: Vec<Column>,
        lists_columns: bool,
    ) -> (Vec<Column>, String) {
        let written = alias.map_or(written, |alias| &alias.name);
        let wanted = own.filter(|_| alias.is_none()).unwrap_or(written);
        let shown =
            unused(wanted, |name| self.items().any(|item| item.shown == quote_identifier(name)));
        let shown = quote_identifier(&shown).to_string();
        let renames = alias.map_or(&[][..], |alias| &alias.columns);
        for (column, name) in columns.iter_mut().zip(renames) {
            (column.written, column.name) = (Some(name.clone()), name.clone());
        }
        let (mut taken, mut lists_columns) = (HashSet::new(), lists_columns || !renames.is_empty());
        for Column { name, term, .. } in &mut columns {
            if let Some(term) = term {
                let unique = unused(name, |name| taken.contains(name));
                lists_columns |= unique != *name;
                taken.insert(unique.clone());
                *name = unique;
                let text = format!("{shown}.{}", quote_identifier(name));
                *term = Term::new(text, term.ty, Shape::Column(name.clone()));
            }
        }
        let live = columns.iter().filter(|column| column.term.is_some());
        let text = if lists_columns {
            format!(" {shown}({})", commas(live.map(|column| quote_identifier(&column.name))))
        } else if alias.is_some() || own.is_none_or(|own| quote_identifier(own) != shown) {
            format!(" {shown}")
        } else {
            String::new()
        };
        let item =
            Item { written: written.into(), shown, columns: columns.clone(), relation: None };
        self.scope().items.push(item);
        (columns, text)
    }

    /// Its text, laid out for a query at the margin. Its columns are added to the scope.
    pub fn source(&mut self, item: &FromItem) -> Result<String> {
        let (text, (columns, alias)) = match item {
            FromItem::Table { name, alias, .. } => return self.named(name, alias.as_ref()),
            FromItem::Join(join) => return crate::stack::with_room(4, || self.join(join)),
            FromItem::Subquery { query, alias, lateral } => {
                // Without LATERAL, the names before it stay taken, but mean nothing within it.
                let hidden = (!lateral).then(|| self.hide_items());
                let printed = self.query(query, Wanted::PLAIN)?;
                hidden.into_iter().for_each(|scope| *self.scope() = scope);
                let text =
                    format!("{}({})", when(*lateral, "LATERAL "), indented(&printed.text, 8));
                (text, self.add_item(("", None), Some(alias), plain(&printed.columns), false))
            }
            FromItem::Functions { functions, ordinality, alias } => {
                return self.functions(functions, *ordinality, alias.as_ref());
            }
        };
        self.scope().columns.extend(columns);
        Ok(text + &alias)
    }

    fn hide_items(&mut self) -> Scope {
        let nameless = |item: &Item| Item {
            written: String::new(),
            shown: item.shown.clone(),
            columns: Vec::new(),
            relation: None,
        };
        let items = self.scope().items.iter().map(nameless).collect();
        std::mem::replace(self.scope(), Scope { items, columns: Vec::new() })
    }

    fn named(&mut self, name: &Name, alias: Option<&ast::Alias>) -> Result<String> {
        let find =
            |wanted: &str| self.ctes.iter().rposition(|cte| cte.definition.alias.name == wanted);
        let (text, own, columns, relation) = match find(&name.name)
            .filter(|_| name.schema.is_none())
        {
            Some(at) => (
                quote_identifier(&name.name).into(),
                name.name.clone(),
                plain(&self.cte(at)?.columns),
                None,
            ),
            None => {
                let oid = self.relation(name)?;
                let mut shown =
                    self.context.names.name(ObjectKind::Relation, oid).ok_or_else(unprintable)?;
                if find(&shown.name).is_some() {
                    let schema =
                        self.catalog.get(oid).and_then(|found| self.catalog.get(found.parent));
                    shown.schema =
                        schema.map(|schema: &Object| schema.name.clone()).or(shown.schema);
                }
                (shown.to_string(), shown.name, self.stored_columns(oid), Some(oid))
            }
        };
        let (columns, alias) = self.add_item((&name.name, Some(&own)), alias, columns, false);
        let scope = self.scope();
        scope.items.last_mut().into_iter().for_each(|item| item.relation = relation);
        scope.columns.extend(columns);
        Ok(text + &alias)
    }

    fn functions(
        &mut self,
        functions: &[ast::TableFunction],
        ordinality: bool,
        alias: Option<&ast::Alias>,
    ) -> Result<String> {
        let name_of = |call| column_name(call).map_or("?column?", |(name, _)| name);
        let (mut texts, mut columns) = (Vec::new(), Columns::new());
        let functions: Vec<_> = functions.iter().flat_map(crate::bind::split_unnest).collect();
        for function in &functions {
            let (term, mut own) = match &function.call {
                Expr::Call(call) => self.call(call)?,
                other => (self.term(other)?, Vec::new()),
            };
            let mut defined = Vec::new();
            for (name, ty) in &function.columns {
                let ty = self.binder().column_type(ty)?;
                defined.push(format!("{} {}", quote_identifier(name), ty.spell(self.context)));
                own.push((name.clone(), ty.ty));
            }
            if own.is_empty() {
                if term.ty.is_pseudo() {
                    return Err(unprintable());
                }
                let alias = alias.filter(|_| functions.len() == 1);
                own.push((
                    alias.map_or(name_of(&function.call), |alias| &alias.name).into(),
                    term.ty,
                ));
            }
            let defined = (!defined.is_empty()).then(|| format!(" AS ({})", commas(defined)));
            texts.push((indented(&term.text, 8), defined));
            columns.extend(own);
        }
        columns.extend(ordinality.then(|| ("ordinality".into(), Type::Int8)));
        let text = match &texts[..] {
            [(only, None)] => only.clone(),
            _ => format!(
                "ROWS FROM({})",
                commas(
                    texts.into_iter().map(|(call, defined)| call + &defined.unwrap_or_default())
                )
            ),
        };
        let is_lateral =
            self.scope().items.iter().any(|item| text.contains(&format!("{}.", item.shown)));
        let (columns, alias) =
            self.add_item((name_of(&functions[0].call), None), alias, plain(&columns), true);
        self.scope().columns.extend(columns);
        Ok(format!(
            "{}{text}{}{alias}",
            when(is_lateral, "LATERAL "),
            when(ordinality, " WITH ORDINALITY")
        ))
    }

    fn join(&mut self, join: &ast::Join) -> Result<String> {
        let (first_item, first) = (self.scope().items.len(), self.scope().columns.len());
        let left_text = self.source(&join.left)?;
        let middle = self.scope().columns.len();
        let is_nested = matches!(&join.right, FromItem::Join(inner) if inner.alias.is_none());
        let right_text = enclosed(self.pretty && is_nested, &self.source(&join.right)?);
        let mut right = self.scope().columns.split_off(middle);
        let mut left = self.scope().columns.split_off(first);
        let shared: Vec<String> = match &join.condition {
            JoinCondition::On(_) => Vec::new(),
            JoinCondition::Using(names) => names.clone(),
            JoinCondition::Natural => {
                let names = left.iter().filter_map(|column| column.written.clone());
                names.filter(|name| right.iter().any(|column| column.is(name))).collect()
            }
        };
        let (merged, mut condition) = self.merge(join.kind, &shared, [&mut left, &mut right])?;
        if let Some(name) = &join.using_alias {
            let shown = quote_identifier(name).into();
            self.scope().items.push(Item {
                written: name.clone(),
                shown,
                columns: merged.clone(),
                relation: None,
            });
        }
        let mut columns = [merged, left, right].concat();
        if let JoinCondition::On(on) = &join.condition {
            let before = std::mem::replace(&mut self.scope().columns, columns);
            condition = self.term_of(on, Type::Bool).map(|on| self.on(&on))?;
            columns = std::mem::replace(&mut self.scope().columns, before);
        }
        let kind = match join.kind {
            JoinKind::Inner => when(condition.is_empty(), "CROSS "),
            JoinKind::Left => "LEFT ",
            JoinKind::Right => "RIGHT ",
            JoinKind::Full => "FULL ",
        };
        condition += when(condition.is_empty() && join.kind != JoinKind::Inner, " ON TRUE");
        let text = format!("{left_text}{BREAK}     {kind}JOIN {right_text}{condition}");
        let mut text = enclosed(!self.pretty || join.alias.is_some(), &text);
        if let Some(alias) = &join.alias {
            self.scope().items[first_item..].iter_mut().for_each(|item| item.written.clear());
            let shown;
            (columns, shown) = self.add_item(("", None), Some(alias), columns, false);
            text += &shown;
        }
        self.scope().columns.extend(columns);
        Ok(text)
    }

    fn on(&self, condition: &Term) -> String {
        format!(" ON {}", enclosed(!self.pretty, &indented(&condition.text, 8)))
    }

    /// Takes the shared columns from both sides. Gives what stands for them, and the join's
    /// condition, which cannot be USING if a pair's names have come to differ.
    fn merge(
        &self,
        kind: JoinKind,
        names: &[String],
        mut sides: [&mut Vec<Column>; 2],
    ) -> Result<(Vec<Column>, String)> {
        let (mut merged, mut equalities, mut are_alike) = (Vec::new(), Vec::new(), true);
        for name in names {
            let take = |side: &mut &mut Vec<Column>| {
                let column = side.remove(side.iter().position(|column| column.is(name))?);
                let is_ambiguous = side.iter().any(|other| other.name == column.name);
                Some((column.term?, column.name, is_ambiguous))
            };
            let [Some(left), Some(right)] = sides.each_mut().map(take) else {
                return Err(unprintable());
            };
            are_alike &= left.1 == right.1 && !left.2 && !right.2;
            equalities.push(self.operator(Some(left.0.clone()), "=", right.0.clone())?);
            let (mut both, ty) = self.unify(vec![left.0, right.0])?;
            let term = match kind {
                JoinKind::Full => Term::new(format!("COALESCE({})", commas(both)), ty, Shape::Call),
                JoinKind::Right => both.remove(1),
                JoinKind::Inner if both[0].uncast.is_some() => both.remove(1),
                _ => both.remove(0),
            };
            merged.push(Column {
                written: Some(name.clone()),
                name: left.1,
                term: Some(Term { uncast: None, ..term }),
            });
        }
        let condition = match are_alike {
            _ if names.is_empty() => String::new(),
            true => format!(
                " USING ({})",
                commas(merged.iter().map(|column| quote_identifier(&column.name)))
            ),
            false => self.on(&self.logical(Connective::And, &equalities)),
        };
        Ok((merged, condition))
    }
}
