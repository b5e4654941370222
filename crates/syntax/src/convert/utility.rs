//! The statements that a session handles itself, and EXPLAIN.

use super::*;

pub fn statement(node: NodeEnum) -> Result<Statement> {
    Ok(Statement::Utility(match node {
        NodeEnum::TransactionStmt(s) => return transaction(s).map(Statement::Transaction),
        NodeEnum::VariableSetStmt(s) => return set(s),
        NodeEnum::VariableShowStmt(s) => Utility::Show(s.name),
        NodeEnum::VacuumStmt(s) => vacuum(s)?,
        NodeEnum::DeclareCursorStmt(s) => Utility::Declare(declare(*s)?),
        NodeEnum::FetchStmt(s) => Utility::Fetch(fetch(s)),
        NodeEnum::ClosePortalStmt(s) => Utility::Close(non_empty(s.portalname)),
        NodeEnum::PrepareStmt(s) => Utility::Prepare(prepare(*s)?),
        NodeEnum::ExecuteStmt(s) => Utility::Execute {
            name: s.name,
            arguments: each(s.params, |node| expression::expr(node, Depth::default()))?,
        },
        NodeEnum::DeallocateStmt(s) => Utility::Deallocate(non_empty(s.name)),
        NodeEnum::DiscardStmt(s) => Utility::Discard(match s.target() {
            pg::DiscardMode::DiscardPlans => Discard::Plans,
            pg::DiscardMode::DiscardSequences => Discard::Sequences,
            pg::DiscardMode::DiscardTemp => Discard::Temporary,
            _ => Discard::All,
        }),
        NodeEnum::LockStmt(s) => lock(s)?,
        NodeEnum::UnlistenStmt(_) => Utility::Unlisten,
        NodeEnum::CheckPointStmt(_) => Utility::Checkpoint,
        NodeEnum::ListenStmt(_) => return unsupported("LISTEN"),
        NodeEnum::NotifyStmt(_) => return unsupported("NOTIFY"),
        NodeEnum::DoStmt(_) => return unsupported("DO"),
        other => return definition::definition(other).map(Statement::Define),
    }))
}

fn declare(s: pg::DeclareCursorStmt) -> Result<Declare> {
    let [binary, scroll, no_scroll, hold] =
        [0x01, 0x02, 0x04, 0x20].map(|bit| s.options & bit != 0);
    refuse(binary, "a binary cursor")?;
    if scroll && no_scroll {
        return syntax("cannot specify both SCROLL and NO SCROLL");
    }
    let query = Box::new(query::nested(s.query, Depth::default())?);
    Ok(Declare { name: s.portalname, scroll, hold, query })
}

fn fetch(s: pg::FetchStmt) -> Fetch {
    use pg::FetchDirection::*;
    let movement = match s.direction() {
        FetchBackward => Movement::By(-s.how_many),
        FetchAbsolute => Movement::Absolute(s.how_many),
        FetchRelative => Movement::Relative(s.how_many),
        _ => Movement::By(s.how_many),
    };
    Fetch { cursor: s.portalname, movement, is_move: s.ismove }
}

fn prepare(s: pg::PrepareStmt) -> Result<Prepare> {
    let types = each(s.argtypes, |node| type_name(Some(only!(node, TypeName, "this type"))))?;
    Ok(Prepare { name: s.name, types, statement: Box::new(super::statement(s.query)?) })
}

fn lock(s: pg::LockStmt) -> Result<Utility> {
    let tables = each(s.relations, |node| table_name(Some(only!(node, RangeVar, "this name"))))?;
    let mode = match s.mode {
        1 => TableLock::Read,
        2 | 3 => TableLock::Write,
        _ => TableLock::Exclusive,
    };
    Ok(Utility::Lock { tables, mode, no_wait: s.nowait })
}

fn transaction(s: pg::TransactionStmt) -> Result<Transaction> {
    use pg::TransactionStmtKind::*;
    Ok(match s.kind() {
        TransStmtBegin => Transaction::Begin { modes: modes(s.options)?, start: false },
        TransStmtStart => Transaction::Begin { modes: modes(s.options)?, start: true },
        TransStmtCommit => Transaction::Commit { chain: s.chain },
        TransStmtRollback => Transaction::Rollback { chain: s.chain },
        TransStmtSavepoint => Transaction::Savepoint(s.savepoint_name),
        TransStmtRelease => Transaction::Release(s.savepoint_name),
        TransStmtRollbackTo => Transaction::RollbackTo(s.savepoint_name),
        _ => return unsupported("two-phase commit"),
    })
}

fn modes(nodes: Vec<Node>) -> Result<Vec<Mode>> {
    let mode = |option: Setting| Ok(Mode { setting: option.name, value: present(option.value)? });
    settings(nodes)?.into_iter().map(mode).collect()
}

fn set(s: pg::VariableSetStmt) -> Result<Statement> {
    use pg::VariableSetKind::*;
    let (kind, name, local) = (s.kind(), s.name, s.is_local);
    Ok(match kind {
        VarSetValue => {
            let value = Some(each(s.args, |node| option_value(node, &name))?);
            Statement::Utility(Utility::Set { name, value, local, reset: false })
        }
        VarSetDefault | VarReset => {
            Statement::Utility(Utility::Set { name, value: None, local, reset: kind == VarReset })
        }
        VarResetAll => Statement::Utility(Utility::ResetAll),
        VarSetMulti if name == "TRANSACTION" => {
            Statement::Transaction(Transaction::SetModes(modes(s.args)?))
        }
        VarSetMulti if name == "SESSION CHARACTERISTICS" && !local => {
            Statement::Transaction(Transaction::SetDefaultModes(modes(s.args)?))
        }
        _ => return unsupported("this form of SET"),
    })
}

fn vacuum(s: pg::VacuumStmt) -> Result<Utility> {
    for option in settings(s.options)? {
        // These only choose how to do work that Deadpan does not need.
        let harmless = ["analyze", "full", "freeze", "skip_locked"].contains(&&*option.name);
        refuse(!harmless, &format!("the option \"{}\"", option.name))?;
    }
    let tables = each(s.rels, |node| {
        let table = only!(node, VacuumRelation, "this form of VACUUM");
        refuse(!table.va_cols.is_empty(), "ANALYZE of chosen columns")?;
        table_name(table.relation)
    })?;
    Ok(if s.is_vacuumcmd { Utility::Vacuum(tables) } else { Utility::Analyze(tables) })
}

pub fn explain(s: pg::ExplainStmt) -> Result<Statement> {
    let [mut analyze, mut costs, mut verbose, mut timing, mut summary] = [None; 5];
    for Setting { name, value } in settings(s.options)? {
        let value = value.map(|value| value.to_lowercase());
        let is_on = || match value.as_deref() {
            None | Some("on" | "true" | "1") => Ok(true),
            Some("off" | "false" | "0") => Ok(false),
            _ => syntax(format!("{name} requires a Boolean value")),
        };
        match name.as_str() {
            "analyze" => analyze = Some(is_on()?),
            "costs" => costs = Some(is_on()?),
            "verbose" => verbose = Some(is_on()?),
            "timing" => timing = Some(is_on()?),
            "summary" => summary = Some(is_on()?),
            "format" => {
                refuse(value.as_deref() != Some("text"), "EXPLAIN in a format other than text")?
            }
            "buffers" | "wal" | "settings" => {
                refuse(is_on()?, &format!("EXPLAIN {}", name.to_uppercase()))?
            }
            _ => return syntax(format!("unrecognized EXPLAIN option \"{name}\"")),
        }
    }
    let (analyze, verbose) = (analyze == Some(true), verbose == Some(true));
    let [costs, timing, summary] = [costs, timing, summary].map(|given| given.unwrap_or(analyze));
    let options = ExplainOptions { analyze, costs, verbose, timing, summary };
    Ok(Statement::Explain(Box::new(super::statement(s.query)?), options))
}
