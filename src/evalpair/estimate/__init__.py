"""Turns verified pairs into estimates: what to resample, and the intervals and tests that result. No I/O."""
