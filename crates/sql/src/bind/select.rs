//! One SELECT: its list, DISTINCT and ORDER BY, and the order in which its clauses apply.

use deadpan_syntax::ast::{self, SelectItem};
use deadpan_types::{Error, Result, Type, Typmod, bail, key::SortOrder};

use super::{
    Binder, BoundQuery,
    expand::expanded,
    group::GroupBy,
    naming::{column_name, output_reference},
    scope::{Level, Scope, ScopeColumn},
    sort_order,
};
use crate::{
    expr::{ColumnId, Expr},
    logical::{Field, Query, Rel},
};

/// PostgreSQL's limit, and under the wire protocol's.
const MAX_OUTPUT_COLUMNS: usize = 1664;

/// A SELECT's clauses, bound but not yet stacked into a plan.
struct Clauses {
    filter: Vec<Expr>,
    /// The select list, then the other expressions that are sorted on.
    items: Vec<ScopeColumn>,
    visible: usize,
    group_by: GroupBy,
    having: Option<Expr>,
    /// Positions in `items`.
    order: Vec<(usize, SortOrder)>,
    /// How many leading sort keys are those of DISTINCT ON.
    distinct_on: usize,
    has_order_by: bool,
}

impl Binder<'_> {
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        query: &ast::Query,
        hints: &[Type],
    ) -> Result<BoundQuery> {
        let first = self.next_column();
        let from = self.join_items(None, &select.from, first)?;
        self.select_from(from, first, select, query, hints)
    }

    pub(super) fn select_from(
        &mut self,
        (from, scope): (Rel, Scope),
        first: ColumnId,
        select: &ast::Select,
        query: &ast::Query,
        hints: &[Type],
    ) -> Result<BoundQuery> {
        let (clauses, level) =
            self.in_level(scope, first, None, |binder| binder.clauses(select, query, hints))?;
        self.stack(from, clauses, level, select, &query.locking)
    }

    fn clauses(
        &mut self,
        select: &ast::Select,
        query: &ast::Query,
        hints: &[Type],
    ) -> Result<Clauses> {
        let plain = !select.distinct && select.distinct_on.is_empty();
        let plain = plain && select.group_by.is_empty() && query.order_by.is_empty();
        self.name_windows(&select.windows)?;
        let mut items =
            self.select_list(&select.items, hints, plain && query.locking.is_empty())?;
        let visible = items.len();
        let filter = self.filter(select.filter.as_ref())?;
        let having = select.having.as_ref().map(|having| {
            self.without_windows("HAVING", |binder| binder.condition(having, "HAVING"))
        });
        let having = having.transpose()?;
        let mut order: Vec<(usize, SortOrder)> = Vec::new();
        for (key, direction) in &query.order_by {
            let item = self.sort_item(key, &mut items, visible, "ORDER BY")?;
            if order.iter().all(|&(earlier, _)| earlier != item) {
                order.push((item, sort_order(*direction)));
            }
        }
        if select.distinct && items.len() > visible {
            bail!(
                INVALID_COLUMN_REFERENCE,
                "for SELECT DISTINCT, ORDER BY expressions must appear in select list"
            );
        }
        let mut distinct_on = Vec::new();
        for key in &select.distinct_on {
            let item = self.sort_item(key, &mut items, visible, "DISTINCT ON")?;
            if !distinct_on.contains(&item) {
                distinct_on.push(item);
            }
            if order.iter().all(|&(earlier, _)| earlier != item) {
                order.push((item, SortOrder::ASC));
            }
        }
        if order[..distinct_on.len()].iter().any(|(item, _)| !distinct_on.contains(item)) {
            bail!(
                INVALID_COLUMN_REFERENCE,
                "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"
            );
        }
        let group_by = self.group_by(select, &items[..visible])?;
        Ok(Clauses {
            filter,
            items,
            visible,
            group_by,
            having,
            order,
            distinct_on: distinct_on.len(),
            has_order_by: !query.order_by.is_empty(),
        })
    }

    /// A hint of `Unknown` leaves a literal untyped, if `may_defer`.
    pub(super) fn select_list(
        &mut self,
        items: &[SelectItem],
        hints: &[Type],
        may_defer: bool,
    ) -> Result<Vec<ScopeColumn>> {
        let mut columns = Vec::new();
        for item in items {
            match item {
                SelectItem::All(Some(table)) => columns.extend(self.table_columns(table)?),
                SelectItem::All(None) if self.level().scope.tables.is_empty() => {
                    bail!(SYNTAX_ERROR, "SELECT * with no tables specified is not valid");
                }
                SelectItem::All(None) => {
                    let all = self.level().scope.columns.clone();
                    columns.extend(self.use_columns(&all));
                }
                SelectItem::Expr(all @ ast::Expr::AllFields(_), _) => {
                    columns.extend(self.starred(all)?.into_iter().flatten());
                }
                SelectItem::Expr(value, alias) => {
                    let mut expr = self.expr(value)?;
                    expr = match hints.get(columns.len()) {
                        Some(Type::Unknown) if may_defer => expr,
                        Some(&hint) if expr.ty == Type::Unknown && hint != Type::Unknown => {
                            self.coerce(expr, hint)?
                        }
                        _ => self.typed(expr)?,
                    };
                    let name = alias.as_deref().or(column_name(value).map(|(name, _)| name));
                    let (name, typmod) = (name.unwrap_or("?column?").into(), self.typmod(value)?);
                    columns.push(ScopeColumn { name, expr, typmod });
                }
            }
            check_width(columns.len())?;
        }
        Ok(columns)
    }

    pub(super) fn typmod(&self, expr: &ast::Expr) -> Result<Typmod> {
        Ok(match expr {
            ast::Expr::Column { table, name, .. } => {
                self.scope_column(table.as_ref(), name)?.typmod
            }
            ast::Expr::Cast(_, ty) => self.column_type(ty)?.typmod,
            ast::Expr::Collate(value, _) => self.typmod(value)?,
            _ => Typmod::NONE,
        })
    }

    /// The position of a sort key among the items, adding it if it is new.
    fn sort_item(
        &mut self,
        key: &ast::Expr,
        items: &mut Vec<ScopeColumn>,
        visible: usize,
        clause: &str,
    ) -> Result<usize> {
        if let Some(position) = output_reference(key, &items[..visible], clause)? {
            return Ok(position);
        }
        let expr = self.expr(key).and_then(|expr| self.typed(expr))?;
        if items.len() > 2 * MAX_OUTPUT_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "too many {clause} expressions");
        }
        Ok(items.iter().position(|item| item.expr == expr).unwrap_or_else(|| {
            items.push(ScopeColumn::new("?column?", expr));
            items.len() - 1
        }))
    }

    fn stack(
        &mut self,
        from: Rel,
        mut clauses: Clauses,
        mut level: Level,
        select: &ast::Select,
        locking: &[ast::Locking],
    ) -> Result<BoundQuery> {
        let (mut rel, distinct) = (from.filter(clauses.filter), select.distinct);
        let grouped = !level.aggregates.is_empty()
            || !level.groupings.is_empty()
            || !select.group_by.is_empty()
            || clauses.having.is_some();
        let combines_rows =
            grouped || distinct || clauses.distinct_on > 0 || !level.windows.is_empty();
        if !locking.is_empty() && (combines_rows || !level.expansions.is_empty()) {
            return Err(Error::unsupported(
                "FOR UPDATE or FOR SHARE with grouping, DISTINCT, a window or a set-returning function",
            ));
        }
        if grouped {
            let later =
                clauses.items.iter_mut().map(|item| &mut item.expr).chain(&mut clauses.having);
            rel = self.group(rel, clauses.group_by, later, &mut level)?;
            rel = rel.filter(clauses.having.map(Expr::conjuncts).unwrap_or_default());
        }
        rel = self.stack_windows(rel, level.windows, level.first_column);
        let sets: Vec<_> = level.expansions.iter().map(|set| set.column).collect();
        let reads_set = |expr: &Expr| !expr.reads_only(|id| !sets.contains(&id));
        // As in PostgreSQL, sets that ORDER BY does not need are expanded after DISTINCT ON.
        let expands_last = clauses.distinct_on > 0
            && clauses.has_order_by
            && !clauses.order.iter().any(|&(item, _)| reads_set(&clauses.items[item].expr));
        if !expands_last {
            rel = expanded(rel, std::mem::take(&mut level.expansions));
        }
        let fields = clauses.items[..clauses.visible].iter().map(ScopeColumn::field).collect();
        let mut computed = Vec::new();
        let column = |item: ScopeColumn| {
            self.materialize(item.expr, &item.name, level.first_column, &mut computed)
        };
        let mut output: Vec<_> = clauses.items.into_iter().map(column).collect();
        let last = computed.extract_if(.., |(_, expr)| expands_last && reads_set(expr)).collect();
        rel = rel.map(computed);
        if distinct {
            self.require_order(output.iter().copied())?;
            rel = self.distinct(rel, &output);
        }
        self.require_order(clauses.order.iter().map(|&(item, _)| output[item]))?;
        let keys = clauses.order.iter().map(|&(item, order)| (output[item], order));
        rel = rel.sort(keys.collect(), clauses.distinct_on);
        rel = expanded(rel, level.expansions).map(last);
        output.truncate(clauses.visible);
        let rel = self.lock(rel, locking, &level.scope)?;
        Ok(BoundQuery { query: Query { rel, output }, fields })
    }
}

impl ScopeColumn {
    pub fn field(&self) -> Field {
        Field { name: self.name.to_string(), ty: self.expr.ty, typmod: self.typmod }
    }
}

pub fn check_width(columns: usize) -> Result<()> {
    if columns > MAX_OUTPUT_COLUMNS {
        bail!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_OUTPUT_COLUMNS} entries");
    }
    Ok(())
}
