//! Expressions, with the casts and spellings that PostgreSQL shows and that clients parse.
//! The binder's own result will not do: it folds constants and rewrites constructs.

use deadpan_syntax::ast::{self, Expr, Literal};
use deadpan_types::{ColumnType, Result, Type, quote_identifier};

use super::{
    query::Wanted,
    term::{BREAK, Connective, Place, Shape, Term, commas, enclosed, indented},
    writer::{Writer, unprintable},
};

impl Writer<'_> {
    /// The expression as a value of type `ty`.
    pub fn term_of(&mut self, expr: &Expr, ty: Type) -> Result<Term> {
        let term = self.term(expr)?;
        self.coerce(term, ty)
    }

    pub fn terms(&mut self, exprs: &[Expr]) -> Result<Vec<Term>> {
        exprs.iter().map(|expr| self.term(expr)).collect()
    }

    pub fn term(&mut self, expr: &Expr) -> Result<Term> {
        crate::stack::with_room(4, || self.dispatch(expr))
    }

    fn dispatch(&mut self, expr: &Expr) -> Result<Term> {
        let opaque = |text| Term::new(text, Type::Unknown, Shape::Closed);
        Ok(match expr {
            Expr::Literal(literal) => self.literal(literal)?,
            Expr::Column { table, name, .. } => self.column(table.as_ref(), name)?,
            Expr::AllColumns(table) => opaque(format!("{}.*", self.item(table)?.shown)),
            Expr::Row(fields) => opaque(format!("ROW({})", commas(self.terms(fields)?))),
            Expr::Field(record, name) => {
                opaque(format!("({}).{}", self.term(record)?.text, quote_identifier(name)))
            }
            Expr::Keyword { name, precision } => {
                let precision = precision.map(|digits| format!("({digits})")).unwrap_or_default();
                Term::new(
                    name.to_uppercase() + &precision,
                    self.binder().keyword(name, None)?.ty,
                    Shape::Closed,
                )
            }
            Expr::Collate(value, name) => {
                let value = self.term(value).and_then(|value| self.typed(value))?;
                let text =
                    self.suffixed(&value, &format!("COLLATE {}", quote_identifier(name))).text;
                Term::new(text, value.ty, Shape::Open)
            }
            Expr::Operator { name, left, right } => {
                let left = left.as_ref().map(|left| self.term(left)).transpose()?;
                let right = self.term(right)?;
                self.operator(left, name, right)?
            }
            Expr::And(terms) => self.conditions(Connective::And, terms)?,
            Expr::Or(terms) => self.conditions(Connective::Or, terms)?,
            Expr::Not(negated) => match **negated {
                Expr::Is(..) | Expr::Between { .. } | Expr::InList(..) => {
                    self.test(negated, true)?
                }
                _ => self.conditions(Connective::Not, std::slice::from_ref(negated))?,
            },
            Expr::Is(..) | Expr::Between { .. } | Expr::InList(..) => self.test(expr, false)?,
            Expr::IsNull(value) => {
                self.term(value).map(|value| self.suffixed(&value, "IS NULL"))?
            }
            Expr::IsNotNull(value) => {
                self.term(value).map(|value| self.suffixed(&value, "IS NOT NULL"))?
            }
            Expr::IsDistinct(left, right) => {
                let (left, right) = self.equated(left, right)?;
                self.infix(Some(&left), "IS DISTINCT FROM", &right, Type::Bool)
            }
            Expr::NullIf(left, right) => {
                let (left, right) = self.equated(left, right)?;
                Term::new(format!("NULLIF({}, {})", left.text, right.text), left.ty, Shape::Call)
            }
            Expr::Coalesce(arguments) => self.choice("COALESCE", arguments)?,
            Expr::Extreme { greatest, arguments } => {
                self.choice(if *greatest { "GREATEST" } else { "LEAST" }, arguments)?
            }
            Expr::Grouping(keys) => Term::new(
                format!("GROUPING({})", commas(self.terms(keys)?)),
                Type::Int4,
                Shape::Closed,
            ),
            Expr::Case { operand, arms, otherwise } => {
                self.case(operand.as_deref(), arms, otherwise.as_deref())?
            }
            Expr::Cast(value, to) => self.explicit_cast(value, self.binder().column_type(to)?)?,
            Expr::Call(call) => self.call(call)?.0,
            Expr::Array(items) => self.terms(items).and_then(|items| self.array(items))?,
            Expr::Subscript { array, subscripts, is_slice } => {
                self.subscript(array, subscripts, *is_slice)?
            }
            Expr::QuantifiedArray { value, operator, all, array } => {
                let (value, array) = (self.term(value)?, self.term(array)?);
                self.quantified(value, operator, *all, array)?
            }
            Expr::Subquery(query) => self.subquery(query)?,
            Expr::ArrayQuery(query) => {
                let query = self.subquery(query)?;
                Term::new(format!("ARRAY{}", query.text), array_of(query.ty), query.shape)
            }
            Expr::Exists(query) => {
                let query = self.subquery(query)?;
                Term::new(format!("(EXISTS {})", query.text), Type::Bool, query.shape)
            }
            Expr::Quantified { value, operator, all, query } => {
                let (value, query) = (self.term(value)?, self.subquery(query)?);
                let test = match (operator.as_str(), *all) {
                    ("=", false) => "IN".into(),
                    _ => quantifier(operator, *all),
                };
                let [ty, ..] = self.operands(Some(&value), operator, &query);
                let place = Place::Arithmetic { rank: 0, is_left: true };
                let value = self.operand(&self.coerce(value, ty)?, place);
                let text = format!("({value} {test} {})", query.text);
                Term::new(text, Type::Bool, query.shape)
            }
            Expr::Parameter(_) | Expr::Default | Expr::AllFields(_) => return Err(unprintable()),
        })
    }

    fn subquery(&mut self, query: &ast::Query) -> Result<Term> {
        let printed = self.query(query, Wanted { is_named: false, ..Wanted::PLAIN })?;
        let ty = if let [only] = &printed.columns[..] { only.1 } else { Type::Unknown };
        Ok(Term::new(format!("({})", printed.text), ty, Shape::Operation(None)))
    }

    fn explicit_cast(&mut self, value: &Expr, to: ColumnType) -> Result<Term> {
        let (Expr::Array(items), Some(element)) = (value, to.ty.element()) else {
            return self.term(value).and_then(|value| self.cast(value, to));
        };
        if items.is_empty() {
            return Ok(Term::new(
                format!("ARRAY[]::{}", to.spell(self.context)),
                to.ty,
                Shape::Closed,
            ));
        }
        let item = |item| match item {
            &Expr::Array(_) => self.explicit_cast(item, to),
            _ => {
                let item = self.term(item)?;
                let ty = if item.ty.element().is_some() { to.ty } else { element };
                self.cast(item, ColumnType::new(ty, to.typmod))
            }
        };
        let items = items.iter().map(item).collect::<Result<_>>()?;
        self.array(items)
    }

    fn choice(&mut self, name: &str, arguments: &[Expr]) -> Result<Term> {
        let (arguments, ty) = self.terms(arguments).and_then(|terms| self.unify(terms))?;
        Ok(Term::new(format!("{name}({})", commas(arguments)), ty, Shape::Call))
    }

    fn array(&self, items: Vec<Term>) -> Result<Term> {
        let (items, ty) = self.unify(items)?;
        Ok(Term::new(format!("ARRAY[{}]", commas(items)), array_of(ty), Shape::Closed))
    }

    fn conditions(&mut self, connective: Connective, exprs: &[Expr]) -> Result<Term> {
        let terms = exprs.iter().map(|expr| self.term_of(expr, Type::Bool));
        let terms: Vec<_> = terms.collect::<Result<_>>()?;
        Ok(self.logical(connective, &terms))
    }

    pub fn logical(&self, connective: Connective, terms: &[Term]) -> Term {
        let place = Place::Logical(connective);
        let operands: Vec<_> = terms.iter().map(|term| self.operand(term, place)).collect();
        let text = match (connective, terms) {
            (Connective::Not, _) => format!("NOT {}", operands.concat()),
            (_, [only]) => return only.clone(),
            (Connective::And, _) => operands.join(" AND "),
            (Connective::Or, _) => operands.join(" OR "),
        };
        self.operation(&text, Type::Bool, Shape::Logical(connective))
    }

    fn suffixed(&self, value: &Term, suffix: &str) -> Term {
        let text = format!("{} {suffix}", self.operand(value, Place::Other));
        self.operation(&text, Type::Bool, Shape::Operation(None))
    }

    fn infix(&self, left: Option<&Term>, name: &str, right: &Term, ty: Type) -> Term {
        let rank = match name {
            "+" | "-" if left.is_some() => Some(1),
            "*" | "/" | "%" => Some(2),
            _ => None,
        };
        let place = |is_left| rank.map_or(Place::Other, |rank| Place::Arithmetic { rank, is_left });
        let left = left.map(|left| self.operand(left, place(true)) + " ").unwrap_or_default();
        let text = format!("{left}{name} {}", self.operand(right, place(false)));
        self.operation(&text, ty, Shape::Operation(rank))
    }

    pub fn operator(&self, left: Option<Term>, name: &str, right: Term) -> Result<Term> {
        let [left_type, right_type, result] = self.operands(left.as_ref(), name, &right);
        let left = left.map(|left| self.coerce(left, left_type)).transpose()?;
        Ok(self.infix(left.as_ref(), name, &self.coerce(right, right_type)?, result))
    }

    /// The operands as `=` takes them.
    fn equated(&mut self, left: &Expr, right: &Expr) -> Result<(Term, Term)> {
        let (left, right) = (self.term(left)?, self.term(right)?);
        let [left_type, right_type, _] = self.operands(Some(&left), "=", &right);
        Ok((self.coerce(left, left_type)?, self.coerce(right, right_type)?))
    }

    fn quantified(&self, left: Term, name: &str, all: bool, array: Term) -> Result<Term> {
        let element = Term::new("", array.ty.base(), array.shape.clone());
        let [left_type, element, _] = self.operands(Some(&left), name, &element);
        let left = self.operand(&self.coerce(left, left_type)?, Place::Other);
        let array = self.operand(&self.coerce(array, array_of(element))?, Place::Other);
        let text = format!("{left} {} ({array})", quantifier(name, all));
        Ok(self.operation(&text, Type::Bool, Shape::Open))
    }

    /// A construct that has a negated form of its own.
    fn test(&mut self, test: &Expr, negated: bool) -> Result<Term> {
        let (every, some) = match negated {
            false => (Connective::And, Connective::Or),
            true => (Connective::Or, Connective::And),
        };
        match test {
            Expr::Is(value, truth) => {
                let truth = truth.map_or("UNKNOWN", |truth| if truth { "TRUE" } else { "FALSE" });
                let value = self.term_of(value, Type::Bool)?;
                Ok(self
                    .suffixed(&value, &format!("IS {}{truth}", if negated { "NOT " } else { "" })))
            }
            Expr::Between { value, low, high, symmetric } => {
                let [value, low, high] = [self.term(value)?, self.term(low)?, self.term(high)?];
                let [above, below] = if negated { ["<", ">"] } else { [">=", "<="] };
                let within = |low: &Term, high: &Term| -> Result<Term> {
                    let compare = |name, bound: &Term| {
                        self.operator(Some(self.repeat(&value)?), name, self.repeat(bound)?)
                    };
                    Ok(self.logical(every, &[compare(above, low)?, compare(below, high)?]))
                };
                match symmetric {
                    true => Ok(self.logical(some, &[within(&low, &high)?, within(&high, &low)?])),
                    false => within(&low, &high),
                }
            }
            Expr::InList(value, items) => {
                let (value, name) = (self.term(value)?, if negated { "<>" } else { "=" });
                let items = self.terms(items)?;
                let ty = self.common_type([&value].into_iter().chain(&items));
                let is_column = |item: &Term| matches!(item.shape, Shape::Column(_));
                let is_scalar = ty != Type::Unknown && ty.element().is_none();
                if is_scalar && items.len() > 1 && !items.iter().any(is_column) {
                    let items = items.into_iter().map(|item| self.coerce(item, ty));
                    return self.quantified(
                        value,
                        name,
                        negated,
                        self.array(items.collect::<Result<_>>()?)?,
                    );
                }
                let tests = items
                    .into_iter()
                    .map(|item| self.operator(Some(self.repeat(&value)?), name, item));
                Ok(self.logical(some, &tests.collect::<Result<Vec<_>>>()?))
            }
            _ => Err(unprintable()),
        }
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        arms: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
    ) -> Result<Term> {
        let operand = operand
            .map(|value| self.term(value).and_then(|value| self.typed(value)))
            .transpose()?;
        let mut results = vec![self.term(otherwise.unwrap_or(&Expr::Literal(Literal::Null)))?];
        let mut conditions = Vec::new();
        for (when, then) in arms {
            let when = self.term(when)?;
            let ty = operand
                .as_ref()
                .map_or(Type::Bool, |left| self.operands(Some(left), "=", &when)[1]);
            conditions.push(self.coerce(when, ty)?);
            results.push(self.term(then)?);
        }
        let (results, ty) = self.unify(results)?;
        let mut body = operand.map(|operand| format!(" {}", operand.text)).unwrap_or_default();
        for (when, then) in conditions.iter().zip(&results[1..]) {
            body += &format!("{BREAK}WHEN {} THEN {}", when.as_written().text, then.text);
        }
        body += &format!("{BREAK}ELSE {}", results[0].text);
        Ok(Term::new(format!("{BREAK}CASE{}{BREAK}END", indented(&body, 4)), ty, Shape::Closed))
    }

    fn subscript(&mut self, array: &Expr, subscripts: &[Expr], is_slice: bool) -> Result<Term> {
        let array = self.term(array)?;
        let mut text = enclosed(!matches!(array.shape, Shape::Column(_)), &array.text);
        for bounds in subscripts.chunks(if is_slice { 2 } else { 1 }) {
            let bound = |bound: &Expr| match bound {
                Expr::Literal(Literal::Integer(i32::MIN | i32::MAX)) if is_slice => {
                    Ok(String::new())
                }
                _ => self.term(bound).map(String::from),
            };
            text +=
                &format!("[{}]", bounds.iter().map(bound).collect::<Result<Vec<_>>>()?.join(":"));
        }
        let ty = array
            .ty
            .element()
            .map_or(Type::Unknown, |ty| if is_slice { ty.array_of() } else { ty });
        Ok(Term::new(text, ty, Shape::Closed))
    }
}

fn array_of(element: Type) -> Type {
    if element == Type::Unknown { element } else { element.array_of() }
}

fn quantifier(operator: &str, all: bool) -> String {
    format!("{operator} {}", if all { "ALL" } else { "ANY" })
}
