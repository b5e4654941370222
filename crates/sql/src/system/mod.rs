//! `pg_catalog` and `information_schema`: relations that are computed from the catalog, and queried
//! like any other.
//!
//! `schemas/` declares their columns, and defines the views in SQL. `tables` computes the rest. A
//! relation with neither lists something that Deadpan does not have, and is empty.

mod declared;
pub mod print;
mod rows;
mod tables;

pub use declared::{SystemRelation, is_unsupported, relation, relation_by_oid};
pub use tables::{Cache, DEFAULT_TABLESPACE, UTF8, class_of, columns_of, comment, lists};
