"""Paired, cluster-aware decisions on whether one model can replace another."""
