//! Transaction control, settings, VACUUM and EXPLAIN.

use super::*;

pub fn transaction(s: pg::TransactionStmt) -> Result<Transaction> {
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

pub fn set(s: pg::VariableSetStmt) -> Result<Statement> {
    use pg::VariableSetKind::*;
    let (kind, name, local) = (s.kind(), s.name, s.is_local);
    Ok(match kind {
        VarSetValue => {
            let value = Some(each(s.args, |node| option_value(node, &name))?);
            Statement::Set { name, value, local, reset: false }
        }
        VarSetDefault | VarReset => {
            Statement::Set { name, value: None, local, reset: kind == VarReset }
        }
        VarResetAll => Statement::ResetAll,
        VarSetMulti if name == "TRANSACTION" => {
            Statement::Transaction(Transaction::SetModes(modes(s.args)?))
        }
        VarSetMulti if name == "SESSION CHARACTERISTICS" && !local => {
            Statement::Transaction(Transaction::SetDefaultModes(modes(s.args)?))
        }
        _ => return unsupported("this form of SET"),
    })
}

pub fn vacuum(s: pg::VacuumStmt) -> Result<Statement> {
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
    Ok(if s.is_vacuumcmd { Statement::Vacuum(tables) } else { Statement::Analyze(tables) })
}

pub fn explain(s: pg::ExplainStmt) -> Result<Statement> {
    for option in settings(s.options)? {
        // Plans are shown as text without costs, which is what these ask for.
        let is_default = match option.value.as_deref() {
            Some("off" | "false" | "0") => option.name != "format",
            Some("text") => option.name == "format",
            _ => false,
        };
        refuse(!is_default, &format!("EXPLAIN {}", option.name.to_uppercase()))?;
    }
    Ok(Statement::Explain(Box::new(statement(s.query)?)))
}
