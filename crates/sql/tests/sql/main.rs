//! The SQL layer, on a real database in a temporary folder, against a real PostgreSQL.

mod harness;
mod scripts;
