name: cheaper-support
task: Answer customer support tickets (simulated)
owner: Support platform
baseline: large-v3
candidates: "small-*"
unit: ticket
slices: topic
metrics:
  - name: resolved
    direction: higher
    test: non_inferiority
    margin: 0.07
    reason: Seven more hand-overs per hundred tickets cost less than the model saves
    floor: 0.65
  - name: cost
    direction: lower
    units: USD
    relative_gain: 0.3
  - name: latency
    direction: lower
    units: seconds
    test: monitor
    range: [0, 30]
stop_rules:
  - column: privacy_leak
    reason: An answer that shows another customer's data
cost_covers: Model calls, failed attempts included
latency_covers: From the request to the last token, cut off at 30 seconds
risks: English tickets only
rollback: Point the router back at large-v3
