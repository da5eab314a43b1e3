name: smaller-reader
task: Read one fact from an order note
owner: Order automation
baseline: flan-t5-base
candidates: "flan-t5-small*"
unit: question
cluster: template
slices: field
sample_size: 320
pinned: { task_version: 1 }
metrics:
  - name: exact_match
    datasets: orders
    margin: 0.1
    reason: A clerk checks every order, and can correct ten more in a hundred
    floor: 0.75
risks: The notes are generated from ten patterns, and real ones vary more
rollback: Load flan-t5-base again
