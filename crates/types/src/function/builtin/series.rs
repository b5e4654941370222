//! `generate_series`.

use std::cmp::Ordering;
use std::iter::successors;

use crate::function::registry::Registry;
use crate::function::{SetCall, Values};
use crate::{Numeric, Result, Type, Value};

pub fn register(r: &mut Registry) {
    for ty in ["int4", "int8", "numeric"] {
        r.set(&format!("generate_series({ty}, {ty}) {ty}"), series);
        r.set(&format!("generate_series({ty}, {ty}, {ty}) {ty}"), series);
    }
    for ty in ["timestamp", "timestamptz"] {
        r.set(&format!("generate_series({ty}, {ty}, interval) {ty}"), series);
    }
}

fn series(&SetCall { result: ty, arguments, context, .. }: &SetCall) -> Result<Values> {
    if arguments.iter().filter_map(Value::as_numeric).any(|number| !number.is_finite()) {
        bail!(INVALID_PARAMETER_VALUE, "a series cannot be bounded or stepped by NaN or infinity");
    }
    let one = || if ty == Type::Numeric { Numeric::ONE.into() } else { Value::Int(1) };
    let step = arguments.get(2).cloned().unwrap_or_else(one);
    let direction = match &step {
        Value::Int(step) => step.cmp(&0),
        Value::Numeric(step) => step.cmp(&Numeric::ZERO),
        step => step.as_interval().map_or(Ordering::Equal, |step| step.span().cmp(&0)),
    };
    if direction.is_eq() {
        bail!(INVALID_PARAMETER_VALUE, "step size cannot equal zero");
    }
    let zone = (ty == Type::Timestamptz).then(|| context.time_zone.clone());
    let values =
        successors(Some(Ok(arguments[0].clone())), move |previous: &Result<Value>| {
            match (previous.as_ref().ok()?, &step) {
                (Value::Int(value), Value::Int(step)) => Some(Ok(value.checked_add(*step)?.into())),
                (Value::Int(value), Value::Interval(step)) => {
                    Some(step.add_to(*value, zone.as_ref()).map(Value::Int))
                }
                (Value::Numeric(value), Value::Numeric(step)) => {
                    Some(value.add(step).map(Value::Numeric))
                }
                _ => None,
            }
        });
    let stop = arguments[1].clone();
    let is_past = move |value: &Value| ty.compare(value.as_ref(), stop.as_ref()) == direction;
    Ok(Box::new(values.take_while(move |value| !value.as_ref().is_ok_and(&is_past))))
}
