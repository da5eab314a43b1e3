"""Eval output as each harness writes it."""
