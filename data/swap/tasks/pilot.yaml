include: orders.yaml
task: pilot
dataset_kwargs:
  data_files: { test: tasks/pilot.jsonl }
