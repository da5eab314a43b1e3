"""From verified pairs to numbers: what to resample, and what explains a difference. No I/O."""
