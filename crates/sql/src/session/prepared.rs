//! PREPARE and EXECUTE, over the same statements as the protocol's Parse and Bind.

use deadpan_syntax::ast::{Body, Expr, Literal, Prepare, Query, Select, SelectItem, Statement};
use deadpan_types::{Cast, CastContext, Error, Result, Type, Value, bail, error};

use super::{Portal, Session, Step, portal::Stage};
use crate::error::IntoSql;

impl Session {
    pub(super) async fn prepare_named(&mut self, prepare: &Prepare) -> Result<()> {
        self.statements.make_room(&prepare.name)?;
        let view = self.txn().statement().sql()?;
        let catalog = self.catalog(&view).await?;
        let types = {
            let binder = crate::bind::Binder::new(&catalog, &self.context, None);
            prepare
                .types
                .iter()
                .map(|name| Ok(binder.column_type(name)?.ty))
                .collect::<Result<_>>()?
        };
        let (prepared, _) = self.plan(Some((*prepare.statement).clone()), Some(types)).await?;
        self.statements.insert(&prepare.name, prepared);
        Ok(())
    }

    /// Turns the portal of an EXECUTE into one of the statement that it names.
    pub(super) async fn execute(
        &mut self,
        portal: &mut Portal,
        name: &str,
        given: &[Expr],
    ) -> Result<()> {
        let prepared = self.statements.get(name)?.clone();
        let types = prepared.parameters();
        if given.len() != types.len() {
            return Err(error!(
                SYNTAX_ERROR,
                "wrong number of parameters for prepared statement \"{name}\""
            )
            .with_detail(format!(
                "Expected {} parameters but got {}.",
                types.len(),
                given.len()
            )));
        }
        if !prepared.statement().is_some_and(Statement::is_planned) {
            return Err(Error::unsupported("EXECUTE of this kind of statement"));
        }
        let mut arguments = Vec::new();
        for (expr, &ty) in given.iter().zip(types) {
            arguments.push(self.argument(expr, ty, portal).await?);
        }
        (portal.prepared, portal.arguments) = (prepared, arguments.into());
        portal.stage = Stage::Starting;
        Ok(())
    }

    async fn argument(&mut self, expr: &Expr, to: Type, outer: &mut Portal) -> Result<Value> {
        match expr {
            Expr::Literal(Literal::Null) => return Ok(Value::Null),
            Expr::Literal(Literal::String(text)) => return to.parse_text(text, &self.context),
            _ => {}
        }
        let query = Statement::Query(Box::new(select(expr.clone())));
        let (prepared, view) =
            self.plan(Some(query), Some(outer.prepared.parameters().into())).await?;
        let mut portal = self.new_portal(prepared, outer.arguments.clone());
        (portal.view, portal.stage) = (view, Stage::Starting);
        let Step::Rows(rows) = Box::pin(self.advance(&mut portal, 1)).await? else {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "set-returning functions are not allowed in EXECUTE parameters"
            )
        };
        let (value, from) = (rows.column(0).get(0), rows.column(0).ty());
        match Cast::find(from, to, CastContext::Assignment) {
            Some(cast) => cast.apply_value(value, &self.context),
            None => bail!(
                DATATYPE_MISMATCH,
                "parameter of type {from} cannot be coerced to the expected type {to}"
            ),
        }
    }
}

fn select(value: Expr) -> Query {
    let items = vec![SelectItem::Expr(value, None)];
    let body = Body::Select(Box::new(Select { items, ..Select::default() }));
    Query {
        with: Vec::new(),
        body,
        order_by: Vec::new(),
        limit: None,
        offset: None,
        with_ties: false,
        locking: Vec::new(),
    }
}
