use super::*;

pub fn expr(node: NodeEnum, depth: Depth) -> Result<Expr> {
    let depth = depth.down(1)?;
    match node {
        NodeEnum::AConst(constant) => literal(constant).map(Expr::Literal),
        NodeEnum::ParamRef(p) if (1..=i32::from(u16::MAX)).contains(&p.number) => {
            Ok(Expr::Parameter(p.number as usize - 1))
        }
        NodeEnum::ParamRef(p) => syntax(format!("there is no parameter ${}", p.number)),
        NodeEnum::ColumnRef(reference) => column(reference),
        NodeEnum::SetToDefault(_) => Ok(Expr::Default),
        NodeEnum::AExpr(e) => operator(*e, depth),
        NodeEnum::BoolExpr(e) => {
            let connective = e.boolop();
            let mut terms = list(e.args, depth)?;
            Ok(match connective {
                pg::BoolExprType::AndExpr => Expr::And(terms),
                pg::BoolExprType::OrExpr => Expr::Or(terms),
                _ => Expr::Not(Box::new(present(terms.pop())?)),
            })
        }
        NodeEnum::NullTest(test) => {
            let is_null = test.nulltesttype() == pg::NullTestType::IsNull;
            boxed(test.arg, depth).map(if is_null { Expr::IsNull } else { Expr::IsNotNull })
        }
        NodeEnum::BooleanTest(test) => {
            use pg::BoolTestType::*;
            let kind = test.booltesttype();
            let truth = match kind {
                IsTrue | IsNotTrue => Some(true),
                IsFalse | IsNotFalse => Some(false),
                _ => None,
            };
            let negated = matches!(kind, IsNotTrue | IsNotFalse | IsNotUnknown);
            Ok(negate_if(negated, Expr::Is(boxed(test.arg, depth)?, truth)))
        }
        NodeEnum::CaseExpr(case) => Ok(Expr::Case {
            operand: optional(case.arg, depth)?.map(Box::new),
            arms: each(case.args, |arm| {
                let arm = only!(arm, CaseWhen, "this form of CASE");
                Ok((*boxed(arm.expr, depth)?, *boxed(arm.result, depth)?))
            })?,
            otherwise: optional(case.defresult, depth)?.map(Box::new),
        }),
        NodeEnum::CoalesceExpr(e) => list(e.args, depth).map(Expr::Coalesce),
        NodeEnum::MinMaxExpr(e) => Ok(Expr::Extreme {
            greatest: e.op() == pg::MinMaxOp::IsGreatest,
            arguments: list(e.args, depth)?,
        }),
        NodeEnum::TypeCast(cast) => {
            Ok(Expr::Cast(boxed(cast.arg, depth)?, type_name(cast.type_name)?))
        }
        NodeEnum::FuncCall(function) => call(*function, depth).map(Expr::Call),
        NodeEnum::SqlvalueFunction(function) => keyword(&function),
        NodeEnum::SubLink(link) => subquery(*link, depth),
        NodeEnum::CollateClause(clause) => {
            Ok(Expr::Collate(boxed(clause.arg, depth)?, collation(clause.collname)?))
        }
        NodeEnum::AArrayExpr(array) => list(array.elements, depth).map(Expr::Array),
        NodeEnum::RowExpr(row) => list(row.args, depth).map(Expr::Row),
        NodeEnum::AIndirection(e) => indirection(*e, depth),
        NodeEnum::GroupingFunc(call) => list(call.args, depth).map(Expr::Grouping),
        _ => unsupported("this kind of expression"),
    }
}

pub fn optional(node: Option<Box<Node>>, depth: Depth) -> Result<Option<Expr>> {
    node.and_then(|node| node.node).map(|node| expr(node, depth)).transpose()
}

pub fn list(nodes: Vec<Node>, depth: Depth) -> Result<Vec<Expr>> {
    each(nodes, |node| expr(node, depth))
}

fn boxed(node: Option<Box<Node>>, depth: Depth) -> Result<Box<Expr>> {
    expr(required(node)?, depth).map(Box::new)
}

fn negate_if(negated: bool, expr: Expr) -> Expr {
    if negated { Expr::Not(Box::new(expr)) } else { expr }
}

/// The name of a collation, if it orders by code point.
pub fn collation(name: Vec<Node>) -> Result<String> {
    let name = built_in_name(name)?;
    match name.as_str() {
        "C" | "POSIX" | "default" | "ucs_basic" => Ok(name),
        other => unsupported(format!("collation \"{other}\"")),
    }
}

fn column(mut reference: pg::ColumnRef) -> Result<Expr> {
    let last = present(reference.fields.pop().and_then(|field| field.node))?;
    let is_qualified = !reference.fields.is_empty();
    let table = is_qualified.then(|| dotted_name(reference.fields)).transpose()?;
    Ok(match last {
        NodeEnum::String(name) => {
            Expr::Column { table, name: name.sval, location: Location(reference.location) }
        }
        _ => Expr::AllColumns(present(table)?),
    })
}

fn literal(constant: pg::AConst) -> Result<Literal> {
    use pg::a_const::Val;
    Ok(match constant.val {
        None => Literal::Null,
        Some(Val::Ival(n)) => Literal::Integer(n.ival),
        Some(Val::Fval(n)) => Literal::Number(n.fval),
        Some(Val::Boolval(b)) => Literal::Bool(b.boolval),
        Some(Val::Sval(s)) => Literal::String(s.sval),
        Some(Val::Bsval(_)) => return unsupported("a bit string"),
    })
}

fn operator(e: pg::AExpr, depth: Depth) -> Result<Expr> {
    use pg::AExprKind::*;
    let kind = e.kind();
    let name = built_in_name(e.name)?;
    let items = |node| list(only!(required(node)?, List, "this form of list").items, depth);
    Ok(match kind {
        AexprOp | AexprLike | AexprIlike | AexprSimilar => Expr::Operator {
            name,
            left: optional(e.lexpr, depth)?.map(Box::new),
            right: boxed(e.rexpr, depth)?,
        },
        AexprDistinct | AexprNotDistinct => negate_if(
            kind == AexprNotDistinct,
            Expr::IsDistinct(boxed(e.lexpr, depth)?, boxed(e.rexpr, depth)?),
        ),
        AexprNullif => Expr::NullIf(boxed(e.lexpr, depth)?, boxed(e.rexpr, depth)?),
        AexprIn => negate_if(name == "<>", Expr::InList(boxed(e.lexpr, depth)?, items(e.rexpr)?)),
        AexprBetween | AexprNotBetween | AexprBetweenSym | AexprNotBetweenSym => {
            let mut bounds = items(e.rexpr)?;
            let between = Expr::Between {
                value: boxed(e.lexpr, depth)?,
                high: Box::new(present(bounds.pop())?),
                low: Box::new(present(bounds.pop())?),
                symmetric: matches!(kind, AexprBetweenSym | AexprNotBetweenSym),
            };
            negate_if(matches!(kind, AexprNotBetween | AexprNotBetweenSym), between)
        }
        AexprOpAny | AexprOpAll => Expr::QuantifiedArray {
            value: boxed(e.lexpr, depth)?,
            operator: name,
            all: kind == AexprOpAll,
            array: boxed(e.rexpr, depth)?,
        },
        Undefined => return unsupported("this kind of operator"),
    })
}

fn indirection(e: pg::AIndirection, mut depth: Depth) -> Result<Expr> {
    let mut value = *boxed(e.arg, depth.down(e.indirection.len())?)?;
    let mut steps = each(e.indirection, Ok)?.into_iter().peekable();
    while let Some(step) = steps.next() {
        depth = depth.down(1)?;
        value = match step {
            NodeEnum::String(name) => Expr::Field(Box::new(value), name.sval),
            NodeEnum::AIndices(first) => {
                let mut indices = vec![*first];
                while let Some(NodeEnum::AIndices(next)) =
                    steps.next_if(|step| matches!(step, NodeEnum::AIndices(_)))
                {
                    indices.push(*next);
                }
                subscript(value, indices, depth)?
            }
            _ => Expr::AllFields(Box::new(value)),
        };
    }
    Ok(value)
}

/// If any index is a slice, all are, and a lone subscript is an upper bound.
fn subscript(array: Expr, indices: Vec<pg::AIndices>, depth: Depth) -> Result<Expr> {
    let (is_slice, mut subscripts) = (indices.iter().any(|index| index.is_slice), Vec::new());
    let bound = |bound, omitted| {
        Ok(optional(bound, depth)?.unwrap_or(Expr::Literal(Literal::Integer(omitted))))
    };
    for index in indices {
        if is_slice {
            subscripts.push(bound(index.lidx, if index.is_slice { i32::MIN } else { 1 })?);
        }
        subscripts.push(bound(index.uidx, i32::MAX)?);
    }
    Ok(Expr::Subscript { array: Box::new(array), subscripts, is_slice })
}

fn call(function: pg::FuncCall, depth: Depth) -> Result<Box<Call>> {
    let mut argument_names = Vec::new();
    let arguments = each(function.args, |argument| match argument {
        NodeEnum::NamedArgExpr(named) if argument_names.contains(&named.name) => {
            syntax(format!("argument name \"{}\" used more than once", named.name))
        }
        NodeEnum::NamedArgExpr(named) => {
            argument_names.push(named.name);
            expr(required(named.arg)?, depth)
        }
        _ if argument_names.is_empty() => expr(argument, depth),
        _ => syntax("positional argument cannot follow named argument"),
    })?;
    Ok(Box::new(Call {
        sql_syntax: function.funcformat == pg::CoercionForm::CoerceSqlSyntax as i32,
        name: built_in_name(function.funcname)?,
        arguments,
        argument_names,
        variadic: function.func_variadic,
        star: function.agg_star,
        distinct: function.agg_distinct,
        order_by: query::sort_keys(function.agg_order, depth)?,
        within_group: function.agg_within_group,
        filter: optional(function.agg_filter, depth)?,
        over: function.over.map(|over| query::window::over(*over, depth)).transpose()?,
        location: Location(function.location),
    }))
}

fn keyword(function: &pg::SqlValueFunction) -> Result<Expr> {
    use pg::SqlValueFunctionOp::*;
    let name = match function.op() {
        SvfopCurrentDate => "current_date",
        SvfopCurrentTimestamp | SvfopCurrentTimestampN => "current_timestamp",
        SvfopLocaltimestamp | SvfopLocaltimestampN => "localtimestamp",
        SvfopLocaltime | SvfopLocaltimeN => "localtime",
        SvfopCurrentRole => "current_role",
        SvfopCurrentUser => "current_user",
        SvfopUser => "user",
        SvfopSessionUser => "session_user",
        SvfopCurrentCatalog => "current_catalog",
        SvfopCurrentSchema => "current_schema",
        SvfopCurrentTime | SvfopCurrentTimeN => "current_time",
        _ => return unsupported("this keyword"),
    };
    Ok(Expr::Keyword { name, precision: (function.typmod >= 0).then_some(function.typmod) })
}

fn subquery(link: pg::SubLink, depth: Depth) -> Result<Expr> {
    use pg::SubLinkType::*;
    let kind = link.sub_link_type();
    let query = Box::new(query::nested(link.subselect, depth)?);
    Ok(match kind {
        ExprSublink => Expr::Subquery(query),
        ExistsSublink => Expr::Exists(query),
        ArraySublink => Expr::ArrayQuery(query),
        AnySublink | AllSublink => Expr::Quantified {
            value: boxed(link.testexpr, depth)?,
            operator: match link.oper_name.is_empty() {
                true => "=".into(),
                false => built_in_name(link.oper_name)?,
            },
            all: kind == AllSublink,
            query,
        },
        _ => return unsupported("this form of subquery"),
    })
}
