"""Readers of a model's raw outputs, which are scored against a separate file of right answers."""
