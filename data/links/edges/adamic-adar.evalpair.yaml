settings:
  negative_sample: seed-1
  threshold: 0.7
