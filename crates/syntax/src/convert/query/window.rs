//! Window definitions.

use super::super::{
    expression::{expr, list},
    *,
};

// The bits of `frame_options`. An end's bit is the one above its start's.
const GIVEN: i32 = 0x1;
const ROWS: i32 = 0x4;
const GROUPS: i32 = 0x8;
const START_CURRENT_ROW: i32 = 0x200;
const START_PRECEDING: i32 = 0x800;
const START_FOLLOWING: i32 = 0x2000;
const EXCLUSIONS: [(i32, Exclusion); 3] =
    [(0x8000, Exclusion::CurrentRow), (0x10000, Exclusion::Group), (0x20000, Exclusion::Ties)];

pub fn over(definition: pg::WindowDef, depth: Depth) -> Result<Over> {
    if definition.name.is_empty() {
        return Ok(Over::Window(Box::new(window(definition, depth.down(1)?)?)));
    }
    Ok(Over::Named(definition.name))
}

pub fn window(definition: pg::WindowDef, depth: Depth) -> Result<Window> {
    let has = |bit: i32| definition.frame_options & bit != 0;
    let bound = |shift: u32, offset| {
        Ok(match () {
            _ if has(START_CURRENT_ROW << shift) => FrameBound::CurrentRow,
            _ if has(START_PRECEDING << shift) => {
                FrameBound::Preceding(expr(required(offset)?, depth)?)
            }
            _ if has(START_FOLLOWING << shift) => {
                FrameBound::Following(expr(required(offset)?, depth)?)
            }
            _ => FrameBound::Unbounded,
        })
    };
    let frame = Frame {
        unit: match (has(ROWS), has(GROUPS)) {
            (true, _) => FrameUnit::Rows,
            (_, true) => FrameUnit::Groups,
            _ => FrameUnit::Range,
        },
        start: bound(0, definition.start_offset)?,
        end: bound(1, definition.end_offset)?,
        exclusion: EXCLUSIONS.into_iter().find_map(|(bit, kind)| has(bit).then_some(kind)),
    };
    Ok(Window {
        base: non_empty(definition.refname),
        partition_by: list(definition.partition_clause, depth)?,
        order_by: query::sort_keys(definition.order_clause, depth)?,
        frame: has(GIVEN).then_some(frame),
    })
}
