"""Stored rows as text. Reports compute nothing."""
