"""The rows of every view, as types. Each column's annotation also gives its meaning for the docs.

These classes are the one schema behind Parquet, SQL, JSON and pandas. A column that a row leaves out is null.
"""
