"""Small files in the shapes that the harnesses write."""

import hashlib
import json

from support import write

from evalpair.readers.archives import zipfile

TIME = "2027-01-02T10-00-00.123456"


def sha(text):
    return hashlib.sha256(str(text).encode()).hexdigest()


def lm_eval_row(number, filter="none", prompt="Q:", **metrics):
    document = {"question": f"What is {number} + 1?", "topic": f"t{number % 3}"}
    hashes = {"doc_hash": sha(document), "target_hash": sha(number + 1), "prompt_hash": sha((prompt, number))}
    answers = {"target": str(number + 1), "resps": [[f"It is\u2028{number}"]], "filtered_resps": [str(number)]}
    return {"doc_id": number, "doc": document, **answers, "filter": filter, "metrics": [*metrics], **hashes, **metrics}


def lm_eval_means(rows):
    scores = {}
    for row in rows:
        for metric in row["metrics"]:
            scores.setdefault(f"{metric},{row['filter']}", []).append(row[metric])
    return {
        key: sum(values) / len(values) if all(isinstance(value, int | float) for value in values) else 0.123
        for key, values in scores.items()
    }


def lm_eval_folder(folder, tasks, time=TIME, model="acme/small", model_args="", totals=None, **overrides):
    """`tasks` maps names to rows, and `totals` replaces their means. Returns the results file."""
    results = {"results": {}, "group_subtasks": {"all": ["suite"], "suite": [*tasks]}, "configs": {}, "n-samples": {}}
    for task, rows in tasks.items():
        results["results"][task] = {"alias": task} | lm_eval_means(rows) | (totals or {})
        results["configs"][task] = {"task": task, "output_type": "generate_until"}
        results["n-samples"][task] = {"effective": len({row["doc_id"] for row in rows})}
        write(
            folder / f"samples_{task}_{time}.jsonl", "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        )
    results |= {"config": {"model_args": model_args}, "model_name": model} | overrides
    return write(folder / f"results_{time}.json", json.dumps(results, indent=1))


def inspect_sample(number, value, epoch=1, **fields):
    message = {"id": sha((number, value, epoch))[:8], "role": "user", "content": f"What is {number} + 1?"}
    return {
        "id": number,
        "epoch": epoch,
        "input": [message],
        "target": str(number + 1),
        "output": {"completion": "an answer"},
        "scores": {"match": {"value": value}},
        "metadata": {"topic": f"t{number % 3}"},
        "total_time": 1.5,
        "model_usage": {"acme/small": {"total_tokens": 10, "total_cost": 0.5}, "acme/judge": {"total_tokens": 99}},
    } | fields


def inspect_total(name="match", scorer=None, reducer=None, **metrics):
    """An entry of a log's `results.scores`. A metric is its value, or a dictionary of its fields."""
    fields = {key: value if isinstance(value, dict) else {"value": value} for key, value in metrics.items()}
    return {"name": name, "scorer": scorer or name, "reducer": reducer, "metrics": fields}


def inspect_log(path, samples, status="success", compression=zipfile.ZIP_ZSTANDARD, planned=None, results=(), **spec):
    spec = {"task": "sums", "task_id": "abc", "model": "acme/small"} | spec
    header = {"version": 2, "status": status, "eval": spec, "results": {"total_samples": planned or len(samples)}}
    header["results"].update(results)
    if path.suffix == ".json":
        return write(path, json.dumps(header | {"samples": samples}, indent=1))
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": spec}))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
        if status != "started":
            archive.writestr("header.json", json.dumps(header))
    return path


def promptfoo_row(column, index, number, success, **fields):
    return {
        "promptIdx": column,
        "testIdx": index,
        "provider": {"id": f"acme:model-{column}", "label": ""},
        "prompt": {"raw": f"Double {number}", "label": "Double {{n}}"},
        "testCase": {"vars": {"n": number}, "assert": [{"type": "equals", "value": 2 * number, "metric": "exact"}]},
        "response": {"output": "an answer"},
        "success": success,
        "score": float(success),
        "namedScores": {"exact": int(success)},
        "latencyMs": 120,
        "cost": 0.01,
        "failureReason": 0 if success else 1,
    } | fields


def promptfoo_file(path, rows, counted=None, totals=(), **fields):
    summary = {"version": 3, "results": rows, "stats": {"successes": counted or len(rows)}}
    summary["prompts"] = [{"metrics": metrics} for metrics in totals]
    return write(path, json.dumps({"evalId": "eval-1", "results": summary} | fields, indent=1))
