name: second-pass
task: Retrieve the context for questions about people and firms
owner: Search team
baseline: one-pass
candidates: two-pass
unit: query
cluster: template
slices: kind
metrics:
  - name: ndcg
    slice: { kind: multi-hop }
    test: superiority
    range: [0, 1]
  - name: mrr
    margin: 0.05
    reason: The first passage matters less than having all of them in the context
    range: [0, 1]
  - name: rubric
    direction: higher
    margin: 0.2
    reason: A tenth of the scale, which a fallback search can make up
    range: [0, 2]
  - name: ndcg
    test: monitor
    range: [0, 1]
  - name: latency
    direction: lower
    units: ms
    test: monitor
