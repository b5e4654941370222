use super::*;

pub fn expr(node: NodeEnum, depth: Depth) -> Result<Expr> {
    let depth = depth.down(1)?;
    match node {
        NodeEnum::AConst(constant) => literal(constant).map(Expr::Literal),
        NodeEnum::ParamRef(p) if (1..=i32::from(u16::MAX)).contains(&p.number) => {
            Ok(Expr::Parameter(p.number as usize - 1))
        }
        NodeEnum::ParamRef(p) => syntax(format!("there is no parameter ${}", p.number)),
        NodeEnum::ColumnRef(column) => {
            let Name { schema: table, name } = dotted_name(column.fields)?;
            Ok(Expr::Column { table, name })
        }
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
            let negated = test.nulltesttype() == pg::NullTestType::IsNotNull;
            Ok(negate_if(negated, Expr::IsNull(boxed(test.arg, depth)?)))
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
        NodeEnum::CollateClause(clause) => match built_in_name(clause.collname)?.as_str() {
            "C" | "POSIX" | "default" => expr(required(clause.arg)?, depth),
            other => unsupported(format!("collation \"{other}\"")),
        },
        NodeEnum::AArrayExpr(array) => list(array.elements, depth).map(Expr::Array),
        NodeEnum::RowExpr(_) => unsupported("a row constructor"),
        NodeEnum::AIndirection(e) => subscript(*e, depth),
        NodeEnum::GroupingSet(_) | NodeEnum::GroupingFunc(_) => unsupported("a grouping set"),
        NodeEnum::NamedArgExpr(_) => unsupported("a named argument"),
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

fn subscript(e: pg::AIndirection, depth: Depth) -> Result<Expr> {
    let (dimensions, mut subscripts, mut is_slice) = (e.indirection.len(), Vec::new(), false);
    for node in e.indirection {
        let index = only!(present(node.node)?, AIndices, "field selection");
        let bound = |bound, extreme| {
            Ok(optional(bound, depth)?.unwrap_or(Expr::Literal(Literal::Integer(extreme))))
        };
        if index.is_slice {
            refuse(dimensions > 1, "a slice of several dimensions")?;
            subscripts.push(bound(index.lidx, i32::MIN)?);
            is_slice = true;
        }
        subscripts.push(bound(index.uidx, i32::MAX)?);
    }
    Ok(Expr::Subscript { array: boxed(e.arg, depth)?, subscripts, is_slice })
}

pub fn call(function: pg::FuncCall, depth: Depth) -> Result<Box<Call>> {
    refuse(function.over.is_some(), "a window function")?;
    refuse(function.agg_within_group, "WITHIN GROUP")?;
    refuse(!function.agg_order.is_empty(), "ORDER BY in an aggregate")?;
    refuse(function.func_variadic, "VARIADIC")?;
    Ok(Box::new(Call {
        name: built_in_name(function.funcname)?,
        arguments: list(function.args, depth)?,
        star: function.agg_star,
        distinct: function.agg_distinct,
        filter: optional(function.agg_filter, depth)?,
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
        _ => return unsupported("CURRENT_TIME"),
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

/// Checks that the expression is supported, and prints it.
pub fn stored(node: Option<Box<Node>>) -> Result<StoredExpr> {
    let target = pg::ResTarget { val: node, ..Default::default() };
    let select = pg::SelectStmt {
        target_list: vec![Node { node: Some(NodeEnum::ResTarget(Box::new(target))) }],
        limit_option: pg::LimitOption::Default.into(),
        op: pg::SetOperation::SetopNone.into(),
        ..Default::default()
    };
    query::query(select.clone(), Depth::default())?;
    let stmt = Some(Box::new(Node { node: Some(NodeEnum::SelectStmt(Box::new(select))) }));
    let tree = pg::ParseResult {
        version: pg_query::parse("", 0).map_err(crate::parser_error)?.protobuf.version,
        stmts: vec![pg::RawStmt { stmt, ..Default::default() }],
    };
    let text = pg_query::deparse(&tree, Default::default()).map_err(crate::parser_error)?;
    Ok(StoredExpr(present(text.strip_prefix("SELECT "))?.to_owned()))
}
