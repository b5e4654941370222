//! Decides whether a match can be divided among a pattern's groups in only one way.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use regex_automata::Span;
use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::{Hir, HirKind};

/// The bounds of the groups on all paths to a state, or `None` if those differ.
type Bounds = Option<Rc<[Option<usize>]>>;

/// Follows every path through the automaton at once. A state changes at most twice for each byte,
/// so the time is linear in the text.
pub fn is_unambiguous(nfa: &NFA, text: &[u8], span: Span) -> bool {
    let mut arriving =
        vec![(nfa.start_anchored(), Some(vec![None; nfa.group_info().slot_len()].into()))];
    for at in span.start..span.end {
        let step = |(id, bounds)| {
            let next = match nfa.state(id) {
                State::ByteRange { trans } => trans.matches_byte(text[at]).then_some(trans.next),
                State::Sparse(transitions) => transitions.matches_byte(text[at]),
                State::Dense(transitions) => transitions.matches_byte(text[at]),
                _ => None,
            };
            Some((next?, bounds))
        };
        arriving = reachable(nfa, text, at, arriving).into_iter().filter_map(step).collect();
    }
    let mut last = reachable(nfa, text, span.end, arriving).into_iter();
    last.any(|(id, bounds)| matches!(nfa.state(id), State::Match { .. }) && bounds.is_some())
}

/// The states that can be reached without reading a byte.
fn reachable(
    nfa: &NFA,
    text: &[u8],
    at: usize,
    mut pending: Vec<(StateID, Bounds)>,
) -> HashMap<StateID, Bounds> {
    let mut reached = HashMap::new();
    while let Some((id, bounds)) = pending.pop() {
        let bounds = match reached.entry(id) {
            Entry::Vacant(entry) => entry.insert(bounds).clone(),
            Entry::Occupied(entry) if entry.get().is_none() || *entry.get() == bounds => continue,
            Entry::Occupied(mut entry) => {
                entry.insert(None);
                None
            }
        };
        match nfa.state(id) {
            State::Union { alternates } => {
                pending.extend(alternates.iter().map(|&next| (next, bounds.clone())))
            }
            State::BinaryUnion { alt1, alt2 } => {
                pending.extend([(*alt1, bounds.clone()), (*alt2, bounds)])
            }
            State::Look { look, next } if nfa.look_matcher().matches(*look, text, at) => {
                pending.push((*next, bounds))
            }
            State::Capture { slot, next, .. } => {
                let mark = |mut bounds: Rc<[_]>| {
                    Rc::make_mut(&mut bounds)[slot.as_usize()] = Some(at);
                    bounds
                };
                pending.push((*next, bounds.map(mark)));
            }
            _ => {}
        }
    }
    reached
}

/// Whether one round of a repetition can skip a group. The engine then reports what the group
/// matched in an earlier round, and PostgreSQL reports nothing.
pub fn may_keep_stale_groups(hir: &Hir) -> bool {
    if let HirKind::Repetition(run) = hir.kind()
        && run.max != Some(1)
        && let inside = run.sub.properties()
        && inside.static_explicit_captures_len() != Some(inside.explicit_captures_len())
    {
        return true;
    }
    hir.kind().subs().iter().any(may_keep_stale_groups)
}
