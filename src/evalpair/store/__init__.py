"""Append-only Parquet, and the DuckDB views over it."""
