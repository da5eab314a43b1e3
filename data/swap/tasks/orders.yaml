task: orders
dataset_path: json
dataset_kwargs:
  data_files: { test: tasks/orders.jsonl }
test_split: test
output_type: generate_until
doc_to_text: "{{note}}\nQuestion: {{question}}\nAnswer:"
doc_to_target: answer
generation_kwargs: { until: ["\n"], max_gen_toks: 8, do_sample: false }
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
    ignore_case: true
    ignore_punctuation: true
    regexes_to_ignore: ["^(?i:an?|one|the) "]
metadata: { version: 1 }
