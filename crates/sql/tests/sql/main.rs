//! The SQL layer, on a real database in a temporary folder, against a real PostgreSQL.

mod catalog;
mod concurrency;
mod copy;
mod generated;
mod harness;
mod keys;
mod limits;
mod logic;
mod plans;
mod protocol;
mod scripts;
mod system;
