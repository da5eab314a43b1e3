name: support
owner: Support platform
baseline: large
candidates: "small-*"
unit: ticket
metrics:
  - name: resolved
    margin: 0.05
    total_margin: 0.075
    reason: A few more hand-overs cost less than each smaller model saves
