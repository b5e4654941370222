//! Queries, in PostgreSQL's layout. Each is printed at the margin, and indented by its parent.

use std::rc::Rc;

use deadpan_syntax::ast::{
    self, Body, Expr, Grouping, Literal, LockWait, SelectItem, SetOperator, Statement,
};
use deadpan_types::{Result, Type, common_type, quote_identifier};

use super::{
    call::direction,
    from::{Columns, Scope},
    term::{BREAK, Shape, Term, commas, enclosed, indented, when},
    writer::{Writer, unprintable},
};
use crate::bind::column_name;

/// How far a query's expressions and subqueries stand from its margin.
const INDENT: usize = 8;

#[derive(Clone)]
pub struct Printed {
    pub text: String,
    pub columns: Columns,
}

/// A WITH query that is in scope.
#[derive(Clone)]
pub struct Cte {
    pub definition: Rc<ast::Cte>,
    /// How many of the enclosing queries, and of the WITH queries, it can see.
    scopes: usize,
    visible: usize,
    printed: Option<Printed>,
}

/// What a query's surroundings ask of its output columns.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// Names to give them.
    pub names: &'a [&'a str],
    /// Whether anything can see their names.
    pub is_named: bool,
    /// For those that are untyped literals. `None` makes them text; `Unknown` leaves them open.
    pub types: Option<&'a [Type]>,
    /// The WITH query that it defines, if it may read itself.
    pub recursive: Option<usize>,
}

impl Wanted<'_> {
    pub const PLAIN: Wanted<'static> =
        Wanted { names: &[], is_named: true, types: None, recursive: None };
}

/// A column of a select list, by the name that it was written with.
type Output = (String, Term);

/// A clause on a line of its own. The keywords come with the spaces that align them.
fn clause(keyword: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("{BREAK}{keyword} {}", indented(body, INDENT))
    }
}

/// Puts each but the first on a new line, unless it starts with one.
fn stacked(items: Vec<String>) -> String {
    let line = |(i, item): (usize, String)| match i == 0 || item.starts_with(BREAK) {
        true => item,
        false => format!("{BREAK}    {item}"),
    };
    commas(items.into_iter().enumerate().map(line))
}

/// Whether, as a key, it would not be taken for the output column that it is.
fn needs_number(output: &Term) -> bool {
    matches!(output.shape, Shape::Constant | Shape::Literal(_)) || output.text.contains("( SELECT")
}

fn has_clauses(query: &ast::Query) -> bool {
    let is_limited = query.limit.is_some() || query.offset.is_some();
    is_limited || !(query.with.is_empty() && query.order_by.is_empty() && query.locking.is_empty())
}

impl Writer<'_> {
    pub fn query(&mut self, query: &ast::Query, wanted: Wanted) -> Result<Printed> {
        let (scopes, ctes) = (self.scopes.len(), self.ctes.len());
        let printed = crate::stack::with_room(4, || {
            let with = self.with(&query.with)?;
            self.scopes.push(Scope::default());
            let (body, outputs) = match &query.body {
                Body::Select(select) => self.select(select, wanted)?,
                Body::Values(rows) => numbered(self.values(rows)?),
                Body::SetOperation { operator, all, left, right } => {
                    numbered(self.set_operation((*operator, *all), [left, right], wanted)?)
                }
            };
            let text = with + &body + &self.closing_clauses(query, &outputs)?;
            let column = |(name, term): Output| (name, term.ty);
            Ok(Printed { text, columns: outputs.into_iter().map(column).collect() })
        });
        self.scopes.truncate(scopes);
        self.ctes.truncate(ctes);
        printed
    }

    fn with(&mut self, ctes: &[ast::Cte]) -> Result<String> {
        let Some(first) = ctes.first() else { return Ok(String::new()) };
        let (start, scopes) = (self.ctes.len(), self.scopes.len());
        for (at, cte) in (start..).zip(ctes) {
            let visible = if cte.recursive { start + ctes.len() } else { at };
            self.ctes.push(Cte {
                definition: Rc::new(cte.clone()),
                scopes,
                visible,
                printed: None,
            });
        }
        let mut definitions = Vec::new();
        for (at, cte) in (start..).zip(ctes) {
            let (name, renames) = (quote_identifier(&cte.alias.name), &cte.alias.columns);
            let columns = commas(renames.iter().map(|name| quote_identifier(name)));
            let columns = enclosed(!renames.is_empty(), &columns);
            let mode = cte
                .materialized
                .map_or("", |is| if is { "MATERIALIZED " } else { "NOT MATERIALIZED " });
            definitions
                .push(format!("{name}{columns} AS {mode}({BREAK}{}{BREAK})", self.cte(at)?.text));
        }
        let definitions = indented(&commas(definitions), INDENT);
        Ok(format!(" WITH {}{definitions}{BREAK}", when(first.recursive, "RECURSIVE ")))
    }

    /// Prints a WITH query when it is first needed, which under RECURSIVE may be before its turn.
    pub fn cte(&mut self, at: usize) -> Result<Printed> {
        let Cte { definition, scopes, visible, printed } = self.ctes[at].clone();
        let mut printed = match (printed, &definition.statement) {
            (Some(printed), _) => printed,
            (None, Statement::Query(query)) => {
                let (scopes, ctes) = (self.scopes.split_off(scopes), self.ctes.split_off(visible));
                let printed = self.query(
                    query,
                    Wanted { recursive: definition.recursive.then_some(at), ..Wanted::PLAIN },
                )?;
                self.scopes.extend(scopes);
                self.ctes.extend(ctes);
                self.ctes[at].printed.insert(printed).clone()
            }
            _ => return Err(unprintable()),
        };
        let renames = printed.columns.iter_mut().zip(&definition.alias.columns);
        renames.for_each(|(column, name)| column.0.clone_from(name));
        Ok(printed)
    }

    fn set_operation(
        &mut self,
        (operator, all): (SetOperator, bool),
        [left, right]: [&ast::Query; 2],
        wanted: Wanted,
    ) -> Result<Printed> {
        let (recursive, wanted) = (wanted.recursive, Wanted { recursive: None, ..wanted });
        let open = if recursive.is_some() { None } else { Some(wanted.types.unwrap_or_default()) };
        let mut first = self.query(left, Wanted { types: open, ..wanted })?;
        let types: Vec<_> = first.columns.iter().map(|column| column.1).collect();
        if let Some(at) = recursive {
            self.ctes[at].printed = Some(first.clone());
        }
        let second =
            self.query(right, Wanted { types: Some(&types), is_named: false, ..wanted })?;
        for ((_, own), (_, other)) in first.columns.iter_mut().zip(second.columns) {
            let are_known = *own != Type::Unknown && other != Type::Unknown;
            *own = common_type("UNION", [*own, other])
                .ok()
                .filter(|_| are_known)
                .unwrap_or(Type::Unknown);
        }
        let nested =
            |text: &str| format!("({}{BREAK})", indented(&format!("{BREAK}{text}"), INDENT));
        let left = match left.body {
            _ if has_clauses(left) => format!("({}){BREAK}", first.text),
            Body::SetOperation { operator: inner, all: inner_all, .. }
                if (inner, inner_all) != (operator, all) =>
            {
                nested(&first.text) + " "
            }
            _ => format!("{}{BREAK}", first.text),
        };
        let right = match right.body {
            _ if has_clauses(right) => format!("{BREAK}({})", second.text),
            Body::SetOperation { .. } => nested(&second.text),
            _ => format!("{BREAK}{}", second.text),
        };
        let keyword = format!("{operator:?}").to_uppercase();
        Ok(Printed { text: format!("{left}{keyword} {}{right}", when(all, "ALL ")), ..first })
    }

    fn values(&mut self, rows: &[Vec<Expr>]) -> Result<Printed> {
        let mut rows = rows.iter().map(|row| self.terms(row)).collect::<Result<Vec<_>>>()?;
        let mut columns = Vec::new();
        for at in 0..rows.first().map_or(0, Vec::len) {
            let ty = self.common_type(rows.iter().map(|row| &row[at]));
            for row in &mut rows {
                row[at] = self.coerce(row[at].clone(), ty)?;
            }
            columns.push((format!("column{}", at + 1), ty));
        }
        let row = |row: &Vec<Term>| {
            let values: Vec<_> = row.iter().map(|value| &*value.as_written().text).collect();
            format!("({})", values.join(","))
        };
        Ok(Printed {
            text: format!(" VALUES {}", indented(&commas(rows.iter().map(row)), INDENT)),
            columns,
        })
    }

    fn select(&mut self, select: &ast::Select, wanted: Wanted) -> Result<(String, Vec<Output>)> {
        let sources =
            select.from.iter().map(|item| self.source(item)).collect::<Result<Vec<_>>>()?;
        let mut outputs = self.outputs(&select.items)?;
        let mut items = Vec::new();
        for (at, (name, term)) in outputs.iter_mut().enumerate() {
            if matches!(term.shape, Shape::Literal(_)) {
                let ty = wanted
                    .types
                    .map_or(Type::Text, |types| *types.get(at).unwrap_or(&Type::Unknown));
                *term = self.coerce(term.clone(), ty)?;
            }
            let name = wanted.names.get(at).copied().unwrap_or(name);
            let is_implied = match &term.shape {
                Shape::Column(own) => own == name,
                _ => !wanted.is_named && name == "?column?",
            };
            let alias =
                if is_implied { String::new() } else { format!(" AS {}", quote_identifier(name)) };
            items.push(indented(&term.text, INDENT) + &alias);
        }
        let mut text = String::from(" SELECT");
        if !select.distinct_on.is_empty() {
            text += &format!(" DISTINCT ON ({})", self.keys(&select.distinct_on, &outputs, true)?);
        } else if select.distinct {
            text += " DISTINCT";
        }
        text += &format!(" {}", stacked(items));
        if !sources.is_empty() {
            text += &format!("{BREAK}   FROM {}", stacked(sources));
        }
        text += &clause("  WHERE", &self.optional(&select.filter, Type::Bool)?);
        let groups = select.group_by.iter().map(|group| self.grouping(group, &outputs, false));
        let groups = commas(groups.collect::<Result<Vec<_>>>()?);
        text += &clause(
            if select.distinct_sets { "  GROUP BY DISTINCT" } else { "  GROUP BY" },
            &groups,
        );
        text += &clause(" HAVING", &self.optional(&select.having, Type::Bool)?);
        let window = |(name, window): &(String, _)| {
            Ok(format!("{} AS {}", quote_identifier(name), self.window(window)?))
        };
        text += &clause(
            "  WINDOW",
            &commas(select.windows.iter().map(window).collect::<Result<Vec<_>>>()?),
        );
        Ok((text, outputs))
    }

    fn outputs(&mut self, items: &[SelectItem]) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for item in items {
            let columns = match item {
                SelectItem::All(None) => &self.scope().columns,
                SelectItem::All(Some(table)) => &self.item(table)?.columns,
                SelectItem::Expr(Expr::AllFields(record), _) => {
                    outputs.extend(self.fields(record)?);
                    continue;
                }
                SelectItem::Expr(expr, alias) => {
                    let name = alias.as_deref().or(column_name(expr).map(|(name, _)| name));
                    outputs.push((name.unwrap_or("?column?").into(), self.term(expr)?));
                    continue;
                }
            };
            outputs
                .extend(columns.iter().filter_map(|own| own.written.clone().zip(own.term.clone())));
        }
        Ok(outputs)
    }

    /// `(record).*`.
    fn fields(&mut self, record: &Expr) -> Result<Vec<Output>> {
        let (record, fields) = match record {
            Expr::Call(call) => self.call(call)?,
            Expr::Row(values) => {
                return Ok((1..).map(|at| format!("f{at}")).zip(self.terms(values)?).collect());
            }
            Expr::AllColumns(table) => {
                return self.outputs(&[SelectItem::All(Some(table.clone()))]);
            }
            Expr::Column { table: None, name, .. } => {
                let table = ast::Name { schema: None, name: name.clone() };
                return self.outputs(&[SelectItem::All(Some(table))]);
            }
            _ => return Err(unprintable()),
        };
        let field = |(name, ty): (String, Type)| {
            let text = format!("({}).{}", record.text, quote_identifier(&name));
            (name, Term::new(text, ty, Shape::Closed))
        };
        if fields.is_empty() {
            Err(unprintable())
        } else {
            Ok(fields.into_iter().map(field).collect())
        }
    }

    fn optional(&mut self, expr: &Option<Expr>, ty: Type) -> Result<String> {
        let term = expr.as_ref().map(|expr| self.term_of(expr, ty)).transpose()?;
        Ok(term.map(|term| term.as_written().text.clone()).unwrap_or_default())
    }

    /// A key may name an output column. In GROUP BY, an input column of that name comes first.
    fn keys(&mut self, keys: &[Expr], outputs: &[Output], prefers_output: bool) -> Result<String> {
        let mut texts = Vec::new();
        for key in keys {
            let at = match key {
                Expr::Literal(Literal::Integer(number)) => Some((*number as usize).wrapping_sub(1)),
                Expr::Column { table: None, name, .. } => {
                    let is_input =
                        self.scope().columns.iter().any(|own| own.written.as_ref() == Some(name));
                    outputs
                        .iter()
                        .position(|output| output.0 == *name)
                        .filter(|_| prefers_output || !is_input)
                }
                _ => None,
            };
            texts.push(match at.and_then(|at| Some((at, &outputs.get(at)?.1))) {
                Some((at, output)) if needs_number(output) => (at + 1).to_string(),
                Some((_, output)) => self.key(&self.repeat(output)?),
                None => self.term(key).map(|key| self.key(&key))?,
            });
        }
        Ok(commas(texts))
    }

    fn grouping(&mut self, group: &Grouping, outputs: &[Output], is_set: bool) -> Result<String> {
        let mut list = |keys: &Vec<Expr>, is_set: bool| {
            Ok(enclosed(is_set || keys.len() != 1, &self.keys(keys, outputs, false)?))
        };
        let (keyword, parts): (_, Result<Vec<_>>) = match group {
            Grouping::Keys(keys) => return list(keys, is_set),
            Grouping::Rollup(lists) => {
                ("ROLLUP", lists.iter().map(|keys| list(keys, false)).collect())
            }
            Grouping::Cube(lists) => ("CUBE", lists.iter().map(|keys| list(keys, false)).collect()),
            Grouping::Sets(sets) => (
                "GROUPING SETS ",
                sets.iter().map(|set| self.grouping(set, outputs, true)).collect(),
            ),
        };
        Ok(format!("{keyword}({})", commas(parts?)))
    }

    fn closing_clauses(&mut self, query: &ast::Query, outputs: &[Output]) -> Result<String> {
        let mut keys = Vec::new();
        for (key, order) in &query.order_by {
            let key = self.keys(std::slice::from_ref(key), outputs, true)?;
            keys.push(key + direction(order.descending, order.nulls_first));
        }
        let mut text = clause("  ORDER BY", &commas(keys));
        text += &clause(" OFFSET", &self.optional(&query.offset, Type::Int8)?);
        let limit = self.optional(&query.limit, Type::Int8)?;
        text += &match query.with_ties {
            true => clause(" FETCH FIRST", &format!("({limit}) ROWS WITH TIES")),
            false => clause(" LIMIT", &limit),
        };
        for lock in &query.locking {
            let table = |name: &String| {
                Ok(self.item(&ast::Name { schema: None, name: name.clone() })?.shown.clone())
            };
            let tables = commas(lock.tables.iter().map(table).collect::<Result<Vec<_>>>()?);
            let wait = match lock.wait {
                LockWait::Block => "",
                LockWait::NoWait => " NOWAIT",
                LockWait::SkipLocked => " SKIP LOCKED",
            };
            let mode = if lock.exclusive { "UPDATE" } else { "SHARE" };
            text += &clause(
                " FOR",
                &format!("{mode}{}{tables}{wait}", when(!tables.is_empty(), " OF ")),
            );
        }
        Ok(text)
    }
}

/// The outputs of VALUES or a set operation, which ORDER BY can name only by their numbers.
fn numbered(printed: Printed) -> (String, Vec<Output>) {
    let output = |(name, ty)| (name, Term::new("", ty, Shape::Constant));
    (printed.text, printed.columns.into_iter().map(output).collect())
}
