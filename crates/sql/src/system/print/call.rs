//! Calls of functions, aggregates and window functions.

use deadpan_syntax::ast::{self, Exclusion, Expr, FrameBound, FrameUnit, Literal, Order, Over};
use deadpan_types::{Result, Routine, Type, quote_identifier, resolve_function};

use super::{
    from::Columns,
    term::{Place, Shape, Term, commas, enclosed, when},
    writer::Writer,
};

/// A function's argument types, its result, and its named output columns.
fn signature(name: &str, given: &[Type]) -> Option<(Vec<Type>, Type, Columns)> {
    if let Some(routine) = crate::routines::Routine::find(name, given) {
        return Some((routine.arguments.to_vec(), routine.result, Vec::new()));
    }
    Some(match resolve_function(name, given).ok()? {
        Routine::Scalar(found) => (found.arguments().to_vec(), found.result(), Vec::new()),
        Routine::Aggregate(found) => (found.arguments().to_vec(), found.result(), Vec::new()),
        Routine::Set(found) => {
            let columns = found.columns().iter().map(|(name, ty)| (name.clone(), ty.ty));
            (found.arguments().to_vec(), found.result(), columns.collect())
        }
    })
}

/// The standard's syntax for a function, which is kept where it was used.
fn special_syntax(writer: &Writer, call: &ast::Call, arguments: &[Term]) -> Option<String> {
    let side = |name| match name {
        "ltrim" => "LEADING",
        "rtrim" => "TRAILING",
        _ => "BOTH",
    };
    let texts: Vec<_> = arguments.iter().map(|argument| &argument.as_written().text).collect();
    Some(match (call.name.as_str(), &texts[..]) {
        ("extract", [_, source]) => match &call.arguments[0] {
            Expr::Literal(Literal::String(field)) => {
                format!("EXTRACT({} FROM {source})", quote_identifier(field))
            }
            _ => return None,
        },
        ("timezone", [_, _]) => {
            let [zone, time] =
                [0, 1].map(|at| writer.operand(arguments[at].as_written(), Place::Other));
            format!("({time} AT TIME ZONE {zone})")
        }
        ("position", [text, part]) => format!("POSITION(({part}) IN ({text}))"),
        ("substring", _) if !arguments.get(1)?.ty.is_integer() => return None,
        ("substring", [text, start]) => format!("SUBSTRING({text} FROM {start})"),
        ("substring", [text, start, count]) => {
            format!("SUBSTRING({text} FROM {start} FOR {count})")
        }
        (name @ ("btrim" | "ltrim" | "rtrim"), [text]) => {
            format!("TRIM({} FROM {text})", side(name))
        }
        (name @ ("btrim" | "ltrim" | "rtrim"), [text, set]) => {
            format!("TRIM({} {set} FROM {text})", side(name))
        }
        _ => return None,
    })
}

pub fn direction(descending: bool, nulls_first: bool) -> &'static str {
    match (descending, nulls_first) {
        (false, false) => "",
        (false, true) => " NULLS FIRST",
        (true, true) => " DESC",
        (true, false) => " DESC NULLS LAST",
    }
}

impl Writer<'_> {
    /// With its named output columns.
    pub fn call(&mut self, call: &ast::Call) -> Result<(Term, Columns)> {
        let mut arguments = self.terms(&call.arguments)?;
        let given: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let is_positional = !call.variadic && !call.within_group && call.argument_names.is_empty();
        let (types, result, columns) = signature(&call.name, &given)
            .filter(|_| is_positional && !arguments.iter().any(Term::is_opaque))
            .unwrap_or((Vec::new(), Type::Unknown, Vec::new()));
        for (argument, ty) in arguments.iter_mut().zip(types) {
            *argument = self.coerce(argument.clone(), ty)?;
        }
        for (argument, name) in arguments.iter_mut().rev().zip(call.argument_names.iter().rev()) {
            argument.text.insert_str(0, &format!("{} => ", quote_identifier(name)));
        }
        if let Some(last) = arguments.last_mut().filter(|_| call.variadic) {
            last.text.insert_str(0, "VARIADIC ");
        }
        let text = match call.sql_syntax.then(|| special_syntax(self, call, &arguments)).flatten() {
            Some(text) => text,
            None => self.plain_call(call, &commas(arguments))?,
        };
        Ok((Term::new(text, result, Shape::Call), columns))
    }

    fn plain_call(&mut self, call: &ast::Call, arguments: &str) -> Result<String> {
        let (name, distinct) = (quote_identifier(&call.name), when(call.distinct, "DISTINCT "));
        let mut text = format!("{name}({distinct}{}{arguments}", when(call.star, "*"));
        if !call.order_by.is_empty() {
            text += if call.within_group { ") WITHIN GROUP (" } else { " " };
            text += &self.order_by(&call.order_by)?;
        }
        text += ")";
        if let Some(filter) = &call.filter {
            text += &format!(" FILTER (WHERE {})", self.term_of(filter, Type::Bool)?.text);
        }
        Ok(match &call.over {
            None => text,
            Some(Over::Named(name)) => format!("{text} OVER {}", quote_identifier(name)),
            Some(Over::Window(window)) => format!("{text} OVER {}", self.window(window)?),
        })
    }

    /// A key of a sort or a group.
    pub fn key(&self, term: &Term) -> String {
        let is_bare = matches!(term.shape, Shape::Column(_) | Shape::Constant | Shape::Literal(_));
        enclosed(!is_bare && (self.pretty || term.shape == Shape::Call), &term.text)
    }

    fn order_by(&mut self, keys: &[(Expr, Order)]) -> Result<String> {
        let key = |(key, order): &(Expr, Order)| {
            Ok(self.term(key).map(|key| self.key(&key))?
                + direction(order.descending, order.nulls_first))
        };
        Ok(format!("ORDER BY {}", commas(keys.iter().map(key).collect::<Result<Vec<_>>>()?)))
    }

    pub fn window(&mut self, window: &ast::Window) -> Result<String> {
        let mut parts =
            Vec::from_iter(window.base.as_ref().map(|base| quote_identifier(base).to_string()));
        if !window.partition_by.is_empty() {
            let keys = self.terms(&window.partition_by)?;
            parts.push(format!("PARTITION BY {}", commas(keys.iter().map(|key| self.key(key)))));
        }
        if !window.order_by.is_empty() {
            parts.push(self.order_by(&window.order_by)?);
        }
        if let Some(frame) = &window.frame {
            let unit = match frame.unit {
                FrameUnit::Rows => "ROWS",
                FrameUnit::Range => "RANGE",
                FrameUnit::Groups => "GROUPS",
            };
            let (start, end) =
                (self.bound(&frame.start, "PRECEDING")?, self.bound(&frame.end, "FOLLOWING")?);
            parts.push(format!("{unit} BETWEEN {start} AND {end}"));
            parts.extend(frame.exclusion.map(|exclusion| match exclusion {
                Exclusion::CurrentRow => "EXCLUDE CURRENT ROW".into(),
                Exclusion::Group => "EXCLUDE GROUP".into(),
                Exclusion::Ties => "EXCLUDE TIES".into(),
            }));
        }
        Ok(format!("({})", parts.join(" ")))
    }

    fn bound(&mut self, bound: &FrameBound, side: &str) -> Result<String> {
        Ok(match bound {
            FrameBound::Unbounded => format!("UNBOUNDED {side}"),
            FrameBound::CurrentRow => "CURRENT ROW".into(),
            FrameBound::Preceding(offset) => format!("{} PRECEDING", self.term(offset)?.text),
            FrameBound::Following(offset) => format!("{} FOLLOWING", self.term(offset)?.text),
        })
    }
}
