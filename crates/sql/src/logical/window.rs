//! Calls of window functions.

pub use deadpan_syntax::ast::{Exclusion, FrameUnit};
use deadpan_types::Aggregate;

use crate::expr::Expr;

#[derive(Clone, Debug, PartialEq)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub args: Vec<Expr>,
    pub filter: Option<Expr>,
    pub frame: Frame,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile,
    /// Takes a value, an offset and a default, as does `Lead`.
    Lag,
    Lead,
    FirstValue,
    LastValue,
    NthValue,
    Aggregate(Aggregate),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub exclusion: Option<Exclusion>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound {
    Unbounded,
    CurrentRow,
    Offset {
        offset: Expr,
        following: bool,
        /// For RANGE: a row's sort key, and that key moved by the offset, in one type.
        range: Vec<Expr>,
    },
}

impl Frame {
    pub const DEFAULT: Frame = Frame {
        unit: FrameUnit::Range,
        start: FrameBound::Unbounded,
        end: FrameBound::CurrentRow,
        exclusion: None,
    };
}

impl WindowCall {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let bounds = [&self.frame.start, &self.frame.end].into_iter().filter_map(|bound| {
            let FrameBound::Offset { offset, range, .. } = bound else { return None };
            Some(range.iter().chain([offset]))
        });
        self.args.iter().chain(&self.filter).chain(bounds.flatten())
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let bounds = [&mut self.frame.start, &mut self.frame.end].into_iter().filter_map(|bound| {
            let FrameBound::Offset { offset, range, .. } = bound else { return None };
            Some(range.iter_mut().chain([offset]))
        });
        self.args.iter_mut().chain(&mut self.filter).chain(bounds.flatten())
    }
}
