//! The SQL layer, on a real database in a temporary folder, against a real PostgreSQL.

mod concurrency;
mod generated;
mod harness;
mod limits;
mod plans;
mod protocol;
mod scripts;
