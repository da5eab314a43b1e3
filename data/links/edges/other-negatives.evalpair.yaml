settings:
  negative_sample: seed-2
  threshold: 0.7
