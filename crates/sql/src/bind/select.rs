//! One SELECT: its list, grouping, DISTINCT, ORDER BY and locking.

use deadpan_kv::{LockMode, Wait};
use deadpan_syntax::ast::{self, Literal, LockWait, SelectItem};
use deadpan_types::{Error, Result, Type, Typmod, bail, key::SortOrder};

use super::{
    Binder, BoundQuery, column_type,
    scope::{Level, Scope, ScopeColumn, find_column},
    sort_order,
};
use crate::{
    expr::{ColumnId, Expr},
    logical::{Field, Query, Rel, TableRef},
};

/// PostgreSQL's limit, and under the wire protocol's.
const MAX_OUTPUT_COLUMNS: usize = 1664;

/// A SELECT's clauses, bound but not yet stacked into a plan.
struct Clauses {
    filter: Vec<Expr>,
    /// The select list, then the other expressions that are sorted on.
    items: Vec<ScopeColumn>,
    visible: usize,
    group_by: Vec<Expr>,
    having: Option<Expr>,
    /// Positions in `items`.
    order: Vec<(usize, SortOrder)>,
    /// How many leading sort keys are those of DISTINCT ON.
    distinct_on: usize,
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
        self.stack(from, clauses, level, select.distinct, query.locking.as_ref())
    }

    fn clauses(
        &mut self,
        select: &ast::Select,
        query: &ast::Query,
        hints: &[Type],
    ) -> Result<Clauses> {
        let plain = !select.distinct && select.distinct_on.is_empty();
        let plain = plain && select.group_by.is_empty() && query.order_by.is_empty();
        let mut items = self.select_list(&select.items, hints, plain && query.locking.is_none())?;
        let visible = items.len();
        let filter = self.filter(select.filter.as_ref())?;
        let having = select.having.as_ref().map(|having| self.condition(having, "HAVING"));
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
        let group_by = select.group_by.iter().map(|key| self.group_key(key, &items[..visible]));
        let group_by = group_by.collect::<Result<_>>()?;
        Ok(Clauses {
            filter,
            items,
            visible,
            group_by,
            having,
            order,
            distinct_on: distinct_on.len(),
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
                SelectItem::All(Some(table)) => {
                    columns.extend_from_slice(&self.scope_table(table)?.columns);
                }
                SelectItem::All(None) if self.level().scope.tables.is_empty() => {
                    bail!(SYNTAX_ERROR, "SELECT * with no tables specified is not valid");
                }
                SelectItem::All(None) => columns.extend_from_slice(&self.level().scope.columns),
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
            if columns.len() > MAX_OUTPUT_COLUMNS {
                bail!(
                    TOO_MANY_COLUMNS,
                    "target lists can have at most {MAX_OUTPUT_COLUMNS} entries"
                );
            }
        }
        Ok(columns)
    }

    fn typmod(&self, expr: &ast::Expr) -> Result<Typmod> {
        Ok(match expr {
            ast::Expr::Column { table, name } => self.scope_column(table.as_deref(), name)?.typmod,
            ast::Expr::Cast(_, ty) => column_type(ty)?.typmod,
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
            items.push(ScopeColumn { name: "?column?".into(), expr, typmod: Typmod::NONE });
            items.len() - 1
        }))
    }

    fn group_key(&mut self, key: &ast::Expr, items: &[ScopeColumn]) -> Result<Expr> {
        // Unlike in ORDER BY, an input column hides an output column of the same name.
        let is_input = match key {
            ast::Expr::Column { table: None, name } => {
                find_column(&self.level().scope.columns, name)?.is_some()
            }
            _ => false,
        };
        if !is_input && let Some(position) = output_reference(key, items, "GROUP BY")? {
            let (expr, level) = (&items[position].expr, self.level());
            if !expr.reads_only(|id| level.aggregates.iter().all(|call| call.0 != id)) {
                bail!(GROUPING_ERROR, "aggregate functions are not allowed in GROUP BY");
            }
            if !expr.reads_only(|id| level.expansion.as_ref().is_none_or(|e| e.column != id)) {
                return Err(Error::unsupported("a set-returning function in GROUP BY"));
            }
            return Ok(expr.clone());
        }
        self.in_clause("GROUP BY", |binder| binder.expr(key)).and_then(|key| self.typed(key))
    }

    fn stack(
        &mut self,
        from: Rel,
        mut clauses: Clauses,
        mut level: Level,
        distinct: bool,
        locking: Option<&ast::Locking>,
    ) -> Result<BoundQuery> {
        let mut rel = from.filter(std::mem::take(&mut clauses.filter));
        let grouped = !level.aggregates.is_empty()
            || !clauses.group_by.is_empty()
            || clauses.having.is_some();
        if locking.is_some() && (grouped || distinct || clauses.distinct_on > 0) {
            return Err(Error::unsupported("FOR UPDATE or FOR SHARE with grouping or DISTINCT"));
        }
        if grouped {
            rel = self.group(rel, &mut clauses, &mut level)?;
        }
        if let Some(expansion) = level.expansion.take() {
            rel = expansion.over(rel);
        }
        let fields = clauses.items[..clauses.visible].iter().map(ScopeColumn::field).collect();
        let mut computed = Vec::new();
        let column = |item: ScopeColumn| {
            self.materialize(item.expr, &item.name, level.first_column, &mut computed)
        };
        let mut output: Vec<_> = clauses.items.into_iter().map(column).collect();
        rel = rel.map(computed);
        if distinct {
            self.require_order(output.iter().copied())?;
            rel = self.distinct(rel, &output);
        }
        self.require_order(clauses.order.iter().map(|&(item, _)| output[item]))?;
        let keys = clauses.order.iter().map(|&(item, order)| (output[item], order));
        rel = rel.sort(keys.collect(), clauses.distinct_on);
        output.truncate(clauses.visible);
        if let Some(locking) = locking {
            rel = self.lock(rel, locking, &level.scope)?;
        }
        Ok(BoundQuery { query: Query { rel, output }, fields })
    }

    /// Adds the aggregation, and rewrites what comes after it to read its keys.
    fn group(&mut self, input: Rel, clauses: &mut Clauses, level: &mut Level) -> Result<Rel> {
        let (first, calls) = (level.first_column, std::mem::take(&mut level.aggregates));
        let mut keys: Vec<(ColumnId, Expr)> = Vec::new();
        for key in std::mem::take(&mut clauses.group_by) {
            if keys.iter().all(|(_, known)| *known != key) {
                let id = key.as_column().filter(|&id| id >= first);
                keys.push((id.unwrap_or_else(|| self.new_column("?column?", key.ty)), key));
            }
        }
        self.require_order(keys.iter().map(|key| key.0))?;
        // Grouping by a table's primary key fixes all of its columns.
        let is_grouped = |table: &&TableRef| {
            let is_key = |&(at, _): &(usize, _)| keys.iter().any(|key| key.0 == table.column(at));
            table.table.primary().is_some_and(|primary| primary.columns.iter().all(is_key))
        };
        let stored = level.scope.tables.iter().filter_map(|table| table.stored.as_ref());
        let fixed: Vec<_> = stored.filter(is_grouped).collect();
        let expanded = level.expansion.as_ref().map(|expansion| expansion.column);
        let mut ungrouped = None;
        let mut use_keys = |part: &Expr| {
            if let Some((id, _)) = keys.iter().find(|(_, key)| key == part) {
                return Some(Expr::column(*id, part.ty));
            }
            let id = part.as_column().filter(|&id| id >= first && Some(id) != expanded)?;
            if fixed.iter().any(|table| table.position(id).is_some()) {
                keys.push((id, part.clone()));
            } else if calls.iter().all(|call| call.0 != id) {
                ungrouped.get_or_insert(id);
            }
            None
        };
        let items = clauses.items.iter_mut().map(|item| &mut item.expr);
        let args = level.expansion.iter_mut().flat_map(|expansion| &mut expansion.args);
        items.chain(args).chain(&mut clauses.having).for_each(|expr| expr.replace(&mut use_keys));
        if let Some(id) = ungrouped {
            let named = level.scope.tables.iter().find_map(|table| {
                let column = table.columns.iter().find(|c| c.expr.as_column() == Some(id))?;
                Some(format!("{}.{}", table.name, column.name))
            });
            bail!(
                GROUPING_ERROR,
                "column \"{}\" must appear in the GROUP BY clause or be used in an aggregate function",
                named.unwrap_or_default()
            );
        }
        let having = clauses.having.take().map(Expr::conjuncts).unwrap_or_default();
        if having.iter().any(|term| !term.reads_only(|id| Some(id) != expanded)) {
            bail!(FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in HAVING");
        }
        Ok(Rel::Aggregate { input: Box::new(input), keys, calls }.filter(having))
    }

    fn lock(&mut self, input: Rel, locking: &ast::Locking, scope: &Scope) -> Result<Rel> {
        if let Some(name) = locking.tables.iter().find(|name| scope.table(name).is_none()) {
            bail!(
                UNDEFINED_TABLE,
                "relation \"{name}\" in locking clause not found in FROM clause"
            );
        }
        let mut tables = Vec::new();
        for table in &scope.tables {
            if locking.tables.is_empty() || locking.tables.contains(&table.name) {
                let Some(stored) = table.stored.clone().filter(|_| !table.nullable) else {
                    return Err(Error::unsupported(
                        "locking a subquery, a function or the nullable side of an outer join",
                    ));
                };
                tables.push(stored);
            }
        }
        self.found.locks_rows = true;
        let mode = if locking.exclusive { LockMode::Exclusive } else { LockMode::Shared };
        let wait = match locking.wait {
            LockWait::Block => Wait::Block,
            LockWait::NoWait => Wait::Fail,
            LockWait::SkipLocked => Wait::Skip,
        };
        Ok(Rel::Lock { input: Box::new(input), tables, mode, wait })
    }
}

impl ScopeColumn {
    pub fn field(&self) -> Field {
        Field { name: self.name.to_string(), ty: self.expr.ty, typmod: self.typmod }
    }
}

/// The output column that a key names by its number or its name, if it does.
fn output_reference(key: &ast::Expr, items: &[ScopeColumn], clause: &str) -> Result<Option<usize>> {
    match key {
        ast::Expr::Literal(Literal::Integer(n)) if (1..=items.len() as i32).contains(n) => {
            Ok(Some(*n as usize - 1))
        }
        ast::Expr::Literal(Literal::Integer(n)) => {
            bail!(INVALID_COLUMN_REFERENCE, "{clause} position {n} is not in select list")
        }
        ast::Expr::Literal(_) => bail!(SYNTAX_ERROR, "non-integer constant in {clause}"),
        ast::Expr::Column { table: None, name } => {
            let mut named = (0..items.len()).filter(|&i| *items[i].name == **name);
            let first = named.next();
            if first.is_some_and(|first| named.any(|i| items[i].expr != items[first].expr)) {
                bail!(AMBIGUOUS_COLUMN, "{clause} \"{name}\" is ambiguous");
            }
            Ok(first)
        }
        _ => Ok(None),
    }
}

/// The name that PostgreSQL gives an unlabelled column, and whether it survives a cast.
fn column_name(expr: &ast::Expr) -> Option<(&str, bool)> {
    use ast::Expr as E;
    let strong = |expr| column_name(expr).filter(|&(_, strong)| strong);
    let name = match expr {
        E::Cast(value, ty) => return strong(value).or(Some((&ty.name, false))),
        E::Case { otherwise, .. } => {
            return otherwise.as_deref().and_then(strong).or(Some(("case", false)));
        }
        E::Column { name, .. } => name,
        E::Call(call) => &call.name,
        E::Keyword { name, .. } => *name,
        E::Subscript { array, .. } => return column_name(array),
        E::Array(_) => "array",
        E::Coalesce(_) => "coalesce",
        E::NullIf(..) => "nullif",
        E::Extreme { greatest: true, .. } => "greatest",
        E::Extreme { greatest: false, .. } => "least",
        E::Exists(_) => "exists",
        E::Subquery(query) => first_column_name(query).unwrap_or("?column?"),
        _ => return None,
    };
    Some((name, true))
}

fn first_column_name(query: &ast::Query) -> Option<&str> {
    match &query.body {
        ast::Body::Values(_) => Some("column1"),
        ast::Body::SetOperation { left, .. } => first_column_name(left),
        ast::Body::Select(select) => match select.items.first()? {
            SelectItem::Expr(expr, alias) => {
                alias.as_deref().or_else(|| Some(column_name(expr)?.0))
            }
            SelectItem::All(_) => None,
        },
    }
}
