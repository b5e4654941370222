//! EXPLAIN, which with ANALYZE runs the statement and measures its operators.

use deadpan_types::{Batch, Column, Result, Type, ValueRef};
use futures_lite::StreamExt;
use parking_lot::Mutex;

use super::{Demand, Env, Rows, generate, spool::Spool, statement::hold_result};
use crate::plan::{Action, Explanation, Measurements, Plan};

/// Present only under EXPLAIN.
pub type Profile = Option<Mutex<Measurements>>;

pub async fn explain<'a>(
    env: Env<'a, '_>,
    action: &'a Action<Plan>,
    explanation: &Explanation,
) -> Result<Batch> {
    let start = env.context.now();
    match action {
        _ if !explanation.options.analyze => {}
        Action::Query(plan) if !env.compiled.writes() => {
            let mut rows = env.open(plan, Demand::ALL);
            while rows.try_next().await?.is_some() {}
        }
        _ => drop(hold_result(env, action, &mut Spool::new(env)).await?),
    }
    let measurements =
        env.state.profile.as_ref().map(|profile| std::mem::take(&mut *profile.lock()));
    let lines = explanation.lines(
        &env.compiled,
        &measurements.unwrap_or_default(),
        env.context.now() - start,
        &env.context,
    );
    let column = Column::from_values(Type::Text, lines.iter().map(|line| ValueRef::Text(line)));
    Ok(Batch::new(vec![column], lines.len()))
}

/// Counts an operator's rows, and the time spent waiting for them.
pub fn measured<'a>(
    env: Env<'a, '_>,
    profile: &'a Mutex<Measurements>,
    plan: &'a Plan,
    mut rows: Rows<'a>,
) -> Rows<'a> {
    generate(move |out| async move {
        profile.lock().of(plan).runs += 1;
        loop {
            let start = env.context.now();
            let batch = rows.try_next().await?;
            profile.lock().of(plan).micros += env.context.now() - start;
            let Some(batch) = batch else { return Ok(()) };
            profile.lock().of(plan).rows += batch.len();
            out.emit(batch).await;
        }
    })
}
