//! The keys or ranges that an access asks for, for a batch of probing rows.

use std::ops::Bound::{Excluded, Included};

use deadpan_kv::{Direction, KeyRange, MAX_KEY};
use deadpan_types::{
    Batch, Result, Type, ValueRef, array,
    key::{self, SortOrder},
};

use super::Env;
use crate::{
    expr::Expr,
    plan::{Access, Choice, Span, literal_prefix},
};

/// The distinct encodings of the fixed columns, in the order of reading, with their probing rows.
pub async fn prefixes(
    env: Env<'_, '_>,
    access: &Access,
    left: &Batch,
) -> Result<(Vec<Vec<u8>>, Vec<u32>)> {
    let mut keys: Vec<_> = (0..left.len() as u32).map(|row| (row, Vec::new())).collect();
    for (choices, (own, order)) in access.fixed.iter().zip(&access.key) {
        let mut longer = Vec::with_capacity(keys.len() * choices.len());
        for choice in choices {
            let values = match choice.expr() {
                Some(expr) => Some(env.evaluate(expr, left).await?),
                None => None,
            };
            let earlier = longer.len();
            for (row, prefix) in &keys {
                let mut extend = |ty, value: ValueRef| {
                    let mut key = Vec::with_capacity(prefix.len() + 16);
                    key.extend_from_slice(prefix);
                    key::encode(ty, value, *order, &mut key);
                    if value.is_null() == values.is_none() && key.len() <= MAX_KEY {
                        longer.push((*row, key));
                    }
                };
                match (choice, &values) {
                    (Choice::Element(_), Some(arrays)) => {
                        let elements = array::elements(arrays.ty(), arrays.get(*row as usize));
                        elements.iter().for_each(|value| extend(elements.ty(), value));
                    }
                    (_, Some(values)) => extend(values.ty(), values.get(*row as usize)),
                    (_, None) => extend(own.ty, ValueRef::Null),
                }
            }
            env.pause(longer.len() - earlier).await;
        }
        longer.sort_unstable();
        longer.dedup();
        keys = longer;
    }
    if access.direction == Direction::Backward {
        keys.reverse();
    }
    Ok(keys.into_iter().map(|(row, key)| (key, row)).unzip())
}

/// The ranges that can hold keys, in the order of reading, with their probing rows.
pub async fn ranges(
    env: Env<'_, '_>,
    access: &Access,
    left: &Batch,
) -> Result<(Vec<KeyRange>, Vec<u32>)> {
    let (prefixes, origins) = prefixes(env, access, left).await?;
    let (prefixes, key) = (prefixes.into_iter().zip(origins), &access.key[access.fixed.len()..]);
    Ok(match &access.span {
        Span::All => prefixes.map(|(prefix, row)| (starting_with(prefix), row)).unzip(),
        Span::Like(pattern) => {
            let patterns = env.evaluate(pattern, left).await?;
            let range = |(mut prefix, row): (Vec<u8>, u32)| {
                let start = literal_prefix(patterns.get(row as usize).as_str()?);
                key::encode(Type::Text, ValueRef::Text(&start), key[0].1, &mut prefix);
                // Without the byte that ends the text.
                prefix.pop();
                Some((starting_with(prefix), row))
            };
            prefixes.filter_map(range).unzip()
        }
        Span::Between(bounds) => {
            let mut limits = [None, None];
            for (limit, bound) in limits.iter_mut().zip(bounds) {
                if let Some(bound) = bound {
                    *limit = Some((env.evaluate_all(&bound.values, left).await?, bound.inclusive));
                }
            }
            if key[0].1.descending {
                limits.reverse();
            }
            let range = |(prefix, row): (Vec<u8>, u32)| {
                let start = limit(prefix.clone(), &limits[0], key, row as usize, false)?;
                let end = limit(prefix, &limits[1], key, row as usize, true)?;
                (start < end).then(|| {
                    (KeyRange { start: Included(start.into()), end: Excluded(end.into()) }, row)
                })
            };
            prefixes.filter_map(range).unzip()
        }
    })
}

fn starting_with(prefix: Vec<u8>) -> KeyRange {
    if prefix.is_empty() { KeyRange::ALL } else { KeyRange::prefix(prefix.into()) }
}

/// The first key of a range, or the first past it. `None` if the bound is NULL.
fn limit(
    mut key: Vec<u8>,
    bound: &Option<(Batch, bool)>,
    columns: &[(Expr, SortOrder)],
    row: usize,
    is_end: bool,
) -> Option<Vec<u8>> {
    let Some((values, inclusive)) = bound else {
        // These stop at the NULLs.
        key.push(if is_end { 0xFF } else { 0x01 });
        return Some(key);
    };
    if values.column(0).is_null(row) {
        return None;
    }
    for (column, (_, order)) in
        values.columns().iter().take_while(|column| !column.is_null(row)).zip(columns)
    {
        key::encode(column.ty(), column.get(row), *order, &mut key);
    }
    if *inclusive == is_end {
        // The least key above all that start with this one.
        while key.pop_if(|last| *last == 0xFF).is_some() {}
        *key.last_mut()? += 1;
    }
    Some(key)
}
