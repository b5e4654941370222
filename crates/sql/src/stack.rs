//! Keeps deep statements from overflowing the caller's stack.
//!
//! Planning and running recurse over a statement. Its size is limited, so the stack that they need
//! is known, and where the thread has less they move to a new one.

/// More than any pass uses for one level of an expression.
const PER_LEVEL: usize = if cfg!(debug_assertions) { 32 << 10 } else { 8 << 10 };
/// For the storage layers and the functions at the bottom.
const BASE: usize = 16 * PER_LEVEL;

/// Runs work that recurses through at most `levels` levels.
pub fn with_room<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    let needed = BASE + levels * PER_LEVEL;
    stacker::maybe_grow(needed, 2 * needed, work)
}
