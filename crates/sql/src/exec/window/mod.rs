//! Window functions, over rows that are sorted by partition and then by the window's order.
//!
//! Whole partitions go on a tape, which spills if need be. Every position in it only moves forward
//! from one row to the next, so a few of its batches are enough to have at hand.

mod aggregate;
mod frame;
mod function;
mod segment;

use deadpan_types::{Batch, Column, Result, Type};
use futures_lite::StreamExt;

use self::{
    function::Function,
    segment::{Places, Segment},
};
use super::{Demand, Env, Output, Rows, generate, sort::keys_of, tape::Tape};
use crate::{expr::Expr, plan::Window};

/// The columns of the tape: the input's, the values that the calls need, and last the numbers of
/// the row's partition and of its group of peers.
struct Layout<'a> {
    computed: Vec<&'a Expr>,
    types: Vec<Type>,
}

impl<'a> Layout<'a> {
    fn position(&mut self, expr: &'a Expr) -> usize {
        expr.as_input().unwrap_or_else(|| {
            self.computed.push(expr);
            self.types.push(expr.ty);
            self.types.len() - 1
        })
    }
}

/// Numbers the runs of rows with equal keys.
struct Runs {
    keys: Vec<usize>,
    previous: Option<Vec<u8>>,
    number: i64,
}

impl Runs {
    fn new(keys: Vec<usize>) -> Runs {
        Runs { keys, previous: None, number: 0 }
    }

    /// Each row's number, and the last row that starts a run.
    fn number(&mut self, batch: &Batch) -> (Column, Option<usize>) {
        let (keys, mut last_start) = (keys_of(batch, &self.keys), None);
        let (mut previous, mut numbers) =
            (self.previous.as_deref(), Vec::with_capacity(batch.len()));
        for (row, key) in keys.iter().enumerate() {
            if previous.replace(key) != Some(key) {
                (self.number, last_start) = (self.number + 1, Some(row));
            }
            numbers.push(self.number);
        }
        self.previous = previous.map(<[u8]>::to_vec);
        (Column::from_ints(Type::Int8, numbers), last_start)
    }
}

/// `types` are those of the result.
pub fn window<'a>(env: Env<'a, '_>, window: &'a Window, types: &'a [Type]) -> Rows<'a> {
    let mut input = env.open(&window.input, Demand::ALL);
    generate(move |out| async move {
        let mut layout = Layout { computed: Vec::new(), types: window.input.types.clone() };
        let mut functions = Vec::new();
        for (call, &ty) in window.calls.iter().zip(&types[window.input.types.len()..]) {
            functions.push(Function::new(env, window, call, ty, &mut layout).await?);
        }
        layout.types.extend([Type::Int8; 2]);
        let mut partitions = Runs::new(window.partition.clone());
        let order = window.order.iter().map(|key| key.0);
        let mut groups = Runs::new(window.partition.iter().copied().chain(order).collect());
        let (mut tape, width) = (Tape::new(env, &layout.types), window.input.types.len());
        while let Some(source) = input.try_next().await? {
            let mut batch = source.clone();
            for expr in &layout.computed {
                batch.push_column(env.evaluate(expr, &source).await?);
            }
            let (numbers, last_start) = partitions.number(&batch);
            batch.push_column(numbers);
            batch.push_column(groups.number(&batch).0);
            if let Some(start) = last_start {
                tape.push(batch.slice(0..start)).await?;
                let whole = std::mem::replace(&mut tape, Tape::new(env, &layout.types));
                compute(env, whole, &functions, width, &out).await?;
                batch = batch.slice(start..batch.len());
            }
            tape.push(batch).await?;
        }
        drop(input);
        compute(env, tape, &functions, width, &out).await
    })
}

/// Emits the first `width` columns of some whole partitions, with the functions' results.
async fn compute<'r>(
    env: Env<'_, 'r>,
    mut tape: Tape<'r>,
    functions: &[Function<'_>],
    width: usize,
    out: &Output,
) -> Result<()> {
    tape.seal().await?;
    let (mut segment, mut places, mut next) = (Segment::new(env, &tape), Places::default(), 0);
    let mut cursors: Vec<_> = functions.iter().map(|function| function.start(env)).collect();
    while next < tape.len() {
        let (rows, batch) = segment.batch_with(next).await?.clone();
        next = rows.end;
        let places = places.of(&mut segment, rows).await?;
        let mut result = Batch::new(batch.columns()[..width].to_vec(), batch.len());
        for cursor in &mut cursors {
            result.push_column(cursor.results(&mut segment, &places, &batch).await?);
        }
        env.pause(result.len()).await;
        out.emit(result).await;
    }
    Ok(())
}
