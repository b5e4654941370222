//! Reads CSV, TSV, JSON Lines and Parquet files as typed rows.
