//! What each kind of value is: its range, its arithmetic and its written forms.

pub mod array;
pub mod boolean;
pub mod bytea;
pub mod datetime;
pub mod enumeration;
pub mod float;
pub mod integer;
pub mod internal;
pub mod json;
pub mod network;
pub mod numeric;
pub mod record;
pub mod reference;
pub mod text;
pub mod uuid;
