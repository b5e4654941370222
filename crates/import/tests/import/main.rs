//! What an import sends to the database for each kind of file. The command's own tests load a real one.

mod delimited;
mod json;
mod parquet_files;
mod support;
mod tables;
mod values;
